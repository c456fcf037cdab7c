"""Seeded synthetic workloads shaped like COCO's val2017."""

import json
from pathlib import Path

import numpy as np

NAMES = ["nose"] + [
    f"{side}_{part}"
    for part in ["eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"]
    for side in ("left", "right")
]
SIGMAS = np.array(
    [0.026] + [s for s in (0.025, 0.035, 0.079, 0.072, 0.062, 0.107, 0.087, 0.089) for _ in "lr"]
)
FLIP = np.array([0] + [i + 1 if i % 2 else i - 1 for i in range(1, 17)])
LIMBS = [
    [16, 14],
    [14, 12],
    [17, 15],
    [15, 13],
    [12, 13],
    [6, 12],
    [7, 13],
    [6, 7],
    [6, 8],
    [7, 9],
    [8, 10],
    [9, 11],
    [2, 3],
    [1, 2],
    [1, 3],
    [2, 4],
    [3, 5],
]
HALF = [
    (0.02, 0.05),
    (0.05, 0.06),
    (0.12, 0.19),
    (0.17, 0.35),
    (0.19, 0.49),
    (0.08, 0.52),
    (0.09, 0.74),
    (0.09, 0.96),
]
STANDING = np.array([(0.0, 0.07)] + [(sign * x, y) for x, y in HALF for sign in (1, -1)])


def pose(rng, height):
    origin = rng.uniform([60, 0], [580, max(1, 480 - height)])
    return (STANDING + rng.normal(0, 0.6, (17, 2)) * SIGMAS[:, None]) * height + origin


def person(rng, image_id, ann_id):
    height = float(np.clip(rng.lognormal(5.0, 0.6), 25, 470))
    xy = pose(rng, height).round().clip(1)
    low, size = xy.min(0), np.ptp(xy, axis=0) + 4
    area = float(size.prod() * rng.uniform(0.45, 0.7))
    crowd = rng.random() < 0.02
    labelled = not crowd and area > 1024 and rng.random() < 0.72
    v = (
        np.where(rng.random(17) < rng.uniform(0.35, 1.1), rng.choice([1, 2], 17, p=[0.13, 0.87]), 0)
        * labelled
    )
    polygon = (low + rng.random((rng.integers(12, 60), 2)) * size).round(2)
    ann = {
        "segmentation": [polygon.ravel().tolist()],
        "num_keypoints": int((v > 0).sum()),
        "area": round(area, 4),
        "iscrowd": int(crowd),
        "keypoints": np.c_[xy * (v > 0)[:, None], v].astype(int).ravel().tolist(),
        "image_id": image_id,
        "bbox": [*low.tolist(), *size.tolist()],
        "category_id": 1,
        "id": ann_id,
    }
    return ann, xy


def predict(rng, people, index):
    """A copy of one person with jitter, inversions, swaps and misses, and its score."""
    ann, xy = people[index]
    scale, roughness = np.sqrt(ann["area"]), rng.lognormal(-0.45, 0.45)
    roll = rng.random(17)[:, None] / roughness
    other = people[rng.integers(len(people))][1]
    guess = np.where(roll < 0.06, xy[FLIP], xy)
    guess = np.where((roll >= 0.06) & (roll < 0.09), other, guess)
    guess = guess + np.where((roll >= 0.09) & (roll < 0.15), rng.normal(0, 0.5 * scale, (17, 2)), 0)
    guess = guess + rng.normal(0, 1, (17, 2)) * SIGMAS[:, None] * scale * roughness
    return guess, float(np.clip(1.05 - 0.35 * roughness + rng.normal(0, 0.1), 0.01, 0.999))


def build(images, per_image, seed, decimals):
    rng = np.random.default_rng(seed)
    gt = {
        "info": {},
        "licenses": [],
        "images": [],
        "annotations": [],
        "categories": [
            {
                "id": 1,
                "name": "person",
                "supercategory": "person",
                "keypoints": NAMES,
                "skeleton": LIMBS,
            }
        ],
    }
    dt = []
    for image_id in rng.permutation(images * 8)[:images].tolist():
        image_id += 1
        gt["images"].append(
            {"id": image_id, "file_name": f"{image_id:012d}.jpg", "width": 640, "height": 480}
        )
        count = min(14, rng.geometric(0.245)) if rng.random() < 0.54 else 0
        people = [person(rng, image_id, len(gt["annotations"]) + i + 1) for i in range(count)]
        gt["annotations"] += [ann for ann, _ in people]
        guesses = [predict(rng, people, i) for i in range(count) if rng.random() < 0.93]
        for _ in range(rng.poisson(max(0.1, per_image - 2) * (count + 1) / 3.1)):
            if count and rng.random() < 0.5:
                guess, score = predict(rng, people, rng.integers(count))
                guesses.append((guess, score * rng.beta(1, 4)))
            else:
                guesses.append((pose(rng, rng.uniform(30, 300)), rng.beta(1, 7)))
        for guess, score in guesses:
            flat = np.c_[guess, rng.uniform(0.05, 1, 17)].ravel()
            flat = flat.round(decimals) if decimals else flat.astype(np.float32)
            dt.append(
                {
                    "image_id": image_id,
                    "category_id": 1,
                    "keypoints": flat.tolist(),
                    "score": round(float(score), 5),
                }
            )
    return gt, dt


# Images, predictions per image, seed, and decimals; 0 writes float32 values in full, as top-down
# models do.
WORKLOADS = {"val": (5000, 4, 1, 0), "dense": (5000, 26, 2, 3)}
FOLDER = Path(__file__).parents[1] / "build" / "workloads"
# Public files, which are not part of this project.
REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


def files(name):
    """The ground truth and the results of a workload, written on first use."""
    paths = FOLDER / name / "gt.json", FOLDER / name / "dt.json"
    if not paths[1].exists():
        paths[1].parent.mkdir(parents=True, exist_ok=True)
        for path, content in zip(paths, build(*WORKLOADS[name]), strict=True):
            path.write_text(json.dumps(content))
    return paths


def derived(name, make):
    """A file that ``make`` gives the text of, written on first use."""
    path = FOLDER / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(make(), "utf-8")
    return path


def shaken():
    """A second model's results for val: the first one's, a pixel off at random."""

    def make():
        random = np.random.default_rng(0)
        results = json.loads(files("val")[1].read_text())
        for result in results:
            result["keypoints"] = np.float32(result["keypoints"] + random.normal(0, 1, 51)).tolist()
        return json.dumps(results)

    return derived("val/shaken.json", make)


def renumbered(gt, results, copy):
    """The same files under other image and annotation ids."""
    shift = copy * 1_000_000
    images = [{**image, "id": image["id"] + shift} for image in gt["images"]]
    annotations = [
        {**a, "id": a["id"] + shift, "image_id": a["image_id"] + shift} for a in gt["annotations"]
    ]
    moved = [{**result, "image_id": result["image_id"] + shift} for result in results]
    return {**gt, "images": images, "annotations": annotations}, moved
