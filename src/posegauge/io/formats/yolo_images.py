"""Where Ultralytics finds a data set's images and their labels, and how it measures them."""

from __future__ import annotations

import importlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from posegauge._utils.text import listed, quoted
from posegauge.io.source import Source, note_opened
from posegauge.model.problems import require

_IMAGES = {
    *(".avif", ".bmp", ".dng", ".heic", ".heif", ".jp2", ".jpeg"),
    *(".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp"),
}
_SPLITS = ("train", "val", "test")
_SETTINGS_FOLDERS = (".config", "Library/Application Support", "AppData/Roaming")
_WIDTH, _HEIGHT, _ORIENTATION = 256, 257, 274
_PNG_TAIL = 2**17


def split_images(source: Source, settings: Mapping[str, Any], split: str | None) -> list[Path]:
    """List the images of a data.yaml's split: by default val, or test if it has no val."""
    present = [name for name in _SPLITS if settings.get(name)]
    if split is None:
        split = next((name for name in ("val", "test") if name in present), None)
    if split is None or not present:
        raise source.refusal(
            "structure-invalid",
            "no 'val' entry says where the images are. Add one, or name another with --split.",
        )
    if split not in (*present, "all"):
        raise source.refusal(
            "option-invalid",
            f"it has no split {quoted(split)}. Give --split one of {listed([*present, 'all'])}.",
        )
    names = present if split == "all" else [split]
    return list(dict.fromkeys(image for n in names for image in _entry_images(source, settings, n)))


def _entry_images(source: Source, settings: Mapping[str, Any], split: str) -> list[Path]:
    entries = settings[split]
    roots = list(_roots(source.path.parent, str(settings.get("path") or "").replace("\\", "/")))
    entries = [
        str(e).replace("\\", "/") for e in (entries if isinstance(entries, list) else [entries])
    ]
    for root in roots:
        # Roboflow writes one "../" too many.
        places = [_existing(root / e, root / e.removeprefix("../")) for e in entries]
        if all(map(os.path.exists, places)):
            return [image for place in places for image in _images_at(place)]
    absent = [root / entry for root in roots for entry in entries]
    raise source.refusal(
        "file-unreadable",
        f"the images are not at {next(p for p in absent if not os.path.exists(p)).absolute()}. A "
        "relative 'path' counts from the working folder: run the command where YOLO ran, or "
        f"correct 'path' and '{split}'.",
    )


def _existing(*paths: Path) -> Path:
    return next(filter(os.path.exists, paths), paths[0])


def _roots(here: Path, path: str) -> Iterator[Path]:
    """Ultralytics' own choices come first, then those for a data set that was moved."""
    if path:
        yield Path(path)
        yield _datasets_folder() / path
        yield here / path
    yield here
    if path:
        yield here.absolute().parent / path


def _datasets_folder() -> Path:
    """The datasets_dir of Ultralytics' settings."""
    folders = [Path.home() / name / "Ultralytics" for name in _SETTINGS_FOLDERS]
    if stated := os.environ.get("YOLO_CONFIG_DIR"):
        folders = [Path(stated, "Ultralytics"), Path(stated)]
    for folder in folders:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return Path(json.loads((folder / "settings.json").read_bytes())["datasets_dir"])
    return Path("datasets")


def _images_at(place: Path) -> list[Path]:
    if place.is_dir():
        # Ultralytics looks for the labels beside the folder that a link leads to.
        images = images_in(place.resolve())
        return images if any(label_file(image).exists() for image in images) else images_in(place)
    lines = [line.strip().replace("\\", "/") for line in Source(place).lines()]
    return [
        place.parent / line if line.startswith("./") else _existing(Path(line), place.parent / line)
        for line in lines
        if Path(line).suffix.lower() in _IMAGES
    ]


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files below a folder, but no hidden ones. Links are followed, save loops."""
    if folder.is_dir() and (real := folder.resolve()) not in above:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
        for entry in entries:
            path = folder / entry.name
            yield from files_under(path, (*above, real)) if entry.is_dir() else [path]


def images_in(folder: Path) -> list[Path]:
    return sorted(path for path in files_under(folder) if path.suffix.lower() in _IMAGES)


def beside(path: Path, old: str, new: str) -> Path:
    """Give the path with its last folder called ``old`` renamed to ``new``."""
    parts = list(path.absolute().parts)
    if old in parts:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def label_file(image: Path) -> Path:
    return beside(image, "images", "labels").with_suffix(".txt")


def image_size(path: Path) -> tuple[int, int]:
    """Width and height as displayed, which is what the labels are fractions of."""
    require("lab", "PIL")
    from PIL import Image

    if path.suffix.lower() in (".heic", ".heif"):
        require("lab", "pi_heif")
        importlib.import_module("pi_heif").register_heif_opener()
    try:
        note_opened(path)
        with Image.open(path) as image:
            # To find a tag behind a PNG's pixels Pillow decodes them, which is rarely needed.
            plain = image.format == "PNG" and not _ends_in_exif(Source(path))
            exif = Image.Image.getexif(image) if plain else image.getexif()
            # Newer versions of Pillow have turned a TIFF's size already.
            width, height = (exif[_WIDTH], exif[_HEIGHT]) if image.format == "TIFF" else image.size
            return (height, width) if exif.get(_ORIENTATION) in (5, 6, 7, 8) else (width, height)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise Source(path).refusal(
            "file-unreadable", f"YOLO labels need this image's size, but it is unreadable: {error}"
        ) from None


def _ends_in_exif(file: Source) -> bool:
    return b"eXIf" in bytes(file.read(max(file.size - _PNG_TAIL, 0), _PNG_TAIL))
