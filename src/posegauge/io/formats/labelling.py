"""What the exports of labelling tools share: instances whose points go by name."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.ragged import as_number
from posegauge._utils.text import counted, quoted
from posegauge.io.formats.pose_table import Picture, PoseTable
from posegauge.io.source import Source
from posegauge.model.fields import Fields
from posegauge.model.ids import Id, as_ids
from posegauge.model.inputs import Category
from posegauge.model.limits import MAX_KEYPOINTS
from posegauge.model.names import are_numbers, fold, positions
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton, preset_for, presets

# Left, top, right and bottom.
Corners = tuple[float, float, float, float]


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
    # How many of its points were given to it because they lie in its box.
    guessed: int = 0

    def surrounds(self, point: Point) -> bool:
        box = self.box
        return box is not None and box[0] <= point.x <= box[2] and box[1] <= point.y <= box[3]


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


def adopt(
    instances: list[Instance], loose: Sequence[Point], image: str, remedy: str, source: Source
) -> None:
    """Gives an owner to points that state none. A lone animal needs no statement."""
    if not loose:
        return
    one_pose = len({point.name for point in loose}) == len(loose)
    if one_pose and not instances:
        instances.append(Instance())
    if one_pose and len(instances) == 1 and not instances[0].points:
        instances[0].points += loose
        return
    for point in loose:
        owners = [
            instance
            for instance in instances
            if instance.surrounds(point) and all(p.name != point.name for p in instance.points)
        ]
        if len(owners) != 1:
            raise source.refusal(
                "points-ungrouped",
                f"in {quoted(image)} the point {quoted(point.name)} has no clear owner: it is "
                f"tied to no instance, and lies in {len(owners)} boxes that lack one. {remedy}",
            )
        owners[0].points.append(point)
        owners[0].guessed += 1


def pose_table_of(
    images: Sequence[Labelled],
    source: Source,
    *,
    declared: Mapping[str, Skeleton] | None = None,
    predicted: bool = False,
    folders: Sequence[Path] = (),
    warnings: Sequence[Problem] = (),
) -> PoseTable:
    """``declared`` has the skeleton of each class, where the export states them."""
    for name, count in Counter(image.picture[1]["file_name"] for image in images).most_common(1):
        if count > 1:
            raise source.refusal(
                "id-conflict", f"the image {quoted(name)} occurs {count} times. Keep one of them."
            )
    every = [(row, instance) for row, image in enumerate(images) for instance in image.instances]
    if not any(instance.points for _, instance in every):
        raise source.refusal("no-instances", "no image has a labelled keypoint.")
    skeletons = declared or _skeletons([instance for _, instance in every])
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
        warnings=(*warnings, *_guesses(images, source)),
    )


def _name_kinds(instances: Sequence[Instance]) -> None:
    """Points without a box are of the class that has such points, if only one does."""
    # Labels that are typed vary in their case; the commonest spelling stands for all.
    spellings = Counter(instance.kind for instance in instances if instance.kind)
    usual = {fold(kind): kind for kind, _ in reversed(spellings.most_common())}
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


def _skeletons(instances: Sequence[Instance]) -> dict[str, Skeleton]:
    """Where no order is stated: a preset's, that of numbers, or that of the fullest instance."""
    _name_kinds(instances)
    found: dict[str, dict[str, str]] = {}
    for instance in sorted(instances, key=lambda instance: -len(instance.points)):
        for point in instance.points:
            found.setdefault(str(instance.kind), {}).setdefault(fold(point.name), point.name)
    return {kind: Skeleton(_ordered(list(found[kind].values()))) for kind in sorted(found)}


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
