import json

import numpy as np
import pytest
from scipy.io import savemat

import posegauge
from tests.support import codes, read, run, write


def test_projects_give_the_errors_that_their_tools_stored(shared):
    for case in read(shared / "golden/projects.json"):
        run_option = ["--run", case["run"]] * bool(case["run"])
        for split, expected in case["splits"].items():
            project = shared / "data" / case["project"]
            done = run("distances", project, *run_option, "--split", split, "--json")
            document = json.loads(done.stdout)
            for name in expected.keys() & {"pixel_error", "pixel_error_confident"}:
                assert document[name] == pytest.approx(expected[name], abs=0.005), (project, split)


def test_the_row_of_mpii_by_hand():
    names = list(posegauge.Skeleton.preset("mpii").keypoints)
    labels = np.dstack([np.arange(1, 33).reshape(1, 16, 2).repeat(2, 0) * 9.0, np.ones((2, 16))])
    labels[1, names.index("left_knee")] = 0
    points = labels + 0
    shifts = {"pelvis": 99, "thorax": 99, "left_knee": 10, "head_top": 9, "right_wrist": 30}
    for name, shift in shifts.items():
        points[0, names.index(name), 0] += shift
    gt = {
        "images": [{"id": 0}, {"id": 1}],
        "categories": [{"id": 1, "name": "person", "keypoints": names}],
        "annotations": [
            {"id": n + 1, "image_id": n, "category_id": 1, "head_size": 20, "keypoints": pose}
            for n, pose in enumerate(labels.reshape(2, -1).tolist())
        ],
    }
    found = {"image_id": [0, 1], "keypoints": points, "score": [1, 1]}
    distances = posegauge.measure_distances(gt, found)
    assert distances.to_dict()["mpii"] == pytest.approx(
        {
            **dict.fromkeys(("head", "shoulder", "elbow", "hip", "ankle"), 1),
            "wrist": 0.75,
            "knee": 0.5,
            "mean": 25 / 27,
            "mean@0.1": 24 / 27,
        }
    )
    assert "92.59" in str(distances)


def test_the_files_of_mpii_pair_row_by_row(tmp_path):
    joints = np.random.default_rng(0).uniform(50, 250, (2, 16, 2)).round()
    person = {"image": "a.jpg", "joints_vis": [1] * 16, "center": [150, 150], "scale": 1}
    gt = write(tmp_path / "valid.json", [{**person, "joints": pose.tolist()} for pose in joints])
    savemat(tmp_path / "pred.mat", {"preds": joints + np.array([[[14, 0]], [[500, 0]]])})
    distances = posegauge.measure_distances(gt, tmp_path / "pred.mat")
    assert distances.mpii is None and "head-sizes-missing" in codes(distances.warnings)
    # A diagonal of 50 makes a head size of 30.
    heads = np.dstack([[[0, 0], [30, 40]]] * 2)
    labels = {"pos_gt_src": joints.transpose(1, 2, 0), "jnt_missing": np.zeros((16, 2))}
    savemat(tmp_path / "gt_valid.mat", {**labels, "headboxes_src": heads})
    distances = posegauge.measure_distances(gt, tmp_path / "pred.mat")
    assert (distances.pixel_error, distances.mpii["mean"]) == (257, 0.5)
