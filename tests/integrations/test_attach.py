"""``attach`` with a stand-in for Ultralytics' validator, which makes its calls in their order."""

import pickle
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from posegauge.integrations.ultralytics import attach

GAINS, PADDING = np.array([0.5, 0.4]), np.array([8.0, 16.0])
RANK = """
import pickle, sys, types, pathlib, torch.distributed as distributed
from tests.integrations.test_attach import Validator, image
rank, folder = int(sys.argv[1]), pathlib.Path(sys.argv[2])
distributed.init_process_group("gloo", (folder / "store").as_uri(), world_size=2, rank=rank)
callbacks = pickle.loads((folder / "callbacks").read_bytes())
Validator(callbacks, folder).run([image(f"{rank}.jpg", error=1000 * rank)], first=rank == 0)
if rank == 0:
    import posegauge.integrations.ultralytics as integration
    integration.write_report = lambda *_, **__: None
    callbacks["on_train_end"][0](types.SimpleNamespace(save_dir=folder))
distributed.destroy_process_group()
"""


class Model:
    def __init__(self):
        self.callbacks, self.trainer = defaultdict(list), None

    def add_callback(self, event, callback):
        self.callbacks[event].append(callback)


class Validator:
    training = True

    def __init__(self, callbacks, folder, shape=(3, 3)):
        self.callbacks, self.save_dir = callbacks, folder
        self.data = {"kpt_shape": list(shape), "names": {0: "mouse"}}
        self.sigma, self.args = np.ones(shape[0]) / shape[0], SimpleNamespace(max_det=300)

    def run(self, images, first=True):
        for callback in self.callbacks["on_val_start"]:
            callback(self)
        for found, labels in images:
            self.update_metrics([found], [labels])
        self.gather_stats()
        return self.get_stats() if first else None

    def _prepare_batch(self, index, batch):
        return batch[index]

    def update_metrics(self, preds, batch):
        pass

    def gather_stats(self):
        pass

    def get_stats(self):
        return {"fitness": 1}


def pose(count=3):
    return np.c_[np.linspace(100, 200, count), np.linspace(150, 300, count)]


def image(name, count=3, error=0, box=(90, 140, 210, 310)):
    """One label and one prediction, in the pixels of the model's input."""
    import torch

    def side(points, corners):
        return {
            "keypoints": torch.tensor(np.c_[points * GAINS + PADDING, np.ones(count)][None]),
            "bboxes": torch.tensor(np.reshape(corners, (2, 2)) * GAINS + PADDING).reshape(1, 4),
            "cls": torch.zeros(1),
        }

    found = side(pose(count) + error, box) | {"conf": torch.tensor([0.9 - error / 2000])}
    about = {"ratio_pad": (GAINS[::-1], PADDING), "im_file": name, "ori_shape": (400, 400)}
    return found, side(pose(count), (90, 140, 210, 310)) | about


@pytest.fixture
def model(torch):
    return Model()


def test_each_axis_has_its_own_gain_and_a_box_may_end_before_it_starts(model, tmp_path):
    attached = attach(model)
    logged = Validator(model.callbacks, tmp_path).run([image("a.jpg", box=(210, 140, 90, 310))])
    assert logged["posegauge/AP"] == pytest.approx(1)
    truth = attached.evaluation.dataset.truth
    assert truth.keypoints.values.reshape(3, 3)[:, :2] == pytest.approx(pose())
    assert truth.boxes[0] == pytest.approx([90, 140, 120, 170])


def test_seventeen_points_without_flags_have_ultralytics_sigmas(model, tmp_path):
    attached = attach(model)
    Validator(model.callbacks, tmp_path, (17, 2)).run([image("a.jpg", 17)])
    assert attached.evaluation.settings["sigmas"] == pytest.approx([1 / 17] * 17)


def test_a_fault_ends_no_training_and_leaves_no_figure_for_part_of_the_images(
    model, tmp_path, caplog
):
    attached, validator = attach(model), Validator(model.callbacks, tmp_path)
    validator.run([image("a.jpg")])
    found, labels = image("b.jpg")
    logged = validator.run([image("a.jpg"), (found, labels | {"ratio_pad": None}), image("c.jpg")])
    assert logged["fitness"] == 1 and np.isnan(logged["posegauge/AP"])
    assert attached.evaluation is None and "not scored" in caplog.text
    assert validator.run([image("a.jpg")])["posegauge/AP"] == pytest.approx(1)


def test_a_training_in_other_processes_hands_over_its_last_validation(model, tmp_path):
    attached = attach(model)
    (tmp_path / "callbacks").write_bytes(pickle.dumps(model.callbacks))
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", RANK, rank, tmp_path], cwd=Path(__file__).parents[2]
        )
        for rank in "01"
    ]
    assert [rank.wait(300) for rank in ranks] == [0, 0]
    model.trainer = SimpleNamespace(ddp=True, save_dir=tmp_path)
    # One rank's image is right, and the other's is missed.
    assert attached.evaluation.metrics["AR"] == 0.5
    Validator(model.callbacks, tmp_path).run([image("a.jpg")])
    assert attached.evaluation.metrics["AR"] == 1
