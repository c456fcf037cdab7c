import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from posegauge.engine.alignment import fit_transform

POINTS = np.random.default_rng(0).normal(0, 300, (20, 6, 3))


def test_the_fit_undoes_a_known_transform_and_skips_absent_points():
    turn = Rotation.from_rotvec([0, 40, 30], degrees=True).as_matrix()
    estimate = (POINTS - [5, 60, 700]) @ turn / 2
    estimate[3, 2] = np.nan
    fit = fit_transform(estimate, POINTS, scaled=True)
    assert (fit.scale, fit.degrees) == pytest.approx((2, 50))
    assert np.nanmax(np.abs(fit.apply(estimate) - POINTS)) < 1e-9
    assert fit_transform(estimate, POINTS).scale == 1


def test_the_fit_never_reflects():
    assert np.linalg.det(fit_transform(POINTS * [-1, 1, 1], POINTS).rotation) == pytest.approx(1)
