"""Files as people save them, and the limits."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pytest

import posegauge
from tests.support import POSEGAUGE, control, exactly, refusal, stats, write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    gt, results, expected = control()
    gt["categories"][0]["name"] = "Fußgänger 人"
    texts = {
        "gt.json": json.dumps(gt, indent=1, ensure_ascii=False),
        "dt.json": json.dumps(results, indent="\t"),
        "dt.JSONL": "\n\n".join(map(json.dumps, results)) + "\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.replace("\n", newline).encode(encoding))
    for name in ("dt.json", "dt.JSONL"):
        result = posegauge.evaluate(tmp_path / "gt.json", tmp_path / name)
        assert (stats(result), list(result.per_category)) == (exactly(expected), ["Fußgänger 人"])


@pytest.mark.parametrize(
    "content, mention",
    [
        (b"", "empty"),
        (b'[{"image_id": 11, "keypoints": [1.', "truncated"),
        (b'[{"image_id": 11},]', "comma"),
        (b'{"image_id": 11}\n{"image_id": 12}', ".jsonl"),
        (b'[{"name": "caf\xe9"}]', "UTF-8"),
        (b"[\n// mine\n]", "comments"),
        (b"[[1, 2]]", "record 0"),
    ],
)
def test_broken_json_names_the_cause(tmp_path, content, mention):
    (tmp_path / "dt.json").write_bytes(content)
    message = str(refusal(posegauge.evaluate, control()[0], tmp_path / "dt.json"))
    assert mention in message and "dt.json" in message


def limited(*arguments):
    if sys.platform != "linux":
        pytest.skip("needs ulimit -v")
    command = ["sh", "-c", 'ulimit -v 4000000; exec "$@"', "sh", *POSEGAUGE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("opening", ["", '{"annotations": [{"image_id": 1}], "info": ', '[{"a": '])
def test_deep_nesting_is_refused(tmp_path, opening):
    deep = tmp_path / "deep.json"
    deep.write_text(opening + "[" * 100_000 + "]" * 100_000 + "}")
    done = limited("evaluate", write(tmp_path / "gt.json", control()[0]), deep)
    assert done.returncode == 2 and "limit-nesting" in done.stderr


def test_a_gzip_past_the_limit_is_refused(tmp_path):
    (tmp_path / "dt.json.gz").write_bytes(gzip.compress(b" " * 2**24) * 400)
    done = limited("evaluate", write(tmp_path / "gt.json", control()[0]), tmp_path / "dt.json.gz")
    assert done.returncode == 2 and "limit-unpacked-size" in done.stderr


def test_three_thousand_people_in_one_image(tmp_path):
    gt, random = control()[0], np.random.default_rng(0)
    first = gt["annotations"][0]
    pose = np.reshape(first["keypoints"], (17, 3))
    poses = [
        (pose + np.array([300 * (i % 60), 400 * (i // 60), 0])).ravel().tolist()
        for i in range(3000)
    ]
    gt["annotations"] = [{**first, "id": i + 1, "keypoints": own} for i, own in enumerate(poses)]
    results = [
        {"image_id": 11, "category_id": 1, "keypoints": own, "score": random.random()}
        for own in poses
    ]
    files = write(tmp_path / "gt.json", gt), write(tmp_path / "dt.json", results)
    assert json.loads(limited("evaluate", *files, "--max-detections", 3000, "--json").stdout)[
        "metrics"
    ]["AP"] == exactly(1)


def test_too_many_instances_or_keypoints_are_refused():
    crowded = posegauge.GroundTruth.from_arrays(
        [1] * 10_001, np.ones((10_001, 2, 3)), areas=np.ones(10_001)
    )
    assert refusal(posegauge.evaluate, crowded, [], sigmas=0.1).code == "limit-instances"
    detailed = posegauge.GroundTruth.from_arrays([1], np.ones((1, 10_001, 3)), areas=[1])
    assert refusal(posegauge.evaluate, detailed, [], sigmas=0.1).code == "limit-keypoints"
