import numpy as np
import pytest

from posegauge.analyses.distances.intervals import mean_interval


def test_three_images_by_hand():
    # Leaving out each image gives the means 3, 2.5 and 1.5; t is 4.303 for two degrees of freedom.
    reach = 4.303 * np.sqrt(2 * np.log([3, 2.5, 1.5]).var())
    found = mean_interval(np.array([1, 2, np.nan, 4]), np.array([0, 3, 4, 9]))
    assert found == pytest.approx([7 / 3 / np.exp(reach), 7 / 3 * np.exp(reach)])


@pytest.mark.parametrize("errors", [[1, 2, np.nan], [0, 0, 0], [0, 0, 5], []])
def test_too_little_gives_none(errors):
    assert mean_interval(np.array(errors, float), np.arange(len(errors))) is None


@pytest.mark.parametrize("images", [5, 50])
def test_it_holds_the_true_mean_about_95_times_in_100(images):
    random, groups = np.random.default_rng(0), np.arange(images).repeat(4)
    errors = (
        random.exponential(1, (1000, images * 4)) * random.uniform(1, 3, (1000, images))[:, groups]
    )
    low, high = np.transpose([mean_interval(trial, groups) for trial in errors])
    assert 0.92 <= np.mean((low <= 2) & (high >= 2)) <= 0.98
