"""Labels and predictions that go by the same image ids, so that they can be cut together."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from posegauge._utils.text import counted, quoted
from posegauge.io.joining.images import predicted_images
from posegauge.model.ids import Id, as_ids
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import InputError, Problem, raise_errors, refusal
from posegauge.model.selection import image_records, in_split, joined, on_images, with_images


class Sides(NamedTuple):
    """``predictions`` is None for a run that left no poses."""

    truth: GroundTruth
    predictions: Predictions | None

    @property
    def images(self) -> set[Id]:
        return set(self.truth.images.ids.tolist())

    def on(self, images: Collection[Id]) -> Sides:
        found = None if self.predictions is None else on_images(self.predictions, images)
        return Sides(on_images(self.truth, images), found)

    def alone(self) -> Sides:
        """Cut both sides to the split, so that each can be handed on by itself."""
        assert self.truth.in_split is not None and self.predictions is not None
        images = set(self.truth.images.ids[self.truth.in_split].tolist())
        return Sides(
            replace(on_images(in_split(self.truth, None), images), whole=self.truth),
            replace(on_images(self.predictions, images), whole=self.predictions),
        )

    def presented(self, project: Path, run: str, split: str) -> tuple[GroundTruth, Predictions]:
        """Give both sides the names that results show. A run without poses is refused."""
        if self.predictions is None:
            raise InputError(replace(poses_absent(run), severity="error"))
        origin = {"path": str(project), "split": split}
        # Leaving out hard frames must not pay, so those that a run does not list count as missed.
        format = self.predictions.format._replace(lists_seen_frames=False)
        return (
            replace(self.truth, source=f"{self.truth.source} ({split} frames)", origin=origin),
            replace(self.predictions, source=run, origin={**origin, "run": run}, format=format),
        )


def partners(predictions: Predictions, truth: GroundTruth) -> dict[Id, Id]:
    """The labelled image for each image of the predictions that has one."""
    listed = list(image_records(predictions))
    # A stand-in with a row for each image, so that images without a pose are joined too.
    stand_in = replace(predictions, image_ids=as_ids(listed))
    (found, problems), _ = predicted_images(stand_in, truth, ignore_unknown=True)
    raise_errors(problems)
    if (found < 0).all():
        raise refusal(
            "image-unknown",
            f"{predictions.source} is for other frames than {truth.source}, such as "
            f"{quoted(listed[0])}. Evaluate the model again on these labels.",
        )
    pairs = zip(listed, found.tolist(), strict=True)
    return {old: truth.images.id(image) for old, image in pairs if image >= 0}


def aligned(
    predictions: Predictions, truth: GroundTruth, images: Mapping[Id, Id] | None = None
) -> Predictions:
    """The predictions under the ids and records of their ``partners``, and no others."""
    records = image_records(truth)
    images = partners(predictions, truth) if images is None else images
    found = with_images(predictions, {old: (new, records[new]) for old, new in images.items()})
    landmarks: Any = found.landmarks
    return replace(found, aligned=True, landmarks=landmarks and replace(landmarks, aligned=True))


def pooled(parts: Sequence[Sides]) -> Sides:
    """Join several splits into one. A frame that several have is taken from the first."""
    seen: set[Id] = set()
    fresh = []
    for part in parts:
        fresh.append(part.on(part.images - seen))
        seen |= part.images
    predictions = [part.predictions for part in fresh if part.predictions is not None]
    return Sides(joined([p.truth for p in fresh]), joined(predictions) if predictions else None)


def unpredicted(run: str, truth: GroundTruth, evaluated: Collection[Id]) -> tuple[Problem, ...]:
    count = len(truth.images) - len(evaluated)
    message = (
        f"{quoted(run)}: this run was evaluated without {counted(count, 'labelled frame')} of no "
        "split, which are left out. They were probably labelled later."
    )
    return (Problem("frames-not-evaluated", message, count=count),) if count else ()


def poses_absent(run: str) -> Problem:
    message = (
        f"{quoted(run)}: this run has no poses, so no AP, only the pixel errors that 'posegauge "
        "evaluate' gives. For several animals, DeepLabCut 2 saves just the found point nearest to "
        "each label, so wrong and misassigned points cost nothing. For poses, analyse a labelled "
        "video and give its .h5 file after the project, or train with DeepLabCut 3."
    )
    return Problem("poses-absent", message)
