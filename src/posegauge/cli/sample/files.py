"""The sample as COCO files."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Row
from posegauge._utils.files import write_whole
from posegauge.cli.sample.figures import HEIGHT, SKELETON, WIDTH, figure, predicted, relabelled
from posegauge.cli.sample.motion import motion_files
from posegauge.cli.sample.project import write_project
from posegauge.cli.sample.video import video_sample
from posegauge.cli.sample.yolo import yolo_files
from posegauge.model.problems import refusal

_IMAGES = 300
_SERVER = """\
name = "Synthetic sample"
ground_truth = "gt.json"
data_dir = "server-data"
submissions_per_day = 5
"""


def sample(seed: int = 0) -> dict[str, Any]:
    """Make ground truth, a second annotation, and two models of which B is the better."""
    random = np.random.default_rng(seed)
    annotations: tuple[list[Row], list[Row]] = ([], [])
    models: dict[float, list[Row]] = {1.0: [], 0.85: []}
    for image in range(1, _IMAGES + 1):
        people = [figure(random) for _ in range(min(random.geometric(0.35), 9))]
        for points in people:
            area = 0.5 * float(np.prod(np.ptp(points, axis=0) * 1.1))
            flags = random.choice(
                3, 17, p=(0.03, 0.07, 0.9) if random.random() < 0.6 else (0.4, 0.15, 0.45)
            )
            for annotator in annotations:
                annotator.append(
                    _annotation(
                        len(annotator) + 1, image, relabelled(random, points, area), flags, area
                    )
                )
            hard = random.lognormal(0, 0.35) * (6000 / area) ** 0.15
            for clumsiness, results in models.items():
                for copy in range(
                    random.choice(3, p=(0.07 * clumsiness, 0.85 - 0.07 * clumsiness, 0.15))
                ):
                    neighbour = people[random.integers(len(people))]
                    guess = predicted(random, points, neighbour, area, hard * clumsiness)
                    score = random.normal(1.1 - 0.35 * hard - 0.25 * copy, 0.12)
                    results.append(_result(image, guess, score))
        for results in models.values():
            results += [
                _result(image, figure(random), random.beta(2, 4))
                for _ in range(random.poisson(0.4))
            ]
    first, second = (_ground_truth(annotator) for annotator in annotations)
    a, b = models.values()
    return {
        "gt.json": first,
        "second_annotation.json": second,
        "model_a.json": a,
        "model_b.json": b,
    }


def write_sample(folder: Path) -> None:
    """Write all the sample's files, unless the folder holds files that are not its own."""
    documents = sample() | video_sample()
    files = {name: json.dumps(content).encode() for name, content in documents.items()}
    runs = {"val": documents["model_a.json"], "val2": documents["model_b.json"]}
    files |= {f"yolo/{name}": own for name, own in yolo_files(documents["gt.json"], runs).items()}
    files |= motion_files()
    marker = folder / "gt.json"
    ours = marker.is_file() and b"Synthetic sample of posegauge" in marker.read_bytes()[:100]
    if not ours and folder.is_dir() and any(folder.iterdir()):
        raise refusal(
            "output-is-input", f"{folder} holds other files. Choose a new or empty folder."
        )
    for name, content in {**files, "server.toml": _SERVER.encode()}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, content)
    write_project(folder / "project")


def _annotation(number: int, image: int, points: Floats, flags: Any, area: float) -> Row:
    points = points.clip(0, (WIDTH, HEIGHT))
    size = np.ptp(points, axis=0)
    return {
        "id": number,
        "image_id": image,
        "category_id": 1,
        "keypoints": np.c_[points.round(1) * (flags > 0)[:, None], flags].ravel().tolist(),
        "num_keypoints": int((flags > 0).sum()),
        "area": round(area, 1),
        "bbox": np.r_[points.min(axis=0) - size * 0.05, size * 1.1].round(1).tolist(),
        "iscrowd": 0,
    }


def _result(image: int, points: Floats, score: float) -> Row:
    keypoints = np.c_[points.round(2), np.ones(len(points))].ravel().tolist()
    return {
        "image_id": image,
        "category_id": 1,
        "keypoints": keypoints,
        "score": round(float(np.clip(score, 0.01, 1.2)) / 1.2, 5),
    }


def _ground_truth(annotations: list[Row]) -> Row:
    limbs = [(a + 1, b + 1) for a, b in SKELETON.limbs]
    return {
        "info": {"description": "Synthetic sample of posegauge"},
        "images": [
            {"id": n, "file_name": f"synthetic_{n:03d}.png", "width": WIDTH, "height": HEIGHT}
            for n in range(1, _IMAGES + 1)
        ],
        "categories": [
            {"id": 1, "name": "person", "keypoints": SKELETON.keypoints, "skeleton": limbs}
        ],
        "annotations": annotations,
    }
