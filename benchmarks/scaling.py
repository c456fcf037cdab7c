"""Ten times the images."""

import json

from benchmarks import workload
from benchmarks.harness import interleaved, show


def ten_times(gt, results, side):
    copies = [workload.renumbered(gt, results, copy) for copy in range(10)]
    if side == "dt":
        return json.dumps([result for _, own in copies for result in own])
    joined = {
        key: [item for own, _ in copies for item in own[key]] for key in ("images", "annotations")
    }
    return json.dumps({**gt, **joined})


def main():
    files = workload.files("val")
    gt, results = (json.loads(path.read_text()) for path in files)
    large = [
        workload.derived(f"ten/{s}.json", lambda s=s: ten_times(gt, results, s))
        for s in ("gt", "dt")
    ]
    rows = []
    for task in ("evaluate", "diagnose"):
        one, ten = interleaved({1: (task, *files), 10: (task, *large)}, 5).values()
        rows.append(
            (task, f"{one.seconds:.3f}", f"{ten.seconds:.3f}", f"{ten.seconds / one.seconds:.1f}")
        )
    show("val and ten times val", ("", "seconds", "ten times", "ratio"), rows)
