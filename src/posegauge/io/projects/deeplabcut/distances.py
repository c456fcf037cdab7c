"""What version 2 leaves of a multi-animal evaluation: each label's distance to a found point."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from posegauge._utils.arrays import Floats, objects
from posegauge.io.formats import pandas_store
from posegauge.io.projects.project import SavedDistances
from posegauge.io.projects.tables import read_cells
from posegauge.io.source import Source
from posegauge.io.tables import cell_number
from posegauge.model.ids import Id, as_ids
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import refusal

# By individual, bodypart and quantity: a value for each row of the labels.
Columns = dict[tuple[str, ...], Floats]


def read_errors(path: Path, truth: GroundTruth, rows: Sequence[Id]) -> SavedDistances:
    """Read dist_N.csv or predicted_poses_N.h5, whose unnamed rows are these images."""
    columns = _saved_columns(path) if path.suffix == ".csv" else _pose_columns(path)
    points = [key[:-1] for key in columns if key[-1] == "conf"]
    needed = ("rmse",) if path.suffix == ".csv" else ("x", "y")
    if not points or any((*point, name) not in columns for point in points for name in needed):
        raise refusal(
            "structure-invalid",
            f"{path} lacks the columns {', '.join(needed)} and conf that DeepLabCut writes. Run "
            "deeplabcut.evaluate_network again.",
        )

    def block(name: str) -> Floats:
        return np.stack([columns[(*point, name)] for point in points], axis=1)

    confidences = block("conf")
    if len(confidences) != len(rows):
        raise refusal(
            "run-outdated",
            f"{path} has {len(confidences):,} unnamed rows, but the labels now have {len(rows):,}, "
            "so its frames cannot be told. Delete this evaluation's folder, and run "
            "deeplabcut.evaluate_network again.",
        )
    if path.suffix == ".csv":
        distances = block("rmse")
    else:
        labelled = _labelled(truth, rows, points)
        distances = np.hypot(block("x") - labelled[..., 0], block("y") - labelled[..., 1])
    found = np.isfinite(distances)
    frames, places = np.nonzero(found)
    keypoints = objects([point[-1] for point in points])[places]
    return SavedDistances(as_ids(rows)[frames], keypoints, distances[found], confidences[found])


def _saved_columns(path: Path) -> Columns:
    cells = read_cells(path)
    headers = [row[1:] for row in cells if not row[0].isdigit()][-3:]
    width = min(map(len, headers), default=0)
    body = [(row[1:] + [""] * width)[:width] for row in cells if row[0].isdigit()]
    values = np.array([list(map(cell_number, row)) for row in body]).reshape(len(body), width)
    return dict(zip(zip(*headers, strict=False), values.T, strict=True))


def _pose_columns(path: Path) -> Columns:
    frame = pandas_store.read_frame(Source(path))
    return dict(zip((cells[-3:] for cells in frame.columns), frame.values.T, strict=True))


def _labelled(truth: GroundTruth, rows: Sequence[Id], points: list[tuple[str, ...]]) -> Floats:
    """Give the labels of these images and points, as (rows, points, 2)."""
    row_of = {image: row for row, image in enumerate(rows)}
    column_of = {point: column for column, point in enumerate(points)}
    # What has no column goes to a spare one.
    labelled = np.full((len(rows), len(points) + 1, 2), np.nan)
    for side in filter(None, (truth, truth.landmarks)):
        names = side.categories[0].skeleton.keypoints
        individuals = ["single"] * len(side) if side.tracks is None else side.tracks
        poses = side.keypoints.values.reshape(len(side), len(names), 3)
        for image, individual, pose in zip(side.image_ids, individuals, poses, strict=True):
            columns = [column_of.get((individual, name), -1) for name in names]
            labelled[row_of[image], columns] = pose[:, :2]
    return labelled[:, :-1]
