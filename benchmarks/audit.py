"""The share of planted faults that the audit finds, and its time against one pycocotools run.

The faults go into synthetic animals, into real COCO labels if they are at hand, and into the files
that POSEGAUGE_AUDIT names: a COCO ground truth and then any predictions, separated as in PATH.
"""

import json
import os
from pathlib import Path

import numpy as np

import posegauge
from benchmarks import workload
from benchmarks.harness import interleaved, show
from benchmarks.label_faults import (
    FOUR_POINTS,
    KINDS,
    PEN_SKELETONS,
    STY_SKELETONS,
    animals,
    found,
    pen,
    planted,
    predicted,
    repeated,
    sty,
)

COCO = workload.REAL_DATA / "coco"
SEEDS = range(100, 116)
RECURRING = (0.01, 0.05, 0.15)


def shares(gt, *predictions):
    runs = []
    for seed in SEEDS:
        faulty, faults = planted(gt, seed)
        runs.append(found(posegauge.audit(faulty, *predictions).findings, faults))
    each = [np.mean([hit for _, hit in run]) for run in runs]
    by_kind = [np.mean([hit for run in runs for kind, hit in run if kind == k]) for k in KINDS]
    figures = (np.mean(each), min(each), *by_kind)
    unchanged = posegauge.audit(gt, *predictions).counts
    suspects = f"{unchanged['suspects']} of {unchanged['annotations']}"
    return len(runs[0]), *(f"{figure:.2f}" for figure in figures), suspects


def sets():
    for view in ("above", "side"):
        yield f"synthetic animals, from {view}", [animals(1000, view)]
    yield "synthetic animals of four points, from above", [animals(1000, "above", 0, FOUR_POINTS)]
    for size, keypoints in PEN_SKELETONS.items():
        yield f"a synthetic pen, {size} points", [pen(60, keypoints, 10 + size)]
    for name, keypoints in STY_SKELETONS.items():
        for frames, resting in (("unrelated frames", 0.0), ("some at rest", 0.7)):
            yield f"synthetic pigs, {name}, {frames}", [sty(100, keypoints, 200, resting)]
    if COCO.is_dir():
        yield from from_files("COCO", *(COCO / f"{n}.json" for n in ("gt", "pred_a", "pred_b")))
    if given := os.environ.get("POSEGAUGE_AUDIT"):
        yield from from_files("your labels", *given.split(os.pathsep))


def from_files(name, gt, *predictions):
    labels = json.loads(Path(gt).read_bytes())
    yield name, [labels]
    if predictions:
        yield f"{name} with predictions", [labels, *predictions]


def recurring(gt, share, *predictions):
    """With snout and tail exchanged in a share of all: how many are found, and are suspects."""
    hits, suspected = [], []
    for seed in SEEDS:
        faulty, faults = repeated(gt, seed, ("snout", "tail_base"), share)
        result = posegauge.audit(faulty, *predictions)
        suspects = {suspect["truth"] for suspect in result.suspects}
        hits += [hit for _, hit in found(result.findings, faults)]
        suspected += [row in suspects for row in faults]
    return f"{np.mean(hits):.2f} ({np.mean(suspected):.2f})"


def recurring_rows():
    above, side = (animals(200, view, 0, FOUR_POINTS) for view in ("above", "side"))
    cases = {
        "4 points, from above": [above],
        "4 points, from the side": [side],
        "the same, with a synthetic model": [side, predicted(side, 0)],
        "12 points, from above": [animals(200, "above")],
    }
    return [
        (name, *(recurring(gt, share, *predictions) for share in RECURRING))
        for name, (gt, *predictions) in cases.items()
    ]


def tenfold(path):
    gt = json.loads(path.read_text())
    copies = [workload.renumbered(gt, [], copy)[0] for copy in range(10)]
    joined = {
        key: [row for copy in copies for row in copy[key]] for key in ("images", "annotations")
    }
    return json.dumps(gt | joined)


def main():
    rows = [(name, *shares(*sides)) for name, sides in sets()]
    show(
        "Planted faults among the first 2N",
        ("", "N", "found", "at worst", *KINDS, "suspects without"),
        rows,
    )
    title = "Snout and tail exchanged in 200 synthetic animals: among the first 2N (suspects)"
    show(title, ("", *(f"in {share:.0%}" for share in RECURRING)), recurring_rows())
    gt, results = workload.files("val")
    large = workload.derived("val/tenfold.json", lambda: tenfold(gt))
    timings = interleaved(
        {
            "pycocotools' evaluation": ("pycocotools", gt, results),
            "audit": ("audit", gt),
            "audit with predictions": ("audit", gt, results),
            "audit, ten times the annotations": ("audit", large),
        },
        1,
    )
    peer = timings["pycocotools' evaluation"].seconds
    rows = [
        (name, f"{run.seconds:.2f}", f"{run.seconds / peer:.2f}", f"{run.megabytes:.0f}")
        for name, run in timings.items()
    ]
    show("val", ("", "seconds", "of pycocotools' time", "MB"), rows)
