from posegauge._utils.arrays import Bytes, Floats, Ints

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
