"""Which files of a folder hold predictions for videos."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from posegauge.io.formats import openpose
from posegauge.io.source import Source
from posegauge.model.problems import InputError, refusal

# In order of preference, where a tool has saved the same predictions in several forms.
_SUFFIXES = (".slp", ".h5", ".hdf5", ".hdf", ".nwb", ".csv", ".tsv", ".json", ".jsonl")
_FILE_PER_FRAME = ("*_keypoints.json", "*.*.predictions.json")
# Where Lightning Pose and DeepLabCut keep a project's predictions for videos.
_OF_A_PROJECT = ("video_preds", "videos")
# Where they keep labels, and predictions for the labelled images.
_OF_SINGLE_IMAGES = (
    "labeled-data",
    "training-datasets",
    "dlc-models",
    "evaluation-results",
    "image_preds",
)
_OWN_HEADERS = ("video,frame,score,kind,", "video,frame,category,truth,")
# Hidden files, and the measures that those tools save beside their predictions.
_NO_POSES = re.compile(r"^\.|_(temporal_norm|pca_\w+_error|pixel_error|skeleton)\.\w+$")


def files_in(source: Any) -> list[Path]:
    """List a folder's videos, each a file or a folder of frames; none if it is read whole."""
    if not isinstance(source, str | os.PathLike) or not (folder := Path(source)).is_dir():
        return []
    if _holds_frames(folder):
        return []
    is_project = (folder / "config.yaml").is_file()
    usual_places = [folder / name for name in _OF_A_PROJECT if is_project]
    for place in (*usual_places, folder):
        if found := _videos_in(place):
            return found
    if not is_project and any(folder.rglob("*.txt")):
        return []
    raise refusal(
        "no-instances",
        f"{folder} holds no predictions for videos ({', '.join(_SUFFIXES)}). Run the model on a "
        "video (DeepLabCut: analyze_videos; SLEAP: sleap-track), and name the file that it "
        "writes, or that file's folder.",
    )


def encodable(name: str) -> str:
    """Spell a file's name so that it can be written.

    A file's name may hold bytes that are not UTF-8, which no output can.
    """
    return name.encode(errors="backslashreplace").decode()


def _holds_frames(folder: Path) -> bool:
    """Tell a folder with a file for each frame, as OpenPose and OpenPifPaf write them."""
    if any(any(folder.glob(pattern)) for pattern in _FILE_PER_FRAME):
        return True
    try:
        return openpose.holds_numbered_frames(folder)
    except InputError:
        return False


def _videos_in(root: Path) -> list[Path]:
    files: list[Source] = []
    frame_folders: list[Path] = []
    for parent, folders, names in os.walk(root):
        folder = Path(parent)
        folders[:] = [name for name in folders if not name.startswith(_OF_SINGLE_IMAGES)]
        # SLEAP keeps a model's settings, and its predictions for the labelled frames, together.
        if folder != root and any(name.startswith("training_config.") for name in names):
            folders.clear()
        elif folder != root and _holds_frames(folder):
            frame_folders.append(folder)
        else:
            files += filter(_may_hold_video, (Source(folder / name) for name in sorted(names)))
    return sorted([*frame_folders, *_one_of_each(files)])


def _may_hold_video(file: Source) -> bool:
    name = file.path.name
    return (
        file.suffix in _SUFFIXES
        and file.path.is_file()
        and not (_NO_POSES.search(name) or name.startswith(_OF_SINGLE_IMAGES) or _is_own_list(file))
    )


def _is_own_list(file: Source) -> bool:
    """Tell a list that an earlier ``screen`` or ``track`` wrote into the folder."""
    try:
        return file.path.suffix == ".csv" and file.head.startswith(_OWN_HEADERS)
    except InputError:
        # Reading it will say what is wrong, and spare the other files.
        return False


def _one_of_each(files: list[Source]) -> list[Path]:
    """Leave out copies in other formats, and DeepLabCut's smoothed copies."""
    by_stem: dict[str, Path] = {}
    for file in sorted(files, key=lambda file: _SUFFIXES.index(file.suffix)):
        by_stem.setdefault(file.name.removesuffix(".gz")[: -len(file.suffix)], file.path)
    smoothed = {f"{stem}_filtered" for stem in by_stem}
    return sorted(path for stem, path in by_stem.items() if stem not in smoothed)
