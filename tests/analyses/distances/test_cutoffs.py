import numpy as np
import pytest
from scipy.special import betainc

import posegauge
from posegauge.engine.chance import Cuts


def measured(confidences, errors, precision=0.9):
    """An image for each point. An error of NaN stands for a point without a label."""
    count = len(errors)
    labels, points = np.full((count, 2, 2), 50.0), np.full((count, 2, 3), 50.0)
    labels[np.isnan(errors), 0] = np.nan
    points[:, 0, 0] += np.nan_to_num(errors)
    points[:, 0, 2] = confidences
    gt = posegauge.GroundTruth.from_arrays(range(count), labels, keypoint_names=["paw", "nose"])
    found = posegauge.Predictions.from_arrays(range(count), points, np.ones(count))
    return posegauge.measure_distances(gt, found, max_error=5, precision=precision)


def test_a_cutoff_by_hand():
    distances = measured([0.9] * 100 + [0.2] * 50, [5] * 97 + [6] + [np.nan] * 2 + [40] * 50)
    assert distances.cutoffs["paw"] == {
        "cutoff": 0.9,
        "precision": 0.97,
        # From a table of Clopper and Pearson's limits.
        "precision_low": pytest.approx(0.9243, abs=1e-4),
        "kept": 98 / 148,
        "right": 97,
        "too_far": 1,
        "unlabelled": 2,
    }
    assert "paw" not in distances.cutoff_reasons


@pytest.mark.parametrize(("precision", "needed"), [(0.9, 29), (0.95, 59), (0.99, 299)])
def test_the_stated_number_of_labels_is_just_enough(precision, needed):
    def perfect(count):
        return measured(np.linspace(0.1, 1, count), np.zeros(count), precision)

    reason = perfect(needed - 1).cutoff_reasons["paw"]
    assert (reason["reason"], reason["labels_needed"]) == ("too-few-labels", needed)
    for count in (needed, needed + 1, needed * 5 // 4, 2 * needed, 9 * needed):
        assert perfect(count).cutoffs["paw"]["cutoff"] == 0.1


def test_a_thin_margin_asks_for_more_labels_and_they_suffice():
    errors = np.array([0] * 47 + [9] * 3)
    reason = measured(0.8, errors).cutoff_reasons["paw"]
    assert reason["reason"] == "too-few-labels" and 100 < reason["labels_needed"] < 300
    assert measured(0.8, np.tile(errors, reason["labels_needed"] // 50 + 1)).cutoffs["paw"]


@pytest.mark.parametrize(
    ("confidences", "errors", "reason"),
    [
        (np.linspace(1, 0.9, 300), [0, 0, 9] * 100, "confidently-wrong"),
        (np.linspace(1, 0.9, 300), [0, 0, np.nan] * 100, "confidently-wrong"),
        (np.linspace(1, 0, 40), [0] * 20 + [9] * 20, "too-few-labels"),
        (1, [0, 0, 9] * 100, "no-confidences"),
        (np.nan, [0] * 100, "no-confidences"),
    ],
)
def test_reasons(confidences, errors, reason):
    distances = measured(confidences, errors)
    assert (distances.cutoffs["paw"], distances.cutoff_reasons["paw"]["reason"]) == (None, reason)
    assert distances.cutoff_reasons["paw"]["message"] in " ".join(str(distances).split())


def test_luck_among_many_tries_is_no_cutoff():
    # Any cut-off breaks the promise here.
    random, points = np.random.default_rng(0), np.arange(1, 1001)
    trials = np.cumsum(random.random((500, 1000)) < 0.899, axis=1)
    cuts = (Cuts(-points, points, right, np.ones(1000)) for right in trials)
    assert np.mean([own.lowest_safe(0.9) is not None for own in cuts]) <= 0.05
    some_bound_passes = (betainc(trials, points - trials + 1, 0.9) <= 0.05) & (trials > 0)
    assert some_bound_passes.any(axis=1).mean() > 0.15


def test_the_promise_holds_on_fresh_data_and_keeps_most_of_what_it_could():
    random = np.random.default_rng(1)

    def drawn(count):
        confidences = random.random(count)
        return confidences, np.where(random.random(count) < 2 * confidences, 1.0, 30.0)

    confidences, errors = drawn(200_000)
    cutoffs = np.array([measured(*drawn(500)).cutoffs["paw"]["cutoff"] for _ in range(100)])
    held = [(errors[confidences >= cutoff] <= 5).mean() >= 0.9 for cutoff in cutoffs]
    assert np.mean(held) >= 0.95
    # The true precision is 0.9 at a confidence of 0.22.
    assert np.median(cutoffs) < 0.3
