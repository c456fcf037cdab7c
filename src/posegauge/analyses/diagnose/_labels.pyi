from posegauge._utils.arrays import Bytes, Floats, Ints

def fill_labels(
    points: Floats,
    owners: Ints,
    first_truths: Ints,
    truth_counts: Ints,
    truths: Floats,
    areas: Floats,
    sigmas: Floats,
    mirror: Ints,
    labels: Bytes,
    closeness: Floats,
) -> None: ...
