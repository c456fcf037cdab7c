"""What the exports of labelling tools share: instances whose points go by name."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.ragged import as_number
from posegauge._utils.text import counted, quoted
from posegauge.io.formats.labelling_slips import find_slips, slip_warnings, usual_spellings
from posegauge.io.formats.pose_table import Picture, PoseTable
from posegauge.io.source import Source
from posegauge.io.tables import refuse_repeats
from posegauge.model.fields import Fields
from posegauge.model.ids import Id, as_ids
from posegauge.model.inputs import Category
from posegauge.model.limits import MAX_KEYPOINTS
from posegauge.model.names import are_numbers, fold, positions
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton, preset_for, presets

XY = tuple[float, float]
# Left, top, right and bottom.
Corners = tuple[float, float, float, float]
_MARGIN = 0.05


class Point(NamedTuple):
    name: str
    x: float
    y: float
    # The visibility flag of a label, or the confidence of a prediction.
    third: float = 2.0


@dataclass
class Instance:
    kind: str | None = None
    box: Corners | None = None
    points: list[Point] = field(default_factory=list)
    track: Id | None = None
    score: float = math.nan
    attributes: Mapping[str, Any] = field(default_factory=dict)
    # Polygons that follow its body, and the group that its shapes were in.
    outlines: Sequence[Sequence[XY]] = ()
    group: Id | None = None
    # How many of its points were given to it because they lie in its box.
    guessed: int = 0

    def surrounds(self, point: Point, margin: float = 0.0) -> bool:
        """Tell whether the point is in the box, grown by a share of its size on each side."""
        if self.box is None:
            return False
        left, top, right, bottom = self.box
        dx, dy = margin * (right - left), margin * (bottom - top)
        return left - dx <= point.x <= right + dx and top - dy <= point.y <= bottom + dy

    def outlines_hold(self, point: Point) -> bool:
        return any(encloses(outline, (point.x, point.y)) for outline in self.outlines)


class Labelled(NamedTuple):
    picture: Picture
    instances: list[Instance]


def number(value: Any, where: str, source: Source) -> float:
    if not math.isfinite(found := as_number(value)):
        raise source.refusal(
            "number-invalid", f"{where} has {quoted(value)} in place of a number. Export it again."
        )
    return found


def corners(xs: Sequence[float], ys: Sequence[float]) -> Corners:
    return min(xs), min(ys), max(xs), max(ys)


def encloses(polygon: Sequence[XY], point: XY) -> bool:
    """Tell whether a point lies inside a polygon.

    From a point inside, a line to the right crosses the polygon an odd number of times.
    """
    x, y = point
    edges = zip(polygon, [*polygon[1:], polygon[0]], strict=True)
    crossings = sum(
        (y1 > y) != (y2 > y) and x < x1 + (x2 - x1) * (y - y1) / (y2 - y1)
        for (x1, y1), (x2, y2) in edges
    )
    return crossings % 2 == 1


def adopt(
    instances: list[Instance], loose: Sequence[Point], image: str, remedy: str, source: Source
) -> None:
    """Give each loose point to its instance: the only one, or the one around it."""
    if not loose:
        return
    one_pose = len({point.name for point in loose}) == len(loose)
    if one_pose and not instances:
        instances.append(Instance())
    if one_pose and len(instances) == 1 and not instances[0].points:
        instances[0].points += loose
        return
    # Points that lie in one instance come first, which often settles those that lie in two.
    candidates = sorted(((_around(p, instances), p) for p in loose), key=lambda c: len(c[0]))
    for around, point in candidates:
        owners = [i for i in around if all(fold(p.name) != fold(point.name) for p in i.points)]
        if len(owners) != 1:
            raise source.refusal(
                "points-ungrouped",
                f"in {quoted(image)} the point {quoted(point.name)} has no clear owner: it is "
                f"tied to no instance, and lies in {len(owners)} boxes that lack one. {remedy}",
            )
        owners[0].points.append(point)
        owners[0].guessed += len(around) > 1 or not owners[0].outlines_hold(point)


def _around(point: Point, instances: Sequence[Instance]) -> list[Instance]:
    """List the instances that a point lies in, or just beside, as a snout's tip often does."""
    near = [instance for instance in instances if instance.surrounds(point, _MARGIN)]
    boxes = [instance for instance in near if instance.surrounds(point)]
    return [instance for instance in boxes if instance.outlines_hold(point)] or boxes or near


def pose_table_of(
    images: Sequence[Labelled],
    source: Source,
    *,
    declared: Mapping[str, Skeleton] | None = None,
    order: Sequence[str] = (),
    typed: bool = False,
    predicted: bool = False,
    folders: Sequence[Path] = (),
    warnings: Sequence[Problem] = (),
) -> PoseTable:
    """Make the table of an export.

    ``declared`` has the skeleton of each class, where the export states them. Otherwise ``order``
    may list the names that it offers. Names that are ``typed``, and not chosen, may have slips.
    """
    refuse_repeats((image.picture[1]["file_name"] for image in images), "image", source)
    every = [(row, instance) for row, image in enumerate(images) for instance in image.instances]
    if not any(instance.points for _, instance in every):
        raise source.refusal("no-instances", "no image has a labelled keypoint.")
    corrected = _correct_names(images) if typed else {}
    skeletons = declared or _skeletons([instance for _, instance in every], order)
    # Boxes of a class that never has keypoints are no poses.
    rows, instances = zip(*((row, i) for row, i in every if i.kind in skeletons), strict=True)
    categories = tuple(Category(n, *entry) for n, entry in enumerate(skeletons.items(), 1))
    by_kind = {category.name: category for category in categories}
    counts = np.array([len(by_kind[i.kind].skeleton.keypoints) for i in instances], np.int64)
    if counts.max() > MAX_KEYPOINTS:
        raise source.refusal(
            "limit-keypoints", f"its points have more than the limit of {MAX_KEYPOINTS:,} names."
        )
    points = np.full((len(instances), counts.max(), 3), np.nan)
    places = {kind: _places(skeleton) for kind, skeleton in skeletons.items()}
    for pose, row, instance in zip(points, rows, instances, strict=True):
        _fill(pose, instance, places[instance.kind], images[row].picture[1]["file_name"], source)
    boxes = np.array([instance.box or [np.nan] * 4 for instance in instances], np.float64)
    boxes[:, 2:] -= boxes[:, :2]
    scores = np.array([instance.score for instance in instances])
    tracks = [instance.track for instance in instances]
    return PoseTable(
        source.name,
        [image.picture for image in images],
        rows,
        points,
        categories[0].skeleton,
        predicted,
        scores=None if np.isnan(scores).all() else scores,
        boxes=None if np.isnan(boxes).all() else boxes,
        category_ids=np.array([by_kind[instance.kind].id for instance in instances], np.int64),
        categories=categories,
        point_counts=counts,
        tracks=as_ids(tracks) if any(track is not None for track in tracks) else None,
        fields=Fields(partial(tuple, [{"attributes": i.attributes} for i in instances])),
        picture_folders=tuple(dict.fromkeys(folders)),
        warnings=(*warnings, *_guesses(images, source), *slip_warnings(corrected, source)),
    )


def _correct_names(images: Sequence[Labelled]) -> dict[str, str]:
    """Put right the mistyped names of points and of classes, and say which they were."""
    posed = [instance for image in images for instance in image.instances if instance.points]
    names = find_slips([[point.name for point in instance.points] for instance in posed])
    keypoints: dict[str | None, set[str]] = defaultdict(set)
    for instance in posed:
        instance.points = [p._replace(name=names.get(p.name, p.name)) for p in instance.points]
        keypoints[instance.kind].update(fold(point.name) for point in instance.points)
    kinds = find_slips([[i.kind] for i in posed if i.kind])
    # A crow is no cow, which its other keypoints show.
    kinds = {slip: kind for slip, kind in kinds.items() if keypoints[slip] <= keypoints[kind]}
    for instance in posed:
        instance.kind = kinds.get(instance.kind or "", instance.kind)
    return kinds | names


def _name_kinds(instances: Sequence[Instance]) -> None:
    """Give every instance a class, in that class's usual spelling.

    Points without a box are of the class that has such points, if only one does.
    """
    # Labels that are typed vary in their case; the commonest spelling stands for all.
    usual = usual_spellings(instance.kind for instance in instances if instance.kind)
    names: dict[str, set[str]] = {}
    for instance in instances:
        instance.kind = usual[fold(instance.kind)] if instance.kind else None
        if instance.kind is not None and instance.points:
            names.setdefault(instance.kind, set()).update(p.name for p in instance.points)
    for instance in instances:
        if instance.kind is None:
            fitting = [
                k for k, known in names.items() if any(p.name in known for p in instance.points)
            ]
            instance.kind = fitting[0] if len(fitting) == 1 else "instance"


def _skeletons(instances: Sequence[Instance], order: Sequence[str]) -> dict[str, Skeleton]:
    """Take the order of a preset, of numbers, the stated one, or that of the fullest instance."""
    _name_kinds(instances)
    found: dict[str, dict[str, str]] = {}
    for instance in sorted(instances, key=lambda instance: -len(instance.points)):
        for point in instance.points:
            found.setdefault(str(instance.kind), {}).setdefault(fold(point.name), point.name)
    rank = {name: place for place, name in enumerate(order)}
    return {
        kind: Skeleton(_ordered(sorted(found[kind].values(), key=lambda n: rank.get(n, len(rank)))))
        for kind in sorted(found)
    }


def _ordered(names: list[str]) -> tuple[str, ...]:
    if are_numbers(names):
        return tuple(sorted(names, key=lambda name: (len(name), name)))
    preset = preset_for(names)
    order = preset and positions(presets()[preset[0]].keypoints, names)
    return tuple(names[index] for index in order or range(len(names)))


def _places(skeleton: Skeleton) -> dict[str, int]:
    """By name, and by folded name: labels that are typed vary in their case."""
    exact = {name: place for place, name in enumerate(skeleton.keypoints)}
    return {fold(name): place for name, place in exact.items()} | exact


def _fill(
    pose: Any, instance: Instance, places: Mapping[str, int], image: str, source: Source
) -> None:
    for point in instance.points:
        place = places.get(point.name, places.get(fold(point.name)))
        if place is None or not np.isnan(pose[place, 0]):
            fault = "is not in its skeleton" if place is None else "occurs twice in one instance"
            raise source.refusal(
                "structure-invalid",
                f"in {quoted(image)} the point {quoted(point.name)} {fault}. Rename or remove it, "
                "or tie it to its own instance.",
            )
        pose[place] = point[1:]


def _guesses(images: Sequence[Labelled], source: Source) -> tuple[Problem, ...]:
    counts = [sum(instance.guessed for instance in image.instances) for image in images]
    if not (total := sum(counts)):
        return ()
    first = images[np.flatnonzero(counts)[0]].picture[1]["file_name"]
    message = (
        f"{source.name}: no instance is stated for {counted(total, 'point')}, first in "
        f"{quoted(first)}. Each is given to the only box around it. Tie them to their boxes to "
        "be sure."
    )
    return (Problem("points-grouped-by-box", message, count=total),)
