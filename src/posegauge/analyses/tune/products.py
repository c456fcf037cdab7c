"""Matrix products in small blocks.

BLAS shares a larger product among threads, which gains nothing at these sizes. On a busy machine
they wait for each other, and a fit then takes several times as long.
"""

from __future__ import annotations

import numpy as np

# OpenBLAS stays on one thread up to so many multiplications.
_MOST_WORK = 2**18


def summed_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Give (..., P, Q) from (..., P, N) and (..., Q, N), where N is large."""
    length = left.shape[-1]
    step = max(_MOST_WORK // (left.shape[-2] * right.shape[-2]), 1)
    whole = length - length % step
    a, b = (
        side[..., :whole].reshape(*side.shape[:-1], whole // step, step).swapaxes(-2, -3)
        for side in (left, right)
    )
    rest = left[..., whole:] @ right[..., whole:].swapaxes(-1, -2)
    return np.asarray((a @ b.swapaxes(-1, -2)).sum(axis=-3) + rest)


def row_products(rows: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Give ``rows @ table``, where the rows are many."""
    step = max(_MOST_WORK // table.size, 1)
    whole = len(rows) - len(rows) % step
    blocks = rows[:whole].reshape(whole // step, step, rows.shape[1]) @ table
    return np.concatenate([blocks.reshape(whole, table.shape[1]), rows[whole:] @ table])
