import numpy as np
import pytest

from posegauge.engine.ordering import rank


@pytest.mark.parametrize("seed", range(20))
def test_ranking_is_numpys_stable_sort(seed):
    random = np.random.default_rng(seed)
    close = 0.5 + random.integers(0, 40, 300) * 2.0**-50
    wide = random.normal(0, 1, 300) * 10.0 ** random.integers(-300, 300, 300)
    pool = np.r_[close, -close, wide, random.random(300).round(1), [0.0, -0.0] * 20]
    scores = random.choice(pool, seed * seed * 10)
    np.testing.assert_array_equal(rank(scores), np.argsort(-scores, kind="stable"))
