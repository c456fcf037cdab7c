from posegauge._utils.arrays import Floats, Ints

def fill_summary(shifts: Floats, errors: Floats, sums: Floats) -> None: ...
def fill_moments(estimate: Floats, reference: Floats, sums: Floats) -> None: ...
def fill_aligned(
    estimate: Floats,
    reference: Floats,
    recordings: Ints,
    rotations: Floats,
    moves: Floats,
    root_rotations: Floats,
    root: Ints,
    cap: float,
    chosen: int,
    totals: Floats,
    shifts: Floats,
) -> None: ...
