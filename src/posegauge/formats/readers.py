"""The list of readers. Each is a module with ``takes`` and ``read``, imported when it is asked."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, cast, get_args

from posegauge.formats.source import Source
from posegauge.model.inputs import GroundTruth, Predictions

if TYPE_CHECKING:
    from posegauge.formats.pose_table import PoseTable

# A path goes to the first that takes it. COCO leads, so that its files load no other reader.
FormatName = Literal[
    "coco",
    "sleap",
    "sleap-analysis",
    "nwb",
    "deeplabcut",
    "cvat",
    "label-studio",
    "labelme",
    "mpii",
    "mmpose",
    "alphapose",
    "openpose",
    "openpifpaf",
    "yolo",
]
FORMATS: tuple[str, ...] = get_args(FormatName)


class Request(NamedTuple):
    """What a file is read for. A reader gives the other side if the file holds only that."""

    predictions: bool = False
    threads: int = 1
    # What the predictions are for, if that is known yet.
    truth: GroundTruth | None = None

    def keypoints(self) -> tuple[str, ...]:
        """The ground truth's keypoints; empty if it is unknown, or has several counts of them."""
        categories = self.truth.categories if self.truth is not None else ()
        named = [c.skeleton.keypoints for c in categories if c.skeleton.keypoints]
        return named[0] if len(set(map(len, named))) == 1 else ()


class Reader(Protocol):
    def takes(self, source: Source) -> bool:
        """Whether this file or folder is of the format, by its name and its beginning."""

    def read(self, source: Source, request: Request) -> PoseTable | GroundTruth | Predictions: ...


def reader(format: str) -> Reader:
    module = "coco_files" if format == "coco" else format.replace("-", "_")
    return cast(Reader, importlib.import_module(f"posegauge.formats.{module}"))
