"""The speed of ``distances`` in 2D and 3D, and whether its cut-offs and named causes hold."""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from scipy.special import expit

import posegauge
from benchmarks import workload
from benchmarks.harness import show
from posegauge.analyses.distances.causes import large_error_causes
from posegauge.engine.chance import Cuts

FRAMES, JOINTS = 500_000, 17
PRECISION, TRIALS = 0.9, 1000
# Synthetic models: the log odds that a point is right, by its confidence, which is uniform.
MODELS = {
    "sharp": lambda confidence: np.minimum(20 * (confidence - 0.3), 4.5),
    "gradual": lambda confidence: 5 * confidence - 0.5,
    "blind": lambda confidence: np.full_like(confidence, 2.1),
}
# A synthetic body in mm, with the keypoints of the h36m17 preset.
_LEG = [[130, 0, 0], [130, 30, -440], [130, -10, -870]]
_ARM = [[170, 0, 450], [230, 0, 180], [230, 120, -30]]
_TRUNK = [[0, -10, 230], [0, 0, 480], [0, 60, 580], [0, 20, 700]]
_MIRROR = np.array([-1, 1, 1])
BODY = np.vstack([[0, 0, 0], _LEG, _LEG * _MIRROR, _TRUNK, _ARM * _MIRROR, _ARM])
EXCHANGED = [0, 4, 5, 6, 1, 2, 3, 7, 8, 9, 10, 14, 15, 16, 11, 12, 13]


def movement(frames, random):
    """Each joint swings about its place, while the body turns and wanders."""
    times = np.arange(frames)[:, None, None] / 50
    phases, paces = random.uniform(0, 7, (JOINTS, 1)), random.uniform(2, 7, (JOINTS, 1))
    poses = BODY + random.normal(0, 90, BODY.shape) * np.sin(paces * times + phases)
    ground = (poses[..., 0] + 1j * poses[..., 1]) * np.exp(0.3j * times[..., 0])
    poses[..., 0], poses[..., 1] = ground.real, ground.imag
    return poses + 1000 * np.sin(times * [0.11, 0.07, 0])


def loop_of_svds(estimate, reference):
    """PA-MPJPE alone, in the usual way: NumPy with one SVD for each frame."""
    aligned = np.empty_like(estimate)
    for frame, (points, targets) in enumerate(zip(estimate, reference, strict=True)):
        start, end = points.mean(axis=0), targets.mean(axis=0)
        centred = points - start
        products = centred.T @ (targets - end)
        left, _, right = np.linalg.svd(products)
        signs = np.eye(3)
        signs[2, 2] = np.sign(np.linalg.det(left @ right))
        rotation = right.T @ signs @ left.T
        scale = np.trace(rotation @ products) / np.sum(centred**2)
        aligned[frame] = scale * centred @ rotation.T + end
    return np.linalg.norm(aligned - reference, axis=2).mean()


def timed(function):
    wall, processor = time.perf_counter(), time.process_time()
    answer = function()
    return time.perf_counter() - wall, time.process_time() - processor, answer


def timed_command(*arguments):
    """Give its seconds, processor seconds, PA-MPJPE and peak memory in MB, on Linux."""
    start = time.perf_counter()
    # A fresh parent, since a child's peak memory starts from its parent's.
    script = (
        "import json, resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(json.dumps([used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]))"
    )
    command = [sys.executable, "-c", script, sys.executable, "-m", "posegauge"]
    done = subprocess.run([*command, *map(os.fspath, arguments)], check=True, capture_output=True)
    document, (processor, megabytes) = map(json.loads, done.stdout.splitlines())
    return time.perf_counter() - start, processor, document["errors"]["procrustes"], megabytes


def speed_3d():
    random = np.random.default_rng(0)
    reference = movement(FRAMES, random)
    estimate = reference + random.normal(0, 30, reference.shape)
    peer = timed(lambda: loop_of_svds(estimate, reference))
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "reference.npy"), Path(folder, "estimate.npy")
        np.save(files[0], reference)
        np.save(files[1], estimate)
        options = "--unit", "mm", "--root", "0", "--json"
        whole = np.median([timed_command("distances", *files, *options) for _ in range(3)], axis=0)
        dataset = posegauge.load(*files, unit="mm", root=0)
    loaded = np.median(
        [
            timed(lambda: posegauge.measure_distances(dataset).errors["procrustes"])
            for _ in range(3)
        ],
        axis=0,
    )
    if not np.allclose([whole[2], loaded[2]], peer[2], rtol=1e-9):
        raise SystemExit(f"PA-MPJPE is {whole[2]} and {loaded[2]}, but the loop gives {peer[2]}")
    rows = [
        (name, f"{wall:.2f}", f"{processor:.2f}", f"{peer[0] / wall:.1f}", memory)
        for name, (wall, processor, *_), memory in (
            ("a loop of SVDs, PA-MPJPE alone", peer, ""),
            ("measure_distances on loaded points", loaded, ""),
            ("the command, from the files", whole, f"{whole[3]:,.0f}"),
        )
    ]
    header = ("", "seconds", "processor", "times as fast", "MB")
    show(f"{FRAMES:,} synthetic frames of {JOINTS} joints, all five errors", header, rows)


def speed_2d():
    files = workload.files("val")

    def call(function):
        return lambda: function(*files).to_dict()

    def command(name):
        arguments = [sys.executable, "-m", "posegauge", name, *files, "--json"]
        return lambda: subprocess.run(arguments, check=True, capture_output=True)

    rivals = {
        "in Python": (call(posegauge.evaluate), call(posegauge.measure_distances)),
        "as a command": (command("evaluate"), command("distances")),
    }
    rows = []
    for name, tasks in rivals.items():
        rounds = [[timeit.timeit(task, number=1) for task in tasks] for _ in range(9)]
        base, seconds = np.median(rounds, axis=0)
        rows.append((name, f"{base:.3f}", f"{seconds:.3f}", f"{seconds / base:.2f}"))
    show("val: seconds from the files to JSON", ("", "evaluate", "distances", "ratio"), rows)


def promise(model, videos, frames, spread):
    """Give how often the cut-off is wrong for the model itself, and the share that it keeps."""
    random, grid = np.random.default_rng(0), np.linspace(0, 1, 201)
    chances = expit(model(grid) + random.normal(0, spread, (20_000, 1))).mean(axis=0)
    precisions = np.cumsum(chances[::-1])[::-1] / np.arange(len(grid), 0, -1)
    units, broken, kept = np.arange(videos).repeat(frames), 0, 0
    for _ in range(TRIALS):
        confidences = random.random(len(units))
        odds = model(confidences) + random.normal(0, spread, videos)[units]
        cuts = Cuts.of(confidences, random.random(len(units)) < expit(odds), units)
        if (chosen := cuts.lowest_safe(PRECISION)) is not None:
            broken += np.interp(cuts.thresholds[chosen], grid, precisions) < PRECISION
            kept += 1 - cuts.thresholds[chosen]
    return f"{broken / TRIALS:.1%}", f"{kept / TRIALS:.0%}"


def cutoffs():
    test_sets = {
        "100 images": (100, 1, 0),
        "1,000 images": (1000, 1, 0),
        "5 videos of 200 frames": (5, 200, 1),
        "25 videos of 40 frames": (25, 40, 1),
    }
    rows = [
        (title, *(cell for model in MODELS.values() for cell in promise(model, *test_set)))
        for title, test_set in test_sets.items()
    ]
    header = ("test set", *(title for name in MODELS for title in (f"{name}: broken", "kept")))
    show(f"Cut-offs for a precision of {PRECISION}, in {TRIALS:,} synthetic sets", header, rows)


def named_causes(reference, estimate):
    frames, shared = range(len(reference)), {"dimensions": 3, "unit": "mm"}
    gt = posegauge.GroundTruth.from_arrays(frames, reference, **shared)
    found = posegauge.Predictions.from_arrays(frames, estimate, None, **shared)
    return {p.code for p in large_error_causes(posegauge.load(gt, found, skeleton="h36m17"))}


def causes(sets=200):
    random = np.random.default_rng(0)

    def noise(poses, most=400):
        return random.normal(0, random.uniform(20, most), poses.shape)

    poor_models = {
        "noise": lambda poses: poses + noise(poses),
        "noise in depth": lambda poses: poses + noise(poses) * [0.2, 2, 0.2],
        "no depth": lambda poses: poses * [1, 0, 1] + noise(poses, 60),
        "one pose throughout": lambda poses: BODY + noise(poses, 60),
        "other frames": lambda poses: poses[random.permutation(len(poses))] + noise(poses, 60),
        "5% wild points": lambda p: p + noise(p, 5000) * (random.random((*p.shape[:2], 1)) < 0.05),
    }
    faults = {
        "unit-differs": lambda poses: poses / 1000,
        "mirror-image": lambda poses: poses * [1, -1, 1],
        "left-right-exchanged": lambda poses: poses[:, EXCHANGED],
        "keypoint-order-differs": lambda poses: poses[:, random.permutation(JOINTS)],
        "axes-differ": lambda poses: poses[:, :, [1, 2, 0]],
    }
    rows = []
    for name, model in poor_models.items():
        references = (movement(random.choice([3, 10, 50, 200]), random) for _ in range(sets))
        named = np.mean([bool(named_causes(poses, model(poses))) for poses in references])
        rows.append((f"none: {name}", f"{named:.1%}"))
    for code, fault in faults.items():
        references = (movement(random.choice([50, 200]), random) for _ in range(sets))
        named = np.mean([named_causes(p, fault(p + noise(p, 50))) == {code} for p in references])
        rows.append((code, f"{named:.1%}"))
    show(f"How often a cause is named, in {sets} synthetic sets", ("true cause", "named"), rows)


def main():
    speed_2d()
    speed_3d()
    cutoffs()
    causes()
