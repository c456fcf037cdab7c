"""CVAT's own XML, "for images" or "for video". Its skeletons are the instances."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from posegauge._utils.text import counted, quoted
from posegauge.io.formats import labelling
from posegauge.io.formats.labelling import Instance, Labelled, Point
from posegauge.io.formats.pose_table import PoseTable, frame, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.ids import as_id
from posegauge.model.problems import Problem, require
from posegauge.model.skeleton import Skeleton

_SVG_TAG = re.compile(r"<(?:line|circle)\b[^<>]*>")
_SVG_DATA = re.compile(r'data-([\w-]+)="([^"]*)"')


def takes(source: Source) -> bool:
    return not source.path.is_dir() and (
        source.suffix == ".xml" or "<annotations" in source.head[:200]
    )


def read(source: Source, request: Request) -> PoseTable:
    root = _parsed(source)
    if root.tag != "annotations" or root.find(".//skeleton") is None:
        raise source.refusal(
            "no-instances",
            "this XML file holds no CVAT skeletons. Label with a label of the type skeleton, and "
            "export as 'CVAT for images'. Loose points have no names, and are not read.",
        )
    images = list((_frames if root.find("image") is None else _images)(root, source))
    folder = source.path.absolute().parent
    return labelling.pose_table_of(
        images,
        source,
        declared=_declared(root),
        folders=[folder / "images", folder],
        warnings=[*_unfinished(images, source), *_interpolated(images, source)],
    )


def _unfinished(images: list[Labelled], source: Source) -> Iterator[Problem]:
    """Images that show nobody are scattered; those that nobody has reached yet come in a row."""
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
    """In a video the track has the label."""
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


def _video_name(root: Any) -> str | None:
    """The export of a video task names its file."""
    file = root.findtext("meta/*/source") or root.findtext("meta/source")
    return PurePosixPath(file.replace("\\", "/")).stem if file else None


def _size(element: Any) -> dict[str, Any]:
    sides = {side: element.get(side) or element.findtext(side) for side in ("width", "height")}
    return {side: as_id(value) for side, value in sides.items() if value}


def _images(root: Any, source: Source) -> Iterator[Labelled]:
    elements, video = root.findall("image"), _video_name(root)
    uses = Counter(element.get("name") for element in elements)
    for element in elements:
        name = element.get("name", "")
        entry = picture(name, **_size(element))
        if uses[name] > 1 and element.get("task_id"):
            # The tasks of a project may use the same names.
            entry = picture(f"task {element.get('task_id')}/{name}", **_size(element))
        elif video and (numbered := re.fullmatch(r"frame_(\d{1,18})(\.\w+)?", name)):
            entry = frame(video, int(numbered[1]), **_size(element))
        if element.get("subset"):
            entry[1]["subset"] = element.get("subset")
        boxes = {box.get("group_id"): box for box in element.findall("box")}
        instances = []
        for shape in element.findall("skeleton"):
            instance = _instance(shape, _kind(shape, element), name, source)
            if shape.get("group_id", "0") != "0" and shape.get("group_id") in boxes:
                instance.box = _box(boxes[shape.get("group_id")], name, source)
            instances += [instance] if instance.points or instance.box else []
        yield Labelled(entry, instances)


def _frames(root: Any, source: Source) -> Iterator[Labelled]:
    """The frames that some skeleton's track reaches; whether the others were seen is unknown."""
    tracks = [track for track in root.findall("track") if track.find("skeleton") is not None]
    if len({track.get("task_id") for track in tracks}) > 1:
        raise source.refusal(
            "structure-invalid",
            "it holds the videos of several tasks, whose frames are numbered through. Export "
            "each task by itself.",
        )
    by_number: dict[int, list[Instance]] = defaultdict(list)
    for track in tracks:
        for shape in track.findall("skeleton"):
            number = int(labelling.number(shape.get("frame"), "a skeleton's frame", source))
            instance = _instance(shape, _kind(shape, track), f"frame {number}", source)
            instance.track = as_id(track.get("id"))
            if marked := [part for part in shape.iter() if "keyframe" in part.attrib]:
                by_hand = any(_is_set(part, "keyframe") for part in marked)
                instance.attributes = {**instance.attributes, "keyframe": by_hand}
            # A track ends with a skeleton that is outside, on a frame that it says nothing about.
            if instance.points:
                by_number[number].append(instance)
    video = _video_name(root) or root.findtext("meta/task/name") or ""
    size = next(map(_size, root.iterfind("meta//original_size")), {})
    for number in sorted(by_number):
        yield Labelled(frame(video, number, **size), by_number[number])


def _instance(shape: Any, kind: str, image: str, source: Source) -> Instance:
    points = []
    for point in shape.findall("points") if not _is_set(shape, "outside") else ():
        if not _is_set(point, "outside"):
            name = point.get("label", "")
            where = f"the point {quoted(name)} in {quoted(image)}"
            x, _, y = point.get("points", "").partition(",")
            xy = labelling.number(x, where, source), labelling.number(y, where, source)
            points.append(Point(name, *xy, 1 if _is_set(point, "occluded") else 2))
    attributes = {entry.get("name"): entry.text for entry in shape.findall("attribute")}
    return Instance(kind, points=points, attributes=attributes)


def _is_set(element: Any, flag: str) -> bool:
    return element.get(flag, "0").strip().lower() in ("1", "true")


def _box(box: Any, image: str, source: Source) -> labelling.Corners:
    where = f"a box in {quoted(image)}"
    xs, ys = (
        [labelling.number(box.get(axis + corner), where, source) for corner in ("tl", "br")]
        for axis in "xy"
    )
    return labelling.corners(xs, ys)
