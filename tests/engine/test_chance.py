"""Units, intervals and verdicts, against SciPy's textbook tests and by small simulations."""

import numpy as np
import pytest
from scipy import stats

from posegauge.engine.chance import (
    Estimate,
    Mean,
    OfSums,
    Quantile,
    Quantity,
    Units,
    difference,
    lower_bound,
    rank,
    sign_test,
    upper_bound,
)
from posegauge.model.frames import Frames

NUMBER, ERROR = Quantity("x", "x", "number", True), Quantity.error("error", "the error")


def mean(values, quantity=NUMBER, groups=None, **guards):
    """One value for each image; several lists are training seeds."""
    seeds = np.atleast_2d(np.array(values, float))
    images = np.arange(seeds.shape[1])
    units = Units.of_groups(images if groups is None else np.array(groups))
    return Estimate([Mean(quantity, seed, images, **guards) for seed in seeds], units)


def units_of(records, labelled=None):
    every = np.ones(len(records), bool)
    return Units.of_frames(
        Frames.of_records(records), every, every if labelled is None else labelled
    )


def named(*names):
    return units_of([{"file_name": name} for name in names])


def test_three_videos_are_the_units_and_bare_names_make_none():
    videos = named(*(f"labeled-data/day{v}/img{n}.png" for v in range(3) for n in (1, 500)))
    assert (videos.of_images.tolist(), videos.text()) == ([0, 0, 1, 1, 2, 2], "3 videos")
    assert named(*(f"clip{v}_{n:03}.png" for v in range(3) for n in (1, 2))).text() == "6 images"
    assert named(*(f"val2017/{n}.jpg" for n in range(4))).text() == "4 images"


def test_a_video_without_labels_does_not_count():
    records = [{"video": n // 2, "frame": 50 * n} for n in range(6)]
    assert units_of(records, np.arange(6) < 4).text() == "4 stretches of 2 videos"


@pytest.mark.parametrize(
    ("numbers", "sizes"),
    [
        ([0, 9, 18, 28, 5000], [3, 1, 1]),
        (range(200), [10] * 20),
        (range(4000), [100] * 40),
        (range(5), [1] * 5),
    ],
)
def test_near_frames_of_one_video_are_joined_into_stretches(numbers, sizes):
    units = units_of([{"video": "a", "frame": number} for number in numbers])
    assert np.bincount(units.of_images).tolist() == sizes
    assert units.claim().endswith("of 1 video, and holds for this video only.")


def test_folds_hold_whole_units_and_are_alike_in_size():
    groups = np.append(np.arange(10).repeat(np.arange(1, 11)), -1)
    folds = Units.of_groups(groups).folds(5)
    assert len(set(zip(groups, folds, strict=True))) == 11 and folds[-1] == -1
    assert np.bincount(folds[:-1]).tolist() == [11] * 5


def test_a_plain_mean_gets_the_textbook_tests():
    a, b = np.random.default_rng(0).normal(size=(2, 6)) * [[1], [3]]
    assert mean(a).interval() == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    for paired, test in (
        (True, stats.ttest_rel(b, a)),
        (False, stats.ttest_ind(b, a, equal_var=False)),
    ):
        found = difference(mean(a), mean(b), paired=paired)
        assert (found.low, found.high) == pytest.approx(test.confidence_interval())
        assert found.p_value == pytest.approx(test.pvalue)
        assert ("unpaired" in found.basis()) != paired
    several = difference(mean(a), mean(b), tests=5)
    expected = stats.ttest_rel(b, a).confidence_interval(0.99)
    assert (several.low, several.high) == pytest.approx(expected)


def test_training_seeds_add_their_doubt():
    a, b = [1.0, 2, 4], [2.0, 5, 6, 9]
    found = difference(*(mean(np.outer(seeds, np.ones(30))) for seeds in (a, b)))
    expected = stats.ttest_ind(b, a, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


def test_each_kind_of_statistic_leaves_out_whole_units():
    values, images = np.array([1, 2, np.nan, 4, 8, 16, 99.0]), np.array([0, 0, 1, 1, 2, 2, 3])
    units, known = Units.of_groups(np.array([0, 1, 2, -1])), ~np.isnan(values)

    def replicates(statistic):
        found = Estimate(statistic, units).for_differences
        return [found.value, *found.values]

    expected = pytest.approx([31 / 5, 28 / 3, 27 / 4, 7 / 3])
    assert replicates(Mean(NUMBER, values, images)) == expected
    assert replicates(OfSums(NUMBER, [known * 1.0, np.nan_to_num(values)], images)) == expected
    assert replicates(Quantile(NUMBER, values, images)) == [4, 8, 5, 2]
    by_stratum = Mean(NUMBER, values, images, strata=np.arange(7) % 2)
    assert replicates(by_stratum)[:2] == pytest.approx([(9 / 2 + 22 / 3) / 2, (8 + 10) / 2])


def test_one_unit_has_no_interval_but_leans():
    found = difference(mean([3, 4], groups=[0, 0]), mean([8, 9], groups=[0, 0]))
    assert (found.low, found.verdict, found.leaning) == (None, "inconclusive", "worse")
    assert found.a.interval() is None and found.sentence().startswith("No verdict")


def test_a_difference_too_small_to_print_is_the_same():
    a = np.linspace(2, 3, 50)
    found = difference(mean(a, ERROR), mean(a + 0.003, ERROR))
    assert found.low > 0 and (found.verdict, found.leaning) == ("inconclusive", "inconclusive")
    assert found.sentence() == "A and B are the same: the error is 2.50 px for both."


def test_a_share_that_never_failed_is_not_certain():
    assert mean(np.ones(30), Quantity.share("pck")).interval() == pytest.approx(
        [0.05 ** (1 / 30), 1]
    )


def test_a_failure_that_both_models_share_hides_no_difference():
    a, b = np.random.default_rng(0).lognormal(0, 0.1, (2, 20)) * [[25], [15]]
    a[3] = b[3] = 700
    found = difference(mean(a, ERROR), mean(b, ERROR))
    assert found.verdict == "better" and -12 < found.low < found.high < -7


def test_a_mean_over_fewer_points_wins_only_with_the_capped_error():
    def model(errors):
        errors, images = np.array(errors), np.arange(len(errors))
        coverage = Mean(Quantity.share("coverage"), ~np.isnan(errors) * 1.0, images)
        return mean(
            errors, ERROR, coverage=coverage, capped=Mean(ERROR, np.fmin(errors, 30), images)
        )

    whole, shy, sharp = model([2, 20] * 20), model([2, np.nan] * 20), model([1] * 39 + [np.nan])
    assert [difference(whole, b).verdict for b in (shy, sharp)] == ["inconclusive", "better"]
    assert difference(shy, whole).verdict == "inconclusive"
    assert rank([shy, whole, None]).marks == [None, "best", None]


@pytest.mark.parametrize("lengths", [(1,) * 4, (1,) * 6, (20,) * 3, (50, 30, 10, 8, 2)])
def test_errors_keep_their_promises(lengths):
    random, groups = np.random.default_rng(0), np.arange(len(lengths)).repeat(lengths)
    truth, outcomes = np.exp(0.3**2), []
    for _ in range(300):
        errors = random.lognormal(0, 0.3, (3, len(lengths)))[:, groups]
        errors *= random.lognormal(0, 0.3, errors.shape) * [[1], [1], [5]]
        a, equal, worse = (mean(own, ERROR, groups) for own in errors)
        (low, high), change = a.interval(), difference(a, worse)
        assert (change.p_value < 0.05) == (change.low > 0) == (change.verdict == "worse")
        false = difference(a, equal).verdict != "inconclusive"
        outcomes.append((false, low <= truth <= high, change.low <= 4 * truth <= change.high))
    false, covered, change_covered = np.mean(outcomes, axis=0)
    assert false <= 0.09 and covered >= 0.9 and change_covered >= 0.9


def test_eight_equal_models_are_seldom_told_apart_and_a_poor_one_is():
    random = np.random.default_rng(0)
    tables = [[mean(random.lognormal(0, 0.4, 40), ERROR) for _ in range(8)] for _ in range(60)]
    assert np.mean([None in rank(rows).marks for rows in tables]) <= 0.1
    assert rank([*tables[0], mean(random.lognormal(0.6, 0.4, 40), ERROR)]).marks[-1] is None


def test_binomial_bounds_and_the_sign_test_by_hand():
    assert lower_bound(5, 5) == pytest.approx(0.05 ** (1 / 5))
    assert upper_bound(np.array([0, 5]), 5) == pytest.approx([1 - 0.05 ** (1 / 5), 1])
    assert (sign_test(6, 0), sign_test(1, 9)) == pytest.approx((2 / 64, 2 * 11 / 1024))


def drifting(correlation, frames, random):
    """A series of variance 1, in which each value is correlated with the one before."""
    values = random.normal(size=frames)
    for at in range(1, frames):
        values[at] = correlation * values[at - 1] + np.sqrt(1 - correlation**2) * values[at]
    return values


@pytest.mark.parametrize(("frames", "correlation"), [(60, 0.8), (150, 0.9), (400, 0.95)])
def test_errors_that_drift_through_a_video_give_few_false_verdicts(frames, correlation):
    units = units_of([{"video": "a", "frame": number} for number in range(frames)])
    quantity, random = Quantity("x", "x", "number", True), np.random.default_rng(0)

    def model(correlation, mean=0.0):
        values = mean + drifting(correlation, frames, random)
        return Estimate(Mean(quantity, values, np.arange(frames)), units)

    pairs = [(model(correlation), model(correlation)) for _ in range(300)]
    for paired in (True, False):
        verdicts = [difference(a, b, paired=paired).verdict for a, b in pairs]
        assert verdicts.count("inconclusive") >= 0.91 * len(pairs)
    assert np.mean([a.interval()[0] <= 0 <= a.interval()[1] for a, _ in pairs]) >= 0.9
    # Without a drift, a difference of four standard errors is still found.
    gap = 4 * np.sqrt(2 / frames)
    assert np.mean([difference(model(0), model(0, gap)).verdict == "worse" for _ in pairs]) >= 0.8
