"""Each tool's protocol against COCO's."""

from functools import partial
from statistics import median
from timeit import timeit

import posegauge
from benchmarks import workload
from benchmarks.harness import interleaved, show

TOOLS = ("ultralytics", "deeplabcut", "sleap")


def against_the_first(title, tasks, rounds):
    timings = interleaved(tasks, rounds)
    first = next(iter(timings.values()))
    rows = [
        (
            name,
            f"{t.seconds:.3f}",
            f"{t.seconds / first.seconds:.2f}",
            f"{t.process_seconds / first.process_seconds:.2f}",
            f"{t.megabytes:.0f}",
        )
        for name, t in timings.items()
    ]
    show(title, ("", "seconds", "ratio", "of whole processes", "MB"), rows)


def main():
    files = workload.files("val")
    tasks = {
        name: ("command", "evaluate", *files, "--protocol", name, "--json")
        for name in ("coco", *TOOLS)
    }
    against_the_first("val: each protocol against coco", tasks, 5)
    # The command's time includes its imports, which would hide a slow protocol.
    seconds = {name: [] for name in tasks}
    for _ in range(9):
        for name, runs in seconds.items():
            runs.append(timeit(partial(posegauge.evaluate, *files, protocol=name), number=1))
    rows = [
        (name, f"{median(runs):.3f}", f"{median(runs) / median(seconds['coco']):.2f}")
        for name, runs in seconds.items()
    ]
    show("val: evaluate alone, in a warm process", ("", "seconds", "ratio"), rows)
