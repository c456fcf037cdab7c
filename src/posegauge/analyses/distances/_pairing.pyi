from posegauge._utils.arrays import Bytes, Floats, Ints

def fill_nearest(
    pool: Floats,
    slots: Ints,
    found: Bytes,
    starts: Ints,
    stops: Ints,
    labels: Floats,
    reaches: Floats,
    partners: Ints,
) -> None: ...
def fill_least_squares(
    pool: Floats,
    slots: Ints,
    found: Bytes,
    starts: Ints,
    stops: Ints,
    labels: Floats,
    least: Floats,
) -> None: ...
