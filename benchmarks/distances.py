"""``measure_distances`` against ``evaluate``, and whether its cut-offs and intervals hold."""

import subprocess
import sys
import timeit

import numpy as np
from scipy.special import betainc, expit

import posegauge
from benchmarks import workload
from benchmarks.harness import show
from posegauge.analyses.distances.cutoffs import RISK, lowest_safe
from posegauge.analyses.distances.intervals import mean_interval

PRECISION, TRIALS = 0.9, 2000
# Synthetic models: the chance that a point is right, by its confidence, which is uniform.
MODELS = {
    "sharp": lambda confidence: 0.995 * expit((confidence - 0.3) * 20),
    "gradual": lambda confidence: 0.6 + 0.4 * confidence,
    "blind, 89% right": lambda confidence: np.full_like(confidence, 0.89),
    "blind, 97% right": lambda confidence: np.full_like(confidence, 0.97),
}


def any_that_passes(points, right, precision):
    """The obvious rule: the lowest confidence whose own 95% bound reaches the precision."""
    passing = np.flatnonzero(
        betainc(np.maximum(right, 1e-9), points - right + 1, precision) <= RISK
    )
    return passing[-1] if len(passing) else None


def promise(model, labels, rule):
    """How often the rule's cut-off is wrong for the model itself, and the share that it keeps."""
    random, broken, kept = np.random.default_rng(0), 0, 0
    for _ in range(TRIALS):
        confidences = -np.sort(-random.random(labels))
        right = np.cumsum(random.random(labels) < model(confidences))
        if (chosen := rule(np.arange(1, labels + 1), right, PRECISION)) is not None:
            broken += model(np.linspace(confidences[chosen], 1, 2001)).mean() < PRECISION
            kept += 1 - confidences[chosen]
    return f"{broken / TRIALS:.1%}", f"{kept / TRIALS:.0%}"


def interval_coverage(images, wild):
    """Eight points an image; some images are harder, and a share of the points is far off."""
    random, covered = np.random.default_rng(0), 0
    mean = (1 - wild) * 3 * np.sqrt(np.pi / 2) * np.exp(0.4**2 / 2) + wild * 100
    groups = np.arange(images).repeat(8)
    for _ in range(TRIALS):
        errors = random.rayleigh(3, (images, 8)) * random.lognormal(0, 0.4, (images, 1))
        errors = np.where(
            random.random(errors.shape) < wild, random.uniform(0, 200, errors.shape), errors
        )
        low, high = mean_interval(errors.ravel(), groups)
        covered += low <= mean <= high
    return f"{covered / TRIALS:.0%}"


def speed():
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


def main():
    speed()
    rows = [
        (
            name,
            labels,
            *promise(model, labels, lowest_safe),
            *promise(model, labels, any_that_passes),
        )
        for name, model in MODELS.items()
        for labels in (100, 1000)
    ]
    header = ("model", "labels", "broken", "kept", "obvious rule: broken", "kept")
    show(
        f"Cut-offs for a precision of {PRECISION}, in {TRIALS:,} synthetic test sets", header, rows
    )
    rows = [(n, interval_coverage(n, 0), interval_coverage(n, 0.02)) for n in (5, 20, 50, 200)]
    header = ("images", "no wild points", "2% wild points")
    show("How often the 95% interval holds the true mean error", header, rows)
