"""Whether two models were run on the same images, and are scored on the same points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, listed, quoted
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.evaluate.sides import unlisted_frames
from posegauge.dataset.dataset import Dataset
from posegauge.model.problems import Problem, refusal

_CHANCE = 0.05


def check_same_points(a: Distances, b: Distances) -> None:
    """Unique bodyparts are joined apart from the skeleton, so they alone can still differ."""
    first, second = (
        {name: row["points"] for name, row in model.per_keypoint.items()} for model in (a, b)
    )
    if first != second:
        differing = (name for name in first | second if first.get(name) != second.get(name))
        raise refusal(
            "skeleton-mismatch",
            f"The two models are not scored on the same unique bodyparts: {listed(differing)}. "
            "Give both sets of predictions the same ones.",
        )


def on_same_frames(datasets: Sequence[Dataset]) -> Sequence[Dataset]:
    """SLEAP's protocol skips a model's unlisted frames; here only those that all models skip.

    Otherwise a model would gain by leaving out its hard frames.
    """
    unlisted = np.array([unlisted_frames(dataset) for dataset in datasets])
    skipped = unlisted.all(axis=0)
    if not (uneven := int((unlisted.any(axis=0) & ~skipped).sum())):
        return datasets
    message = (
        f"The models differ in whether they list {counted(uneven, 'labelled frame')}. SLEAP would "
        "score each model on its own frames. Here all are scored on the same ones, and a frame "
        "that one does not list counts as missed, so its figures are not those of evaluate."
    )
    if skipped.any():
        message += f" FrameOrder that no model lists are left out: {skipped.sum():,}."
    problem = Problem("frames-skipped", message, count=uneven)
    protocol = replace(datasets[0].protocol, skips_unlisted_frames=False)
    return [
        replace(
            dataset.within(dataset.included & ~skipped),
            settings=replace(dataset.settings, protocol=protocol),
            problems=(*dataset.problems, problem),
        )
        for dataset in datasets
    ]


def missing_images(a: Dataset, b: Dataset) -> tuple[Row, Problem] | None:
    """The annotated images that only one model has predictions for, if they are no accident.

    They are none if a sign test says so, or if the models share at most half of their images.
    """
    annotated = a.annotated()
    lacking = {"A": annotated & b.seen & ~a.seen, "B": annotated & a.seen & ~b.seen}
    counts = {model: int(images.sum()) for model, images in lacking.items()}
    shared, unshared = int((annotated & a.seen & b.seen).sum()), sum(counts.values())
    if not unshared or (shared > unshared and _sign_test(*counts.values()) >= _CHANCE):
        return None
    model, other = sorted(counts, key=lambda name: -counts[name])
    predictions = (a if model == "A" else b).predictions
    assert predictions is not None
    first = a.images.id(int(lacking[model].argmax()))
    message = (
        f"Model {model} ({predictions.source}) has no predictions for "
        f"{counted(counts[model], 'annotated image')} that {other} has some for, first image "
        f"{quoted(first)}; the other way round it is {counts[other]:,}. Their instances count as "
        f"missed, so the difference may only show that {model} was not run on them. Run both "
        "models on the same images."
    )
    row = {"a": counts["A"], "b": counts["B"], "shared": shared, "annotated": int(annotated.sum())}
    return row, Problem("images-differ", message, count=unshared)


def _sign_test(heads: int, tails: int) -> float:
    """Give how often a fair coin splits at least as unevenly."""
    from scipy.special import bdtr

    return min(2 * float(bdtr(min(heads, tails), heads + tails, 0.5)), 1.0)
