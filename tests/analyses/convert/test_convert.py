import shutil

import pytest

import posegauge
from tests.support import control, exactly, read, run, write


def test_every_field_is_kept(tmp_path):
    gt, results, _ = control()
    gt |= {"licenses": [{"id": 1}], "info": {"year": 2026}}
    gt["categories"][0]["supercategory"] = "being"
    for number, record in enumerate([*gt["annotations"], *results]):
        record |= {"track_id": number % 3, "head_size": 9.5, "attributes": {"camera": "é"}}
    for record in gt["annotations"]:
        record["id"] += 500
    posegauge.convert(write(tmp_path / "gt.json", gt), tmp_path / "a.json")
    posegauge.convert(write(tmp_path / "dt.json", results), tmp_path / "b.json", gt=gt)
    written = read(tmp_path / "a.json")
    assert all(written[key] == gt[key] for key in ("info", "licenses", "images", "annotations"))
    assert written["categories"][0]["supercategory"] == "being"
    assert read(tmp_path / "b.json") == results


@pytest.mark.parametrize("protocol", ["coco", "wholebody"])
def test_wholebody_scores_the_same_once_converted(shared, tmp_path, protocol):
    gt, results = sorted(
        (shared / "data" / "wholebody").glob("*.json"), key=lambda p: "gt" not in p.name
    )
    posegauge.convert(gt, tmp_path / "gt.json", protocol=protocol)
    posegauge.convert(results, tmp_path / "dt.json", gt=gt, protocol=protocol)
    before = posegauge.evaluate(gt, results, protocol="wholebody")
    after = posegauge.evaluate(tmp_path / "gt.json", tmp_path / "dt.json", protocol="wholebody")
    for part, metrics in {"all": before.metrics, **before.parts}.items():
        assert after.parts.get(part, after.metrics) == exactly(metrics)


def test_tracks_and_frames_of_other_formats_are_kept(data, tmp_path):
    posegauge.convert(data / "video" / "clip.2node.slp", tmp_path / "gt.json")
    written = read(tmp_path / "gt.json")
    assert {annotation["track_id"] for annotation in written["annotations"]} == {"male", "female"}
    assert [image["frame"] for image in written["images"][:3]] == [0, 1, 2]


def test_a_skeleton_file_is_an_input_too(shared, tmp_path):
    folder = shutil.copytree(shared / "released" / "0f8780b", tmp_path / "copy")
    skeleton = folder / "skeleton.json"
    before = skeleton.read_bytes()
    done = run("convert", folder / "gt.json", "-o", skeleton, "--skeleton", skeleton)
    assert "output-is-input" in done.stderr and skeleton.read_bytes() == before
