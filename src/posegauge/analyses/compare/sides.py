"""Whether two models were run on the same images, and are scored on the same points."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, listed, quoted
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.result import Result
from posegauge.analyses.scoring.sides import unlisted_frames
from posegauge.dataset.dataset import Dataset
from posegauge.engine.chance import sign_test
from posegauge.model.problems import Problem, refusal

_CHANCE = 0.05


def check_same_points(a: Distances, b: Distances) -> None:
    """Refuse models on other unique bodyparts, which are joined apart from the skeleton."""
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


def check_same_measures(a: Result, b: Result) -> None:
    names = ("normalizer", "pck_threshold", "size", "align", "root", "angle")
    if differing := [name for name in names if a.settings.get(name) != b.settings.get(name)]:
        raise refusal(
            "results-differ",
            f"The two results were measured with different settings: {listed(differing)}. Make "
            "both with the same options.",
        )


def on_same_images(a: Dataset, b: Dataset) -> bool:
    """Tell whether two models have the same test images, and so can be compared paired."""
    return np.array_equal(a.images.ids, b.images.ids) and np.array_equal(a.included, b.included)


def on_listed_frames(a: Dataset, b: Dataset) -> list[Dataset] | None:
    """Leave out the frames that SLEAP's protocol skips for both models; None if there are none."""
    if not on_same_images(a, b):
        return None
    skipped = unlisted_frames(a) & unlisted_frames(b) & a.included
    if not (count := int(skipped.sum())) or not (a.annotated() & ~skipped).any():
        return None
    message = f"Neither model lists {counted(count, 'labelled frame')}, which SLEAP skips too."
    problem = Problem("frames-skipped", message, count=count)
    kept = a.included & ~skipped
    return [replace(side.within(kept), problems=(*side.problems, problem)) for side in (a, b)]


def missing_images(a: Dataset, b: Dataset) -> tuple[Row, Problem] | None:
    """Count the annotated images that only one model has predictions for, unless by accident.

    They are none if a sign test says so, or if the models share at most half of their images.
    """
    annotated = a.annotated()
    lacking = {"A": annotated & b.seen & ~a.seen, "B": annotated & a.seen & ~b.seen}
    counts = {model: int(images.sum()) for model, images in lacking.items()}
    shared, unshared = int((annotated & a.seen & b.seen).sum()), sum(counts.values())
    if not unshared or (shared > unshared and sign_test(*counts.values()) >= _CHANCE):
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
