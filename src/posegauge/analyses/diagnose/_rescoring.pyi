from posegauge._utils.arrays import Bytes, Floats, Ints

def fill_scores(
    oks: Floats,
    offsets: Ints,
    first_truths: Ints,
    ignored: Bytes,
    pool: Floats,
    slots: Ints,
    label_rows: Ints,
    labels: Bytes,
    corrected: Floats,
    moved_labels: int,
    sigmas: Floats,
    starts: Ints,
    scores: Floats,
) -> None: ...
