"""Where DeepLabCut's pixels begin, if it cropped a video for its analysis or for labelling."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from posegauge._utils.ragged import as_number
from posegauge.io.formats.pickles import read_pickle, unpacked
from posegauge.io.formats.yaml_file import read_yaml
from posegauge.io.registry import DEEPLABCUT
from posegauge.io.source import Source
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import InputError, Problem, require

# What tracking and filtering add to the name of a video's predictions.
_LATER_STEPS = re.compile(r"(_(el|bx|sk|ctd|tr|filtered))*\.(csv|tsv|h5|hdf5?)(\.gz)?$", re.I)
_METADATA = ("_meta.pickle", "includingmetadata.pickle")
# Settings without these need no parsing, which needs an extra.
_CROPS_ANALYSES = r"(?im)^cropping *: *true"
_CROPS_FRAMES = r"""\bcrop *:(?! *['"]?0 *, *\d+ *, *0 *,)"""


class Crop(NamedTuple):
    """A part of a frame, in the order in which DeepLabCut writes it."""

    left: float = 0
    right: float = 0
    top: float = 0
    bottom: float = 0


def shift_to_labels(
    source: Source, video: str, truth: GroundTruth | None
) -> tuple[tuple[float, float], tuple[Problem, ...]]:
    """Give what to add to a video's predicted x and y for the labels' pixels, or the frame's."""
    labelled = []
    if truth is not None and truth.format == DEEPLABCUT and not truth.recast:
        labelled = list(truth.picture_folders)
    analysed, warnings = _analysed_crop(source, [source.path.absolute().parent, *labelled])
    extracted = _extracted_crop(video, labelled)
    return (analysed.left - extracted.left, analysed.top - extracted.top), warnings


def listed_videos(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Give a project's ``video_sets`` by the name of each video's folder in labeled-data."""
    listed = settings.get("video_sets")
    entries = listed.items() if isinstance(listed, Mapping) else ()
    return {PureWindowsPath(str(file)).stem: entry for file, entry in entries}


def picture_size(paths: Iterable[Path]) -> tuple[int, int] | None:
    """Give the width and height of the first of these files that is an image."""
    for path in filter(Path.is_file, paths):
        require("lab", "PIL")
        from PIL import Image

        try:
            with Image.open(path, formats=("PNG", "JPEG", "TIFF", "BMP")) as image:
                return image.size
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            continue
    return None


def _analysed_crop(source: Source, folders: list[Path]) -> tuple[Crop, tuple[Problem, ...]]:
    """Find the crop with which a video was analysed.

    The analysis leaves its crop in a pickle. Without that, the project's settings tell.
    """
    stem = _LATER_STEPS.sub("", source.path.name)
    files = (source.path.parent / f"{stem}{ending}" for ending in _METADATA)
    if (path := next(filter(Path.is_file, files), None)) is not None:
        try:
            with Source(path).open() as file:
                data = read_pickle(file, any_name=True)["data"]
            cropped = unpacked(data.get("cropping"))
            return _crop(unpacked(data["cropping_parameters"])) if cropped else Crop(), ()
        except (ValueError, TypeError, LookupError, AttributeError):
            raise Source(path).refusal(
                "file-unreadable",
                "this file says whether the video was cropped, which would shift every point, but "
                "it is damaged. Copy it again, or move it away if the video was not cropped.",
            ) from None
    config, settings = _project(folders, _CROPS_ANALYSES)
    try:
        crop = _crop([settings.get(key) for key in ("x1", "x2", "y1", "y2")])
    except ValueError:
        return Crop(), ()
    if settings.get("cropping") is not True or not (crop.left or crop.top):
        return Crop(), ()
    message = (
        f"{source.name} has no {stem}{_METADATA[0]} beside it, which says how the video was "
        f"cropped. So the crop in {config} is added back: {crop.left:g} pixels in x and "
        f"{crop.top:g} in y. Copy that file here if the video was analysed with another."
    )
    return crop, (Problem("crop-assumed", message),)


def _extracted_crop(video: str, folders: list[Path]) -> Crop:
    """Find the crop of a video's labelled frames.

    Frames are cut to the video's crop only on request, which their size shows.
    """
    config, settings = _project(folders, _CROPS_FRAMES)
    try:
        crop = _crop(str(listed_videos(settings)[video]["crop"]).split(","))
    except (ValueError, TypeError, LookupError):
        return Crop()
    assert config is not None
    size = picture_size((config.parent / "labeled-data" / video).glob("*"))
    # Some versions include the crop's last row and column.
    wanted = crop.right - crop.left, crop.bottom - crop.top
    is_cut = size is None or all(abs(a - b) <= 1 for a, b in zip(size, wanted, strict=True))
    return crop if is_cut else Crop()


def _crop(values: Any) -> Crop:
    numbers = [as_number(unpacked(value)) for value in values]
    if len(numbers) != len(Crop._fields) or not all(abs(number) < 2**31 for number in numbers):
        raise ValueError("a crop is four numbers")
    return Crop(*numbers)


def _project(folders: list[Path], sign: str) -> tuple[Path | None, Mapping[str, Any]]:
    """Find the settings of the project that one of these is the folder, videos or labels of."""
    for folder in folders:
        inside = [f.parent for f in (folder, folder.parent) if f.name in ("videos", "labeled-data")]
        for config in filter(Path.is_file, (f / "config.yaml" for f in (folder, *inside))):
            try:
                source = Source(config)
                settings = read_yaml(source) if re.search(sign, source.text()) else None
            except InputError:
                continue
            if isinstance(settings, Mapping) and "Task" in settings:
                return config, settings
    return None, {}
