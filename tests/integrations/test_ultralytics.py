"""Against the real package, which is too heavy for CI: see docs/training.md."""

import csv

import numpy as np
import pytest
from PIL import Image, ImageDraw

ultralytics = pytest.importorskip("ultralytics", reason="needs ultralytics and torchvision")

from posegauge.integrations.ultralytics import attach  # noqa: E402

PRINTED = {
    "AP": "mAP50-95(P)",
    "AP50": "mAP50(P)",
    "precision": "precision(P)",
    "recall": "recall(P)",
}


@pytest.fixture(scope="module")
def triangles(tmp_path_factory):
    """Synthetic images of several sizes, with triangles of two colours."""
    folder, random = tmp_path_factory.mktemp("triangles"), np.random.default_rng(0)
    for kind in ("images", "labels"):
        (folder / kind / "all").mkdir(parents=True)
    for number in range(32):
        size = np.array([(128, 96), (100, 140), (160, 160)][number % 3])
        image, lines = Image.new("RGB", tuple(size)), []
        for _ in range(number % 4):
            kind, side = random.integers(2), random.uniform(40, 60)
            corner = random.uniform(0, size - side)
            points = corner + side * np.array([(0.5, 0), (0, 1), (1, 1)])
            ImageDraw.Draw(image).polygon(points.ravel().tolist(), ("red", "cyan")[kind])
            flags = random.choice([0, 2], 3, p=(0.2, 0.8)) * (random.random() > 0.1)
            labelled = np.c_[points / size * (flags > 0)[:, None], flags].ravel()
            row = [*((corner + side / 2) / size), *(side / size), *labelled]
            lines.append(f"{kind} " + " ".join(f"{value:.6f}" for value in row))
        image.save(folder / "images" / "all" / f"{number}.png")
        (folder / "labels" / "all" / f"{number}.txt").write_text("\n".join(lines))
    settings = f"path: {folder}\ntrain: images/all\nval: images/all\nkpt_shape: [3, 3]\n"
    (folder / "data.yaml").write_text(settings + "flip_idx: [0, 2, 1]\nnames: [red, cyan]\n")
    return folder / "data.yaml"


def assert_as_printed(attached, results):
    printed = {ours: results.results_dict[f"metrics/{theirs}"] for ours, theirs in PRINTED.items()}
    assert printed["AP"] > 0.02
    metrics = attached.as_ultralytics.metrics
    assert {name: metrics[name] for name in printed} == pytest.approx(printed, abs=1e-4)


def test_training_and_validation(triangles, tmp_path):
    model = ultralytics.YOLO("yolo11n-pose.yaml")
    attached = attach(model)
    common = {"data": triangles, "imgsz": 96, "device": "cpu", "project": tmp_path, "plots": False}
    training = {"epochs": 30, "batch": 8, "nbs": 8, "mosaic": 0, "warmup_epochs": 0, "amp": False}
    assert_as_printed(attached, model.train(**common, **training, pretrained=False, name="train"))
    with open(tmp_path / "train" / "results.csv") as file:
        logged = [float(row["posegauge/AP"]) for row in csv.DictReader(file)]
    assert len(logged) == 30 and max(logged) > logged[0]
    assert "data:image/jpeg" in (tmp_path / "train" / "posegauge.html").read_text("utf-8")
    assert_as_printed(attached, model.val(**common | {"imgsz": 128}, max_det=7, name="val"))
    assert (tmp_path / "val" / "posegauge.html").exists()
