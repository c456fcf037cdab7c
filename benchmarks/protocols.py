"""Each tool's protocol against COCO's."""

from benchmarks import workload
from benchmarks.harness import interleaved, show

TOOLS = ("ultralytics", "deeplabcut", "sleap")


def against_the_first(title, tasks, rounds):
    timings = interleaved(tasks, rounds)
    first = next(iter(timings.values()))
    rows = [
        (name, f"{t.seconds:.3f}", f"{t.seconds / first.seconds:.2f}", f"{t.megabytes:.0f}")
        for name, t in timings.items()
    ]
    show(title, ("", "seconds", "ratio", "MB"), rows)


def main():
    files = workload.files("val")
    tasks = {
        name: ("command", "evaluate", *files, "--protocol", name, "--json")
        for name in ("coco", *TOOLS)
    }
    against_the_first("val: each protocol against coco", tasks, 5)
