import copy
import json
from dataclasses import replace

import numpy as np
import pytest

import posegauge
from posegauge.analyses.compare.api import compare_with
from posegauge.engine.chance import Resampling
from posegauge.output.terminal import render_text
from tests.support import as_results, beetles, codes, refusal, run, write


def without_sigmas(images=30):
    gt, found = beetles(images)
    del gt["categories"][0]["sigmas"]
    return gt, found


def shifted(found, pixels):
    moved = copy.deepcopy(found)
    moved["keypoints"][:, :, 0] += pixels
    return moved


def test_without_sigmas_the_verdict_rests_on_pixels(tmp_path):
    gt, found = without_sigmas()
    sides = (gt, as_results(shifted(found, 3)), as_results(shifted(found, 5)))
    files = [write(tmp_path / f"{n}.json", content) for n, content in enumerate(sides)]
    done = run("compare", *files, "--fail-if-worse", "--json")
    document = json.loads(done.stdout)
    assert (done.exit_code, document["verdict"], document["verdict_on"]) == (
        1,
        "worse",
        "capped_error",
    )
    error = document["pixels"]["pixel_error"]
    assert [error[key] for key in ("a", "b", "low", "high")] == pytest.approx([3, 5, 2, 2])
    assert (document["metrics"], document["ap_lost"]) == ({}, {})
    assert "compared-in-pixels" in [warning["code"] for warning in document["warnings"]]
    done = run("compare", files[0], files[2], files[1], "--fail-if-worse")
    assert done.exit_code == 0
    assert done.stdout.startswith("B is better than A: the capped error goes from 5.00 to 3.00 px")


def test_leaving_out_hard_points_wins_the_mean_and_loses_the_verdict():
    gt, found = without_sigmas()
    honest = shifted(found, [2, 42, 2, 2, 2, 2, 2, 2])
    shy = copy.deepcopy(honest)
    shy["keypoints"][:, 1] = 0
    comparison = posegauge.compare(gt, honest, shy)
    changes = {name: row["difference"] for name, row in comparison.pixels.items()}
    # The boxes' longer side is 190, so a missing point costs 95.
    assert changes == pytest.approx(
        {
            "pixel_error": -5,
            "pixel_error_confident": -5,
            "coverage": -1 / 8,
            "kept": -1 / 8,
            "pixel_error_shared": 0,
            "capped_error": (95 - 42) / 8,
        }
    )
    assert comparison.verdict == "worse"
    assert comparison.pixels_per_keypoint["tail"]["coverage"] == {"a": 1, "b": 0, "difference": -1}


@pytest.mark.parametrize("first", [1, 13, 30, 31])
def test_lacking_images_are_no_win_in_pixels_either(first):
    gt, found = without_sigmas()
    noise = np.random.default_rng(0).normal(0, 3, found["keypoints"].shape[:2])
    results = as_results(shifted(found, noise))
    comparison = posegauge.compare(gt, [r for r in results if r["image_id"] >= first], results)
    assert comparison.verdict == "inconclusive"
    assert (f"A has no predictions for {first - 1}" in " ".join(str(comparison).split())) == (
        first > 1
    )


def test_finished_distances_are_compared_as_they_are():
    gt, found = beetles(10)
    a, b = (posegauge.measure_distances(gt, shifted(found, pixels)) for pixels in (4, 1))
    comparison = posegauge.compare(a, b)
    assert comparison.distances == (a, b) and comparison.evaluations is None
    assert comparison.verdict == "better"
    other = posegauge.measure_distances(gt, found, cutoff=0.9)
    assert "'cutoff'" in str(refusal(posegauge.compare, a, other))


@pytest.mark.parametrize("protocol", ["ultralytics", "deeplabcut", "sleap"])
def test_every_metric_of_a_tool_is_compared(protocol):
    gt, found = without_sigmas(20)
    random = np.random.default_rng(0)
    a, b = (shifted(found, random.normal(0, s, found["keypoints"].shape[:2])) for s in (20, 2))
    comparison = posegauge.compare(gt, a, b, protocol=protocol, resamples=30)
    expected = posegauge.evaluate(gt, b, protocol=protocol).metrics
    assert {name: row["b"] for name, row in comparison.metrics.items()} == expected
    assert all(row["low"] is not None for row in comparison.metrics.values())
    assert (comparison.verdict, comparison.verdict_on, comparison.a) == ("better", "AP", None)
    assert all(name in render_text(comparison.blocks(), verbose=True) for name in expected)


def test_models_with_other_keypoints_have_not_found_those_that_they_lack(tmp_path):
    gt, found = beetles(6)
    names = gt["categories"][0]["keypoints"]

    def model(kept, pixels):
        points = shifted(found, pixels)["keypoints"][:, kept]
        return {
            "images": gt["images"],
            "categories": [{"id": 1, "name": "beetle", "keypoints": [names[k] for k in kept]}],
            "annotations": as_results({**found, "keypoints": points}),
        }

    a, b = model([0, 1, 2, 3, 4, 5], 4), model([2, 3, 4, 5, 6, 7], 1)
    comparison = posegauge.compare(gt, a, b, resamples=20)
    assert list(comparison.pixels_per_keypoint) == names
    # Each lacks two, which cost the cap in both.
    assert comparison.pixels["capped_error"]["difference"] == pytest.approx(-3 * 6 / 8)
    assert "keypoints-lacking" in codes(comparison.warnings)
    results = posegauge.evaluate(gt, a), posegauge.evaluate(gt, b)
    assert refusal(posegauge.compare, *results).code == "results-differ"
    again = compare_with(a, results[1], Resampling(20, 0, None))
    assert again.metrics == comparison.metrics


@pytest.mark.parametrize("only_predicted", [False, True])
def test_a_baseline_beside_a_finished_result(only_predicted):
    gt, found = beetles(8)
    a, b = as_results(shifted(found, 9))[4:], as_results(found)[2:-4]
    result = posegauge.diagnose(gt, b, only_predicted_images=only_predicted)
    comparison = compare_with(a, result, Resampling(20, 0, None))
    expected = posegauge.compare(gt, a, b, resamples=20, only_predicted_images=only_predicted)
    assert comparison.to_dict() == expected.to_dict()
    assert (comparison.b is result) != only_predicted


def test_long_names_stay_apart():
    names = [f"{'a very long name ' * 3}{n}{' that goes on' * 3}" for n in range(8)]
    gt, found = without_sigmas(3)
    gt["categories"][0]["keypoints"] = names
    for result in (
        posegauge.compare(gt, found, shifted(found, 1)),
        posegauge.measure_distances(gt, found),
    ):
        lines = render_text(result.blocks(), verbose=True).splitlines()
        rows = [line.split("  ")[0] for line in lines if line.startswith("...")]
        assert len(set(rows)) == len(rows) >= 5


@pytest.mark.parametrize("make", [beetles, without_sigmas])
def test_slices_have_their_own_verdicts(make):
    gt, found = make(24)
    gt["images"] = [{**image, "cage": (image["id"] - 1) // 8} for image in gt["images"]]
    gt["annotations"] = [{**a, "sex": "fm"[a["id"] % 2]} for a in gt["annotations"]]
    a = as_results(shifted(found, np.repeat([12, 1, 1], 16)[:, None]))[:32]
    b = shifted(found, np.repeat([1, 12, 1], 16)[:, None] + np.tile([0, 0.5], 24)[:, None])
    comparison = posegauge.compare(gt, a, b, slices=["cage", "sex"], resamples=50)
    cages, sexes = comparison.to_dict()["slices"].values()
    assert [row["verdict"] for row in cages.values()] == ["better", "worse", "inconclusive"]
    assert [row["pixels"]["pixel_error"]["a"] for row in cages.values()] == pytest.approx(
        [12, 1, None]
    )
    assert [row["pixels"]["pixel_error"]["b"] for row in sexes.values()] == pytest.approx(
        [14 / 3 + 0.5, 14 / 3]
    )
    assert (sexes["f"]["images"], sexes["f"]["instances"]) == (24, 24)
    assert "inconclusive, images lacking" in str(comparison)


def test_unique_bodyparts_count_for_a_model_without_them():
    def sides(named):
        points = [list(named.values())] * 6
        truth = posegauge.GroundTruth.from_arrays(range(6), points, keypoint_names=list(named))
        return truth, posegauge.Predictions.from_arrays(range(6), points, range(6))

    gt, bare = sides({"nose": (10, 10), "tail": (90, 10)})
    spout, found = sides({"spout": (200, 200)})
    comparison = posegauge.compare(
        replace(gt, landmarks=spout), replace(bare, landmarks=found), bare
    )
    assert comparison.pixels["coverage"]["difference"] == pytest.approx(-1 / 3)
    assert comparison.verdict == "worse"
    assert "unique-bodyparts-unpredicted" in codes(comparison.warnings)


def test_another_threshold_keeps_the_normalizer_that_results_were_measured_by():
    gt, found = without_sigmas()
    a, b = (
        posegauge.measure_distances(gt, as_results(shifted(found, pixels)), normalizer=40)
        for pixels in (3, 5)
    )
    # A tenth of the normalizer is 4 pixels.
    row = posegauge.compare(a, b, on="pck", pck_threshold=0.1).decisive
    assert (row["a"], row["b"]) == (1, 0)


def test_the_advice_on_sigmas_is_that_of_evaluate():
    gt, found = without_sigmas()
    found = as_results(found)
    compared = {w.code: w.message for w in posegauge.compare(gt, found, found).warnings}
    evaluated = {w.code: w.message for w in posegauge.evaluate(gt, found).warnings}
    assert compared["compared-in-pixels"] == evaluated["sigmas-missing"]
