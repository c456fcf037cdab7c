"""Each tool's protocol against COCO's, and many categories against one."""

import json
import random

from benchmarks import workload
from benchmarks.harness import interleaved, show

TOOLS = ("ultralytics", "deeplabcut", "sleap")
INSTANCES = 10_000


def spread(count):
    """About 10,000 instances of val and their images' predictions, dealt out to the categories."""
    gt, results = (json.loads(path.read_text()) for path in workload.files("val"))
    annotations = gt["annotations"][:INSTANCES]
    images = {annotation["image_id"] for annotation in annotations}
    results = [result for result in results if result["image_id"] in images]
    for record in (*annotations, *results):
        record["category_id"] = record["image_id"] % count + 1
    categories = [{**gt["categories"][0], "id": n + 1, "name": f"kind {n}"} for n in range(count)]
    chance = random.Random(0)
    contents = {
        "gt": {**gt, "annotations": annotations, "categories": categories},
        "a": results,
        "b": [{**result, "score": chance.random()} for result in results],
    }
    return [
        workload.derived(f"val/{count}-categories-{name}.json", lambda c=content: json.dumps(c))
        for name, content in contents.items()
    ]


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
    inputs = {count: spread(count) for count in (1, 100, 1000)}
    tasks = {f"{n:,}": ("diagnose", *inputs[n][:2]) for n in (1, 1000)}
    against_the_first("diagnose, by the number of categories", tasks, 3)
    tasks = {f"{n:,}": ("command", "compare", *inputs[n], "--json") for n in (1, 100)}
    against_the_first("compare, by the number of categories", tasks, 3)
