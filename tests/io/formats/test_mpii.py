"""MPII's files, on three synthetic people."""

import numpy as np
import pytest
from scipy.io import savemat

import posegauge
from tests.support import refusal, write

JOINTS = np.random.default_rng(0).integers(20, 200, (3, 16, 2)).astype(float)
SHOWN = np.arange(48).reshape(3, 16) % 7 > 0
NAMES = ["015601864.jpg", "015601864.jpg", "000001163.jpg"]
HEADS = np.array([[[10, 10], [40, 50]], [[0, 0], [60, 80]], [[5, 5], [11, 13]]], float)


@pytest.fixture
def folder(tmp_path):
    people = [
        {
            "image": n,
            "joints": j.tolist(),
            "joints_vis": v.tolist(),
            "center": [101, 51],
            "scale": 1.5,
        }
        for n, j, v in zip(NAMES, JOINTS, SHOWN.astype(int), strict=True)
    ]
    write(tmp_path / "valid.json", people)
    arrays = {"pos_gt_src": JOINTS.transpose(1, 2, 0), "jnt_missing": ~SHOWN.T}
    savemat(tmp_path / "gt_valid.mat", {**arrays, "headboxes_src": HEADS.transpose(1, 2, 0)})
    savemat(tmp_path / "pred.mat", {"preds": JOINTS})
    return tmp_path


def assert_holds_the_people(truth):
    points = truth.keypoints.values.reshape(3, 16, 3)
    assert np.array_equal(points[:, :, 2] > 0, SHOWN)
    assert np.array_equal(points[SHOWN][:, :2], JOINTS[SHOWN] - 1)
    assert truth.head_sizes == pytest.approx([30, 60, 6])
    assert truth.boxes.tolist() == [[-50, -100, 300, 300]] * 3
    assert (truth.format.name, truth.image_ids.tolist()) == ("mpii", [15601864, 15601864, 1163])


@pytest.mark.parametrize("name", ["valid.json", "gt_valid.mat"])
def test_the_list_and_the_matlab_file_complete_each_other(folder, name):
    assert_holds_the_people(posegauge.load_ground_truth(folder / name))


def test_head_boxes_of_other_people_are_not_taken(folder):
    arrays = {"pos_gt_src": JOINTS[::-1].transpose(1, 2, 0), "jnt_missing": ~SHOWN.T}
    savemat(folder / "gt_valid.mat", {**arrays, "headboxes_src": HEADS.transpose(1, 2, 0)})
    assert np.isnan(posegauge.load_ground_truth(folder / "valid.json").head_sizes).all()


def structs(records):
    fields = [(name, object) for name in records[0]]
    return np.array([tuple(record.values()) for record in records], fields)


def test_the_original_release(tmp_path):
    def person(row):
        joints = [
            {"id": k, "x": x, "y": y, "is_visible": ([], 0, "1")[k % 3]}
            for k, (x, y) in enumerate(JOINTS[row])
            if SHOWN[row, k]
        ]
        head = dict(zip(("x1", "y1", "x2", "y2"), HEADS[row].ravel(), strict=True))
        place = {"scale": 1.5, "objpos": {"x": 101, "y": 51}}
        return {**head, **place, "annopoints": {"point": structs(joints[::-1])}}

    entries = [
        {"image": {"name": NAMES[0]}, "annorect": structs([person(0), person(1)])},
        {"image": {"name": "test.jpg"}, "annorect": {"scale": 2.0}},
        {"image": {"name": NAMES[2]}, "annorect": person(2)},
    ]
    savemat(tmp_path / "mpii.mat", {"RELEASE": {"annolist": structs(entries)}})
    assert_holds_the_people(posegauge.load_ground_truth(tmp_path / "mpii.mat"))


@pytest.mark.parametrize("alone", [False, True])
def test_predictions_are_paired_row_by_row(folder, alone):
    if alone:
        (folder / "valid.json").unlink()
    truth = folder / ("gt_valid.mat" if alone else "valid.json")
    result = posegauge.evaluate(truth, folder / "pred.mat", sigmas=1e-6)
    assert result.metrics["AP"] == pytest.approx(1)
    savemat(folder / "pred.mat", {"preds": JOINTS[:2]})
    assert "row by row" in str(refusal(posegauge.evaluate, truth, folder / "pred.mat"))


def test_other_files_get_their_true_cause(tmp_path):
    savemat(tmp_path / "a.mat", {"x": 1})
    (tmp_path / "b.mat").write_bytes((tmp_path / "a.mat").read_bytes()[:140])
    write(tmp_path / "c.json", [{"image": "a.jpg", "center": [1, 1], "scale": 1}])
    for name, said in (("a.mat", "not MPII's"), ("b.mat", "readable"), ("c.json", "withholds")):
        assert said in str(refusal(posegauge.load_ground_truth, tmp_path / name))
