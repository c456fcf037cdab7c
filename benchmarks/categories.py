"""The same instances in many categories and in one."""

import json
import random

from benchmarks import workload
from benchmarks.protocols import against_the_first
from posegauge import Skeleton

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
    own_sigmas = [
        {**category, "sigmas": [sigma * (1 + n / 5000) for sigma in Skeleton.preset("coco").sigmas]}
        for n, category in enumerate(categories)
    ]
    contents = {
        "gt": {**gt, "annotations": annotations, "categories": categories},
        "a": results,
        "b": [{**result, "score": chance.random()} for result in results],
        "own-sigmas": {**gt, "annotations": annotations, "categories": own_sigmas},
    }
    return [
        workload.derived(f"val/{count}-categories-{name}.json", lambda c=content: json.dumps(c))
        for name, content in contents.items()
    ]


def main():
    inputs = {count: spread(count) for count in (1, 100, 1000)}
    for function in ("evaluate", "diagnose"):
        tasks = {f"{n:,}": (function, *files[:2]) for n, files in inputs.items()}
        tasks["1,000, each with its own sigmas"] = (function, inputs[1000][3], inputs[1000][1])
        against_the_first(f"{function}, by the number of categories", tasks, 3)
    tasks = {f"{n:,}": ("command", "compare", *inputs[n][:3], "--json") for n in (1, 100)}
    own = ("command", "compare", inputs[100][3], *inputs[100][1:3], "--json")
    tasks["100, each with its own sigmas"] = own
    against_the_first("compare, by the number of categories", tasks, 3)
