"""The readers: ours, and those that other packages add."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from posegauge._utils.text import quoted
from posegauge.io.request import Request
from posegauge.io.source import Source, note_opened
from posegauge.model.arguments import invalid
from posegauge.model.formats import COCO, Format
from posegauge.model.inputs import GroundTruth, Instances, Predictions
from posegauge.model.names import fold
from posegauge.model.problems import InputError, refusal
from posegauge.model.recording import Recording

ENTRY_POINTS = "posegauge.readers"
DEEPLABCUT = Format("deeplabcut", "deeplabcut", mixes_splits=True, shuffles_individuals=True)
YOLO = Format("yolo", "ultralytics", counts_bare_boxes=True, usual_min_score=0.25)
# Each is a module in ``formats`` with ``takes`` and ``read``, imported when it is asked. A path
# goes to the first that takes it.
BUILT_IN = (
    COCO,
    Format("trc", holds_motion=True),
    Format("c3d", holds_motion=True),
    Format("array", holds_motion=True, counts_frames=True),
    Format("anipose", holds_motion=True, counts_frames=True),
    Format("sleap", "sleap", holds_both_sides=True, lists_seen_frames=True, has_image_lists=True),
    Format("sleap-analysis", "sleap"),
    Format("nwb", holds_both_sides=True),
    Format("deeplabcut-3d", holds_motion=True),
    Format("landmarks", holds_motion=True),
    Format("angles", holds_motion=True),
    DEEPLABCUT,
    Format("cvat"),
    Format("label-studio", keeps_keypoint_order=False),
    Format("labelme", keeps_keypoint_order=False),
    Format("mpii", expects_head_sizes=True),
    Format("mmpose"),
    Format("alphapose"),
    Format("openpose"),
    Format("openpifpaf"),
    YOLO,
)


@dataclass(frozen=True)
class Reader:
    """A reader of another format, for ``register_reader`` or a package's entry point.

    Attributes:
        name: what ``--gt-format`` and ``--pred-format`` call it.
        takes: tells whether a file or folder is of this format. It is asked about every path that
            is no COCO file, so it should be quick and never fail.
        read_ground_truth, read_predictions: turn such a path into what ``from_arrays`` makes.
            Leave out the one that the format cannot hold.

    Example:
        >>> import posegauge
        >>> posegauge.Reader("poses", takes=lambda path: path.suffix == ".poses").name
        'poses'
    """

    name: str
    takes: Callable[[Path], bool]
    read_ground_truth: Callable[[Path], GroundTruth] | None = None
    read_predictions: Callable[[Path], Predictions] | None = None


_registered: dict[str, Reader] = {}


def register_reader(reader: Reader) -> None:
    """Make every function in this process read another format.

    A package adds one for the command too by naming its ``Reader`` in the entry points
    "posegauge.readers". Added readers are asked before the built-in ones, except for COCO's.

    Example:
        >>> import numpy, posegauge
        >>> def read(path):
        ...     rows = numpy.loadtxt(path, ndmin=2)  # image, score, then x and y of each point
        ...     points = rows[:, 2:].reshape(len(rows), -1, 2)
        ...     return posegauge.Predictions.from_arrays(rows[:, 0], points, rows[:, 1])
        >>> reader = posegauge.Reader("poses", lambda path: path.suffix == ".poses", None, read)
        >>> posegauge.register_reader(reader)
        >>> numpy.savetxt("model.poses", [[7, 0.9, 50, 10, 20, 40]])
        >>> len(posegauge.load_predictions("model.poses"))
        1
    """
    if any(fold(reader.name) == fold(format.name) for format in BUILT_IN):
        raise invalid("The reader's name", reader.name, "one that no built-in format has")
    _registered[reader.name] = reader


def formats() -> Iterator[Format]:
    """Yield all formats in the order in which they are asked. COCO's files load no other reader."""
    yield COCO
    yield from map(Format, _added())
    yield from BUILT_IN[1:]


def format_named(name: str) -> Format:
    if found := next((format for format in formats() if fold(format.name) == fold(name)), None):
        return found
    names = ", ".join(format.name for format in formats())
    raise refusal("option-invalid", f"The format {quoted(name)} is not one of {names}.")


def takes(format: Format, source: Source) -> bool:
    """Tell whether a file or folder is of the format, by its name and its beginning."""
    if format in BUILT_IN:
        return bool(_module(format).takes(source))
    return bool(_added()[format.name].takes(source.path))


def read_as(format: Format, source: Source, request: Request) -> Instances:
    if format not in BUILT_IN:
        return _read_added(_added()[format.name], source, request)
    found = _module(format).read(source, request)
    if isinstance(found, Recording):
        return (found.predictions if request.predictions else found.ground_truth)(request.units)
    if not isinstance(found, Instances):
        found = found.predictions() if request.predictions else found.ground_truth()
    return cast(Instances, found)


def _module(format: Format) -> Any:
    return import_module(f"posegauge.io.formats.{format.name.replace('-', '_')}")


def _read_added(reader: Reader, source: Source, request: Request) -> Instances:
    read = reader.read_predictions if request.predictions else reader.read_ground_truth
    if read is None:
        raise source.refusal(
            "files-swapped",
            f"the format {quoted(reader.name)} holds no "
            f"{'predictions' if request.predictions else 'labels'}. The order is ground truth, "
            "then predictions.",
        )
    # Which files of a folder it opens cannot be seen from here.
    for path in source.path.rglob("*") if source.path.is_dir() else [source.path]:
        note_opened(path)
    try:
        return replace(read(source.path), source=source.name)
    except InputError:
        raise
    except ValueError as error:
        raise source.refusal(
            "structure-invalid", f"the reader {quoted(reader.name)} cannot read it: {error}"
        ) from error


def _added() -> dict[str, Reader]:
    return _installed() | _registered


@cache
def _installed() -> dict[str, Reader]:
    from importlib.metadata import entry_points

    readers = (entry.load() for entry in entry_points(group=ENTRY_POINTS))
    return {reader.name: reader for reader in readers}
