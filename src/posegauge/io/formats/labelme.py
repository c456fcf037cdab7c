"""LabelMe: a file per image, in which the shapes of one group are an instance."""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Iterator, Mapping
from os.path import commonpath, normpath
from pathlib import Path
from typing import Any

from posegauge._utils.text import counted, quoted
from posegauge.io.discovery import is_yolo_settings
from posegauge.io.formats import labelling
from posegauge.io.formats.json_poses import files_in, heads, records_in
from posegauge.io.formats.labelling import XY, Labelled
from posegauge.io.formats.labelling_shapes import (
    Drawing,
    Form,
    Shape,
    ellipse,
    instances_of,
    rectangle,
)
from posegauge.io.formats.pose_table import PoseTable, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.ids import as_id
from posegauge.model.problems import Problem

# With sorted keys the picture's own bytes come first, and hide the rest.
_KEYS = re.compile(r'"(shapes|imageData)"\s*:')
_FORMS: dict[str, Form] = {
    "point": "point",
    "points": "point",
    "circle": "circle",
    "rectangle": "box",
    "oriented_rectangle": "box",
    # As X-AnyLabeling, which writes LabelMe's files, calls an oriented rectangle.
    "rotation": "box",
    "polygon": "outline",
    "mask": "outline",
}
_LINES = ("line", "linestrip")
_REMEDY = "Give the shapes of each instance a group id of their own."


def takes(source: Source) -> bool:
    # A YOLO data set may still hold the files that it was made from.
    if is_yolo_settings(source.path):
        return False
    return any(head[0] == "{" and _KEYS.search(head) for head in heads(source, deep=True))


def read(source: Source, request: Request) -> PoseTable:
    paths, found, drawings, unusable = [], [], [], list[str]()
    for file in files_in(source, ".json", deep=True):
        document = file.json()
        if isinstance(document, dict) and "shapes" in document:
            stated = str(document.get("imagePath") or file.path.stem).replace("\\", "/")
            paths.append(Path(normpath(file.path.absolute().parent / stated)))
            fields = {"width": document.get("imageWidth"), "height": document.get("imageHeight")}
            if document.get("imageData"):
                fields["embedded_in"] = str(file.path.absolute())
            found.append(fields)
            # Without the file's bytes, which may hold the picture.
            shapes, named = list(_shapes(document, file, unusable)), Source(file.path)
            drawings.append(Drawing(shapes, posixpath.basename(stated), named))
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        root = Path(commonpath([path.parent for path in paths]))
        names, folders = [path.relative_to(root).as_posix() for path in paths], [root]
    else:
        folders = [path.parent for path in paths]
    images = [
        Labelled(picture(name, **fields), instances)
        for name, fields, instances in zip(
            names, found, instances_of(drawings, _REMEDY), strict=True
        )
    ]
    warnings = _left_out(unusable, source)
    return labelling.pose_table_of(images, source, typed=True, folders=folders, warnings=warnings)


def _left_out(shapes: list[str], source: Source) -> list[Problem]:
    if not shapes:
        return []
    message = (
        f"{source.name}: what is neither one point nor an outline is left out: "
        f"{counted(len(shapes), 'shape')}, first {shapes[0]}. Draw each keypoint as a point."
    )
    return [Problem("shapes-left-out", message, count=len(shapes))]


def _shapes(document: Mapping[str, Any], file: Source, unusable: list[str]) -> Iterator[Shape]:
    """Yield the keypoints and outlines, and add any other shape but a line to ``unusable``."""
    for drawn in records_in(document["shapes"], file, "shapes"):
        # The first versions had only polygons, and named no type.
        kind = str(drawn.get("shape_type") or "polygon").strip().lower()
        if kind in _LINES or (_FORMS.get(kind) == "outline" and not drawn.get("points")):
            continue
        vertices = _vertices(drawn, file) if kind in _FORMS else []
        if not vertices or (kind == "points" and len(vertices) > 1):
            unusable.append(f"{quoted(_label(drawn))} of the type {quoted(kind)} in {file.name}")
            continue
        form = _FORMS[kind]
        if len(vertices) == 1:
            form = "point"
        elif kind == "circle":
            radius = math.dist(*vertices[:2])
            vertices = ellipse(vertices[0], radius, radius)
        elif kind == "mask":
            vertices = rectangle(*vertices[0], *vertices[1])
        flags = drawn.get("flags")
        group = as_id(drawn.get("group_id"))
        yield Shape(form, _label(drawn), vertices, group, attributes=flags or {})


def _label(shape: Mapping[str, Any]) -> str:
    return "" if shape.get("label") is None else str(shape["label"]).strip()


def _vertices(shape: Mapping[str, Any], file: Source) -> list[XY]:
    pairs, where = shape.get("points"), f"the shape {quoted(shape.get('label'))}"
    if not (pairs and isinstance(pairs, list)) or not all(
        isinstance(pair, list) and len(pair) == 2 for pair in pairs
    ):
        raise file.refusal("structure-invalid", f"{where} needs its points as [[x, y], ...].")
    return [(labelling.number(x, where, file), labelling.number(y, where, file)) for x, y in pairs]
