from posegauge._utils.arrays import Floats, Ints

def suppress(
    pool: Floats, slots: Ints, areas: Floats, sigmas: Floats, starts: Ints, scores: Floats
) -> None: ...
