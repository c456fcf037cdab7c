"""LabelMe: a file per image, in which the shapes of one group are an instance."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from os.path import commonpath, normpath
from pathlib import Path
from typing import Any

from posegauge._utils.text import quoted
from posegauge.io.formats import labelling
from posegauge.io.formats.json_poses import files_in, heads, objects
from posegauge.io.formats.labelling import Instance, Labelled, Point
from posegauge.io.formats.pose_table import PoseTable, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.ids import as_id
from posegauge.model.names import fold

# With sorted keys the picture's own bytes come first, and hide the rest.
_KEYS = re.compile(r'"(shapes|imageData)"\s*:')
_REMEDY = "Give the shapes of each instance a group id of their own."


def takes(source: Source) -> bool:
    # A YOLO data set may still hold the files that it was made from.
    if any("kpt_shape" in Source(path).head for path in source.path.glob("*.y*ml")):
        return False
    return any(head[0] == "{" and _KEYS.search(head) for head in heads(source, deep=True))


def read(source: Source, request: Request) -> PoseTable:
    paths, found = [], []
    for file in files_in(source, ".json", deep=True):
        document = file.json()
        if isinstance(document, dict) and "shapes" in document:
            stated = str(document.get("imagePath") or file.path.stem).replace("\\", "/")
            paths.append(Path(normpath(file.path.absolute().parent / stated)))
            fields = {"width": document.get("imageWidth"), "height": document.get("imageHeight")}
            if document.get("imageData"):
                fields["embedded_in"] = str(file.path.absolute())
            found.append((fields, _instances(document, posixpath.basename(stated), file)))
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        root = Path(commonpath([path.parent for path in paths]))
        names, folders = [path.relative_to(root).as_posix() for path in paths], [root]
    else:
        folders = [path.parent for path in paths]
    images = [
        Labelled(picture(name, **fields), instances)
        for name, (fields, instances) in zip(names, found, strict=True)
    ]
    return labelling.pose_table_of(images, source, folders=folders)


def _instances(document: Mapping[str, Any], image: str, file: Source) -> list[Instance]:
    points: dict[Any, list[Point]] = defaultdict(list)
    boxes: dict[Any, list[Instance]] = defaultdict(list)
    for shape in objects(document["shapes"], file, "shapes"):
        group, label = as_id(shape.get("group_id")), _label(shape)
        if shape.get("shape_type") == "point":
            xs, ys = _coordinates(shape, file)
            points[group].append(Point(label, xs[0], ys[0]))
        elif shape.get("shape_type") == "rectangle":
            box, flags = labelling.corners(*_coordinates(shape, file)), shape.get("flags")
            boxes[group].append(Instance(label, box, attributes=flags or {}))
    loose, free = points.pop(None, []), boxes.pop(None, [])
    instances = []
    for group in dict.fromkeys([*boxes, *points]):
        around = boxes.get(group) or [b for b in free if all(map(b.surrounds, points[group]))]
        if len(boxes.get(group, ())) > 1:
            raise file.refusal(
                "structure-invalid", f"the group {quoted(group)} has several rectangles. {_REMEDY}"
            )
        instance = around[0] if len(around) == 1 else Instance()
        instance.points = points[group]
        instance.guessed = 0 if group in boxes or instance.box is None else len(instance.points)
        free = [box for box in free if box is not instance]
        instances.append(instance)
    # Shapes without a group id are a group too, if they make up one instance.
    names = {fold(point.name) for point in loose}
    clashing = all(names & {fold(point.name) for point in i.points} for i in instances)
    if loose and len(names) == len(loose) and (len(free) == 1 or (not free and clashing)):
        free = free or [Instance()]
        free[0].points, loose = loose, []
    instances += free
    labelling.adopt(instances, loose, image, _REMEDY, file)
    return instances


def _label(shape: Mapping[str, Any]) -> str:
    return "" if shape.get("label") is None else str(shape["label"]).strip()


def _coordinates(shape: Mapping[str, Any], file: Source) -> tuple[list[float], list[float]]:
    pairs, where = shape.get("points"), f"the shape {quoted(shape.get('label'))}"
    if not (pairs and isinstance(pairs, list)) or not all(
        isinstance(pair, list) and len(pair) == 2 for pair in pairs
    ):
        raise file.refusal("structure-invalid", f"{where} needs its points as [[x, y], ...].")
    xs, ys = ([labelling.number(pair[axis], where, file) for pair in pairs] for axis in (0, 1))
    return xs, ys
