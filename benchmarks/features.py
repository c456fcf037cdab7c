"""The diagnosis, the comparison, the report and the drop-in, against one pycocotools evaluation."""

import json

import numpy as np

from benchmarks import workload
from benchmarks.harness import interleaved, require_same, show


def shaken(path):
    random = np.random.default_rng(0)
    results = json.loads(path.read_text())
    for result in results:
        result["keypoints"] = np.float32(result["keypoints"] + random.normal(0, 1, 51)).tolist()
    return json.dumps(results)


def main():
    gt, results = workload.files("val")
    other = workload.derived("val/shaken.json", lambda: shaken(results))
    page = workload.FOLDER / "report.html"
    timings = interleaved(
        {
            "pycocotools": ("pycocotools", gt, results),
            "the same script on the drop-in": ("drop-in", gt, results),
            "diagnose(...).to_dict()": ("diagnose", gt, results),
            "diagnose command": ("command", "diagnose", gt, results, "--json"),
            "compare command": ("command", "compare", gt, results, other, "--json"),
            "report command": ("command", "report", gt, results, "-o", page),
        },
        3,
    )
    require_same({name: own.answer for name, own in timings.items() if "command" not in name})
    seconds = {
        n: own.process_seconds if "command" in n else own.seconds for n, own in timings.items()
    }
    rows = [
        (name, f"{own:.2f}", f"{own / seconds['pycocotools']:.3f}") for name, own in seconds.items()
    ]
    show("val: against pycocotools", ("", "seconds", "share of its time"), rows)
    print(f"The report has {page.stat().st_size / 1e6:.1f} MB.")
