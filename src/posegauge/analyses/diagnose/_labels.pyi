import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Bytes, Floats, Ints

def fill_labels(
    pool: Floats,
    slots: Ints,
    rows: Ints,
    owners: Ints,
    first_truths: Ints,
    truth_counts: Ints,
    truths: Floats,
    areas: Floats,
    sigmas: Floats,
    mirror: Ints,
    labels: Bytes,
    corrected: Floats,
) -> None: ...
def fill_changes(
    pool: Floats,
    slots: Ints,
    labels: Bytes,
    corrected: Floats,
    first_cells: Ints,
    first_truths: Ints,
    truth_counts: Ints,
    truths: Floats,
    labelled: Ints,
    areas: Floats,
    boxes: Floats,
    sigmas: Floats,
    cells_out: Ints,
    keypoints_out: NDArray[np.int32],
    labels_out: NDArray[np.int32],
    amounts_out: Floats,
) -> int: ...
