"""Label Studio's JSON export: tasks with annotations, and perhaps with a model's predictions."""

from __future__ import annotations

import re
from base64 import urlsafe_b64decode
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from posegauge._utils.ragged import as_number
from posegauge._utils.text import counted, listed, quoted
from posegauge.io.formats import labelling
from posegauge.io.formats.json_poses import heads, records_in
from posegauge.io.formats.labelling import XY, Instance, Labelled, Point
from posegauge.io.formats.labelling_shapes import Form, Shape, body_of, ellipse, rectangle, turned
from posegauge.io.formats.pose_table import PoseTable, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.fields import Record
from posegauge.model.file_names import without_extension
from posegauge.model.problems import Problem

_KEYS = re.compile(r'"(from_name|keypointlabels|was_cancelled|total_annotations|file_upload)"\s*:')
_UPLOAD = re.compile(r"(?:.*/)?upload/(?:\d+/)?(?:[0-9a-f]{8}-)?")
_RECTANGLES = ("rectanglelabels", "rectangle")
_OUTLINES = ("polygonlabels", "polygon", "ellipselabels", "ellipse")
_HOST = re.compile(r"^\w+://[^/]*/")


def takes(source: Source) -> bool:
    return not source.path.is_dir() and any(map(_KEYS.search, heads(source)))


def read(source: Source, request: Request) -> PoseTable:
    content = source.json()
    tasks = records_in([content] if isinstance(content, dict) else content, source, "tasks")
    if not all(isinstance(task.get("data"), dict) for task in tasks):
        raise source.refusal(
            "structure-invalid",
            "its tasks have no 'data'. Export the project from Label Studio as JSON; JSON-MIN "
            "does not say which points belong together.",
        )
    kinds = {kind: [_usable(task, kind, source) for task in tasks] for kind in (False, True)}
    predicted = request.predictions if any(kinds[request.predictions]) else not request.predictions
    images, several = [], []
    chosen, warnings = _one_model(kinds[True], source) if predicted else (kinds[False], [])
    # A task that was skipped, or not yet done, is no image without instances.
    for task, versions in zip(tasks, chosen, strict=True):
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
        warnings=[*warnings, *_several(several, predicted, source)],
    )


def _one_model(
    tasks: list[list[Record]], source: Source
) -> tuple[list[list[Record]], list[Problem]]:
    """Keep the predictions of the model that has the most tasks, as a mixture is no model's."""
    models = Counter(m for task in tasks for m in dict.fromkeys(map(_model, task)))
    if len(models) < 2:
        return tasks, []
    ((model, count),) = models.most_common(1)
    message = (
        f"{source.name}: it holds the predictions of several models, {listed(models)}. Only those "
        f"of {quoted(model)} are used, which are for {counted(count, 'task')}. For another's, "
        "export that one's alone."
    )
    kept = [[version for version in task if _model(version) == model] for task in tasks]
    return kept, [Problem("annotations-several", message, count=len(models))]


def _model(prediction: Record) -> str:
    return str(prediction.get("model_version") or "")


def _usable(task: Record, predicted: bool, source: Source) -> list[Record]:
    versions = task.get("predictions" if predicted else "annotations") or []
    # Some exports give only the ids of the predictions.
    if predicted and isinstance(versions, list):
        versions = [version for version in versions if isinstance(version, dict)]
    return [v for v in records_in(versions, source, "annotations") if not v.get("was_cancelled")]


def _file_name(task: Record, source: Source) -> str:
    """Find the name of a task's image.

    The project chooses the key under which its tasks have their image.
    """
    texts = {key: value for key, value in task["data"].items() if isinstance(value, str)}
    names = {key: _original_name(value) for key, value in texts.items()}
    pictures = [key for key, name in names.items() if without_extension(name) != name]
    usual = [key for key in pictures or names if key in ("image", "img")]
    if not (keys := usual or pictures or list(names)):
        raise source.refusal("structure-invalid", f"task {quoted(task.get('id'))} has no image.")
    return names[keys[0]]


def _original_name(address: str) -> str:
    """Recover a file's own name from its address.

    Label Studio serves files from its own addresses, which hold theirs in the query.
    """
    path, _, query = address.partition("?")
    stated = {key: unquote(value) for key, _, value in (p.partition("=") for p in query.split("&"))}
    if "local-files" in path and "d" in stated:
        return unquote(query.partition("d=")[2])
    if "fileuri" in stated:
        return _HOST.sub("", _decoded(stated["fileuri"]))
    if "storage-data" in path and "filepath" in stated:
        return _UPLOAD.sub("", stated["filepath"])
    if not _HOST.match(address) and not _UPLOAD.match(address):
        return address
    return _HOST.sub("", _UPLOAD.sub("", unquote(path)))


def _decoded(uri: str) -> str:
    """A cloud storage's address is in base64, or in older versions as it is."""
    try:
        return uri if "://" in uri else urlsafe_b64decode(uri + "==").decode()
    except ValueError:
        return uri


def _labelled(name: str, version: Record, predicted: bool, source: Source) -> Labelled:
    regions = records_in(version.get("result") or [], source, "regions")
    drawn = [region for region in regions if isinstance(region.get("value"), dict)]
    # An outline stands for an animal where points are tied to it.
    linked = {
        str(region.get(key)) for region in regions for key in ("parentID", "from_id", "to_id")
    }
    # Where the names have a control of their own, they are a second region with the same id.
    names = {str(r.get("id")): _label(r) for r in drawn if r.get("type") == "labels"}
    boxes = {
        str(region.get("id", index)): _body(region, version, name, source)
        for index, region in enumerate(drawn)
        if region.get("type") in _RECTANGLES
        or (region.get("type") in _OUTLINES and str(region.get("id")) in linked)
    }
    related = {
        str(region.get(one)): str(region.get(other))
        for region in regions
        for one, other in (("from_id", "to_id"), ("to_id", "from_id"))
        if region.get("type") == "relation" and str(region.get(other)) in boxes
    }
    for key, instance in boxes.items():
        instance.kind = instance.kind or names.get(key)
    loose: list[Point] = []
    for region in drawn:
        if region.get("type") in ("keypointlabels", "keypoint"):
            parent = str(region.get("parentID") or related.get(str(region.get("id"))))
            label = _label(region) or names.get(str(region.get("id")))
            point = _point(region, label, predicted, name, source)
            (boxes[parent].points if parent in boxes else loose).append(point)
    instances = list(boxes.values())
    labelling.adopt(instances, loose, name, "Drag each point under its rectangle.", source)
    sized = next((region for region in drawn if "original_width" in region), {})
    size = {
        side: sized[key] for side in ("width", "height") if (key := f"original_{side}") in sized
    }
    return Labelled(picture(name, **size), instances)


def _pixels(region: Record, percent: Sequence[Any], name: str, source: Source) -> XY:
    """Turn a pair of percentages of the image's width and height into pixels."""
    where = f"region {quoted(region.get('id'))} of {quoted(name)}"
    if "original_width" not in region or "original_height" not in region:
        raise source.refusal(
            "image-size-missing",
            f"{where} is in percent of the image, but has no original_width and original_height. "
            "Open and update the task in Label Studio, and export it again.",
        )
    sizes = (labelling.number(region[f"original_{s}"], where, source) for s in ("width", "height"))
    x, y = (
        labelling.number(p, where, source) * s / 100 for p, s in zip(percent, sizes, strict=True)
    )
    return x, y


def _pair(region: Record, keys: tuple[str, str], name: str, source: Source) -> XY:
    return _pixels(region, [region["value"].get(key) for key in keys], name, source)


def _label(region: Record) -> str | None:
    labels = region["value"].get(region["type"])
    return str(labels[0]) if labels and isinstance(labels, list) else None


def _point(region: Record, label: str | None, predicted: bool, name: str, source: Source) -> Point:
    if label is None:
        raise source.refusal("structure-invalid", f"a point of {quoted(name)} has no label.")
    x, y = _pair(region, ("x", "y"), name, source)
    return Point(label, x, y, as_number(region.get("score", 1)) if predicted else 2)


def _body(region: Record, version: Record, name: str, source: Source) -> Instance:
    form: Form = "box" if region["type"] in _RECTANGLES else "outline"
    instance = body_of([Shape(form, _label(region) or "", _vertices(region, name, source))])
    instance.score = as_number(region.get("score", version.get("score")))
    return instance


def _vertices(region: Record, name: str, source: Source) -> list[XY]:
    """Give the vertices of an outline in pixels.

    A rectangle turns about its first corner, and an ellipse about its centre.
    """
    pairs = region["value"].get("points")
    if (
        pairs
        and isinstance(pairs, list)
        and all(isinstance(p, list) and len(p) == 2 for p in pairs)
    ):
        return [_pixels(region, pair, name, source) for pair in pairs]
    x, y = _pair(region, ("x", "y"), name, source)
    if region["type"] in _RECTANGLES:
        width, height = _pair(region, ("width", "height"), name, source)
        vertices = rectangle(x, y, x + width, y + height)
    else:
        vertices = ellipse((x, y), *_pair(region, ("radiusX", "radiusY"), name, source))
    degrees = labelling.number(region["value"].get("rotation") or 0, name, source)
    return turned(vertices, (x, y), degrees)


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
