"""Whether the interval of ``tune`` holds what its recipe gains on new images."""

import sys

import numpy as np

import posegauge
from benchmarks.faulty_models import Faults, sample
from benchmarks.harness import show

NEW_IMAGES = 10_000
# The faults, the labelled images, and the number of keypoints.
MODELS = {
    "pure noise": (Faults(), 200, 17),
    "pure noise, 40 images": (Faults(), 40, 17),
    "a slip of 1.5 px": (Faults(slip=(-1.5, 0)), 200, 17),
    "a slip of 3 px, 40 images": (Faults(slip=(-3, 0)), 40, 17),
    "top-down": (Faults(0.2, 0.5, True, (-0.5, -0.5), 0.003), 300, 17),
    "bottom-up": (Faults(0.25, 0.3, missing=0.15, split=0.1, repeated=0.1), 150, 17),
    "no sigmas, a slip of 2 px, 60 images": (Faults(slip=(0, 2)), 60, 12),
}


def figure(truth, predictions):
    """Give AP, or else the capped error with its sign turned, so that more is better."""
    metrics = posegauge.evaluate(truth, predictions).metrics
    return metrics.get("AP") or -metrics["capped_error"]


def trials(faults, images, keypoints, count):
    """Give how many trials wrote a recipe, how many of their intervals held, and the mean gains."""
    truth, found = sample(faults, NEW_IMAGES, 10**6, keypoints)
    before, held, stated, real = figure(truth, found), 0, [], []
    for seed in range(count):
        tuning = posegauge.tune(*sample(faults, images, seed, keypoints), resamples=400)
        if tuning.recipe is not None:
            stated.append(tuning.gain)
            real.append(figure(truth, tuning.recipe.apply(found)) - before)
            held += tuning.low <= real[-1] <= tuning.high
    gains = (f"{np.mean(own):+.4f}" if own else "-" for own in (stated, real))
    return f"{abs(before):.3f}", f"{len(real)}", f"{held}" if real else "-", *gains


def main(count=50, only=""):
    rows = [(name, *trials(*model, count)) for name, model in MODELS.items() if only in name]
    header = ("synthetic model", "figure", "recipes", "interval held", "stated gain", "real gain")
    show(f"{count} trials each; the real gain is on {NEW_IMAGES:,} new images", header, rows)


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
