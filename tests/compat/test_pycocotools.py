"""Each way of calling the reference, replayed on it and on the drop-in."""

import contextlib
import copy
import io
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
import pycocotools.mask
import pytest

from posegauge.compat import pycocotools as ours
from tests.support import CASES, awkward, exactly, loaded, read, refusal, write

REAL = SimpleNamespace(COCO=pycocotools.coco.COCO, COCOeval=pycocotools.cocoeval.COCOeval)


def finished(evaluation):
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


def script(tools, gt, results):
    truth = tools.COCO(str(gt))
    return finished(tools.COCOeval(truth, truth.loadRes(str(results)), "keypoints"))


def with_parameters(tools, gt, results):
    truth = tools.COCO(str(gt))
    evaluation = tools.COCOeval(truth, truth.loadRes(str(results)), "keypoints")
    params = evaluation.params
    params.imgIds, params.catIds, params.maxDets = params.imgIds[::-2], [2], [20, 2, 25]
    params.areaRng, params.areaRngLbl = [[0, 1e10], [0, 5000]], ["all", "medium"]
    params.iouThrs, params.recThrs = np.array([0.5, 0.2, 0.75]), np.linspace(0, 1, 11)
    return finished(evaluation)


def detectron2(tools, gt, results):
    truth = loaded(read(gt), tools.COCO)
    evaluation = tools.COCOeval(
        truth,
        truth.loadRes([{**r, "bbox": [0, 0, 50, 3 * i]} for i, r in enumerate(read(results))]),
        "keypoints",
    )
    evaluation.params.kpt_oks_sigmas = np.linspace(0.02, 0.2, 17)
    return finished(evaluation)


def edited_in_place(tools, gt, results):
    truth = tools.COCO(str(gt))
    found = truth.loadRes(str(results))
    for own in list(truth.anns)[::2]:
        truth.anns[own] = {**truth.anns[own], "area": 3000}
    for annotation in found.loadAnns(found.getAnnIds())[::3]:
        annotation.update(area=2000, score=1 - annotation["score"])
    return finished(tools.COCOeval(truth, found, "keypoints"))


def torchvision(tools, gt, results):
    truth, results = copy.deepcopy(tools.COCO(str(gt))), read(results)
    evaluation = tools.COCOeval(truth, iouType="keypoints")
    ids, entries = sorted(truth.getImgIds()), []
    for index, batch in enumerate((ids[:3], ids[3:4], ids[4:])):
        own = [r for r in results if r["image_id"] in batch and index != 1]
        evaluation.cocoDt = tools.COCO.loadRes(truth, own) if own else tools.COCO()
        evaluation.params.imgIds = list(np.unique(batch))
        evaluation.evaluate()
        entries.append(
            np.asarray(evaluation.evalImgs).reshape(-1, len(evaluation.params.areaRng), len(batch))
        )
    evaluation.evalImgs = list(np.concatenate(pickle.loads(pickle.dumps(entries)), 2).flatten())
    evaluation.params.imgIds = ids
    evaluation._paramsEval = copy.deepcopy(evaluation.params)
    evaluation.accumulate()
    return evaluation


def summary(evaluation):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        evaluation.summarize()
    return printed.getvalue()


def assert_same(own, real):
    assert summary(own) == summary(real)
    assert own.stats.tolist() == exactly(real.stats.tolist())
    assert own.eval["counts"] == real.eval["counts"]
    for key in ("precision", "recall", "scores"):
        np.testing.assert_allclose(own.eval[key], real.eval[key], rtol=0, atol=1e-12)
    np.testing.assert_equal(own.evalImgs, real.evalImgs)
    assert own.ious.keys() == real.ious.keys()
    for key, table in real.ious.items():
        np.testing.assert_allclose(own.ious[key], table, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "caller", [script, with_parameters, detectron2, edited_in_place, torchvision]
)
@pytest.mark.parametrize("seed", range(4))
def test_callers(tmp_path, caller, seed):
    gt, results = awkward(seed)
    if seed == 3:
        # Numbers in strings sort otherwise, which decides ties.
        for key, records in (("id", gt["images"]), ("image_id", gt["annotations"] + results)):
            for record in records:
                record[key] = str(record[key])
    files = write(tmp_path / "gt.json", gt), write(tmp_path / "dt.json", results)
    assert_same(caller(ours, *files), caller(REAL, *files))


def test_real_files_build_no_dictionaries(data):
    files = data / "coco" / "gt.json", data / "coco" / "pred_a.json"
    own = script(ours, *files)
    assert_same(own, script(REAL, *files))
    assert "anns" not in {*vars(own.cocoGt), *vars(own.cocoDt)}


def test_the_index_and_its_lookups(tmp_path):
    gt, results = awkward(0)
    own, real = (tools.COCO(str(write(tmp_path / "gt.json", gt))) for tools in (ours, REAL))
    (tmp_path / "gt.json").unlink()
    ids = [image["id"] for image in gt["images"]]
    for name in ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"):
        assert getattr(own, name) == getattr(real, name)
    for name, *arguments in [
        *[
            ("getImgIds",),
            ("getImgIds", ids[:6], [1, 2]),
            ("getImgIds", [], 5),
            ("getCatIds",),
            ("getCatIds", ["kind 2"]),
        ],
        *[
            ("getAnnIds",),
            ("getAnnIds", ids[0]),
            ("getAnnIds", ids, 2, [1024, 9216], False),
            ("getAnnIds", [], [], [], 1),
        ],
        *[("loadImgs", ids[1]), ("loadAnns", [3, 1]), ("loadCats", 5)],
    ]:
        assert getattr(own, name)(*arguments) == getattr(real, name)(*arguments)
    assert own.loadRes(results).anns == real.loadRes(copy.deepcopy(results)).anns
    with pytest.raises(AssertionError, match="do not correspond"):
        own.loadRes([{**results[0], "image_id": 999}])


@pytest.mark.parametrize(
    "case, mention", [("annotation-id-zero", "id 0"), ("nan-coordinate", "NaN")]
)
def test_the_references_bugs_are_corrected(case, mention):
    with pytest.warns(UserWarning, match=mention):
        evaluation = script(ours, CASES / case / "gt.json", CASES / case / "dt.json")
    for _ in ("from the engine", "from evalImgs"):
        summary(evaluation)
        assert evaluation.stats.tolist() == exactly(read(CASES / case / "expect.json")["stats"])
        evaluation.evalImgs = list(evaluation.evalImgs)
        evaluation.accumulate()


def test_results_load_for_a_subclass_and_for_the_reference_class():
    class Named(ours.COCO):
        def __init__(self, path, name):
            super().__init__(path)

    gt, results = CASES / "control" / "gt.json", CASES / "control" / "dt.json"
    expected = script(REAL, gt, results).eval["precision"]
    for truth in (Named(gt, "val"), REAL.COCO(gt)):
        found = ours.COCO.loadRes(truth, read(results))
        assert finished(ours.COCOeval(truth, found, "keypoints")).eval["precision"] == exactly(
            expected
        )


def with_masks(results):
    for number, result in enumerate(results):
        left, top = result["keypoints"][:2]
        outline = [left, top, left + 60, top, left + 60, top + 40 + number % 50, left, top + 60]
        mask = pycocotools.mask.frPyObjects([outline], 400, 400)[0]
        yield {key: result[key] for key in ("image_id", "category_id", "score")} | {
            "bbox": pycocotools.mask.toBbox(mask).tolist(),
            "segmentation": {**mask, "counts": mask["counts"].decode()},
        }


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_boxes_and_masks_are_scored_by_pycocotools(tmp_path, kind):
    gt, results = awkward(2)
    for annotation in gt["annotations"]:
        x, y, w, h = annotation["bbox"]
        annotation["segmentation"] = [[x, y, x + w, y, x + w, y + h, x, y + h]]
    files = write(tmp_path / "gt.json", gt), write(tmp_path / "dt.json", list(with_masks(results)))

    def scored(tools):
        truth = tools.COCO(str(files[0]))
        return finished(tools.COCOeval(truth, truth.loadRes(str(files[1])), kind))

    mine, real = scored(ours), scored(REAL)
    assert_same(mine, real)
    assert real.stats[0] > 0


def test_without_pycocotools_boxes_are_refused_with_the_remedy(monkeypatch):
    truth = ours.COCO(CASES / "control" / "gt.json")
    for name in ("pycocotools.coco", "pycocotools.cocoeval"):
        monkeypatch.setitem(sys.modules, name, None)
    boxes = [{"image_id": 11, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 1}]
    for error in (refusal(ours.COCOeval, truth, iouType="bbox"), refusal(truth.loadRes, boxes)):
        assert "pip install pycocotools" in str(error)


def prepares_its_own_way(base):
    class Subclass(base):
        def _prepare(self):
            super()._prepare()
            for truths in self._gts.values():
                truths[0]["ignore"] = True

    return Subclass


def has_its_own_similarity(base):
    class Subclass(base):
        def computeOks(self, image, category):
            return np.sqrt(super().computeOks(image, category))

    return Subclass


def evaluates_images_its_own_way(base):
    class Subclass(base):
        def evaluateImg(self, image, category, bounds, cap):
            return super().evaluateImg(image, category, bounds, 3) if image % 3 else None

    return Subclass


def calls_the_steps_itself(base):
    class Subclass(base):
        def evaluate(self):
            self._prepare()
            p = self.params
            self.ious = {(i, c): self.computeOks(i, c) for i in p.imgIds for c in p.catIds}
            self.evalImgs = [
                self.evaluateImg(i, c, a, 20) for c in p.catIds for a in p.areaRng for i in p.imgIds
            ]
            self._paramsEval = copy.deepcopy(p)

    return Subclass


@pytest.mark.parametrize(
    "subclass",
    [
        prepares_its_own_way,
        has_its_own_similarity,
        evaluates_images_its_own_way,
        calls_the_steps_itself,
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_subclasses(subclass, seed):
    gt, results = awkward(seed)

    def scored(tools):
        truth = loaded(gt, tools.COCO)
        found = truth.loadRes(copy.deepcopy(results))
        return finished(subclass(tools.COCOeval)(truth, found, "keypoints"))

    assert_same(scored(ours), scored(REAL))


def test_results_given_as_data():
    truth, results = ours.COCO(CASES / "control" / "gt.json"), read(CASES / "control" / "dt.json")
    assert truth.loadRes(resData=results).anns == truth.loadRes(results).anns != {}
