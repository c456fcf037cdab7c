import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Bytes, Floats, Ints

DRAWS_AT_ONCE: int

def fill_curves(
    outcomes: Bytes,
    ranking: Ints,
    scores: Floats,
    truths: int,
    recalls: Floats,
    sloped: bool,
    precision_out: Floats,
    score_out: Floats,
    recall_out: Floats,
) -> None: ...
def fill_averages(
    outcomes: Bytes,
    ranking: Ints,
    starts: Ints,
    truths: Ints,
    recalls: Floats,
    sloped: bool,
    ap_out: Floats,
    recall_out: Floats,
) -> None: ...
def fill_drawn_averages(
    outcomes: Bytes,
    images: Ints,
    weights: NDArray[np.float32],
    truths: NDArray[np.float32],
    steps: int,
    ap_out: NDArray[np.float32],
    hits_out: NDArray[np.float32],
) -> None: ...
