import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Bytes, Floats, Ints

def fill_matches(
    oks: Floats,
    offsets: Ints,
    first_truths: Ints,
    turns: Ints,
    crowd: Bytes,
    ignored: Bytes,
    thresholds: Floats,
    first_of_equals: bool,
    best_only: bool,
    partners: NDArray[np.int32],
    outcomes: Bytes,
) -> None: ...
