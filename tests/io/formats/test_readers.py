"""The list of readers, and the output of tools for people."""

import subprocess
import sys

import numpy as np
import pytest

import posegauge
from posegauge.io.registry import BUILT_IN
from tests.io.formats.test_other_tools import (
    OPENPOSE,
    by_image,
    mean_scored,
    openpose_people,
    points,
)
from tests.support import CASES, codes, control, exactly, reference_stats, refusal, stats, write

FORMATS = [format.name for format in BUILT_IN]


def test_a_coco_evaluation_loads_no_other_reader():
    files = [str(CASES / "control" / name) for name in ("gt.json", "dt.json")]
    script = f"import sys, posegauge; posegauge.evaluate(*{files}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    readers = {f"posegauge.io.formats.{name.replace('-', '_')}" for name in FORMATS}
    assert readers.intersection(loaded) == {"posegauge.io.formats.coco"}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "text", ["", "[1]", '[{"a": 1}]', '{"shapes": 1, "people": 1}', "a,b\n1,2"]
)
def test_a_file_of_another_kind_is_refused_by_every_reader(tmp_path, format, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(posegauge.InputError):
        posegauge.evaluate(control()[0], tmp_path / "file", pred_format=format)


@pytest.mark.parametrize(
    "name, text, tool",
    [
        ("config.yaml", "Task: reach\nbodyparts:\n- paw", "DeepLabCut"),
        ("config.yaml", "data:\n  csv_file: a.csv", "Lightning Pose"),
        ("training_config.json", '{"model": {"heads": {}}}', "SLEAP"),
    ],
)
def test_a_project_is_not_taken_for_a_file_of_poses(tmp_path, name, text, tool):
    (tmp_path / name).write_text(text)
    (tmp_path / "log.txt").write_text("iteration 1")
    for path in (tmp_path, tmp_path / name):
        error = refusal(posegauge.load_ground_truth, path)
        assert error.code == "project-as-file" and tool in str(error)


def inferred(record):
    pose = points(record)
    return {
        "keypoints": pose[:, :2].tolist(),
        "keypoint_scores": pose[:, 2].tolist(),
        "bbox": [[100, 100, 100 + record["bbox"][2], 100 + record["bbox"][3]]],
        "bbox_score": record["score"],
    }


def test_mmpose_by_image_or_by_frame(tmp_path):
    gt, results, _ = control()
    results = [{**result, "bbox": [100, 100, 90, 60 + 9 * i]} for i, result in enumerate(results)]
    frames = [{"frame_id": 0, "instances": [inferred(results[0])]}]
    for image, records in by_image(gt, results):
        write(tmp_path / "each" / f"frame_{image['id']}.json", list(map(inferred, records)))
        frames.append({"frame_id": image["id"], "instances": list(map(inferred, records))})
    for source in (tmp_path / "each", write(tmp_path / "frame.json", frames)):
        assert stats(posegauge.evaluate(gt, source)) == exactly(reference_stats(gt, results))
    rescored = [{**r, "score": r["score"] * points(r)[:, 2].mean()} for r in results]
    result = posegauge.evaluate(gt, tmp_path / "each", score="box-keypoint-mean")
    assert stats(result) == exactly(reference_stats(gt, rescored))


def test_alphapose_on_a_video(tmp_path):
    gt, results, expected = control()
    unlabelled = {**results[0], "image_id": 0}
    records = [
        {**r, "image_id": f"{r['image_id']}.jpg", "box": [0, 0, 1, 1], "idx": n + 1}
        for n, r in enumerate([unlabelled, *results])
    ]
    file = write(tmp_path / "alphapose-results.json", records)
    result = posegauge.evaluate(gt, file)
    assert (stats(result), result.warnings) == (exactly(expected), ())
    assert posegauge.load_predictions(file).tracks.tolist() == [r["idx"] for r in records]
    for number, found in [(0, [unlabelled]), *((i["id"], r) for i, r in by_image(gt, results))]:
        document = {"version": "AlphaPose v0.3", "bodies": openpose_people(found, 18, "joints")}
        write(tmp_path / "sep-json" / f"{number}.json", document)
    result = posegauge.evaluate(gt, tmp_path / "sep-json")
    assert stats(result) == exactly(reference_stats(gt, mean_scored(results)))


def test_openposes_further_points_are_scored_where_they_are_labelled(tmp_path):
    pose = np.c_[np.arange(25) * 10 + 5, np.arange(25) ** 2 + 5, np.ones(25)]
    person = {"person_id": [3], "pose_keypoints_2d": pose.ravel().tolist()}
    file = write(tmp_path / "a_keypoints.json", {"people": [person]})
    names = {"right_heel": 24, "Neck": OPENPOSE[25].index("neck"), "left_big_toe": 19, "nose": 0}
    gt = posegauge.GroundTruth.from_arrays(
        ["a"], pose[None, list(names.values())], keypoint_names=list(names)
    )
    result = posegauge.evaluate(gt, file, sigmas=0.001)
    assert result.metrics["AR"] == 1 and "keypoints-left-out" in codes(result.warnings)
    assert posegauge.load_predictions(file).tracks.tolist() == [3]


def test_mmposes_stand_in_for_nobody_is_left_out(tmp_path):
    person = inferred({**control()[1][0], "bbox": [0, 0, 90, 90]})
    write(tmp_path / "a.json", [{**person, "bbox": [[0, 0, 640, 480]], "bbox_score": 1.0}])
    assert posegauge.load_predictions(tmp_path).warnings == ()
    write(tmp_path / "b.json", [person])
    assert codes(posegauge.load_predictions(tmp_path).warnings) == {"whole-image-poses"}
    assert posegauge.load_predictions(tmp_path).scores.tolist() == [person["bbox_score"]]


def test_mmposes_demo_scripts_name_keypoints_and_count_frames_from_one(tmp_path):
    gt, results, _ = control()
    results = [{**result, "bbox": [100, 100, 90, 60 + 9 * i]} for i, result in enumerate(results)]
    frames = [{"frame_id": 1 + n, "instances": []} for n in range(gt["images"][0]["id"])]
    for image, records in by_image(gt, results):
        backwards = [{**r, "keypoints": points(r)[::-1].ravel().tolist()} for r in records]
        frames.append({"frame_id": image["id"] + 1, "instances": list(map(inferred, backwards))})
    meta = {"keypoint_id2name": dict(enumerate(gt["categories"][0]["keypoints"][::-1]))}
    file = write(tmp_path / "results_frame.json", {"meta_info": meta, "instance_info": frames})
    result = posegauge.evaluate(gt, file)
    assert (stats(result), result.warnings) == (exactly(reference_stats(gt, results)), ())

    write(file, {"meta_info": meta, "instance_info": frames[:-1]})
    told = posegauge.evaluate(gt, file).warnings
    assert [(w.code, w.count) for w in told] == [("video-cut-short", 1)]
