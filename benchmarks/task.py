"""One timed task in a fresh process: ``task.py NAME ARGUMENT...``.

Prints JSON with the seconds (without imports, but for a command), the answer and the peak memory.
"""

import contextlib
import importlib
import io
import json
import re
import resource
import sys
import time
from pathlib import Path

# The module of COCO, and the module and name of the evaluator.
SCRIPTS = {
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
    "faster-coco-eval": ("faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
    "hotcoco": ("hotcoco", "hotcoco", "COCOeval"),
    "drop-in": ("posegauge.compat.pycocotools", "posegauge.compat.pycocotools", "COCOeval"),
}


def usual_script(name):
    loader, module, evaluator = SCRIPTS[name]
    coco = importlib.import_module(loader).COCO
    cocoeval = getattr(importlib.import_module(module), evaluator)

    def run(gt, results):
        truth = coco(gt)
        evaluation = cocoeval(truth, truth.loadRes(results), "keypoints")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return [float(value) for value in evaluation.stats]

    return run


def command(*arguments):
    """Run the command as a shell would, with its imports."""
    from posegauge.__main__ import run

    sys.argv[1:] = arguments
    try:
        run()
    except SystemExit as end:
        if end.code:
            raise
    document = json.loads(sys.stdout.getvalue()) if "--json" in arguments else {}
    return list(document.get("metrics", {}).values()) or None


def read_bytes(*paths):
    buffer = bytearray(2**20)
    for path in paths:
        with open(path, "rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def prepared(name):
    if name in SCRIPTS:
        return usual_script(name)
    if name == "command":
        return command
    if name == "read":
        return read_bytes
    import posegauge

    if name == "audit":
        return lambda *files: len(posegauge.audit(*files).findings)
    function = getattr(posegauge, name)
    return lambda gt, results: list(function(gt, results).to_dict()["metrics"].values())


def peak_megabytes():
    # Linux's ru_maxrss starts at the parent's peak; its own counter does not.
    with contextlib.suppress(OSError):
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    task = prepared(sys.argv[1])
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        answer = task(*sys.argv[2:])
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "answer": answer, "megabytes": peak_megabytes()}))
