"""Scoring 100,000 synthetic frames of 4 animals, against TrackEval with OKS from NumPy."""

import json
import time
from functools import cache

import numpy as np

import posegauge
from benchmarks import workload
from benchmarks.harness import show
from benchmarks.trackeval_peer import trackeval_metrics

FRAMES, ANIMALS, KEYPOINTS, SIGMA = 100_000, 4, 10, 0.1


def sequence():
    """Animals that often touch, and a tracker that loses, doubles and exchanges them."""
    random = np.random.default_rng(0)
    walks = np.cumsum(random.normal(0, 3, (FRAMES, ANIMALS, 1, 2)), axis=0)
    truths = 100 + np.abs(walks % 600 - 300) + random.normal(0, 20, (KEYPOINTS, 2))
    annotations, results, names = [], [], np.arange(ANIMALS)
    for frame, poses in enumerate(truths):
        if random.random() < 0.002:
            names = random.permutation(names)
        for animal, pose in enumerate(poses):
            shared = {"image_id": frame, "category_id": 1}
            labels = np.c_[pose.round(1), np.full(KEYPOINTS, 2)].ravel().tolist()
            annotations.append({**shared, "track_id": animal, "keypoints": labels, "area": 3000})
            for copy in range(random.choice(3, p=(0.04, 0.94, 0.02))):
                guess = pose + random.normal(0, random.lognormal(1.3, 0.5), pose.shape)
                points = np.c_[guess.round(2), np.ones(KEYPOINTS)].ravel().tolist()
                track = int(names[animal]) + ANIMALS * copy
                results.append({**shared, "track_id": track, "keypoints": points, "score": 0.9})
    images = [{"id": frame, "video_id": 1, "frame_id": frame} for frame in range(FRAMES)]
    categories = [{"id": 1, "name": "animal", "keypoints": [f"p{k}" for k in range(KEYPOINTS)]}]
    return {"images": images, "categories": categories, "annotations": annotations}, results


def files():
    made = cache(sequence)
    return [
        workload.derived(f"tracks/{name}.json", lambda side=side: json.dumps(made()[side]))
        for side, name in enumerate(("gt", "results"))
    ]


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def main():
    gt, results = files()
    documents, peer_reading = timed(lambda: [json.loads(f.read_bytes()) for f in (gt, results)])
    (expected, _), peer = timed(trackeval_metrics, *documents, [SIGMA] * KEYPOINTS)
    del documents
    loaded, reading = timed(
        lambda: (posegauge.load_ground_truth(gt), posegauge.load_predictions(results))
    )
    result, scoring = timed(posegauge.evaluate_tracks, *loaded, sigmas=SIGMA)
    difference = max(abs(result.metrics[name] - value) for name, value in expected.items())
    if difference > 1e-9:
        raise SystemExit(f"posegauge answers {result.metrics}, but TrackEval answers {expected}")
    rows = [
        (stage, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}")
        for stage, theirs, ours in (
            ("scoring", peer, scoring),
            ("reading and scoring", peer_reading + peer, reading + scoring),
        )
    ]
    title = f"{FRAMES:,} frames of {ANIMALS} animals: seconds"
    show(title, ("", "TrackEval", "posegauge", "times as fast"), rows)
    print(f"The eight metrics differ by at most {difference:.1e}.")
