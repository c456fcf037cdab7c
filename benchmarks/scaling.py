"""Ten times the images, and results files of other shapes."""

import json

from benchmarks import workload
from benchmarks.harness import interleaved, show
from posegauge.formats import fast_lane
from posegauge.formats.coco_columns import RESULTS
from posegauge.formats.source import Source
from posegauge.model.protocol import WHOLEBODY


def ten_times(gt, results, side):
    copies = [workload.renumbered(gt, results, copy) for copy in range(10)]
    if side == "dt":
        return json.dumps([result for _, own in copies for result in own])
    joined = {
        key: [item for own, _ in copies for item in own[key]] for key in ("images", "annotations")
    }
    return json.dumps({**gt, **joined})


def with_parts(result):
    values = result["keypoints"] * 4
    return result | {part.field: values[: 3 * (part.stop - part.start)] for part in WHOLEBODY.parts}


def main():
    files = workload.files("val")
    gt, results = (json.loads(path.read_text()) for path in files)
    large = [
        workload.derived(f"ten/{s}.json", lambda s=s: ten_times(gt, results, s))
        for s in ("gt", "dt")
    ]
    rows = []
    for task in ("evaluate", "diagnose"):
        one, ten = interleaved({1: (task, *files), 10: (task, *large)}, 5).values()
        rows.append(
            (task, f"{one.seconds:.3f}", f"{ten.seconds:.3f}", f"{ten.seconds / one.seconds:.1f}")
        )
    show("val and ten times val", ("", "seconds", "ten times", "ratio"), rows)

    shapes = {
        "plain": lambda: json.dumps(results),
        "indented": lambda: json.dumps(results, indent=2),
        "with bbox": lambda: json.dumps([r | {"bbox": [1.5, 2.5, 90.25, 200.0]} for r in results]),
        "WholeBody": lambda: json.dumps([with_parts(result) for result in results]),
    }
    paths = {name: workload.derived(f"shapes/{name}.json", make) for name, make in shapes.items()}
    timings = interleaved({name: ("evaluate", files[0], path) for name, path in paths.items()}, 5)
    rows = [
        (
            name,
            fast_lane.scan_list(Source(path), RESULTS, 2) is not None,
            f"{path.stat().st_size / 1e6:.0f}",
            f"{timings[name].seconds:.3f}",
        )
        for name, path in paths.items()
    ]
    show("val's results in other shapes", ("", "fast lane", "MB", "seconds"), rows)
