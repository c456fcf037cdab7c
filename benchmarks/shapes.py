"""Val's files as other programs write them, against hotcoco or else against our own plain time."""

import json

import numpy as np

from benchmarks import workload
from benchmarks.harness import interleaved, require_same, show
from posegauge.model.protocol import WHOLEBODY

NOTE = {"camera": "Zoë's café, 2ème étage", "species": "猫"}


def adding(fields, **options):
    return lambda results: json.dumps([r | fields(r) for r in results], **options)


def named(folder):
    return adding(lambda result: {"file_name": f"{folder}{result['image_id']:012d}.jpg"})


def in_doubles(result):
    """Val itself has single precision, which ``tolist()`` writes with as many digits."""
    return {"keypoints": (np.array(result["keypoints"]) * (1 + 1e-11)).tolist()}


def box(result):
    points = np.reshape(result["keypoints"], (-1, 3))[:, :2]
    return {"bbox": [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()]}


def nested(result):
    return {"keypoints": np.reshape(result["keypoints"], (-1, 3)).tolist()}


def with_nulls(result):
    points = nested(result)["keypoints"]
    return {"keypoints": [v for p in points for v in (p if p[2] > 0.2 else [None] * 3)]}


def with_parts(result):
    values = result["keypoints"] * 4
    return {part.field: values[: 3 * (part.stop - part.start)] for part in WHOLEBODY.parts[1:]}


def as_text(image_id):
    return f"frame-{image_id:06d}"


def with_text_ids(gt):
    images = [image | {"id": as_text(image["id"])} for image in gt["images"]]
    annotations = [a | {"image_id": as_text(a["image_id"])} for a in gt["annotations"]]
    return json.dumps(gt | {"images": images, "annotations": annotations})


FOR_BOTH = {
    "plain.json": json.dumps,
    "file_name.json": named(""),
    "file_name with folders.json": named("/data/coco/val2017/"),
    "text in UTF-8.json": adding(lambda _: NOTE, ensure_ascii=False),
    "text with escapes.json": adding(lambda _: NOTE),
    "doubles of 17 digits.json": adding(in_doubles),
    "indented.json": lambda results: json.dumps(results, indent=4),
    "bbox.json": adding(box),
}
FOR_US = {
    "text ids.json": adding(lambda result: {"image_id": as_text(result["image_id"])}),
    "nested points.json": adding(nested),
    "null points.json": adding(with_nulls),
    "null or text track_id.json": adding(
        lambda result: {"track_id": f"id {result['score']:.1f}" if result["score"] > 0.1 else None}
    ),
    "lines.jsonl": lambda results: "".join(json.dumps(result) + "\n" for result in results),
    "WholeBody's fields.json": adding(with_parts),
}


def files(name):
    gt, results = workload.files("val")

    def changed(path, change):
        return lambda: change(json.loads(path.read_text()))

    if name == "text ids.json":
        gt = workload.derived("shapes/gt with text ids.json", changed(gt, with_text_ids))
    return gt, workload.derived(f"shapes/{name}", changed(results, (FOR_BOTH | FOR_US)[name]))


def main():
    tasks = {name: ("evaluate", *files(name)) for name in FOR_BOTH | FOR_US}
    tasks |= {f"hotcoco on {name}": ("hotcoco", *files(name)) for name in FOR_BOTH}
    timings, rows = interleaved(tasks, 15), []
    for name in FOR_BOTH | FOR_US:
        ours, peer = timings[name], timings.get(f"hotcoco on {name}")
        if peer:
            require_same({f"hotcoco on {name}": peer.answer, "posegauge": ours.answer})
        rows.append(
            (
                name.rpartition(".")[0],
                f"{files(name)[1].stat().st_size / 1e6:.0f}",
                f"{ours.seconds:.3f}",
                f"{ours.seconds / timings['plain.json'].seconds:.2f}",
                f"{peer.seconds / ours.seconds:.2f}" if peer else "",
            )
        )
    header = ("", "MB", "seconds", "times plain", "hotcoco, times ours")
    show("val's results in other shapes", header, rows)
