"""The same instances in many categories and in one."""

import json
import random

from benchmarks import workload
from benchmarks.protocols import TOOLS, against_the_first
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
    return {
        name: workload.derived(f"val/{count}-categories-{name}.json", lambda c=c: json.dumps(c))
        for name, c in contents.items()
    }


def one_model(function, inputs):
    tasks = {f"{n:,}": (function, files["gt"], files["a"]) for n, files in inputs.items()}
    most = inputs[1000]
    tasks["1,000, each with its own sigmas"] = (function, most["own-sigmas"], most["a"])
    against_the_first(f"{function}, by the number of categories", tasks, 5)


def two_models(protocol, inputs):
    def task(files, gt):
        sides = files[gt], files["a"], files["b"]
        return ("command", "compare", *sides, "--protocol", protocol, "--json")

    tasks = {f"{n:,}": task(inputs[n], "gt") for n in (1, 100)}
    if protocol == "coco":
        tasks["100, each with its own sigmas"] = task(inputs[100], "own-sigmas")
    against_the_first(f"compare under {protocol}, by the number of categories", tasks, 3)


def main():
    inputs = {count: spread(count) for count in (1, 100, 1000)}
    for function in ("evaluate", "diagnose"):
        one_model(function, inputs)
    for protocol in ("coco", *TOOLS):
        two_models(protocol, inputs)
