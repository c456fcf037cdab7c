"""The time and memory of ``tune`` against pycocotools, and the time of a recipe on one frame."""

import json
import timeit
from dataclasses import replace

import numpy as np

import posegauge
from benchmarks import workload
from benchmarks.faulty_models import Faults, sample
from benchmarks.harness import interleaved, show

_EVERY_FAULT = Faults(0.25, 0.6, True, (-2, 0), 0.01, missing=0.1, split=0.1, repeated=0.1)


def tenth_of_val():
    images, *rest = workload.WORKLOADS["val"]
    documents = workload.build(images // 10, *rest)
    names = ("val/tenth_gt.json", "val/tenth_dt.json")
    return [
        workload.derived(n, lambda d=d: json.dumps(d))
        for n, d in zip(names, documents, strict=True)
    ]


def commands():
    val = workload.files("val")
    tasks = {
        "pycocotools on val": ("pycocotools", *val),
        "tune on val": ("command", "tune", *val, "--json"),
        "tune on a tenth of it": ("command", "tune", *tenth_of_val(), "--json"),
    }
    timings = interleaved(tasks, 3)
    peer = timings["pycocotools on val"].seconds
    rows = [
        (
            name,
            f"{own.process_seconds:.2f}",
            f"{own.process_seconds / peer:.2f}",
            f"{own.megabytes:.0f}",
        )
        for name, own in timings.items()
    ]
    show("Whole commands", ("", "seconds", "pycocotools runs", "MB"), rows)


def one_frame():
    recipe = posegauge.tune(*sample(_EVERY_FAULT, 400, 0)).recipe
    _, found = sample(_EVERY_FAULT, 10, 1)
    frame = found.keypoints.block(np.arange(10), 51).reshape(10, 17, 3), found.scores[:10]
    (category,) = recipe.categories
    quick = replace(category, steps=[step for step in category.steps if step.name != "fill"])
    rows = []
    for own in (replace(recipe, categories=[quick]), recipe):
        seconds = min(timeit.repeat(lambda own=own: own.apply(*frame), number=10, repeat=30)) / 10
        rows.append((", ".join(own.steps), f"{seconds * 1000:.2f}"))
    show("A recipe on one frame of ten poses", ("steps", "ms"), rows)


def main():
    commands()
    one_frame()
