"""The share of planted faults that the audit finds, and its time against one pycocotools run.

The faults go into synthetic animals, and into the files that POSEGAUGE_AUDIT names, if any: a COCO
ground truth and then any predictions, separated as in PATH.
"""

import json
import os
from pathlib import Path

import numpy as np

import posegauge
from benchmarks import workload
from benchmarks.harness import interleaved, show
from benchmarks.label_faults import KINDS, animals, found, planted

SEEDS = 8


def shares(gt, *predictions):
    runs = []
    for seed in range(SEEDS):
        faulty, faults = planted(gt, seed)
        runs.append(found(posegauge.audit(faulty, *predictions).findings, faults))
    each = [np.mean([hit for _, hit in run]) for run in runs]
    by_kind = [np.mean([hit for run in runs for kind, hit in run if kind == k]) for k in KINDS]
    figures = (np.mean(each), min(each), *by_kind)
    return len(runs[0]), *(f"{figure:.2f}" for figure in figures)


def sets():
    for view in ("above", "side"):
        yield f"synthetic animals, from {view}", [animals(1000, view)]
    if given := os.environ.get("POSEGAUGE_AUDIT"):
        gt, *predictions = given.split(os.pathsep)
        labels = json.loads(Path(gt).read_bytes())
        yield Path(gt).name, [labels]
        if predictions:
            yield f"{Path(gt).name} with predictions", [labels, *predictions]


def tenfold(path):
    gt = json.loads(path.read_text())
    copies = [workload.renumbered(gt, [], copy)[0] for copy in range(10)]
    joined = {
        key: [row for copy in copies for row in copy[key]] for key in ("images", "annotations")
    }
    return json.dumps(gt | joined)


def main():
    rows = [(name, *shares(*sides)) for name, sides in sets()]
    show("Planted faults among the first 2N", ("", "N", "found", "at worst", *KINDS), rows)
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
