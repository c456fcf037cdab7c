"""The errors of 2D or 3D points, and the instances with the largest."""

from __future__ import annotations

from itertools import islice

import numpy as np

from posegauge._utils.arrays import Flags, Ints
from posegauge._utils.text import counted, number
from posegauge.analyses.distances.display import (
    PIXELS,
    alignment_table,
    figure_table,
    mpii_table,
    offset_table,
)
from posegauge.analyses.distances.result import Distances
from posegauge.engine.errors import PointErrors
from posegauge.output import poses as drawing
from posegauge.output.blocks import Abreast, Block, Lines, Section, Text
from posegauge.output.charts import COLOURS
from posegauge.report.illustrator import Illustrator, Sketch, identity, keypoint_list

_MOST_ERRORS, _MOST_UNPAIRED, _MOST_KEYPOINTS = 8, 4, 150
_KEY = (
    "The label is white and the prediction dark blue, or pale where there is no label to score it "
    "by. The point with the largest error is an orange dot, tied to where it belongs, or a ring "
    "there if it is out of sight."
)


def error_overview(distances: Distances) -> list[Block]:
    """Give the mean errors in words, with the charts by keypoint or, in 3D, each alignment's."""
    findings = Lines("findings", distances.headline())
    if distances.error is None:
        return [findings]
    if not distances.align:
        return [Abreast(distances.charts()), findings]
    figures = distances.errors, distances.intervals, distances.settings, distances.style
    return [findings, alignment_table(*figures)]


def distances_section(distances: Distances, *, opens: bool) -> Section:
    """Lay out the errors. Where the report ``opens`` with them, the summary has their overview."""
    style, in_3d = distances.style, bool(distances.align)
    blocks: list[Block] = [] if opens else error_overview(distances)
    if in_3d and distances.error is not None:
        blocks.append(Abreast(distances.charts()))
    listed = dict(islice(distances.per_keypoint.items(), _MOST_KEYPOINTS))
    blocks.append(figure_table("Keypoint", listed, distances.metrics, style))
    if rest := len(distances.per_keypoint) - len(listed):
        blocks.append(Text(f"'posegauge distances' lists {counted(rest, 'more keypoint')}."))
    if len(distances.per_category) > 1:
        blocks.append(figure_table("Category", distances.per_category, None, style))
    if distances.mpii:
        blocks.append(mpii_table(distances.mpii))
    blocks.append(Lines("notes", distances.notes()))
    if in_3d and distances.error is not None:
        blocks.append(offset_table(listed, style))
    blocks += distances.cutoff_blocks()
    if in_3d:
        return Section("keypoints", "Errors of the keypoints", blocks)
    return Section("pixel_errors", "Pixel errors", blocks)


def largest_errors_section(distances: Distances, illustrator: Illustrator) -> Section:
    """Draw the worst cases of a report that opens with the pixel errors."""
    points = distances.measured.labelled.take(distances.measured.on_instances)
    points = points.take(np.argsort(-np.nan_to_num(points.errors), kind="stable"))
    blocks: list[Block] = [Text(_KEY)]
    if note := illustrator.photo_note():
        blocks.append(Text(note))
    for title, chosen, most in (
        ("Each instance's worst point", points.errors > 0, _MOST_ERRORS),
        ("Labelled instances without a prediction", points.predictions < 0, _MOST_UNPAIRED),
    ):
        rows = _first_of_each_truth(points, chosen)[:most].tolist()
        if sketches := [_sketch(distances, points.take(row)) for row in rows]:
            blocks.append(illustrator.gallery(title, sketches))
    return Section("largest_errors", "Largest errors in pixels", [*blocks, *illustrator.credits()])


def _first_of_each_truth(points: PointErrors, chosen: Flags) -> Ints:
    rows = np.flatnonzero(chosen)
    return np.sort(rows[np.unique(points.truths[rows], return_index=True)[1]])


def _sketch(distances: Distances, point: PointErrors) -> Sketch:
    dataset, row = distances.dataset, int(point.truths)
    category = next(c for c in dataset.categories if row in c.truths.rows)
    truth = category.truths.take(category.truths.rows == row)
    poses = [drawing.Pose(truth.positions()[0], drawing.TRUTH, "Label")]
    parts, faulty = identity(dataset, category, row), []
    if point.predictions >= 0:
        found = category.poses.positions(category.poses.rows == point.predictions)[0]
        poses.append(drawing.Pose(found, drawing.PREDICTION, "Prediction"))
        names = category.skeleton.keypoints
        name = list(distances.per_keypoint)[int(point.keypoints)]
        name = name if name in names else name.removeprefix(f"{category.name}: ")
        faulty, error = [names.index(name)], number(float(point.errors), PIXELS)
        confidence = "" if np.isnan(point.confidences) else f", confidence {point.confidences:.2f}"
        parts.append(f"{keypoint_list(category, [name])}: {error} px off{confidence}")
    poses, pale = drawing.scored_apart(poses)
    box, caption = category.boxes(truth)[0], ". ".join(parts) + "."
    return Sketch(int(point.images), category, poses, caption, box, faulty, COLOURS["miss"], pale)
