"""A small synthetic project in DeepLabCut's layout, written with the standard library alone."""

from __future__ import annotations

import csv
import io
import pickle
from pathlib import Path

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.files import write_whole

# A mouse of length 1 that faces right, and how hard each point is to place.
_MOUSE = {
    "snout": (0.5, 0.6),
    "left_ear": (0.3 - 0.12j, 1.0),
    "right_ear": (0.3 + 0.12j, 1.0),
    "spine": (0.0, 1.6),
    "tail_base": (-0.5, 1.2),
}
_VIDEOS, _FRAMES, _TEST_FRAMES = ("day1", "day2"), 50, 20
# The usual error of each shuffle, in pixels, on frames that it was not trained on.
_NOISE = {1: 3.0, 2: 2.0}
_CONFIG = f"""\
# Synthetic sample of posegauge
Task: synthetic
scorer: generated
date: Jan1
multianimalproject: false
bodyparts: [{", ".join(_MOUSE)}]
skeleton: [[snout, left_ear], [snout, right_ear], [snout, spine], [spine, tail_base]]
pcutoff: 0.6
TrainingFraction: [0.8]
iteration: 0
"""
_TRAINING = "training-datasets/iteration-0/UnaugmentedDataSet_syntheticJan1"
_RESULTS = "evaluation-results-pytorch/iteration-0/syntheticJan1-trainset80shuffle"


def write_project(folder: Path) -> None:
    """Two shuffles with one split, of which the second is the better. It has no images."""
    for name, content in _files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, content)


def _files() -> dict[str, bytes]:
    random = np.random.default_rng(0)
    frames = [(video, f"img{20 * n:04d}.png") for video in _VIDEOS for n in range(_FRAMES)]
    poses, order = _poses(random, len(frames)), random.permutation(len(frames)).tolist()
    test, train = order[:_TEST_FRAMES], order[_TEST_FRAMES:]
    labels = poses + random.normal(0, 0.8, poses.shape)
    labels[random.random(poses.shape[:2]) < 0.04] = np.nan
    files = {
        "config.yaml": _CONFIG.encode(),
        f"{_TRAINING}/CollectedData_generated.csv": _table("generated", frames, labels),
    }
    for index, video in enumerate(_VIDEOS):
        rows = slice(index * _FRAMES, (index + 1) * _FRAMES)
        table = _table("generated", frames[rows], labels[rows])
        files[f"labeled-data/{video}/CollectedData_generated.csv"] = table
    for shuffle, noise in _NOISE.items():
        name = f"DLC_Resnet50_syntheticJan1shuffle{shuffle}_snapshot_200"
        unseen = np.isin(np.arange(len(frames)), test)
        found = _predicted(random, poses, np.where(unseen, noise, noise / 2.5))
        files[f"{_RESULTS}{shuffle}/{name}.csv"] = _table(name, frames, found)
        split = pickle.dumps([[], train, test, 0.8], protocol=4)
        files[f"{_TRAINING}/Documentation_data-synthetic_80shuffle{shuffle}.pickle"] = split
    return files


def _poses(random: np.random.Generator, count: int) -> Floats:
    shape = np.array([place for place, _ in _MOUSE.values()])
    bent = shape + 0.02 * (random.normal(size=(count, len(shape), 2)) @ (1, 1j))
    turns = random.uniform(90, 130, (count, 1)) * np.exp(2j * np.pi * random.random((count, 1)))
    points = bent * turns + random.uniform((80, 80), (560, 400), (count, 1, 2)) @ (1, 1j)
    return np.dstack([points.real, points.imag])


def _predicted(random: np.random.Generator, poses: Floats, noise: Floats) -> Floats:
    """A few points are lost, and most of those have a low confidence."""
    spread = noise[:, None] * [hardness for _, hardness in _MOUSE.values()]
    lost = random.random(spread.shape) < 0.01 * spread
    shifts = random.normal(size=poses.shape) * np.where(lost, 20, spread)[..., None]
    return np.dstack([poses + shifts, random.beta(np.where(lost, 2, 9), np.where(lost, 4, 1))])


def _table(scorer: str, frames: list[tuple[str, str]], points: Floats) -> bytes:
    axes = ("x", "y", "likelihood")[: points.shape[2]]
    columns = [(scorer, part, axis) for part in _MOUSE for axis in axes]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for level, title in enumerate(("scorer", "bodyparts", "coords")):
        writer.writerow([title, "", "", *(column[level] for column in columns)])
    for frame, pose in zip(frames, points, strict=True):
        cells = ["" if np.isnan(value) else f"{value:.3f}" for value in pose.ravel()]
        writer.writerow(["labeled-data", *frame, *cells])
    return text.getvalue().encode()
