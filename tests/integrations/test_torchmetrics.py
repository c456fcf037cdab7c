import importlib.util
import subprocess
import sys

import numpy as np
import pytest

from tests.conftest import need
from tests.support import awkward, read, reference_stats, refusal, write

NAMES = ("AP", "AP50", "AP75", "APm", "APl", "AR", "AR50", "AR75", "ARm", "ARl")
LIGHTNING = """
import json, sys
import lightning, torch
from posegauge.integrations.torchmetrics import KeypointMeanAveragePrecision

class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
        self.metric = KeypointMeanAveragePrecision(skeleton="coco")

    def training_step(self, batch, _):
        return self.layer(batch).sum()

    def validation_step(self, batch, _):
        sides = ([{k: torch.tensor(d[k], dtype=float) for k in d} for d in side] for side in batch)
        self.metric.update(*sides)

    def on_validation_epoch_end(self):
        self.log_dict(self.metric.compute())
        self.metric.reset()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)

def collate(pairs):
    return tuple(zip(*pairs))

if __name__ == "__main__":
    pairs = json.load(open("pairs.json"))
    trainer = lightning.Trainer(
        accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, enable_progress_bar=False,
        logger=lightning.pytorch.loggers.CSVLogger("."), enable_checkpointing=False,
    )
    loader = torch.utils.data.DataLoader
    trainer.fit(Module(), loader(torch.ones(4, 1)), loader(pairs, 2, collate_fn=collate))
    # One rank has no batch at all here.
    alone = KeypointMeanAveragePrecision(skeleton="coco")
    if trainer.global_rank:
        alone.update(*collate(pairs))
    figures = [trainer.callback_metrics, alone.compute()]
    with open(f"rank{trainer.global_rank}.json", "w") as file:
        json.dump([{k: float(v) for k, v in each.items()} for each in figures], file)
"""


@pytest.fixture
def metric_class(torch):
    need(importlib.util.find_spec("torchmetrics"), "torchmetrics")
    from posegauge.integrations.torchmetrics import KeypointMeanAveragePrecision

    return KeypointMeanAveragePrecision


def pairs_of(gt, results):
    """torchvision's dicts, as lists."""

    def side(records, image, **names):
        rows = [r for r in records if r["image_id"] == image]
        points = np.reshape([r["keypoints"] for r in rows], (-1, 17, 3)).tolist()
        return {"keypoints": points, **{new: [r[old] for r in rows] for new, old in names.items()}}

    for image in (image["id"] for image in gt["images"]):
        target = side(
            gt["annotations"],
            image,
            labels="category_id",
            area="area",
            iscrowd="iscrowd",
            boxes="bbox",
        )
        target["boxes"] = [[x, y, x + w, y + h] for x, y, w, h in target["boxes"]]
        yield (
            side(results, image, labels="category_id", scores="score"),
            target | {"image_id": [image]},
        )


def expected_of(gt, results):
    defined = zip(NAMES, reference_stats(gt, results), strict=True)
    return pytest.approx({name: value for name, value in defined if value is not None}, abs=1e-6)


def headline(figures):
    return {name: float(value) for name, value in figures.items() if "/" not in name}


@pytest.mark.parametrize("seed", range(3))
def test_batches_equal_pycocotools(metric_class, torch, seed):
    gt, results = awkward(seed)
    pairs = [
        [{k: torch.tensor(v, dtype=torch.float64) for k, v in side.items()} for side in pair]
        for pair in pairs_of(gt, results)
    ]
    metric = metric_class(skeleton="coco")
    metric.update(*zip(*pairs[:3], strict=True))
    metric(*zip(*pairs[2:], strict=True))
    assert headline(metric.clone().half().compute()) == expected_of(gt, results)
    metric.reset()
    metric.update([], [])
    assert metric.compute()["AP"].isnan()


def test_images_without_ids_all_count(metric_class):
    gt, results = awkward(5, categories=(1,))
    metric = metric_class(skeleton="coco", sync_on_compute=False)
    for found, target in sorted(pairs_of(gt, results), key=lambda pair: pair[1]["image_id"]):
        del target["image_id"], target["labels"], found["labels"]
        metric.update([found], [target])
    assert headline(metric.compute()) == expected_of(gt, results)
    assert metric.evaluation.settings["sigmas_from"] == "the coco preset"


def test_mistakes_are_named(metric_class):
    metric, points = metric_class(), np.ones((1, 17, 3))
    sized = {"keypoints": points, "boxes": [[50, 50, 10, 10]]}
    assert "x1, y1, x2, y2" in str(refusal(metric.update, [{"keypoints": points}], [sized]))
    assert "(N, K, 3)" in str(refusal(metric.update, [{"keypoints": points[0]}], [sized]))
    assert "one length" in str(refusal(metric.update, [], [sized]))


def test_a_lightning_run_on_two_ranks(metric_class, tmp_path):
    need(importlib.util.find_spec("lightning"), "lightning")
    # An odd number of images, so that the sampler repeats one.
    gt, results = awkward(1, images=11)
    write(tmp_path / "pairs.json", list(pairs_of(gt, results)))
    (tmp_path / "train.py").write_text(LIGHTNING)
    done = subprocess.run(
        [sys.executable, "train.py"], cwd=tmp_path, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr
    for rank in range(2):
        for figures in read(tmp_path / f"rank{rank}.json"):
            assert headline(figures) == expected_of(gt, results)


def test_one_id_for_two_images_is_refused(metric_class):
    gt, results = awkward(5, categories=(1,))
    metric = metric_class(skeleton="coco")
    for found, target in pairs_of(gt, results):
        metric.update([found], [target | {"image_id": 0}])
    assert refusal(metric.compute).code == "image-repeated"


def test_iscrowd_may_be_left_out_where_there_is_no_crowd(metric_class):
    gt, results = awkward(5, categories=(1,))
    metric = metric_class(skeleton="coco")
    for found, target in pairs_of(gt, results):
        if not any(target["iscrowd"]):
            del target["iscrowd"]
        metric.update([found], [target])
    assert headline(metric.compute()) == expected_of(gt, results)


def one_pair(torch):
    """The OKS is (exp(-4 / 80) + exp(-36 / 80)) / 2 = 0.79, which passes six thresholds."""
    found = {"keypoints": torch.tensor([[[12, 10], [60, 96]]]), "scores": torch.ones(1)}
    return [found], [{"keypoints": torch.tensor([[[10, 10, 2], [60, 90, 2]]]), "area": [4000]}]


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_set_dtype_leaves_the_batches_whole(metric_class, torch, dtype):
    metric = metric_class(sigmas=0.05).set_dtype(getattr(torch, dtype))
    metric.update(*one_pair(torch))
    assert float(metric.set_dtype(getattr(torch, dtype)).compute()["AP"]) == pytest.approx(0.6)


def test_plot_draws_one_result_or_several(metric_class, torch):
    pytest.importorskip("matplotlib")
    metric = metric_class(sigmas=0.05)
    metric.update(*one_pair(torch))
    for given, expected in (
        (None, [0.6]),
        ([metric.compute(), {"AP": torch.tensor(1.0)}], [0.6, 1]),
    ):
        (line,) = (line for line in metric.plot(given)[1].lines if line.get_label() == "AP")
        assert np.ravel(line.get_ydata()) == pytest.approx(expected)
