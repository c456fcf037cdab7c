import copy
import json

import numpy as np
import pytest

import posegauge
from benchmarks import workload
from posegauge.analyses.calibrate.agreement import predicted_oks
from tests.support import beetles, codes, exactly, read, refusal, run


def annotator(gt, sigmas, seed, mirror=None, slips=0.0):
    """Errs by σ/2 on each axis, under ids and in an order of its own."""
    random, own = np.random.default_rng(seed), copy.deepcopy(gt)
    random.shuffle(own["annotations"])
    for number, annotation in enumerate(own["annotations"]):
        points = np.reshape(annotation["keypoints"], (-1, 3)).astype(float)
        points[:, :2] += (
            random.normal(0, 0.5, (len(points), 2))
            * np.reshape(sigmas, (-1, 1))
            * annotation["area"] ** 0.5
        )
        annotation.update(
            id=number,
            keypoints=(points[mirror] if random.random() < slips else points).ravel().tolist(),
        )
    return own


def test_simulated_annotators_give_back_the_sigmas():
    gt = workload.build(*workload.WORKLOADS["val"])[0]
    both = (
        annotator(gt, workload.SIGMAS, 1),
        annotator(gt, workload.SIGMAS, 2, workload.FLIP, 0.015),
    )
    calibration = posegauge.calibrate(both)
    assert calibration.sigmas == pytest.approx(workload.SIGMAS.tolist(), rel=0.06)
    assert calibration.untrimmed_sigmas[9] > 1.2 * workload.SIGMAS[9]
    assert 0.88 < calibration.agreement["median_oks"] < 0.9
    # The distance in two dimensions has a Rayleigh distribution.
    assert calibration.agreement["within_sigmas"]["1"] == pytest.approx(1 - np.exp(-1), abs=0.02)


def test_real_annotators(shared, data, tmp_path):
    files, golden = (
        sorted((data / "repeat-annotation").iterdir()),
        read(shared / "golden" / "repeat-annotation.json"),
    )
    document = json.loads(
        run("calibrate", *files, "--json", "-o", tmp_path / "skeleton.json").stdout
    )
    assert (document["pairs"], document["sigmas"]) == (
        golden["pairs"],
        pytest.approx(golden["sigmas"], rel=0.05),
    )
    assert {(row["suspect"], row["image_id"]) for row in document["exchanged"]} == {
        (str(files[0]), 2)
    }
    assert all(
        low < sigma < high
        for sigma, (low, high) in zip(document["sigmas"], document["intervals"], strict=True)
    )
    result = posegauge.evaluate(
        data / "coco" / "gt.json",
        data / "coco" / "pred_a.json",
        skeleton=tmp_path / "skeleton.json",
    )
    assert result.settings["sigmas"] == document["pooled_sigmas"]
    assert result.settings["sigmas"][1::2] == result.settings["sigmas"][2::2]


def test_a_constant_offset_by_hand():
    gt = beetles()[0]
    other = copy.deepcopy(gt)
    other["categories"][0]["keypoints"].reverse()
    for annotation in other["annotations"]:
        points = np.reshape(annotation["keypoints"], (-1, 3))[::-1] + np.array([3, 4, 0])
        annotation.update(
            keypoints=points.ravel().tolist(), area=8000.0, image_id=annotation["image_id"] + 7
        )
    other["images"] = [{**image, "id": image["id"] + 7} for image in other["images"]]
    other["annotations"][0]["keypoints"][21:23] = other["annotations"][1]["keypoints"][21:23]
    del other["annotations"][-1]
    calibration = posegauge.calibrate([gt, other], sigmas=0.025)
    assert calibration.sigmas == exactly([0.05] * 8)
    assert [(row["kind"], row["keypoint"], row["truth_ids"]) for row in calibration.outliers] == [
        ("wrong_instance", "head", [1, 1])
    ]
    assert (calibration.pairs, [row["truth_id"] for row in calibration.unpaired]) == (79, [80])
    # OKS is exp(-25 / 60) = 0.659 by one's area and exp(-25 / 40) = 0.535 by the other's.
    assert calibration.agreement["pass_rate"][1:5] == exactly([79 / 158, 78 / 158, 78 / 158, 0])
    assert calibration.agreement["recall"][2] == exactly(78 / 159)


def test_cocos_predicted_distribution():
    values, chances = predicted_oks()
    assert (chances.sum(), values @ chances) == pytest.approx((1, 0.8**0.5), abs=1e-4)
    assert values[np.searchsorted(chances.cumsum(), 0.5)] == pytest.approx(0.898, abs=5e-4)


def test_what_cannot_be_calibrated():
    gt = beetles()[0]
    other = annotator(gt, [0.05] * 8, 0)
    elsewhere = {
        **other,
        "images": [{**image, "file_name": f"x{image['id']}.png"} for image in other["images"]],
    }
    renamed = {**other, "categories": [{"id": 1, "name": "beetle", "keypoints": list("abcdefgh")}]}
    for annotations, code in (
        ([gt], "too-few-annotations"),
        ([gt, gt], "labels-copied"),
        ([gt, other, gt], "labels-copied"),
        ([gt, elsewhere], "no-shared-images"),
        ([gt, {**other, "annotations": other["annotations"][:2]}], "too-few-pairs"),
        ([gt, renamed], "skeleton-mismatch"),
        ([gt, beetles(names="abc")[0]], "skeleton-mismatch"),
    ):
        assert refusal(posegauge.calibrate, annotations).code == code
    assert codes(
        posegauge.calibrate([gt, {**other, "annotations": other["annotations"][:12]}]).warnings
    ) == {"few-pairs"}


@pytest.mark.parametrize("name", [None, "beetle_2.png"])
def test_one_odd_file_name_does_not_join_images_by_id(name):
    gt, _ = beetles(60)
    a, b = annotator(gt, [0.05], 1), annotator(gt, [0.05], 2)
    for record, key in [(i, "id") for i in b["images"]] + [
        (n, "image_id") for n in b["annotations"]
    ]:
        record[key] = 61 - record[key]
    b["images"][0]["file_name"] = name
    calibration = posegauge.calibrate([a, b])
    assert calibration.pairs == (118 if name is None else 116)
    assert np.mean(calibration.sigmas) == pytest.approx(0.05, rel=0.06)


def test_what_is_left_out_is_reported():
    gt, _ = beetles(60)
    a, b = annotator(gt, [0.05], 1), annotator(gt, [0.05], 2)
    b["categories"].append({**b["categories"][0], "id": 2, "name": "ant"})
    b["annotations"].append({**b["annotations"][0], "id": 999, "category_id": 2})
    for annotation in b["annotations"][:60]:
        annotation["keypoints"][0::3] = [x + 900 for x in annotation["keypoints"][0::3]]
    assert codes(posegauge.calibrate([a, b]).warnings) == {"many-unpaired", "too-few-pairs"}
