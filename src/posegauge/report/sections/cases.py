"""The worst cases of each kind, drawn."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Row
from posegauge._utils.text import number
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.analyses.diagnose.errors import KINDS, STEPS
from posegauge.analyses.diagnose.result import BREAKDOWNS, Diagnosis, worst_cases_in
from posegauge.dataset.dataset import Dataset
from posegauge.model.inputs import record_numbers, record_row
from posegauge.output import poses as drawing
from posegauge.output.blocks import Block, Section, Text
from posegauge.output.charts import COLOURS
from posegauge.report.illustrator import Illustrator, Sketch, identity, keypoint_list

_PER_KIND, _MOST_NEIGHBOURS = 4, 30
_HEADINGS = {
    **{step: f"{KINDS[step].title}: {KINDS[step].meaning}" for step in STEPS},
    "occlusion": "Crowding: the most overlapped truths that no prediction fits",
    "size": "Size: the smallest truths that no prediction fits",
}
_KEY = (
    "The truth is white and the prediction dark blue, or pale where there is no label to score it "
    "by. Neighbours are grey, and a better scored rival is light blue. A faulty keypoint is a dot "
    "in its error's colour, tied to where it belongs, or a ring there if it was not found or is "
    "out of sight. Predictions are numbered by their place in the file, from 0."
)


def cases_section(diagnosis: Diagnosis, illustrator: Illustrator) -> Section:
    categories = {diagnosed.category.name: diagnosed for diagnosed in diagnosis.categories}
    worst = [case for name in BREAKDOWNS for case in diagnosis.breakdown(name)["worst"]]
    photographed: list[Row] = []
    blocks: list[Block] = [Text(_KEY)]
    if note := illustrator.photo_note():
        if illustrator.photographed.any():
            photographed = worst_cases_in(diagnosis, illustrator.photographed)
            note += " A row may end with the worst cases among those that have one."
        blocks.append(Text(note))
    for kind, heading in _HEADINGS.items():
        chosen = _chosen(
            *([c for c in cases if c["kind"] == kind] for cases in (worst, photographed))
        )
        if sketches := [_sketch(case, categories[case["category"]]) for case in chosen]:
            blocks.append(illustrator.gallery(heading, sketches))
    return Section("cases", "Worst cases", [*blocks, *illustrator.credits()])


def _chosen(worst: Sequence[Row], photographed: Sequence[Row]) -> list[Row]:
    """Choose the very worst, of which up to half give way to cases that have a photo."""
    half = _PER_KIND // 2
    extra = [case for case in photographed[:half] if case not in worst[:half]]
    return [case for case in worst if case not in extra][: _PER_KIND - len(extra)] + extra


def _sketch(case: Row, diagnosed: CategoryDiagnosis) -> Sketch:
    category, scenes = diagnosed.category, diagnosed.scenes
    row = _truth_row(case, diagnosed.dataset)
    poses, box, image = [], None, 0
    if case["truth"] is not None:
        truth = scenes.truths.take(scenes.truths.rows == row)
        poses.append(drawing.Pose(truth.positions()[0], drawing.TRUTH, "Truth"))
        box, image = category.boxes(truth)[0], int(truth.images[0])
    for key, colours in (("prediction", drawing.PREDICTION), ("rival", drawing.RIVAL)):
        if case.get(key) is not None:
            numbers = record_numbers(diagnosed.dataset.predictions, scenes.poses.rows)
            here = diagnosed.dataset.images.ids[scenes.poses.images] == case["image_id"]
            index = np.flatnonzero((numbers == case[key]) & here)[:1]
            poses.append(drawing.Pose(scenes.poses.positions(index)[0], colours, key.capitalize()))
            image = int(scenes.poses.images[index[0]])
    poses, pale = drawing.scored_apart(poses)
    return Sketch(
        image,
        category,
        poses,
        _caption(case, diagnosed),
        box,
        [category.skeleton.keypoints.index(name) for name in case.get("keypoints", ())],
        COLOURS.get(case["kind"], ""),
        [*_neighbours(case, diagnosed, image), *pale],
    )


def _truth_row(case: Row, dataset: Dataset) -> int | None:
    number = case["truth"]
    return None if number is None else record_row(dataset.truth, number, case["image_id"])


def _neighbours(case: Row, diagnosed: CategoryDiagnosis, image: int) -> list[drawing.Pose]:
    """Give the other truths in the image, where they explain the error."""
    if case["kind"] not in ("swap", "occlusion", "false_positive"):
        return []
    truths = diagnosed.scenes.truths
    others = truths.take(
        (truths.images == image) & (truths.rows != _truth_row(case, diagnosed.dataset))
    )
    return [
        drawing.Pose(points, drawing.NEIGHBOUR) for points in others.positions()[:_MOST_NEIGHBOURS]
    ]


def _caption(case: Row, diagnosed: CategoryDiagnosis) -> str:
    parts = identity(diagnosed.dataset, diagnosed.category, _truth_row(case, diagnosed.dataset))
    if case["prediction"] is None:
        parts.append("No prediction that counts is near it")
    else:
        oks = "" if case["oks"] is None else f", OKS {number(case['oks'], '.2f')}"
        parts.append(f"Prediction {case['prediction']}: score {case['score']:.3g}{oks}")
    if "rival" in case:
        parts.append(
            f"Rival {case['rival']}: score {case['rival_score']:.3g}, OKS {case['rival_oks']:.2f}"
        )
    if names := case.get("keypoints"):
        parts.append(keypoint_list(diagnosed.category, names))
    return ". ".join(parts) + "."
