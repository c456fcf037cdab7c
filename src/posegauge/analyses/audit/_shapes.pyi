import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Bytes, Floats, Ints

BLOCK: int

def fill_neighbours(
    poses: NDArray[np.complex128],
    labelled: Bytes,
    radii: Floats,
    own_references: Ints,
    blocks: NDArray[np.float32],
    gap_counts: NDArray[np.float32],
    reference_radii: NDArray[np.float32],
    references: int,
    steady_size: bool,
    turn_cost: float,
    gap_cost: float,
    passed_over: int,
    nearest: Ints,
    distances: Floats,
    factors: Floats,
) -> None: ...
def fill_fits(
    poses: Floats,
    labelled: Bytes,
    nearest: Ints,
    weights: Floats,
    factors: Floats,
    references: Floats,
    doubts: Floats,
    pooled: Floats,
    steady_size: bool,
    independence: float,
    floor: float,
    free: float,
    misfits: Floats,
    log_volumes: Floats,
    pulls: Floats | None,
    stiffness: Floats | None,
    exchanges: Floats | None,
) -> None: ...
