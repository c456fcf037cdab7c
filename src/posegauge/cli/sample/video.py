"""Two short synthetic videos of mice, with labelled tracks and a tracker's mistakes."""

from __future__ import annotations

from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats, Row

_FRAMES, _SIDE = 300, 480
_KEYPOINTS = ("nose", "left_ear", "right_ear", "back", "tail_base")
_LIMBS = ((1, 2), (1, 3), (2, 4), (3, 4), (4, 5))
_MOUSE = np.array([40, 22 - 10j, 22 + 10j, -5, -40])
_VIDEOS = ("crossing", "steady")


def video_sample(seed: int = 0) -> dict[str, Any]:
    """Give labels and predictions by file name, as COCO-style JSON with tracks."""
    random = np.random.default_rng(seed)
    images, annotations, results = list[Row](), list[Row](), list[Row]()
    for video in _VIDEOS:
        truths = np.stack([_walk(random, side) for side in (-1, 1)], axis=1)
        guesses = truths + random.normal(0, 1, truths.shape)
        guesses = np.concatenate([guesses, random.beta(30, 2, (*truths.shape[:3], 1))], axis=-1)
        if video == "crossing":
            _spoil(guesses)
        for frame in range(_FRAMES):
            image = len(images) + 1
            place = {"video_id": video, "frame_id": frame, "width": _SIDE, "height": _SIDE}
            images.append({"id": image, "file_name": f"{video}/{frame:03d}.png", **place})
            for track, (truth, guess) in enumerate(zip(truths[frame], guesses[frame], strict=True)):
                shared = {"image_id": image, "category_id": 1, "track_id": track + 1}
                labels = np.c_[truth.round(1), np.full(len(truth), 2)].ravel().tolist()
                annotations.append(
                    {"id": len(annotations) + 1, **shared, "keypoints": labels, "area": 1800}
                )
                if not np.isnan(guess).any():
                    results.append(
                        {
                            **shared,
                            "keypoints": guess.round(2).ravel().tolist(),
                            "score": _mean(guess),
                        }
                    )
    mouse = {"id": 1, "name": "mouse", "keypoints": _KEYPOINTS, "skeleton": _LIMBS}
    common = {"info": {"description": "Synthetic sample of posegauge"}, "images": images}
    return {
        "video_gt.json": {
            **common,
            "categories": [{**mouse, "sigmas": [0.07] * len(_KEYPOINTS)}],
            "annotations": annotations,
        },
        "video_model.json": {**common, "categories": [mouse], "annotations": results},
    }


def _mean(guess: Floats) -> float:
    return round(float(guess[:, 2].mean()), 4)


def _walk(random: np.random.Generator, side: int) -> Floats:
    """(frames, K, 2): rounds of one half of the arena at a changing pace, with a swaying head."""
    time = np.arange(_FRAMES)
    angle = side * (time / 25 + 0.5 * np.sin(time / 17 + random.uniform(0, 6)))
    path = (_SIDE / 2 + 105 * side + 1j * _SIDE / 2) + 65 * np.cos(angle) + 150j * np.sin(angle)
    heading = np.gradient(path) / np.abs(np.gradient(path))
    sway = 1j * np.sin(time / 3)[:, None] * np.array([5, 2, 2, 0, -3])
    points = path[:, None] + heading[:, None] * (_MOUSE + sway)
    return np.stack([points.real, points.imag], axis=-1)


def _spoil(guesses: Floats) -> None:
    """Of (frames, animals, K, 3). Only the doubted ear has a confidence that gives it away."""
    guesses[40:43, 0, 0, :2] += (35, -25)
    guesses[75:79, 1, 1:3] = guesses[75:79, 1, 2:0:-1].copy()
    guesses[120:] = guesses[120:, ::-1].copy()
    guesses[180:186, 0] = np.nan
    guesses[230:233, 1, 2, 2] = 0.12
    guesses[260:269, 0, 4, :2] += np.hanning(11)[1:-1, None] * (-30, 30)
