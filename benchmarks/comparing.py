"""compare against hotcoco's own, from the files to the intervals of 1,000 resamples."""

import os
import statistics
import subprocess
import sys

from benchmarks import workload
from benchmarks.harness import show

ROUNDS = 5
HOTCOCO = """
import sys, hotcoco
truth, models = hotcoco.COCO(sys.argv[1]), []
for path in sys.argv[2:]:
    models.append(hotcoco.COCOeval(truth, truth.loadRes(path), "keypoints"))
    models[-1].evaluate()
print(hotcoco.compare(*models, n_bootstrap=1000)["deltas"]["AP"])
"""
OURS = """
import sys, posegauge
print(posegauge.compare(*sys.argv[1:]).metrics["AP"]["difference"])
"""
PROGRAMS = {
    "hotcoco.compare": ("-c", HOTCOCO),
    "posegauge.compare": ("-c", OURS),
    "the command": ("-m", "posegauge", "compare"),
}


def timed(*arguments):
    """A whole process: its seconds, its seconds of CPU, and what it prints."""
    before = os.times()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4]), done.stdout


def main():
    gt, results = workload.files("val")
    other = workload.shaken()
    runs = {name: [] for name in PROGRAMS}
    for _ in range(ROUNDS):
        for name, program in PROGRAMS.items():
            runs[name].append(timed(*program, gt, results, other))
    theirs, ours = (float(own[0][2].split()[-1]) for own in list(runs.values())[:2])
    if abs(theirs - ours) > 1e-12:
        raise SystemExit(f"hotcoco's difference in AP is {theirs}, but ours is {ours}")
    medians = [
        [statistics.median(run[at] for run in own) for at in (0, 1)] for own in runs.values()
    ]
    rows = [
        (name, *(f"{own[at]:.2f} ({medians[0][at] / own[at]:.1f} times as fast)" for at in (0, 1)))
        for name, own in zip(runs, medians, strict=True)
    ]
    show("val: whole processes", ("", "seconds", "seconds of CPU"), rows)
