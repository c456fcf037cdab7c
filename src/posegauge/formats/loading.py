"""From whatever the user gives, to ground truth or predictions."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, get_args

from posegauge._utils.text import quoted
from posegauge._utils.threads import default_threads
from posegauge.formats import coco
from posegauge.formats.source import Source
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.names import fold
from posegauge.model.problems import refusal

if TYPE_CHECKING:
    from posegauge.formats.pose_table import PoseTable

FormatName = Literal["coco", "yolo", "openpose", "alphapose", "openpifpaf", "deeplabcut", "sleap"]
FORMATS: tuple[str, ...] = get_args(FormatName)
_BY_SUFFIX = {
    **dict.fromkeys((".yaml", ".yml"), "yolo"),
    **dict.fromkeys((".csv", ".tsv", ".h5", ".hdf5", ".hdf"), "deeplabcut"),
    ".slp": "sleap",
}
_BY_FILES = {
    "*_keypoints.[jJ][sS][oO][nN]": "openpose",
    "*.predictions.[jJ][sS][oO][nN]": "openpifpaf",
    "**/*.txt": "yolo",
}


def load_ground_truth(source: Any, *, format: FormatName | None = None) -> GroundTruth:
    """Read ground truth once, to use in many calls.

    Args:
        source: a path, a COCO dict, a pycocotools object, or ground truth already loaded.
        format: one of coco, yolo, openpose, alphapose, openpifpaf, deeplabcut and sleap, if it
            should not follow from the file's name and structure.
    """
    return read_ground_truth(source, format, default_threads())


def read_ground_truth(source: Any, format: str | None, threads: int) -> GroundTruth:
    source = opened(source)
    if isinstance(source, GroundTruth):
        return source
    if isinstance(source, Predictions):
        return coco.ground_truth_from([], source.source)
    if not isinstance(source, Source):
        return coco.ground_truth_from(getattr(source, "dataset", source), "ground truth")
    if _holds_coco(source, format := format_of(source, format)):
        truth = coco.read_ground_truth(source, threads)
    else:
        truth = read_pose_table(source, format, predicted=False).ground_truth()
    return replace(truth, format=format, path=source.path)


def load_predictions(source: Any, *, format: FormatName | None = None) -> Predictions:
    """Read predictions once, to use in many calls.

    Args:
        source: a path, a list of COCO results, a dict of arrays under the same keys, a
            pycocotools object, or predictions already loaded.
        format: as for ``load_ground_truth``.
    """
    return read_predictions(source, format, default_threads(), None)


def read_predictions(
    source: Any, format: str | None, threads: int, truth: GroundTruth | None
) -> Predictions:
    source = opened(source)
    if isinstance(source, Predictions):
        return source
    if isinstance(source, Mapping) and "keypoints" in source and "image_id" in source:
        return Predictions.from_arrays(
            source["image_id"],
            source["keypoints"],
            source.get("score"),
            category_ids=source.get("category_id"),
            boxes=source.get("bbox"),
        )
    if hasattr(source, "dataset"):
        return coco.predictions_from(source.dataset.get("annotations", []), "predictions")
    if not isinstance(source, Source):
        return coco.predictions_from(source, "predictions")
    format = format_of(source, format)
    return replace(_predictions_in(source, format, threads, truth), format=format, path=source.path)


def _predictions_in(
    source: Source, format: str, threads: int, truth: GroundTruth | None
) -> Predictions:
    if format == "yolo" and source.suffix == ".json":
        return coco.named_by_stem(coco.read_predictions(source, threads))
    if format == "coco":
        return coco.read_predictions(source, threads)
    if _holds_coco(source, format):
        from posegauge.formats import alphapose

        return alphapose.named(coco.read_predictions(source, threads))
    counts = {len(c.skeleton.keypoints) for c in truth.categories} - {0} if truth else set()
    return read_pose_table(
        source, format, True, counts.pop() if len(counts) == 1 else None
    ).predictions()


def _holds_coco(source: Source, format: str) -> bool:
    return format == "coco" or (format == "alphapose" and source.head.lstrip().startswith("["))


def opened(source: Any) -> Any:
    """A path as a source, which remembers what it read: a pipe can be read only once."""
    return Source(source) if isinstance(source, str | os.PathLike) else source


def format_of(source: Source, stated: str | None) -> str:
    if stated is not None:
        if fold(stated) not in FORMATS:
            raise refusal(
                "option-invalid", f"The format {quoted(stated)} is not one of {', '.join(FORMATS)}."
            )
        return fold(stated)
    if source.path.is_dir():
        for pattern, format in _BY_FILES.items():
            if any(source.path.glob(pattern)):
                return format
        raise source.refusal(
            "no-instances",
            "this folder holds no YOLO, OpenPose or OpenPifPaf files. Name the file itself, or "
            "use evaluate-shards for folders of COCO files.",
        )
    head = source.head.lstrip()
    if source.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[source.suffix]
    if not head.startswith(("[", "{")):
        return (
            "deeplabcut" if "bodyparts" in head else "yolo" if source.suffix == ".txt" else "coco"
        )
    if '"image_id"' in head or '"images"' in head:
        return "alphapose" if head[0] == "[" and '"box"' in head and '"idx"' in head else "coco"
    if re.search(r'"(people|bodies)"\s*:\s*\[', head):
        return "alphapose" if re.match(r'\{\s*"[^"]*"\s*:\s*\{', head) else "openpose"
    per_image = re.search(r"\.\w+\.predictions\.json", source.path.name.lower())
    per_frame = re.search(r'"frame"\s*:', head) and '"predictions"' in head
    return "openpifpaf" if per_image or per_frame else "coco"


def read_pose_table(
    source: Source, format: str, predicted: bool, keypoints: int | None = None
) -> PoseTable:
    # Imported here, as a COCO evaluation should not wait for readers that it does not use.
    from posegauge.formats import alphapose, deeplabcut, openpifpaf, openpose, sleap, yolo

    if format == "yolo":
        return yolo.read(source, predicted, keypoints)
    if format == "sleap":
        return sleap.read(source, predicted)
    readers = {
        "openpose": openpose.read,
        "alphapose": alphapose.read,
        "openpifpaf": openpifpaf.read,
        "deeplabcut": deeplabcut.read,
    }
    return readers[format](source)


def is_coco_file(source: Any, stated: str | None) -> bool:
    """Whether this is a regular file that can be read without knowing the ground truth."""
    return (
        isinstance(source, Source) and source.path.is_file() and format_of(source, stated) == "coco"
    )
