from posegauge._utils.arrays import Floats, Ints

def fill_oks(
    pool: Floats,
    slots: Ints,
    first_truths: Ints,
    offsets: Ints,
    truths: Floats,
    areas: Floats,
    boxes: Floats,
    sigmas: Floats,
    chosen: Ints,
    floor: float,
    table: Floats,
) -> None: ...
def fill_similarities(shifts: Floats, sigmas: Floats, areas: Floats, out: Floats) -> None: ...
def fill_distances(
    pool: Floats, slots: Ints, truths: Floats, partners: Ints, out: Floats
) -> None: ...
def fill_extents(
    points: Floats, labelled_only: bool, bounds: Floats, counts: Ints, areas: Floats
) -> None: ...
