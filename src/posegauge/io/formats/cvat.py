"""CVAT's own XML, "for images" or "for video": its skeletons, or else its loose points."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from posegauge._utils.text import counted, quoted
from posegauge.io.formats import labelling
from posegauge.io.formats.cvat_tasks import Tasks
from posegauge.io.formats.labelling import XY, Instance, Labelled, Point
from posegauge.io.formats.labelling_shapes import (
    Drawing,
    Form,
    Shape,
    body_of,
    ellipse,
    instances_of,
    rectangle,
    turned,
)
from posegauge.io.formats.pose_table import Picture, PoseTable
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.ids import Id, as_id
from posegauge.model.problems import Problem, require
from posegauge.model.skeleton import Skeleton

_BODIES: dict[str, Form] = {
    "box": "box",
    "polygon": "outline",
    "ellipse": "outline",
    "mask": "outline",
}
_REMEDY = "Group the shapes of each instance, or label with a skeleton."
_SVG_TAG = re.compile(r"<(?:line|circle)\b[^<>]*>")
_SVG_DATA = re.compile(r'data-([\w-]+)="([^"]*)"')


class _Drawn(NamedTuple):
    """A shape's element, with what its track says of it in an export for video."""

    element: Any
    label: str
    group: Id | None
    track: Id | None = None


class _Scene(NamedTuple):
    picture: Picture
    shapes: list[_Drawn]

    @property
    def name(self) -> str:
        return str(self.picture[1]["file_name"])


def takes(source: Source) -> bool:
    return not source.path.is_dir() and (
        source.suffix == ".xml" or "<annotations" in source.head[:200]
    )


def read(source: Source, request: Request) -> PoseTable:
    root = _parsed(source)
    has_skeletons = root.find(".//skeleton") is not None
    if root.tag != "annotations" or not (has_skeletons or root.findall("*/points")):
        raise source.refusal(
            "no-instances",
            "this XML file holds no CVAT skeletons or points. Label with a label of the type "
            "skeleton, and export as 'CVAT for images'.",
        )
    for_video = root.find("image") is None
    scenes = (_frames if for_video else _images)(root, source)
    # In an export for video, whether the frames without a pose were looked at is unknown.
    images = [
        Labelled(scene.picture, found)
        for scene, found in zip(scenes, _instances(scenes, source), strict=True)
        if not for_video or any(instance.points for instance in found)
    ]
    folder = source.path.absolute().parent
    return labelling.pose_table_of(
        images,
        source,
        declared=_declared(root) if has_skeletons else None,
        order=[name.text for name in root.iterfind("meta/*/labels/label/name")],
        folders=[folder / "images", folder],
        warnings=[*_unfinished(images, source), *_interpolated(images, source)],
    )


def _unfinished(images: list[Labelled], source: Source) -> Iterator[Problem]:
    """Warn of a row of empty images, which may not be labelled yet.

    Images that show nobody are scattered; those that nobody has reached yet come in a row.
    """
    stretches = [list(run) for empty, run in groupby(images, lambda i: not i.instances) if empty]
    longest = max(stretches, key=len, default=[])
    # The share of empty images elsewhere tells how often chance would make such a row.
    elsewhere = (sum(map(len, stretches)) - len(longest)) / max(len(images) - len(longest), 1)
    if len(longest) >= 3 and len(images) * elsewhere ** len(longest) < 0.01:
        message = (
            f"{source.name}: no label in {counted(len(longest), 'image')} in a row, from "
            f"{quoted(longest[0].picture[1]['file_name'])}. They count as showing no animal, so "
            "predictions there are false positives. If they are not labelled yet, export only the "
            "finished jobs."
        )
        yield Problem("frames-empty", message, count=len(longest))


def _interpolated(images: list[Labelled], source: Source) -> Iterator[Problem]:
    drawn = [
        instance.attributes.get("keyframe") for image in images for instance in image.instances
    ]
    if count := sum(keyframe is False for keyframe in drawn):
        message = (
            f"{source.name}: CVAT interpolated {count:,} of the {len(drawn):,} poses between "
            "keyframes, and they are scored as labels. Unless someone has checked them, use "
            "--slice keyframe and read the row 'true'."
        )
        yield Problem("labels-interpolated", message, count=count)


def _parsed(source: Source) -> Any:
    require("lab", "defusedxml")
    from defusedxml import ElementTree

    try:
        # An editor that saves in another encoding leaves the declaration as it was.
        wide = source.content[:2] in (b"\xff\xfe", b"\xfe\xff")
        return ElementTree.fromstring(source.text().lstrip() if wide else source.content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise source.refusal(
            "structure-invalid",
            f"not valid XML, or it defines entities ({error}). If it is truncated or was edited, "
            "export it again.",
        ) from None


def _declared(root: Any) -> dict[str, Skeleton]:
    labels = root.findall("meta/*/labels/label")
    skeletons = {}
    for label in labels:
        if label.findtext("type") == "skeleton":
            kind = label.findtext("name")
            names = [part.findtext("name") for part in labels if part.findtext("parent") == kind]
            skeletons[kind] = Skeleton(tuple(names), limbs=_limbs(label.findtext("svg", ""), names))
    skeletons = {kind: skeleton for kind, skeleton in skeletons.items() if skeleton.keypoints}
    # Files that scripts write for CVAT to import have no labels under 'meta'.
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for holder in root:
        for shape in holder.findall("skeleton"):
            if (kind := _kind(shape, holder)) not in skeletons:
                found[kind] |= dict.fromkeys(p.get("label", "") for p in shape.findall("points"))
    return skeletons | {kind: Skeleton(tuple(names)) for kind, names in found.items() if names}


def _kind(shape: Any, holder: Any) -> str:
    """Give a shape's label, which in a video is its track's."""
    return str(shape.get("label") or holder.get("label") or "instance")


def _limbs(svg: str, names: list[str]) -> tuple[tuple[int, int], ...]:
    shapes = [dict(_SVG_DATA.findall(tag)) for tag in _SVG_TAG.findall(svg)]
    nodes = {
        shape.get("node-id", ""): names.index(shape["label-name"])
        for shape in shapes
        if "label-name" in shape and shape["label-name"] in names
    }
    ends = [(shape["node-from"], shape.get("node-to")) for shape in shapes if "node-from" in shape]
    return tuple((nodes[a], nodes[b]) for a, b in ends if a in nodes and b in nodes)


def _images(root: Any, source: Source) -> list[_Scene]:
    elements = root.findall("image")
    return [
        _Scene(entry, [_Drawn(shape, _kind(shape, image), _group(shape)) for shape in image])
        for entry, image in zip(Tasks(root, source).images(elements), elements, strict=True)
    ]


def _frames(root: Any, source: Source) -> list[_Scene]:
    tasks, tracks = Tasks(root, source), root.findall("track")
    tasks.check_listed(track.get("task_id") for track in tracks)
    scenes: dict[Id, _Scene] = {}
    for track in tracks:
        for shape in (shape for shape in track if shape.tag in ("skeleton", "points", *_BODIES)):
            # A track ends with a shape that is outside, on a frame that may lie past its task.
            if all(_is_set(part, "outside") for part in shape.findall("points") or [shape]):
                continue
            number = int(labelling.number(shape.get("frame"), f"a {shape.tag}'s frame", source))
            entry = tasks.frame(track.get("task_id"), number)
            drawn = _Drawn(shape, _kind(shape, track), _group(track), as_id(track.get("id")))
            scenes.setdefault(entry[0], _Scene(entry, [])).shapes.append(drawn)
    return [scenes[key] for key in sorted(scenes)]


def _group(element: Any) -> Id | None:
    return as_id(element.get("group_id")) or None


def _instances(scenes: Sequence[_Scene], source: Source) -> list[list[Instance]]:
    """Give the instances of each image or frame.

    A pose is a skeleton, or else one shape of points in their order, or else loose points.
    """
    shapes = [drawn for scene in scenes for drawn in scene.shapes]
    if any(drawn.element.tag == "skeleton" for drawn in shapes):
        return [_of_poses(scene, "skeleton", source) for scene in scenes]
    counts = defaultdict(set)
    for drawn in (drawn for drawn in shapes if drawn.element.tag == "points"):
        counts[drawn.label].add(drawn.element.get("points", "").count(";") + 1)
    every = set().union(*counts.values())
    if 1 in every or max(every, default=0) < 3:
        return _of_loose_points(scenes, source)
    if uneven := [label for label, found in counts.items() if len(found) > 1]:
        raise source.refusal(
            "keypoint-count",
            f"the shapes called {quoted(uneven[0])} differ in their number of points, which have "
            "no names, so it is unknown which keypoints are absent. Label with a skeleton.",
        )
    return [_of_poses(scene, "points", source) for scene in scenes]


def _of_poses(scene: _Scene, tag: str, source: Source) -> list[Instance]:
    """Make an instance of each shape with this tag.

    A pose takes its box from the shapes of its group, unless another pose shares that.
    """
    poses = [drawn for drawn in scene.shapes if drawn.element.tag == tag]
    sharing = Counter(drawn.group for drawn in poses)
    around: dict[Id | None, list[Shape]] = defaultdict(list)
    for drawn in scene.shapes:
        if drawn.element.tag in _BODIES and drawn.group is not None and sharing[drawn.group] == 1:
            around[drawn.group].append(_body(drawn, scene, source))
    instances = []
    for drawn in poses:
        points = list(_points(drawn, scene, source))
        box = body_of(around[drawn.group]).box if drawn.group in around else None
        if points or box:
            attributes = _attributes(drawn)
            instances.append(Instance(drawn.label, box, points, drawn.track, attributes=attributes))
    return instances


def _points(pose: _Drawn, scene: _Scene, source: Source) -> Iterator[Point]:
    if pose.element.tag == "points":
        for place, (x, y) in enumerate(_vertices(pose.element, pose.label, scene, source)):
            yield Point(str(place), x, y, _flag(pose.element))
    for part in pose.element.findall("points"):
        if not (_is_set(part, "outside") or _is_set(pose.element, "outside")):
            name = part.get("label", "")
            yield Point(name, *_vertices(part, name, scene, source)[0], _flag(part))


def _of_loose_points(scenes: Sequence[_Scene], source: Source) -> list[list[Instance]]:
    """Group loose points into instances.

    Each body part is a label of its own. In a video, an instance's group is its track.
    """
    drawings = [Drawing(list(_shapes(scene, source)), scene.name, source) for scene in scenes]
    found = instances_of(drawings, _REMEDY)
    for scene, instances in zip(scenes, found, strict=True):
        tracked = [d for d in scene.shapes if d.track is not None and d.element.tag == "points"]
        for instance in instances if tracked else ():
            own = (drawn.element for drawn in tracked if drawn.group == instance.group)
            by_hand = any(_is_set(element, "keyframe") for element in own)
            instance.track = instance.group
            instance.attributes = {**instance.attributes, "keyframe": by_hand}
    return found


def _shapes(scene: _Scene, source: Source) -> Iterator[Shape]:
    for drawn in scene.shapes:
        if drawn.element.tag in _BODIES:
            yield _body(drawn, scene, source)
        elif drawn.element.tag == "points":
            for xy in _vertices(drawn.element, drawn.label, scene, source):
                yield Shape("point", drawn.label, [xy], drawn.group, _flag(drawn.element))


def _attributes(drawn: _Drawn) -> dict[str, Any]:
    found = {entry.get("name"): entry.text for entry in drawn.element.findall("attribute")}
    if marked := [part for part in drawn.element.iter() if "keyframe" in part.attrib]:
        found["keyframe"] = any(_is_set(part, "keyframe") for part in marked)
    return found


def _is_set(element: Any, flag: str) -> bool:
    return element.get(flag, "0").strip().lower() in ("1", "true")


def _flag(point: Any) -> int:
    return 1 if _is_set(point, "occluded") else 2


def _vertices(element: Any, label: str, scene: _Scene, source: Source) -> list[XY]:
    where = f"the shape {quoted(label)} in {quoted(scene.name)}"
    pairs = (pair.partition(",") for pair in element.get("points", "").split(";"))
    return [
        (labelling.number(x, where, source), labelling.number(y, where, source))
        for x, _, y in pairs
    ]


def _body(drawn: _Drawn, scene: _Scene, source: Source) -> Shape:
    element, where = drawn.element, f"a {drawn.element.tag} in {quoted(scene.name)}"

    def numbers(*keys: str) -> list[float]:
        return [labelling.number(element.get(key), where, source) for key in keys]

    if element.tag == "box":
        vertices = rectangle(*numbers("xtl", "ytl", "xbr", "ybr"))
    elif element.tag == "ellipse":
        x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
        vertices = ellipse((x, y), radius_x, radius_y)
    elif element.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        vertices = rectangle(left, top, left + width, top + height)
    else:
        vertices = _vertices(element, drawn.label, scene, source)
    shape = Shape(
        _BODIES[element.tag], drawn.label, vertices, drawn.group, attributes=_attributes(drawn)
    )
    degrees = labelling.number(element.get("rotation") or 0, where, source)
    return replace(shape, vertices=turned(vertices, shape.centre, degrees))
