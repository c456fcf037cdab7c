"""Why a label or a prediction has no partner."""

import numpy as np

import posegauge

POSE = np.array([[0.0, 0], [100, 0], [50, 100]]) + 200


def test_each_reason():
    labels = [(1, POSE), (2, POSE), (2, POSE + 3), (3, POSE), (4, POSE), (5, POSE)]
    found = [
        (1, POSE, 0.9),
        (1, POSE + 1, 0.8),
        (2, POSE, 0.9),
        (3, POSE + 900, 0.9),
        (3, POSE + 800, 0.8),
        (3, POSE, 0.1),
        (4, POSE + 900, 0.9),
        (6, POSE, 0.9),
    ]
    gt = posegauge.GroundTruth.from_arrays(
        *zip(*labels, strict=True), areas=[5000] * 6, images=range(1, 7)
    )
    predictions = posegauge.Predictions.from_arrays(*zip(*found, strict=True))
    result = posegauge.evaluate(gt, predictions, sigmas=0.05, max_detections=2)
    reasons = [None, None, "taken", "past_cap", "too_far", "alone"]
    assert [row["reason"] for row in result.truth_rows()] == reasons
    reasons = [None, "taken", None, "too_far", "too_far", "too_far", "alone"]
    assert [row["reason"] for row in result.prediction_rows()] == reasons
    pairs = result.matchings[0].pairs(0)
    assert pairs.unpaired.nearest[:6].tolist() == [-1, -1, 2, 5, -1, -1]


def test_a_dropped_prediction_that_would_not_have_matched_is_no_loss_to_the_cap():
    gt = posegauge.GroundTruth.from_arrays([1], [POSE], areas=[5000])
    found = posegauge.Predictions.from_arrays([1, 1], [POSE + 900, POSE + 25], [0.9, 0.1])
    (row,) = posegauge.evaluate(gt, found, sigmas=0.05, max_detections=1).truth_rows()
    assert row["reason"] == "too_far"
