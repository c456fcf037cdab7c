"""What a YOLO data set's data.yaml says of its classes and keypoints."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.ragged import Ragged
from posegauge.io.discovery import yolo_settings_at
from posegauge.io.formats.yaml_file import read_yaml
from posegauge.io.source import Source
from posegauge.model.ids import as_id
from posegauge.model.inputs import Category
from posegauge.model.names import numbered
from posegauge.model.skeleton import Skeleton

YAML = (".yaml", ".yml")


def settings_of(source: Source) -> Mapping[str, Any]:
    """The data.yaml as plain data; its "download" entry, which may be code, is never used."""
    settings = read_yaml(source)
    shape = numbers(settings, "kpt_shape") if isinstance(settings, dict) else []
    if isinstance(settings, dict) and "names" in settings and "kpt_shape" not in settings:
        raise source.refusal(
            "structure-invalid",
            "it has no kpt_shape, so it describes a YOLO data set without keypoints. If the labels "
            "do hold keypoints, add kpt_shape: [K, 2 or 3].",
        )
    if len(shape) != 2 or shape[1] not in (2, 3) or not 1 <= shape[0] < 2**31:
        raise source.refusal(
            "structure-invalid",
            "of YAML files only the data.yaml of a YOLO pose data set is read, which "
            "needs kpt_shape: [K, 2 or 3].",
        )
    return dict(settings)


def numbers(settings: Mapping[str, Any], key: str) -> list[float]:
    value = settings.get(key)
    flat = isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)
    return list(Ragged.of_cells([value]).values) if flat else []


def settings_near(path: Path) -> Source | None:
    """Find the pose data.yaml in or a little above a folder of labels."""
    folders = filter(Path.is_dir, [path, *path.resolve().parents[:3]])
    return next(filter(None, map(yolo_settings_at, folders)), None)


def declared_categories(
    settings: Mapping[str, Any], count: int, classes: set[int]
) -> list[Category]:
    """Make a category of each class.

    Category ids are the class plus 1, as in YOLO's own predictions.json.
    """
    names = _by_class(settings.get("names"))
    point_names = _by_class(settings.get("kpt_names"))
    flip = np.array(numbers(settings, "flip_idx"))
    pairs = tuple(
        (index, int(other))
        for index, other in enumerate(flip)
        if index < other < len(flip) == count and flip[int(other)] == index
    )
    sigmas = tuple(numbers(settings, "kpt_oks_sigmas"))
    flagless = numbers(settings, "kpt_shape")[1:] == [2]
    categories = []
    for kind in sorted(set(names) or classes or {0}):
        stated = point_names.get(kind)
        keypoints = (
            tuple(stated) if isinstance(stated, list) and len(stated) == count else numbered(count)
        )
        skeleton = Skeleton(keypoints, sigmas, pairs)
        categories.append(
            Category(kind + 1, str(names.get(kind, kind)), skeleton, flagless=flagless)
        )
    return categories


def _by_class(entries: Any) -> dict[int, Any]:
    if isinstance(entries, list):
        return dict(enumerate(entries))
    keyed = {as_id(k): v for k, v in entries.items()} if isinstance(entries, dict) else {}
    return {kind: value for kind, value in keyed.items() if isinstance(kind, int)}
