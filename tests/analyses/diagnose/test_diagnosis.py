import json

import numpy as np
import pytest

import posegauge
from tests.support import (
    as_results,
    awkward,
    beetles,
    codes,
    control,
    exactly,
    read,
    reference_stats,
)


def close(expected):
    return pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "folder, name, golden",
    [("coco", "pred_a", "coco.pred_a"), ("coco-small", "pred", "coco-small")],
)
def test_golden(shared, data, folder, name, golden):
    expected = read(shared / "golden" / f"{golden}.diagnosis.json")
    diagnosis = posegauge.diagnose(data / folder / "gt.json", data / folder / f"{name}.json")
    document, rows = diagnosis.to_dict(), diagnosis.prediction_rows()
    for view in ("cumulative", "isolated"):
        for area, steps in expected[view].items():
            for step, aps in steps.items():
                assert document[view][area][step] == close(aps)
    assert document["counts"] == expected["counts"]
    # The golden account has the floor and pairs no mirrored pose; coco-small meets neither rule.
    tolerance = 0.01 if folder == "coco" else 1e-9
    assert document["ap_lost"] == pytest.approx(expected["ap_lost"], abs=tolerance)
    assert document["ap"] == exactly(document["metrics"]["AP"])
    assert {str(row["prediction"]): row["optimal_score"] for row in rows} == close(
        expected["optimal_scores"]
    )
    initials = {
        str(r["prediction"]): "".join((n or "-")[0] for n in r["labels"])
        for r in rows
        if any(r["labels"])
    }
    assert initials == expected["labels"]
    assert "breakdowns" not in document
    assert len(str(diagnosis).splitlines()) <= 24


def mirror_a_pair(found):
    found["keypoints"][:, [4, 5]] = found["keypoints"][:, [5, 4]]


def borrow_a_joint(found):
    found["keypoints"][0::2, 1] = found["keypoints"][1::2, 1]


def lose_a_joint(found):
    found["keypoints"][:, 2, :2] = np.nan


def shake(found):
    angles = np.random.default_rng(1).uniform(0, 7, found["keypoints"].shape[:2])
    found["keypoints"][:, :, :2] += 10 * np.dstack([np.cos(angles), np.sin(angles)])


def drop_instances(found):
    found.update({key: column[20:] for key, column in found.items()})


def shuffle_scores(found):
    worse = found["keypoints"] + np.array([3.8, 3.8, 0])
    found.update(image_id=np.tile(found["image_id"], 2), keypoints=np.r_[found["keypoints"], worse])
    found["score"] = np.random.default_rng(1).permutation(len(found["image_id"])) / 100


@pytest.mark.parametrize(
    "plant, kind, keypoints",
    [
        (mirror_a_pair, "inversion", {4: 80, 5: 80}),
        (borrow_a_joint, "swap", {1: 40}),
        (lose_a_joint, "miss", {2: 80}),
        (shake, "jitter", dict.fromkeys(range(8), 80)),
        (drop_instances, "undetected", {}),
        (shuffle_scores, "score", {}),
    ],
)
def test_a_planted_fault_is_named(plant, kind, keypoints):
    gt, found = beetles()
    plant(found)
    diagnosis = posegauge.diagnose(gt, found)
    assert max(diagnosis.ap_lost, key=diagnosis.ap_lost.get) == kind
    lines = str(diagnosis).splitlines()
    assert f"the largest part is {kind}" in lines[0] and "posegauge.tune()" in lines[-1]
    for label in ("inversion", "swap", "miss", "jitter"):
        assert diagnosis.counts[label] == [keypoints.get(k, 0) * (label == kind) for k in range(8)]
    if kind != "jitter":
        assert np.flatnonzero(diagnosis.keypoint_gain).tolist() == list(keypoints)


def test_a_keypoints_gain_is_the_ap_with_it_corrected():
    gt, found = beetles()
    right = found["keypoints"].copy()
    found["keypoints"][::3, 2, :2] += 500
    sigmas = {"kpt_oks_sigmas": np.full(8, 0.05)}
    before = reference_stats(gt, as_results(found), **sigmas)[0]
    gain = posegauge.diagnose(gt, found).keypoint_gain[2]
    right[::3, 2, 0] += np.sqrt(-2 * np.log(0.5) * 12000 * 0.05**2)
    assert gain == exactly(
        reference_stats(gt, as_results({**found, "keypoints": right}), **sigmas)[0] - before
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_account_adds_up_over_categories(seed):
    gt, results = awkward(seed, keypoints=("a", "b_left", "b_right", "c", "d"))
    diagnosis = posegauge.diagnose(gt, results, sigmas=0.08, threads=1 + seed % 2)
    assert diagnosis.ap == exactly(reference_stats(gt, results, kpt_oks_sigmas=np.full(5, 0.08))[0])
    assert sum(diagnosis.ap_lost.values()) == close(1 - diagnosis.ap)
    assert diagnosis.ap_lost["miss"] == close(
        np.mean([own.ap_lost["miss"] for own in diagnosis.per_category.values()])
    )
    assert diagnosis.cumulative["all"]["false_negative"] == [1] * 10
    json.dumps(diagnosis.to_dict(breakdowns=True), allow_nan=False)


def test_without_predictions_all_is_undetected():
    diagnosis = posegauge.diagnose(posegauge.evaluate(control()[0], []))
    assert {kind: lost for kind, lost in diagnosis.ap_lost.items() if lost} == {"undetected": 1}
    assert diagnosis.breakdown("false_negatives")["count"] == 8
    json.dumps(diagnosis.to_dict(breakdowns=True), allow_nan=False)


def test_the_floor_is_for_people_alone():
    gt, results, _ = control()
    gt["annotations"][3]["area"] = 900
    assert codes(posegauge.diagnose(gt, results).warnings) == {"diagnosis-floor"}
    assert posegauge.diagnose(*beetles()).area_ranges["all"] == [0, 1e10]


def test_the_account_includes_small_people_and_the_published_steps_do_not():
    gt, results, _ = control()
    for annotation in gt["annotations"][:4]:
        annotation["area"] = 900
    diagnosis = posegauge.diagnose(gt, results)
    assert diagnosis.ap == exactly(reference_stats(gt, results)[0])
    assert sum(diagnosis.ap_lost.values()) == close(1 - diagnosis.ap)
    floored = [[32**2, 1e10], [32**2, 96**2], [96**2, 1e10]]
    published = np.mean(diagnosis.cumulative["all"]["original"])
    assert published == exactly(reference_stats(gt, results, areaRng=floored)[0])
    assert published != close(diagnosis.ap)


def four_corners(mirrored):
    """Ten boxes, one in each image; the worst scored are predicted with the sides exchanged."""
    names = ["top_left", "top_right", "bottom_right", "bottom_left"]
    corners = np.tile([[10.0, 10], [110, 10], [110, 110], [10, 110]], (10, 1, 1))
    gt = posegauge.GroundTruth.from_arrays(
        range(10), corners, areas=[1e4] * 10, keypoint_names=names
    )
    corners[10 - mirrored :] = corners[0, [1, 0, 3, 2]]
    return gt, {"image_id": np.arange(10), "keypoints": corners, "score": np.linspace(1, 0.1, 10)}


def test_a_wholly_mirrored_object_is_an_inversion():
    diagnosis = posegauge.diagnose(*four_corners(mirrored=5), sigmas=0.05)
    # Recall 0.5 is reached at precision 1, which is 51 of the 101 recall points.
    assert diagnosis.ap == close(51 / 101)
    assert diagnosis.ap_lost == close(
        {**dict.fromkeys(diagnosis.ap_lost, 0), "inversion": 50 / 101}
    )
    assert diagnosis.mirrored == 5 and "5 predictions had left" in " ".join(str(diagnosis).split())
    # The published steps still find no partner for them.
    assert diagnosis.cumulative["all"]["inversion"] == close([51 / 101] * 10)
    assert diagnosis.counts["inversion"] == [0] * 4


def test_a_mirrored_pose_needs_a_free_truth_and_a_good_fit():
    gt, found = four_corners(mirrored=2)
    found["keypoints"][8, 1:] += 500
    found["image_id"][9] = 0
    diagnosis = posegauge.diagnose(gt, found, sigmas=0.05)
    assert diagnosis.mirrored == 0 and diagnosis.ap_lost["undetected"] == close(20 / 101)


def test_breakdowns_by_hand():
    gt, found = beetles(images=4)
    gt["annotations"][7]["area"] = 20000.0
    gt["annotations"][1]["bbox"] = gt["annotations"][0]["bbox"]
    results = as_results({**found, "score": np.full(8, 0.5)})[:7]
    shifted = found["keypoints"] + np.array([[[np.sqrt(-np.log(0.75) * 240), 0, 0]]])
    results.append({**results[2], "keypoints": shifted[2].ravel().tolist(), "score": 0.66})
    results.append({**results[4], "keypoints": (shifted[4] + 900).ravel().tolist(), "score": 0.99})
    own = posegauge.diagnose(gt, results).breakdowns()
    (case,) = own["scoring"]["worst"]
    assert (case["truth_id"], case["prediction"], case["rival"], case["severity"]) == (
        3,
        2,
        7,
        close(0.2),
    )
    assert [(case["prediction"], case["image_id"]) for case in own["false_positives"]["worst"]] == [
        (8, 3),
        (7, 2),
    ]
    assert [(case["truth_id"], case["file_name"]) for case in own["false_negatives"]["worst"]] == [
        (8, "beetle_4.png")
    ]
    missed = {
        (row["by"], row["bin"]): row["of"]
        for row in own["false_negatives"]["table"]
        if row["count"]
    }
    assert missed == {
        ("position", "middle centre"): 3,
        ("area", "≥128²"): 1,
        ("labelled_keypoints", "8"): 8,
        ("instances_in_image", "2–4"): 8,
    }
    cells = {
        (row["labelled_keypoints"], row["overlaps"]): row["count"]
        for row in own["occlusion"]["table"]
    }
    assert (len(cells), cells["8", "0"], cells["8", "1–2"]) == (12, 6, 2)
    assert [row["count"] for row in own["size"]["table"]] == [0, 0, 0, 7, 1]
    assert own["localization"]["table"][0]["jitter"] == 1 / 7
