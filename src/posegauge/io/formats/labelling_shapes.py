"""From loose shapes to instances: which shape is a keypoint, and which stands for an animal."""

from __future__ import annotations

import cmath
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low
from typing import Any, Literal, NamedTuple

from posegauge._utils.text import quoted
from posegauge.io.formats.labelling import XY, Corners, Instance, Point, adopt, corners, encloses
from posegauge.io.source import Source
from posegauge.model.ids import Id
from posegauge.model.names import fold

Form = Literal["point", "circle", "box", "outline"]
_RING = [(math.cos(step * math.pi / 12), math.sin(step * math.pi / 12)) for step in range(24)]


@dataclass(frozen=True, eq=False)
class Shape:
    """A box may be turned. A circle may mark a keypoint, or go round an animal."""

    form: Form
    label: str
    vertices: Sequence[XY]
    group: Id | None = None
    flag: float = 2.0
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def box(self) -> Corners:
        return corners(*zip(*self.vertices, strict=True))

    @property
    def centre(self) -> XY:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    @property
    def size(self) -> float:
        return math.dist(self.box[:2], self.box[2:])


class Drawing(NamedTuple):
    """The shapes of one image, with its name and its file for messages."""

    shapes: Sequence[Shape]
    image: str
    source: Source


def rectangle(left: float, top: float, right: float, bottom: float) -> list[XY]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def ellipse(centre: XY, radius_x: float, radius_y: float) -> list[XY]:
    return [(centre[0] + radius_x * x, centre[1] + radius_y * y) for x, y in _RING]


def turned(vertices: Sequence[XY], pivot: XY, degrees: float) -> list[XY]:
    """Turn clockwise, as it appears in an image."""
    if not degrees:
        return list(vertices)
    turn, origin = cmath.rect(1, math.radians(degrees)), complex(*pivot)
    moved = (origin + (complex(*vertex) - origin) * turn for vertex in vertices)
    return [(vertex.real, vertex.imag) for vertex in moved]


def body_of(shapes: Sequence[Shape]) -> Instance:
    """Make an instance without points of the shapes that go round it; a box outranks outlines."""
    shapes = [shape for shape in shapes if shape.form == "box"][:1] or shapes
    box = corners(*zip(*(vertex for shape in shapes for vertex in shape.vertices), strict=True))
    outlines = [shape.vertices for shape in shapes if shape.form != "box"]
    return Instance(shapes[0].label, box, outlines=outlines, attributes=shapes[0].attributes)


def instances_of(drawings: Sequence[Drawing], remedy: str) -> list[list[Instance]]:
    """Give each image's instances. What a label stands for is settled on all images together."""
    keypoints = {fold(s.label) for d in drawings for s in d.shapes if s.form == "point"}
    roles: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for drawing in drawings:
        for shape, role in _apparent_roles(drawing.shapes):
            roles[shape.form, fold(shape.label)][role] += 1

    def role_of(shape: Shape) -> str:
        if shape.form == "point" or (shape.form == "circle" and fold(shape.label) in keypoints):
            return "keypoint"
        votes = roles.get((shape.form, fold(shape.label)))
        return "body" if shape.form == "box" else votes.most_common(1)[0][0] if votes else "other"

    found = []
    for drawing in drawings:
        by_role = defaultdict(list)
        for shape in drawing.shapes:
            by_role[role_of(shape)].append(shape)
        found.append(_grouped(by_role["keypoint"], by_role["body"], drawing, remedy))
    return found


def _apparent_roles(shapes: Sequence[Shape]) -> Iterator[tuple[Shape, str]]:
    """Say of each circle and outline what it seems to be. It may be an arena, a dish or a head."""
    circles = [shape for shape in shapes if shape.form == "circle"]
    usual = median_low(circle.size for circle in circles) if circles else 0
    points = [shape for shape in shapes if shape.form == "point"]
    # What a pose is made of, as far as can be said yet.
    marks = points or [circle for circle in circles if circle.size <= 3 * usual]
    groups = defaultdict(list)
    for mark in marks:
        groups[mark.group].append(mark)
    for shape in (shape for shape in shapes if shape.form in ("circle", "outline")):
        tied = shape.group is not None and shape.group in groups
        others = [mark for mark in (groups[shape.group] if tied else marks) if mark is not shape]
        smaller = [mark for mark in others if mark.size < shape.size / 2]
        if (tied and shape.form == "outline") or _goes_round_one_pose(shape, smaller):
            yield shape, "body"
        elif shape.form == "circle":
            apart = shape.group is None and any(mark.group is not None for mark in others)
            small = tied or len(others) < 2 or shape.size < _extent(others)
            yield shape, "keypoint" if small and not apart else "other"
        elif any(encloses(shape.vertices, mark.centre) for mark in smaller):
            yield shape, "other"


def _goes_round_one_pose(shape: Shape, marks: Sequence[Shape]) -> bool:
    """Tell whether a shape is the outline of one animal.

    It holds most of the keypoints' names, about once each, and they fill a fair part of it.
    """
    left, top, right, bottom = shape.box
    near = [m for m in marks if left <= m.centre[0] <= right and top <= m.centre[1] <= bottom]
    inside = [mark for mark in near if encloses(shape.vertices, mark.centre)]
    names, near_names, inside_names = (
        {fold(m.label) for m in some} for some in (marks, near, inside)
    )
    return (
        len(near_names) > len(names) / 2
        and len(inside) <= 1.5 * len(inside_names)
        and (len(near) < 3 or _extent(near) >= shape.size / 5)
    )


def _extent(marks: Sequence[Shape]) -> float:
    box = corners(*zip(*(mark.centre for mark in marks), strict=True))
    return math.dist(box[:2], box[2:])


def _grouped(
    marks: Sequence[Shape], bodies: Sequence[Shape], drawing: Drawing, remedy: str
) -> list[Instance]:
    """The shapes of a group are an instance. Points without a group go by what is round them."""
    points: dict[Id | None, list[Point]] = defaultdict(list)
    around: dict[Id | None, list[Shape]] = defaultdict(list)
    for mark in marks:
        points[mark.group].append(Point(mark.label, *mark.centre, mark.flag))
    for shape in bodies:
        around[shape.group].append(shape)
    loose, boxed = points.pop(None, []), any(shape.form == "box" for shape in bodies)
    # Beside boxes, an outline without a group is a second shape round the same animal.
    free = [body_of([s]) for s in around.pop(None, []) if s.form == "box" or not boxed]
    instances = []
    for group in dict.fromkeys([*around, *points]):
        if sum(shape.form == "box" for shape in around.get(group, ())) > 1:
            raise drawing.source.refusal(
                "structure-invalid",
                f"in {quoted(drawing.image)} the group {quoted(group)} has several rectangles. "
                f"{remedy}",
            )
        if group in around:
            instance = body_of(around[group])
        elif len(owners := [b for b in free if all(map(b.surrounds, points[group]))]) == 1:
            instance, free = owners[0], [body for body in free if body is not owners[0]]
            instance.guessed = 0 if instance.outlines else len(points[group])
        else:
            instance = Instance()
        instance.points, instance.group = points[group], group
        instances.append(instance)
    # Shapes without a group are a group too, if they make up one instance.
    names = {fold(point.name) for point in loose}
    clashing = all(names & {fold(point.name) for point in i.points} for i in instances)
    if loose and len(names) == len(loose) and (len(free) == 1 or (not free and clashing)):
        free = free or [Instance()]
        free[0].points, loose = loose, []
    instances += free
    adopt(instances, loose, drawing.image, remedy, drawing.source)
    return instances
