"""In processes of their own, since ``install`` cannot be undone."""

import json
import subprocess
import sys

import pytest

from tests.support import CASES, control, exactly

FRAMEWORK = """
import importlib.util, json, pickle, sys
{before}
import posegauge.compat
posegauge.compat.install()
posegauge.compat.install()
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
import xtcocotools.coco, xtcocotools.cocoeval
from faster_coco_eval import COCO as FastCOCO, COCOeval_faster

assert importlib.util.find_spec("xtcocotools")
answers = []
for load, score in (
    (COCO, COCOeval),
    (xtcocotools.coco.COCO, xtcocotools.cocoeval.COCOeval),
    (FastCOCO, COCOeval_faster),
):
    truth = load(sys.argv[1])
    evaluation = score(truth, truth.loadRes(sys.argv[2]), "keypoints")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    answers.append([score.__module__, evaluation.stats.tolist()])
assert evaluation.stats_as_dict["AP_50"] == evaluation.stats[1]
{after}
print(json.dumps(answers))
"""
BOXES = """
import pycocotools.mask, xtcocotools.mask
truth = COCO(sys.argv[1])
boxes = [{**a, "score": 1, "keypoints": []} for a in truth.dataset["annotations"]]
evaluation = COCOeval(truth, truth.loadRes(boxes), "bbox")
evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
assert len(evaluation.stats) == 12 and evaluation.stats[0] > 0.999
pickle.dumps((evaluation.cocoDt, evaluation.params, evaluation.evalImgs))
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [("", BOXES), ("sys.modules['pycocotools'] = None", "")],
    ids=["with pycocotools", "without"],
)
def test_later_imports_score_keypoints_here(before, after):
    files = [CASES / "control" / name for name in ("gt.json", "dt.json")]
    script = FRAMEWORK.format(before=before, after=after)
    done = subprocess.run([sys.executable, "-c", script, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for module, stats in json.loads(done.stdout.splitlines()[-1]):
        assert module.startswith("posegauge.") and stats == exactly(control()[2])


def test_importing_alone_changes_nothing():
    script = "import posegauge.compat.pycocotools, pycocotools.coco as c; print(c.COCO.__module__)"
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True) == "pycocotools.coco\n"
    )
