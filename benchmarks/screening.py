"""How many bad frames ``screen`` ranks first, and what a million frames cost."""

import contextlib
import json
import os
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np

import posegauge
from benchmarks import workload
from benchmarks.harness import show
from benchmarks.planting import planted, share_found, span_of, with_twin
from benchmarks.task import peak_megabytes
from benchmarks.two_signs import novelty_and_roughness
from benchmarks.usual_checks import USUAL_CHECKS
from posegauge.cli import main as command

DATA = workload.REAL_DATA
FRAMES, KEYPOINTS = 1_000_000, 20
# The checks were developed with the first seeds, and the others came afterwards.
SEEDS, HELD_OUT_SEEDS = range(8), range(7000, 7040)


def as_array(path):
    """(frames, animals, K, 3), with the animals in order of their tracks' names."""
    loaded = posegauge.load_predictions(path)
    points = loaded.keypoints.values.reshape(len(loaded), -1, 3)
    frames = np.searchsorted(loaded.images.ids, loaded.image_ids)
    names = np.zeros(len(loaded)) if loaded.tracks is None else loaded.tracks.astype(str)
    animals = np.unique(names, return_inverse=True)[1]
    array = np.full((len(loaded.images), animals.max() + 1, *points.shape[1:]), np.nan)
    array[frames, animals] = points
    return array


def as_predictions(points):
    frames, animals = np.nonzero(~np.isnan(points[..., 0]).all(axis=-1))
    loaded = posegauge.Predictions.from_arrays(frames, points[frames, animals], None)
    return replace(loaded, tracks=animals)


def screened(points):
    (timeline,) = posegauge.screen(as_predictions(points)).timelines.values()
    scores = np.zeros(len(points))
    scores[timeline.frames] = timeline.values["score"]
    return scores


def planted_cases(points, pairs, seeds=SEEDS):
    return [planted(points, pairs, seed) for seed in seeds]


def mice(data):
    """The tracks and their left and right pairs."""
    paws = as_array(data / "deeplabcut/lightning_pose_video.csv")[:, 0]
    return with_twin(paws, (0, 60)), [(0, 3), (1, 2)]


def flies(data, spans):
    """A model's predictions, and the frames where a point is absent or over ``spans`` off."""
    labels, points = (as_array(data / f"video/clip.{n}.slp") for n in ("2node", "predictions"))
    errors = np.linalg.norm(points[..., :2] - labels[..., :2], axis=-1)
    return points, ~(errors <= spans * span_of(labels[..., :2])).all(axis=(1, 2))


def quality():
    dancers = with_twin(as_array(DATA / "video/dance.mp4.labels.slp")[:, 0], (400, 0))
    # The flies sit still before that.
    walking = as_array(DATA / "video/clip.2node.slp")[950:]
    birds = as_array(DATA / "deeplabcut/montblanc_tracks.h5")
    cases = {
        "mice, planted": planted_cases(*mice(DATA)),
        "mice, planted, held-out seeds": planted_cases(*mice(DATA), HELD_OUT_SEEDS),
        "dancers, planted": planted_cases(dancers, [(k, k + 1) for k in range(1, 17, 2)]),
        "flies' labels, planted": planted_cases(walking, [(0, 1)]),
        "birds, planted": planted_cases(birds, [(2, 3)]),
        "flies, real, over 1 span": [flies(DATA, 1)],
        "flies, real, over 2 spans": [flies(DATA, 2)],
    }
    methods = {**USUAL_CHECKS, "two signs": novelty_and_roughness, "screen": screened}
    rows = [
        (
            name,
            f"{np.mean([faulty.mean() for _, faulty in own]):.2f}",
            *(f"{np.mean([share_found(m(p), y) for p, y in own]):.2f}" for m in methods.values()),
        )
        for name, own in cases.items()
    ]
    show("The share of the N bad frames among the first N", ("", "chance", *methods), rows)
    points, wrong = flies(DATA, 1)
    suspect = screened(points) >= 1
    print(
        f"Of the flies' {len(wrong):,} frames, {wrong.sum()} are over 1 span off and "
        f"{suspect.sum()} are suspect; {(wrong & suspect).sum()} are both."
    )
    for name, sound in (("paws", mice(DATA)[0][:, :1]), ("flies' labels", walking)):
        print(f"Without planted faults, the {name}: {(screened(sound) >= 1).mean():.1%} suspect.")


def long_video():
    """A synthetic animal that walks and turns, as DeepLabCut's CSV with all its digits."""
    path = workload.FOLDER / "screening" / "long.csv"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    random, part = np.random.default_rng(0), path.with_suffix(".part")
    body, phases = [20, 10j] @ random.normal(0, 1, (2, KEYPOINTS)), random.uniform(0, 6, KEYPOINTS)
    with part.open("w") as file:
        file.write("scorer" + ",model" * 3 * KEYPOINTS + "\nbodyparts")
        file.write("".join(f",p{k}" * 3 for k in range(KEYPOINTS)) + "\ncoords")
        file.write(",x,y,likelihood" * KEYPOINTS + "\n")
        for frames in np.arange(FRAMES).reshape(100, -1, 1):
            turn = np.exp(1j * (frames / 90 + np.sin(frames / 37)))
            points = 400 + 400j + turn * (250j + body + 6 * np.sin(frames / 4 + phases))
            stray = 1 + 40 * (random.random(points.shape) < 0.0005)
            xy = np.dstack([points.real, points.imag])
            xy += random.normal(0, 0.7, xy.shape) * stray[..., None]
            cells = np.dstack([xy, random.beta(30, 1, points.shape)]).reshape(len(frames), -1)
            np.savetxt(file, np.hstack([frames, cells]), "%.16g", ",")
    return part.rename(path)


def other_formats(csv):
    """The same video as DeepLabCut's H5 and as SLEAP's files."""
    h5, slp = csv.with_suffix(".h5"), csv.with_name("video.slp")
    if not h5.exists():
        import pandas as pd

        from benchmarks.reading import write_sleap

        points = posegauge.load_predictions(csv).keypoints.values.reshape(FRAMES, -1, 3)
        write_sleap(csv.parent, points)
        columns = pd.read_csv(csv, header=[0, 1, 2], index_col=0, nrows=1).columns
        table = pd.DataFrame(points.reshape(FRAMES, -1), columns=columns)
        table.to_hdf(h5.with_suffix(".part"), key="df_with_missing", format="table", index=False)
        h5.with_suffix(".part").rename(h5)
    return h5, slp


def cost():
    csv, rows = long_video(), []
    runs = [(csv,), (csv, "--pick", "100"), (csv, "--json"), *zip(other_formats(csv))]
    for path, *flags in runs:
        start = time.perf_counter()
        arguments = [sys.executable, "-m", "benchmarks.screening", "screen", path, *flags]
        done = subprocess.run(arguments, stdout=subprocess.PIPE, check=True)
        seconds, (processor, megabytes) = time.perf_counter() - start, json.loads(done.stdout)
        figures = f"{seconds:.1f}", f"{processor:.1f}", f"{megabytes:,.0f}"
        rows.append((" ".join((path.suffix, *flags)), *figures))
    title = f"{FRAMES:,} frames of {KEYPOINTS} keypoints, {csv.stat().st_size / 1e9:.1f} GB as CSV"
    show(title, ("", "seconds", "processor seconds", "peak MB"), rows)


def main():
    if DATA.is_dir():
        quality()
    else:
        print("The real videos in ../shared are absent, so only the cost is measured.")
    cost()


if __name__ == "__main__":
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        command(sys.argv[1:], standalone_mode=False)
    print(json.dumps([time.process_time(), peak_megabytes()]))
