from posegauge._utils.arrays import Bytes, Floats, Ints

def fill_scores(
    oks: Floats,
    offsets: Ints,
    first_truths: Ints,
    ignored: Bytes,
    given: Floats,
    label_rows: Ints,
    labels: Bytes,
    corrected: Floats,
    moved_labels: int,
    sigmas: Floats,
    starts: Ints,
    scores: Floats,
) -> None: ...
