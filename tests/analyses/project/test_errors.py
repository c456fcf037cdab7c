import numpy as np
import pytest
from scipy import stats

from posegauge.analyses.project.errors import frame_interval, p_value
from posegauge.io.projects.project import SavedDistances


def one_point_each(distances, first=0):
    distances = np.array(distances, float)
    return SavedDistances(first + np.arange(len(distances)), distances, np.ones(len(distances)))


@pytest.mark.parametrize("count", [3, 7, 16, 200])
def test_the_interval_of_a_small_spread_is_students(count):
    distances = np.random.default_rng(count).normal(1000, 1, count)
    low, high = stats.t.interval(0.95, count - 1, distances.mean(), stats.sem(distances))
    found = frame_interval(one_point_each(distances))
    assert found == pytest.approx([low, high], abs=0.002 * (high - low))


def test_points_of_one_frame_do_not_narrow_the_interval():
    single = one_point_each([1, 2, 4, 9])
    repeated = SavedDistances(*(column.repeat(10) for column in single))
    assert frame_interval(repeated) == pytest.approx(frame_interval(single))


@pytest.mark.parametrize("distances", [[], [1, 2], [0, 0, 3]])
def test_no_interval(distances):
    assert frame_interval(one_point_each(distances)) is None


@pytest.mark.parametrize("first, kind", [(0, "samples"), (100, "independent")])
def test_p_is_the_exact_permutation_tests(first, kind):
    a, b = [1, 2, 3, 9, 4, 2.5], [2, 4, 2.5, 12, 7, 6]
    exact = stats.permutation_test(
        (a, b), lambda x, y: np.mean(x) - np.mean(y), permutation_type=kind
    )
    found = p_value(one_point_each(a), one_point_each(b, first))
    assert found == pytest.approx(exact.pvalue, abs=0.02)


def test_p_of_overlapping_splits():
    # Frames 1 and 2 are shared. Of the 2 * 2 * 2 deals, only this one and its mirror are as far.
    first, second = one_point_each([1, 2, 3]), one_point_each([20, 30, 40], first=1)
    assert p_value(first, second) == pytest.approx(2 / 8, abs=0.02)
    assert p_value(first, first) == 1
