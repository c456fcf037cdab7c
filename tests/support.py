"""Synthetic data, and the reference's answers for it."""

import contextlib
import copy
import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import posegauge
from posegauge.cli import main

POSEGAUGE = [sys.executable, "-m", "posegauge"]
CASES = Path(__file__).parent / "analyses" / "evaluate" / "cases"
PERSON = posegauge.Skeleton.preset("coco")
BEETLE = {
    "head": (0, -60),
    "tail": (0, 70),
    "antennaL": (-45, -100),
    "antennaR": (45, -100),
    "legL1": (-70, -20),
    "legR1": (70, -20),
    "legL2": (-75, 55),
    "legR2": (75, 55),
}


def run(*arguments):
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )


def read(path):
    return json.loads(Path(path).read_bytes())


def write(path, content, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, **options), "utf-8")
    return path


def control():
    """An ordinary pair of files, and its metrics by pycocotools."""
    gt, results, expected = (read(CASES / "control" / f"{n}.json") for n in ("gt", "dt", "expect"))
    return gt, results, expected["stats"]


def codes(problems):
    return {problem.code for problem in problems}


def refusal(function, *arguments, **options):
    with pytest.raises(posegauge.InputError) as caught:
        function(*arguments, **options)
    return caught.value


def exactly(expected):
    return pytest.approx(expected, abs=1e-12)


def stats(result):
    return list(result.metrics.values())


def loaded(gt, coco=COCO):
    truth = coco()
    truth.dataset = copy.deepcopy(gt)
    truth.createIndex()
    return truth


def reference(gt, results, **params):
    with contextlib.redirect_stdout(io.StringIO()):
        truth = loaded(gt)
        evaluation = COCOeval(truth, truth.loadRes(copy.deepcopy(results)), "keypoints")
        vars(evaluation.params).update(params)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation


def reference_stats(gt, results, **params):
    return [None if value == -1 else value for value in reference(gt, results, **params).stats]


def awkward(seed, images=10, categories=(1, 2, 5), keypoints=PERSON.keypoints):
    """Ties, twins, crowds, unlabelled truths, areas on the edges, full images and empty ones."""
    random, count = np.random.default_rng(seed), len(keypoints)
    ids = (random.permutation(images * 5)[:images] + 1).tolist()
    annotations, results = [], []
    for image in ids:
        for category in categories:
            poses = []
            for _ in range(random.choice([0, 1, 2, 5])):
                side = random.choice([32, 96, random.integers(15, 200)])
                pose = random.integers(0, side, (count, 2)) + random.integers(1, 80, 2)
                pose[:2] = pose.min(axis=0), pose.min(axis=0) + side
                pose = poses[-1] if poses and random.random() < 0.2 else pose
                poses.append(pose)
                flags = random.integers(0, 3, count) * (random.random() > 0.2)
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": image,
                        "category_id": category,
                        "keypoints": np.c_[pose * (flags > 0)[:, None], flags].ravel().tolist(),
                        "num_keypoints": int((flags > 0).sum()),
                        "area": float(
                            random.choice([1024, 9216, side * side * random.uniform(0.4, 1)])
                        ),
                        "bbox": [*pose.min(axis=0).tolist(), int(side), int(side)],
                        "iscrowd": int(random.random() < 0.1),
                    }
                )
            for _ in range(random.choice([0, 1, 4, 26])):
                near = poses and random.random() < 0.8
                pose = (
                    poses[random.integers(len(poses))]
                    if near
                    else random.integers(0, 300, (count, 2))
                )
                pose = pose + random.normal(0, random.choice([0, 1, 4, 10]), pose.shape).round(2)
                results.append(
                    {
                        "image_id": image,
                        "category_id": category,
                        "keypoints": np.c_[pose, np.ones(count)].ravel().tolist(),
                        "score": round(random.random(), int(random.choice([1, 6]))),
                    }
                )
    gt = {
        "info": {},
        "images": [
            {"id": i, "file_name": f"photo_{i}.jpg", "width": 400, "height": 400} for i in ids
        ],
        "categories": [
            {"id": c, "name": f"kind {c}", "keypoints": list(keypoints)} for c in categories
        ],
        "annotations": [annotations[i] for i in random.permutation(len(annotations))],
    }
    return gt, [results[i] for i in random.permutation(len(results))]


def beetles(images=40, seed=0, names=tuple(BEETLE)):
    """Two beetles in each image, and perfect predictions for them as arrays."""
    random, annotations = np.random.default_rng(seed), []
    shape = np.array(list(BEETLE.values()), float)[: len(names)]
    for image in range(1, images + 1):
        for centre in ((150, 200), (420, 260)):
            pose = shape + centre + random.normal(0, 4, shape.shape)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": 1,
                    "keypoints": np.c_[pose, np.full(len(pose), 2)].ravel().tolist(),
                    "num_keypoints": len(pose),
                    "area": 12000.0,
                    "bbox": [centre[0] - 85, centre[1] - 110, 170, 190],
                    "iscrowd": 0,
                }
            )
    gt = {
        "images": [
            {"id": i, "file_name": f"beetle_{i}.png", "width": 640, "height": 480}
            for i in range(1, images + 1)
        ],
        "categories": [
            {"id": 1, "name": "beetle", "keypoints": list(names), "sigmas": [0.05] * len(names)}
        ],
        "annotations": annotations,
    }
    predictions = {
        "image_id": np.array([a["image_id"] for a in annotations]),
        "keypoints": np.array([a["keypoints"] for a in annotations]).reshape(
            len(annotations), -1, 3
        ),
        "score": random.uniform(0.5, 1, len(annotations)),
    }
    return gt, predictions


def as_results(predictions):
    rows = zip(*(predictions[key] for key in ("image_id", "keypoints", "score")), strict=True)
    return [
        {
            "image_id": int(image),
            "category_id": 1,
            "keypoints": points.ravel().tolist(),
            "score": float(score),
        }
        for image, points, score in rows
    ]
