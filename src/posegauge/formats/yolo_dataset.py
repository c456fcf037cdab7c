"""Where a YOLO data set keeps its images and labels, and what its data.yaml says."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.ragged import Ragged
from posegauge.formats.source import Source
from posegauge.formats.yaml_file import read_yaml
from posegauge.model.ids import as_id
from posegauge.model.inputs import Category
from posegauge.model.names import numbered
from posegauge.model.problems import require
from posegauge.model.skeleton import Skeleton

YAML = (".yaml", ".yml")
_IMAGES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".mpo"}
_ORIENTATION = 274


def settings_of(source: Source) -> Mapping[str, Any]:
    """The data.yaml as plain data; its "download" entry, which may be code, is never used."""
    settings = read_yaml(source)
    shape = numbers(settings, "kpt_shape") if isinstance(settings, dict) else []
    if len(shape) != 2 or shape[1] not in (2, 3) or not 1 <= shape[0] < 2**31:
        raise source.refusal("structure-invalid", "a pose data.yaml needs kpt_shape: [K, 2 or 3].")
    return dict(settings)


def numbers(settings: Mapping[str, Any], key: str) -> list[float]:
    value = settings.get(key)
    flat = isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)
    return list(Ragged.of_cells([value]).values) if flat else []


def settings_near(path: Path) -> Source | None:
    """The pose data.yaml in or a little above a folder of labels."""
    for folder in [path, *path.resolve().parents[:3]]:
        for candidate in sorted(folder.glob("*.y*ml")) if folder.is_dir() else ():
            if "kpt_shape" in (found := Source(candidate)).head:
                return found
    return None


def declared_categories(
    settings: Mapping[str, Any], count: int, classes: set[int]
) -> list[Category]:
    """Category ids are the class plus 1, as in YOLO's own predictions.json."""
    names = _by_class(settings.get("names"))
    point_names = _by_class(settings.get("kpt_names"))
    flip = np.array(numbers(settings, "flip_idx"))
    pairs = tuple(
        (index, int(other))
        for index, other in enumerate(flip)
        if index < other < len(flip) == count and flip[int(other)] == index
    )
    sigmas = tuple(numbers(settings, "kpt_oks_sigmas"))
    categories = []
    for kind in sorted(set(names) or classes or {0}):
        stated = point_names.get(kind)
        keypoints = (
            tuple(stated) if isinstance(stated, list) and len(stated) == count else numbered(count)
        )
        skeleton = Skeleton(keypoints, sigmas, pairs)
        categories.append(Category(kind + 1, str(names.get(kind, kind)), skeleton))
    return categories


def _by_class(entries: Any) -> dict[int, Any]:
    if isinstance(entries, list):
        return dict(enumerate(entries))
    keyed = {as_id(k): v for k, v in entries.items()} if isinstance(entries, dict) else {}
    return {kind: value for kind, value in keyed.items() if isinstance(kind, int)}


def validation_images(source: Source, settings: Mapping[str, Any]) -> list[Path]:
    entries = settings.get("val") or settings.get("test")
    if not entries:
        raise source.refusal("structure-invalid", "no 'val' entry says where the images are.")
    here, root = source.path.parent, str(settings.get("path") or ".").replace("\\", "/")
    images = []
    for entry in entries if isinstance(entries, list) else [entries]:
        entry = str(entry).replace("\\", "/")
        # 'path' is often that of another machine, and Roboflow writes one "../" too many.
        places = (here / root / entry, here / entry, here / entry.removeprefix("../"))
        if (place := next((p for p in places if p.exists()), None)) is None:
            raise source.refusal("file-unreadable", f"the images are not at {places[0]}.")
        if place.is_dir():
            images += images_in(place)
        else:
            lines = filter(None, (line.strip() for line in Source(place).lines()))
            images += [place.parent / line.replace("\\", "/") for line in lines]
    return images


def images_in(folder: Path) -> list[Path]:
    paths = folder.rglob("*")
    return sorted(p for p in paths if p.suffix.lower() in _IMAGES and not p.name.startswith("."))


def beside(path: Path, old: str, new: str) -> Path:
    """The path with its last folder called ``old`` renamed."""
    parts = list(path.absolute().parts)
    if old in parts:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def image_size(path: Path) -> tuple[int, int]:
    """Width and height as displayed, which is what the labels are fractions of."""
    require("formats", "PIL")
    from PIL import Image

    try:
        with Image.open(path) as image:
            turned = image.format != "PNG" and image.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
            return (image.height, image.width) if turned else image.size
    except (OSError, Image.DecompressionBombError) as error:
        raise Source(path).refusal(
            "file-unreadable", f"YOLO labels need this image's size, but it is unreadable: {error}"
        ) from None
