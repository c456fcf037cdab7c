"""Exact bounds and tests for counts of independent successes."""

from __future__ import annotations

from typing import Any

import numpy as np


def lower_bound(successes: Any, trials: Any, confidence: float = 0.95) -> Any:
    """Give the share that the true one reaches with this confidence (Clopper and Pearson).

    It takes numbers or arrays, and the counts need not be whole.
    """
    from scipy.special import betaincinv

    some = np.asarray(successes) > 0
    bound = betaincinv(np.where(some, successes, 1), trials - successes + 1, 1 - confidence)
    return np.where(some, bound, 0.0)[()]


def upper_bound(successes: Any, trials: Any, confidence: float = 0.95) -> Any:
    """Give the share that the true one stays under with this confidence."""
    return 1 - lower_bound(trials - successes, trials, confidence)


def sign_test(heads: int, tails: int) -> float:
    """Give how often a fair coin splits at least as unevenly."""
    from scipy.special import bdtr

    return min(2 * float(bdtr(min(heads, tails), heads + tails, 0.5)), 1.0)
