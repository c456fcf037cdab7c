import numpy as np
import pytest

import posegauge
from tests.support import BEETLE, as_results, beetles, codes, control, exactly, refusal, stats

NAMES = list(BEETLE)


@pytest.fixture
def noisy():
    gt, predictions = beetles()
    predictions["keypoints"][:, :, :2] += np.random.default_rng(1).normal(0, 6, (80, 8, 2))
    return gt, predictions


def named(predictions, names, columns):
    results = as_results({**predictions, "keypoints": predictions["keypoints"][:, columns]})
    return {"categories": [{"id": 1, "name": "beetle", "keypoints": names}], "annotations": results}


def cut_by_hand(gt, predictions, columns, **options):
    labels = np.array([a["keypoints"] for a in gt["annotations"]]).reshape(-1, 8, 3)[:, columns]
    truth = posegauge.GroundTruth.from_arrays(predictions["image_id"], labels, areas=[12000] * 80)
    found = {**predictions, "keypoints": predictions["keypoints"][:, columns]}
    return stats(posegauge.evaluate(truth, found, sigmas=0.05, **options))


@pytest.mark.parametrize("area", ["annotation", "keypoints"])
def test_the_shared_keypoints_score_as_files_that_hold_only_those(noisy, area):
    results = named(noisy[1], ["Tail", "horn", "leg_L1", "head"], [1, 2, 4, 0])
    result = posegauge.evaluate(noisy[0], results, area=area)
    assert stats(result) == exactly(cut_by_hand(*noisy, [0, 1, 4], area=area))
    (warning,) = result.warnings
    assert warning.code == "keypoints-left-out"
    assert "'horn'" in warning.message and "'antennaL'" in warning.message
    assert "only some of the keypoints" in result.settings["departures"]


@pytest.mark.parametrize(
    "text",
    [
        '{"snout": "head", "rear": "tail"}',
        "model,labels\nsnout,head\n\nrear,tail\n",
        "My mapping for beetles\r\nHead;Snout\r\nTail;Rear\r\nlegR2;\r\n",
        "# model: labels\nsnout: head\n'rear': 'tail'\n",
    ],
)
def test_a_mapping_file_pairs_names_that_differ(noisy, tmp_path, text):
    (tmp_path / "map.txt").write_text(text)
    results = named(noisy[1], ["rear", "snout", "legL1"], [1, 0, 4])
    result = posegauge.evaluate(noisy[0], results, keypoint_map=tmp_path / "map.txt")
    assert stats(result) == exactly(cut_by_hand(*noisy, [0, 1, 4]))
    assert codes(result.warnings) == {"keypoints-left-out"}


def test_a_mapping_outranks_equal_names_and_tells_of_its_slips(noisy):
    results = named(noisy[1], NAMES, [1, 0, *range(2, 8)])
    mapping = {"head": "tail", "tail": "head", "legL1": "legg"}
    result = posegauge.evaluate(noisy[0], results, keypoint_map=mapping)
    assert stats(result) == exactly(cut_by_hand(*noisy, list(range(8))))
    assert codes(result.warnings) == {"keypoint-map-unused"}
    twice = {"head": "tail", "legL1": "tail"}
    error = refusal(posegauge.evaluate, noisy[0], results, keypoint_map=twice)
    assert error.code == "keypoint-map-invalid"


def test_unnamed_keypoints_are_mapped_by_their_place(noisy):
    found = {**noisy[1], "keypoints": noisy[1]["keypoints"][:, [4, 0, 1]]}
    result = posegauge.evaluate(noisy[0], found, keypoint_map={0: "legL1", 1: "head", 2: "tail"})
    assert stats(result) == exactly(cut_by_hand(*noisy, [0, 1, 4]))


def test_skeletons_with_nothing_in_common_are_refused(noisy):
    error = refusal(posegauge.evaluate, noisy[0], named(noisy[1], ["a", "b"], [0, 1]))
    assert error.code == "skeleton-mismatch" and "keypoint_map=" in str(error)


def test_26_unnamed_points_against_coco_are_halpes_and_that_is_said():
    gt, results, expected = control()
    longer = [{**r, "keypoints": r["keypoints"] + [900, 900, 1] * 9} for r in results]
    result = posegauge.evaluate(gt, longer)
    assert stats(result) == exactly(expected)
    assert codes(result.warnings) == {"skeleton-assumed", "keypoints-left-out"}
    assert refusal(posegauge.evaluate, gt, [*longer, results[0]]).code == "keypoint-count"
