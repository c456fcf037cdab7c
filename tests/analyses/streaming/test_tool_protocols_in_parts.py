"""A tool's figures do not depend on how the input is cut."""

import pytest

import posegauge
from tests.analyses.evaluate.herds import Herd
from tests.support import write

TOOLS = ("ultralytics", "deeplabcut", "sleap")


def sharded(folder, herd, pieces, tool):
    for index, images in enumerate(pieces):
        for side, content in zip(("gt", "dt"), herd.coco(images), strict=True):
            write(folder / side / f"{index}.json", content)
    return posegauge.evaluate_shards(folder / "gt", folder / "dt", protocol=tool)


@pytest.mark.parametrize("most", [1, 4])
@pytest.mark.parametrize("tool", TOOLS)
def test_shards_of_one_image_each(tmp_path, tool, most):
    """Many such shards hold a lone animal, which DeepLabCut would pair in another way."""
    herd = Herd(5, images=20, categories=2, most=most)
    whole = posegauge.evaluate(*herd.coco(), protocol=tool)
    summary = sharded(tmp_path, herd, [[image] for image in range(herd.images)], tool)
    assert summary.metrics == pytest.approx(whole.metrics, abs=1e-9)
    assert summary.settings["reproduces"] == whole.settings["reproduces"]


def test_a_shard_keeps_sleaps_order_of_tied_scores(shared, data, tmp_path):
    for side, name in (("gt", "labels_gt.train.slp"), ("dt", "labels_pr.train.slp")):
        (tmp_path / side).mkdir()
        (tmp_path / side / "mice.slp").write_bytes((data / "sleap" / name).read_bytes())
    summary = posegauge.evaluate_shards(tmp_path / "gt", tmp_path / "dt", protocol="sleap")
    assert summary.metrics["AP"] == pytest.approx(0.36742144942319965)


@pytest.mark.parametrize("tool", TOOLS)
def test_batches(tool):
    herd = Herd(2, categories=2)
    gt, predictions = herd.sides()
    evaluator = posegauge.Evaluator(gt, protocol=tool)
    for image in reversed(range(herd.images)):
        rows = herd.found_images == image
        evaluator.update(
            10 * herd.found_images[rows],
            herd.points[rows],
            herd.scores[rows],
            category_ids=herd.found_kinds[rows],
        )
    whole = posegauge.evaluate(gt, predictions, protocol=tool)
    assert evaluator.compute().metrics == pytest.approx(whole.metrics, abs=1e-9)
