"""The start of the sample as an Ultralytics data set, with blank images."""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Mapping
from pathlib import PurePath

import numpy as np

from posegauge._utils.arrays import Row
from posegauge.cli.sample.figures import HEIGHT, SKELETON, WIDTH

_IMAGES = 40
_SETTINGS = f"""\
# Synthetic sample of posegauge
val: images/val
kpt_shape: [17, 3]
names:
  0: person
kpt_names:
  0: [{", ".join(SKELETON.keypoints)}]
"""


def yolo_files(gt: Row, runs: Mapping[str, list[Row]]) -> dict[str, bytes]:
    """Give the labels, and each run's results as ``yolo val save_json=True`` leaves them."""
    names = {image["id"]: PurePath(image["file_name"]) for image in gt["images"][:_IMAGES]}
    files, blank = {"data.yaml": _SETTINGS.encode()}, _blank_png()
    for image, name in names.items():
        lines = (_label(row) for row in gt["annotations"] if row["image_id"] == image)
        files[f"images/val/{name}"] = blank
        files[f"labels/val/{name.stem}.txt"] = "".join(lines).encode()
    for run, results in runs.items():
        rows = [_result(row, names[row["image_id"]]) for row in results if row["image_id"] in names]
        files[f"runs/{run}/predictions.json"] = json.dumps(rows).encode()
    return files


def _label(annotation: Row) -> str:
    corner, size = np.reshape(annotation["bbox"], (2, 2)) / (WIDTH, HEIGHT)
    points = np.reshape(annotation["keypoints"], (-1, 3)) / (WIDTH, HEIGHT, 1)
    numbers = np.r_[0, corner + size / 2, size, points.ravel()]
    return " ".join(f"{number:g}" for number in numbers) + "\n"


def _result(result: Row, name: PurePath) -> Row:
    points = np.reshape(result["keypoints"], (-1, 3))[:, :2]
    box = np.r_[points.min(axis=0), np.ptp(points, axis=0)].round(2).tolist()
    return {**result, "image_id": name.stem, "file_name": name.name, "bbox": box}


def _blank_png() -> bytes:
    """Written by hand, as the base install has no Pillow."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress((b"\0" + b"\x50" * WIDTH) * HEIGHT),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
