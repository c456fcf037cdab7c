"""DeepLabCut's tables of labels and predictions, which Lightning Pose uses too."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from posegauge.io.formats import deeplabcut
from posegauge.io.formats.pose_table import PoseTable
from posegauge.io.formats.yaml_file import read_yaml
from posegauge.io.registry import DEEPLABCUT
from posegauge.io.source import Source
from posegauge.io.tables import read_table
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import InputError


def read_settings(path: Path) -> Mapping[str, Any]:
    source = Source(path)
    settings = source.json() if source.suffix == ".json" else read_yaml(source)
    if not isinstance(settings, Mapping):
        raise source.refusal("structure-invalid", "holds no settings. Restore it from a copy.")
    return settings


def tables_among(paths: Iterable[Path]) -> list[Path]:
    """One file for each table: the H5, which is what DeepLabCut reads, or else its CSV."""
    tables = sorted(p for p in paths if p.suffix in (".csv", ".h5") and p.name[:2] != "._")
    return list({path.with_suffix(""): path for path in tables}.values())


def read_poses(path: Path) -> PoseTable:
    """Read a table of poses; from the CSV beside an H5 file that cannot be read safely."""
    try:
        return deeplabcut.read(Source(path))
    except InputError as error:
        if error.code != "file-unreadable" or not path.with_suffix(".csv").is_file():
            raise
    return deeplabcut.read(Source(path.with_suffix(".csv")))


def as_ground_truth(table: PoseTable, pictures: tuple[Path, ...]) -> GroundTruth:
    return replace(
        table.ground_truth(), format=DEEPLABCUT, path=Path(table.source), picture_folders=pictures
    )


def as_predictions(table: PoseTable) -> Predictions:
    return replace(table.predictions(), format=DEEPLABCUT, path=Path(table.source))


def read_cells(path: Path) -> list[list[str]]:
    return [row for _, row in read_table(Source(path)).rows]
