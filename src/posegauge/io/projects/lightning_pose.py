"""A model folder of Lightning Pose."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from statistics import fmean
from typing import Any, NamedTuple

from posegauge._utils.text import counted, listed
from posegauge.io.discovery import Config
from posegauge.io.formats.pose_table import PoseTable
from posegauge.io.projects.project import (
    HELD_OUT,
    SPLITS,
    Contents,
    Listing,
    Project,
    RunOptions,
    Split,
    Stored,
    split_lost,
)
from posegauge.io.projects.sides import Sides, aligned, partners, unpredicted
from posegauge.io.projects.tables import (
    as_ground_truth,
    as_predictions,
    read_cells,
    read_poses,
    read_settings,
)
from posegauge.io.tables import cell_number
from posegauge.model.ids import Id
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import Problem, refusal
from posegauge.model.selection import image_records

_SETS: dict[str, Split] = {"train": "train", "validation": "val", "val": "val", "test": "test"}
# Labels named like the training's, with one of these endings, are predicted but never trained on.
_UNSEEN_ENDINGS = ("_new", "_test")
# A model is at most this deep in its data's folder: outputs/DATE/TIME.
_DEPTH = 3


class View(NamedTuple):
    """One file of labels. ``ending`` is empty for those that the model was trained on."""

    camera: str
    ending: str
    labels: PurePosixPath

    @property
    def name(self) -> str:
        return f"{self.camera}{self.ending}".lstrip("_")


def open_project(config: Config) -> Project:
    # A data folder from before any training is marked by its labels alone.
    settings = {} if config.path.suffix == ".csv" else read_settings(config.path)
    folder, data = config.folder, settings.get("data")
    data = data if isinstance(data, Mapping) else {}
    stated = _path(data.get("data_dir"))
    around = [folder, *folder.parents[:_DEPTH]]
    places = (
        *around,
        *(place / inner / stated.name for place in around for inner in ("", "data")),
        folder / stated,
    )
    places = tuple(place for place in dict.fromkeys(places) if place.is_dir())
    views, options, runs = list(_views(data)), RunOptions(protocol="deeplabcut"), []
    files = [config.path, *folder.glob("*.csv")]
    for view in views:
        path, labels = _predictions_file(folder, view), _labels_file(view, places)
        if path is not None and (labels is not None or not view.ending):
            name = f"{folder.name}/{view.name}".rstrip("/")
            read = partial(_contents, name, path, view, places)
            names = (name, f"{folder.parent.name}/{name}")
            runs.append(
                Listing(names, path, options, read, partial(_labels, view, places), view.name)
            )
            files += filter(None, (path, labels))
    remedy = (
        "this Lightning Pose model has no predictions.csv, which a finished training leaves. Run "
        "'litpose predict' with this folder and the CSV file of your labels."
    )
    if not settings:
        remedy = "this is Lightning Pose's data folder. Give the folder of a trained model."
    first = partial(_labels, views[0], places)
    return Project(config.tool, folder, runs, options, first, remedy, files=files)


def _path(stated: object) -> PurePosixPath:
    return PurePosixPath(str(stated or "").replace("\\", "/"))


def _views(data: Mapping[str, Any]) -> Iterator[View]:
    stated, cameras = data.get("csv_file") or "CollectedData.csv", data.get("view_names")
    files = [_path(file) for file in (stated if isinstance(stated, list) else [stated])]
    if len(files) == 1:
        cameras = [""]
    elif not isinstance(cameras, list) or len(cameras) != len(files):
        cameras = [file.stem for file in files]
    for ending in ("", *_UNSEEN_ENDINGS):
        for camera, file in zip(cameras, files, strict=True):
            yield View(str(camera), ending, file.parent / f"{file.stem}{ending}{file.suffix}")


def _predictions_file(folder: Path, view: View) -> Path | None:
    # The copy at the top comes first: predicting again overwrites the other, without the split.
    files = (
        folder / (f"predictions_{view.name}.csv" if view.name else "predictions.csv"),
        folder / "image_preds" / view.labels.name / "predictions.csv",
    )
    return next(filter(Path.is_file, files), None)


def _labels_file(view: View, places: tuple[Path, ...]) -> Path | None:
    names = sorted((view.labels, PurePosixPath(view.labels.name)), key=PurePosixPath.is_absolute)
    return next(filter(Path.is_file, (place / name for place in places for name in names)), None)


def _labels(view: View, places: tuple[Path, ...]) -> GroundTruth:
    return _truth(_labels_table(view, places), places)


def _labels_table(view: View, places: tuple[Path, ...]) -> PoseTable:
    if (path := _labels_file(view, places)) is None:
        raise refusal(
            "file-unreadable",
            f"{places[0]} has no {view.labels.name}, the labels that its config.yaml names as "
            "data.csv_file. Copy that file into this folder.",
        )
    return read_poses(path)


def _truth(labels: PoseTable, places: tuple[Path, ...]) -> GroundTruth:
    pictures = [place for place in places if (place / "labeled-data").is_dir()]
    return as_ground_truth(labels, tuple(dict.fromkeys((*pictures, Path(labels.source).parent))))


def _contents(name: str, path: Path, view: View, places: tuple[Path, ...]) -> Contents:
    labels, table = _labels_table(view, places), read_poses(path)
    truth, predictions = _truth(labels, places), as_predictions(table)
    numbered = all("frame" in record for _, record in table.pictures)
    images = _by_position(table, labels) if numbered else partners(predictions, truth)
    whole = Sides(truth, aligned(predictions, truth, images))
    if view.ending:
        return Contents({"test": whole}, whole=whole)
    sides, warnings = whole.on({*images.values()}), _borrowed(Path(labels.source), places[0])
    records = image_records(predictions)
    sets = {image: records[old].get("set") for old, image in images.items()}
    frames = {
        split: {image for image, word in sets.items() if _SETS.get(word or "") == split}
        for split in SPLITS
    }
    held_out = next((split for split in HELD_OUT if frames[split]), None)
    if held_out and not warnings:
        # The training predicts every row of its own labels, so an absent one was not added later.
        frames[held_out] |= whole.images - sides.images
    else:
        warnings += unpredicted(name, truth, sides.images)
    splits = {split: whole.on(found) for split, found in frames.items() if found}
    if not splits:
        lost = split_lost(name, f"{path} has no column 'set' that says train, validation or test")
        return Contents({"all": sides}, (*warnings, lost), whole=whole)
    stored = partial(_stored, path.with_stem(f"{path.stem}_pixel_error"))
    return Contents(splits, (*warnings, *_unknown_sets(path, sets)), stored, whole=whole)


def _unknown_sets(path: Path, sets: Mapping[Id, Any]) -> list[Problem]:
    unknown = [word for word in sets.values() if word not in (*_SETS, "unused")]
    message = (
        f"{path}: the column 'set' says {listed(dict.fromkeys(unknown))} for "
        f"{counted(len(unknown), 'frame')}, which are not scored. Write train, validation, test "
        "or unused."
    )
    return [Problem("split-incomplete", message, count=len(unknown))] if unknown else []


def _by_position(table: PoseTable, labels: PoseTable) -> dict[Id, Id]:
    """Pair numbered rows of predictions with the labels' rows.

    Numbers in place of image names are the labels' rows, not frames of a video.
    """
    if len(table.pictures) != len(labels.pictures):
        raise refusal(
            "run-outdated",
            f"{table.source} has {len(table.pictures):,} unnamed rows, but {labels.source} has "
            f"{len(labels.pictures):,}, so its frames cannot be told. Predict these labels again.",
        )
    ids = sorted(table.picture_ids().tolist())
    return dict(zip(ids, labels.picture_ids().tolist(), strict=True))


def _borrowed(labels: Path, folder: Path) -> list[Problem]:
    message = (
        f"{folder} has no copy of the labels, so {labels} is used. Labels that were corrected "
        "since the training change the figures."
    )
    return [] if labels.is_relative_to(folder) else [Problem("run-labels-missing", message)]


def _stored(path: Path) -> Stored | None:
    """The file has a row for each frame: its name, a distance for each keypoint, and its set."""
    if not path.is_file():
        return None
    distances: dict[Split, list[float]] = defaultdict(list)
    for row in read_cells(path):
        if row[-1] in _SETS:
            distances[_SETS[row[-1]]] += filter(math.isfinite, map(cell_number, row[1:-1]))
    figures = {split: {"pixel_error": fmean(found)} for split, found in distances.items() if found}
    return Stored(path, figures, causes=("the labels were changed after the training",))
