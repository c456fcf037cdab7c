"""Label Studio's JSON export: tasks with annotations, and perhaps with a model's predictions."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from posegauge._utils.ragged import as_number
from posegauge._utils.text import counted, quoted
from posegauge.io.formats import labelling
from posegauge.io.formats.json_poses import heads, objects
from posegauge.io.formats.labelling import Instance, Labelled, Point
from posegauge.io.formats.pose_table import PoseTable, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.file_names import without_extension
from posegauge.model.problems import Problem

_KEYS = re.compile(r'"(from_name|keypointlabels|was_cancelled|total_annotations|file_upload)"\s*:')
_UPLOAD = re.compile(r".*/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?")
_HOST = re.compile(r"^\w+://[^/]*/")

Record = Mapping[str, Any]


def takes(source: Source) -> bool:
    return not source.path.is_dir() and any(map(_KEYS.search, heads(source)))


def read(source: Source, request: Request) -> PoseTable:
    content = source.json()
    tasks = objects([content] if isinstance(content, dict) else content, source, "tasks")
    if not all(isinstance(task.get("data"), dict) for task in tasks):
        raise source.refusal(
            "structure-invalid",
            "its tasks have no 'data'. Export the project from Label Studio as JSON; JSON-MIN "
            "does not say which points belong together.",
        )
    kinds = {kind: [_usable(task, kind, source) for task in tasks] for kind in (False, True)}
    predicted = request.predictions if any(kinds[request.predictions]) else not request.predictions
    images, several = [], []
    # A task that was skipped, or not yet done, is no image without instances.
    for task, versions in zip(tasks, kinds[predicted], strict=True):
        if versions:
            name = _file_name(task, source)
            marked = [version for version in versions if version.get("ground_truth")]
            several += [name] if len(marked or versions) > 1 else []
            images.append(_labelled(name, (marked or versions)[0], predicted, source))
    return labelling.pose_table_of(
        images,
        source,
        predicted=predicted,
        folders=[source.path.absolute().parent],
        warnings=_several(several, predicted, source),
    )


def _usable(task: Record, predicted: bool, source: Source) -> list[Record]:
    versions = task.get("predictions" if predicted else "annotations") or []
    # Some exports give only the ids of the predictions.
    if predicted and isinstance(versions, list):
        versions = [version for version in versions if isinstance(version, dict)]
    return [v for v in objects(versions, source, "annotations") if not v.get("was_cancelled")]


def _file_name(task: Record, source: Source) -> str:
    """The project chooses the key under which its tasks have their image."""
    texts = {key: value for key, value in task["data"].items() if isinstance(value, str)}
    names = {key: _original_name(value) for key, value in texts.items()}
    pictures = [key for key, name in names.items() if without_extension(name) != name]
    usual = [key for key in pictures or names if key in ("image", "img")]
    if not (keys := usual or pictures or list(names)):
        raise source.refusal("structure-invalid", f"task {quoted(task.get('id'))} has no image.")
    return names[keys[0]]


def _original_name(address: str) -> str:
    if "/local-files/?d=" in address:
        return unquote(address.partition("?d=")[2])
    if not _HOST.match(address) and "/upload/" not in address:
        return address
    return _HOST.sub("", _UPLOAD.sub("", unquote(address.partition("?")[0])))


def _labelled(name: str, version: Record, predicted: bool, source: Source) -> Labelled:
    regions = objects(version.get("result") or [], source, "regions")
    drawn = [region for region in regions if isinstance(region.get("value"), dict)]
    boxes = {
        str(region.get("id", index)): _rectangle(region, version, name, source)
        for index, region in enumerate(drawn)
        if region.get("type") in ("rectanglelabels", "rectangle")
    }
    related = {
        str(region.get(one)): str(region.get(other))
        for region in regions
        for one, other in (("from_id", "to_id"), ("to_id", "from_id"))
        if region.get("type") == "relation" and str(region.get(other)) in boxes
    }
    loose: list[Point] = []
    for region in drawn:
        if region.get("type") == "keypointlabels":
            parent = str(region.get("parentID") or related.get(str(region.get("id"))))
            point = _point(region, predicted, name, source)
            (boxes[parent].points if parent in boxes else loose).append(point)
    instances = list(boxes.values())
    labelling.adopt(instances, loose, name, "Drag each point under its rectangle.", source)
    sized = next((region for region in drawn if "original_width" in region), {})
    size = {
        side: sized[key] for side in ("width", "height") if (key := f"original_{side}") in sized
    }
    return Labelled(picture(name, **size), instances)


def _pixels(region: Record, keys: tuple[str, str], name: str, source: Source) -> list[float]:
    """Its numbers are percent of the image's width and height."""
    where = f"region {quoted(region.get('id'))} of {quoted(name)}"
    if "original_width" not in region or "original_height" not in region:
        raise source.refusal(
            "image-size-missing",
            f"{where} is in percent of the image, but has no original_width and original_height. "
            "Open and update the task in Label Studio, and export it again.",
        )
    sizes = (labelling.number(region[f"original_{s}"], where, source) for s in ("width", "height"))
    shares = (labelling.number(region["value"].get(key), where, source) for key in keys)
    return [share * size / 100 for share, size in zip(shares, sizes, strict=True)]


def _label(region: Record) -> str | None:
    labels = region["value"].get(region["type"])
    return str(labels[0]) if labels and isinstance(labels, list) else None


def _point(region: Record, predicted: bool, name: str, source: Source) -> Point:
    if (label := _label(region)) is None:
        raise source.refusal("structure-invalid", f"a point of {quoted(name)} has no label.")
    x, y = _pixels(region, ("x", "y"), name, source)
    return Point(label, x, y, as_number(region.get("score", 1)) if predicted else 2)


def _rectangle(region: Record, version: Record, name: str, source: Source) -> Instance:
    left, top = _pixels(region, ("x", "y"), name, source)
    width, height = _pixels(region, ("width", "height"), name, source)
    # It turns about its first corner. The upright box around it is what other formats hold.
    turn = math.radians(labelling.number(region["value"].get("rotation") or 0, name, source))
    offsets = [(dx, dy) for dx in (0, width) for dy in (0, height)]
    xs = [left + dx * math.cos(turn) - dy * math.sin(turn) for dx, dy in offsets]
    ys = [top + dx * math.sin(turn) + dy * math.cos(turn) for dx, dy in offsets]
    score = as_number(region.get("score", version.get("score")))
    return Instance(_label(region), labelling.corners(xs, ys), score=score)


def _several(names: Sequence[str], predicted: bool, source: Source) -> list[Problem]:
    what, remedy = (
        ("predictions", "Export one model's only.")
        if predicted
        else ("annotations", "Mark the right one as ground truth, or delete the others.")
    )
    message = (
        f"{source.name}: there are several {what} in {counted(len(names), 'task')}, first "
        f"{quoted(names[0] if names else '')}. The first of each task is used. {remedy}"
    )
    return [Problem("annotations-several", message, count=len(names))] if names else []
