"""Labels and predictions that go by the same image ids, so that they can be cut together."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from posegauge._utils.text import quoted
from posegauge.dataset.joining.images import predicted_images
from posegauge.model.fields import Record
from posegauge.model.ids import Id
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import InputError, Problem, raise_errors, refusal
from posegauge.model.selection import image_records, joined, on_images, with_images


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

    def presented(self, project: Path, run: str, split: str) -> tuple[GroundTruth, Predictions]:
        """Under the names that messages and results show. A run without poses is refused."""
        if self.predictions is None:
            raise InputError(replace(poses_absent(run), severity="error"))
        origin = {"path": str(project), "split": split}
        return (
            replace(self.truth, source=f"{self.truth.source} ({split} frames)", origin=origin),
            replace(self.predictions, source=run, origin={**origin, "run": run}),
        )


def aligned(predictions: Predictions, truth: GroundTruth) -> Predictions:
    """The predictions for the labelled images, under the labels' ids and file names."""
    records = image_records(predictions)
    listed = list(records)
    # A stand-in with a row for each image, so that images without a pose are joined too.
    stand_in = (
        replace(predictions, image_ids=predictions.images.ids) if predictions.images else None
    )
    (found, problems), _ = predicted_images(stand_in or predictions, truth, True)
    raise_errors(problems)
    images = {
        old: (truth.images.id(image), _record(truth.images.file_name(image), records[old]))
        for old, image in zip(listed, found.tolist(), strict=True)
        if image >= 0
    }
    if not images:
        raise refusal(
            "image-unknown",
            f"{predictions.source} is for other frames than {truth.source}, such as "
            f"{quoted(listed[0])}. Evaluate the model again on these labels.",
        )
    return with_images(predictions, images)


def pooled(parts: Sequence[Sides]) -> Sides:
    """All as one. A frame that several have is taken from the first."""
    seen: set[Id] = set()
    fresh = []
    for part in parts:
        fresh.append(part.on(part.images - seen))
        seen |= part.images
    predictions = [part.predictions for part in fresh if part.predictions is not None]
    return Sides(joined([p.truth for p in fresh]), joined(predictions) if predictions else None)


def poses_absent(run: str) -> Problem:
    message = (
        f"The run {quoted(run)} has pixel errors, but no AP. For several animals, DeepLabCut 2 "
        "saves no poses, only the found point nearest to each label, so wrong and misassigned "
        "points cost nothing. For poses, analyse a labelled video and give its .h5 file after the "
        "project, or train with DeepLabCut 3."
    )
    return Problem("poses-absent", message)


def _record(file_name: str | None, old: Record) -> Record:
    """Nothing but the name is left to join by."""
    return {"file_name": file_name, **({"set": old["set"]} if "set" in old else {})}
