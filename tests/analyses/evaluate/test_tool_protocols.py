"""The rules of the tools' protocols one by one, by hand calculation."""

from dataclasses import replace

import numpy as np
import pytest
import sleap_io

import posegauge
from posegauge.analyses.scoring.tool_notes import tool_hint
from posegauge.analyses.scoring.tool_pairs import tool_matches
from posegauge.io.registry import YOLO
from tests.analyses.evaluate.herds import Herd
from tests.support import codes, exactly, refusal, run

TOOLS = ("ultralytics", "deeplabcut", "sleap")
POSE = np.array([[100.0, 100], [200, 100], [150, 200]])
NAN = np.nan


def truths(poses, image_ids=None, **more):
    return posegauge.GroundTruth.from_arrays(image_ids or [1] * len(poses), poses, **more)


def found(poses, scores, images=None, confidence=1.0, **more):
    points = np.dstack([poses, np.broadcast_to(confidence, np.shape(poses)[:2])])
    return posegauge.Predictions.from_arrays(images or [1] * len(poses), points, scores, **more)


def ap(tool, gt, predictions, **options):
    return posegauge.evaluate(gt, predictions, protocol=tool, **options).metrics["AP"]


def test_trapezoids_end_at_zero():
    assert ap("ultralytics", truths([POSE]), found([POSE], [0.9])) == exactly(0.995)
    assert ap("ultralytics", truths([POSE, POSE + 900]), found([POSE], [0.9])) == exactly(0.495)


def test_ultralytics_leaves_out_the_lowest_scores():
    assert ap("ultralytics", truths([POSE]), found([POSE], [0.001])) == 0


def test_ultralytics_caps_an_image_over_all_categories():
    gt = truths([POSE, POSE], category_ids=[1, 2])
    predictions = found([POSE, POSE], [0.5, 0.9], category_ids=[1, 2])
    result = posegauge.evaluate(gt, predictions, protocol="ultralytics", max_detections=1)
    assert [row["AP"] for row in result.per_category.values()] == exactly([0, 0.995])


def test_a_yolo_box_without_keypoints_is_missed_and_any_other_is_left_out():
    gt = truths([POSE, POSE * NAN], boxes=[[100, 100, 100, 100]] * 2)
    twice = found([POSE, POSE], [0.9, 0.8])
    assert ap("ultralytics", gt, twice) == exactly(0.995)
    result = posegauge.evaluate(replace(gt, format=YOLO), twice, protocol="ultralytics")
    assert result.metrics["AP"] == exactly(0.495)
    assert "boxes-without-keypoints" in codes(result.warnings)


def test_ultralytics_sigmas_follow_the_shape():
    def sigmas(count, **category):
        gt, predictions = Herd(0, keypoints=count).sides()
        gt = replace(gt, categories=(replace(gt.categories[0], **category),))
        return posegauge.evaluate(gt, predictions, protocol="ultralytics").settings["sigmas"]

    assert sigmas(17) == list(posegauge.Skeleton.preset("coco").sigmas)
    assert sigmas(17, flagless=True) == [1 / 17] * 17
    assert sigmas(2, skeleton=posegauge.Skeleton("ab", (0.03, 0.04))) == [0.03, 0.04]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_crowd_excuses_nothing(tool):
    gt = truths([POSE, POSE + 300], crowd=[False, True])
    expected = {"ultralytics": 0.4975, "deeplabcut": 0.5, "sleap": 1}[tool]
    assert ap(tool, gt, found([POSE + 300, POSE], [0.9, 0.8]), sigmas=0.01) == exactly(expected)


@pytest.mark.parametrize("tool", TOOLS)
def test_every_spelling_of_a_missing_point_is_the_same(tool):
    herd = Herd(3)
    expected = posegauge.evaluate(*herd.sides(), protocol=tool).metrics
    missing = np.isnan(herd.points[:, :, 0])
    for spelling in ([0, 0, 0], [-1, -1, 0], [-1, -1, -1]):
        herd.points[missing] = spelling
        assert posegauge.evaluate(*herd.sides(), protocol=tool).metrics == exactly(expected)


def test_deeplabcut_does_not_try_the_second_best_truth():
    gt, predictions = truths([POSE, POSE + 1]), found([POSE, POSE], [0.9, 0.8])
    assert ap("coco", gt, predictions, sigmas=0.1) == exactly(1)
    assert ap("deeplabcut", gt, predictions) == exactly(51 / 101)


def test_deeplabcut_counts_a_found_point_of_no_confidence_in_the_score():
    predictions = found([POSE, POSE + 500], [1, 1], confidence=[[0.9, 0.9, 0], [0.7, 0.7, 0.7]])
    assert ap("deeplabcut", truths([POSE]), predictions) == exactly(0.5)


def test_deeplabcut_pairs_lone_animals_at_any_distance():
    shifts = np.array([[3000, 4000], [600, 800], [NAN, NAN]])
    predictions = found([POSE + shifts], [1], confidence=[0.5, 0.6, 1])
    result = posegauge.evaluate(truths([POSE]), predictions, protocol="deeplabcut")
    assert (result.metrics["rmse"], result.metrics["rmse_pcutoff"]) == (3000, 1000)
    stricter = posegauge.evaluate(truths([POSE]), predictions, protocol="deeplabcut", cutoff=0.7)
    assert (stricter.metrics["rmse_pcutoff"], stricter.settings["cutoff"]) == (None, 0.7)
    crowded = posegauge.evaluate(truths([POSE, POSE]), predictions, protocol="deeplabcut")
    assert crowded.metrics["rmse"] is None


def test_deeplabcut_pools_the_points_that_belong_to_no_animal():
    corner = np.array([[[10.0, 10]]])
    gt = replace(truths([POSE], [7], images=[3, 7]), landmarks=truths(corner, [7]))
    predictions = replace(
        found([POSE], [1], [7]), landmarks=found(np.add(corner, [0, 8]), [1], [7])
    )
    result = posegauge.evaluate(gt, predictions, protocol="deeplabcut")
    assert result.metrics["rmse"] == 2
    rows = posegauge.measure_distances(result).point_rows()
    assert [(row["image_id"], row["error"]) for row in rows] == [(7, 0), (7, 0), (7, 0), (7, 8)]


@pytest.mark.parametrize("tool", TOOLS[1:])
def test_the_pairs_are_in_source_rows(tool):
    gt = truths([POSE * NAN, POSE + 400, POSE], [2, 2, 1])
    predictions = found([POSE + 400, POSE + 9000, POSE], [0.1, 0.5, 0.9], [2, 1, 1])
    (matches,) = tool_matches(posegauge.load(gt, predictions, protocol=tool))
    assert sorted(zip(*matches.rows, strict=True)) == [(1, 0), (2, 2)]


def test_sleap_matches_a_lone_point_by_pixels():
    point = np.array([[100, 100], [NAN, NAN], [NAN, NAN]])
    result = posegauge.evaluate(
        truths([point]), found([np.add(POSE, [6, 8])], [1]), protocol="sleap"
    )
    assert result.metrics["mOKS"] == exactly(1 - 10 / 50)
    assert result.metrics["visibility_precision"] == exactly(1 / 3)


def test_sleap_skips_the_frames_that_its_own_file_does_not_list(tmp_path):
    skeleton = sleap_io.Skeleton(["a", "b", "c"])
    video = sleap_io.Video("synthetic.mp4", open_backend=False)

    def save(name, frames):
        shown = [sleap_io.LabeledFrame(video, at, poses) for at, poses in frames.items()]
        sleap_io.save_slp(sleap_io.Labels(shown), str(tmp_path / name))
        return tmp_path / name

    gt = save("gt.slp", {at: [sleap_io.Instance.from_numpy(POSE, skeleton)] for at in range(3)})
    guess = sleap_io.PredictedInstance.from_numpy(POSE, skeleton=skeleton, score=0.9)
    predictions = save("pr.slp", {0: [guess], 1: []})
    result = posegauge.evaluate(gt, predictions, protocol="sleap")
    assert (result.metrics["AR"], "frames-skipped" in codes(result.warnings)) == (0.5, True)
    assert tool_hint(result.dataset) is None
    by_coco = posegauge.evaluate(gt, predictions, sigmas=0.025)
    assert by_coco.metrics["AR"] == exactly(1 / 3)
    assert "--protocol sleap and drop --sigmas" in tool_hint(by_coco.dataset)


@pytest.mark.parametrize("tool", TOOLS)
def test_no_predictions_at_all(tool):
    result = posegauge.evaluate(truths([POSE]), [], protocol=tool)
    assert result.metrics["AP"] == 0
    assert result.settings["reproduces"] in str(result)


@pytest.mark.parametrize("tool", TOOLS)
def test_the_closer_looks_agree_with_the_metrics(tool):
    result = posegauge.evaluate(*Herd(1).sides(), protocol=tool)
    matched = [
        sum(row["outcome"] == "matched" for row in rows(threshold=0.75))
        for rows in (result.truth_rows, result.prediction_rows)
    ]
    assert matched[0] == matched[1] > 0
    assert result.sigma_sweep(scales=[1])[0] == exactly({"scale": 1, **result.metrics})


@pytest.mark.parametrize("tool", TOOLS)
def test_what_has_no_meaning_is_refused_with_the_alternative(sample, tool):
    files = sample / "gt.json", sample / "model_a.json", "--protocol", tool
    for command in (("diagnose", *files), ("evaluate", *files, "--area-range", "small=0,9")):
        done = run(*command)
        assert done.exit_code == 2
        assert "--protocol coco" in done.stderr
    assert refusal(posegauge.diagnose, *files[:2], protocol=tool).code == "protocol-unsupported"


def test_a_score_threshold_counts_the_predictions_that_sleap_drops():
    gt = truths([POSE, POSE], [1, 2])
    result = posegauge.evaluate(gt, found([POSE] * 3, [0.9, 0.8, 0.7], [1, 1, 2]), protocol="sleap")
    assert result.metrics["AP"] == exactly(1)
    assert result.score_threshold()["precision"] == exactly(2 / 3)


@pytest.mark.parametrize("tool", TOOLS)
def test_other_scores_are_not_the_tool_s_figure(tool):
    def departures(**options):
        result = posegauge.evaluate(truths([POSE]), found([POSE], [0.9]), protocol=tool, **options)
        return result.settings["departures"]

    assert departures() == []
    assert departures(score="box-keypoint-mean", oks_nms=0.9) == ["another score rule", "OKS-NMS"]
