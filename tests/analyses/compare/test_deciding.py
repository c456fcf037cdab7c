"""Which figure decides, for 2D and 3D points and for angles, paired or not."""

import pickle

import numpy as np
import pytest

import posegauge
from tests.io.projects.folders import add_run, labelled_project
from tests.support import beetles, refusal


def moved(found, pixels, seed=0):
    noise = np.random.default_rng(seed).normal(0, pixels, found["keypoints"].shape) * (1, 1, 0)
    return {**found, "keypoints": found["keypoints"] + noise}


def test_on_chooses_another_figure_with_its_own_options():
    gt, found = beetles(30)
    a, b = ({**found, "keypoints": found["keypoints"].copy()} for _ in "ab")
    a["keypoints"][:, :, 0] += 4
    b["keypoints"][:, 0, 0] += 50
    assert posegauge.compare(gt, a, b, on="pixel_error").verdict == "worse"
    comparison = posegauge.compare(gt, a, b, on="PCK", normalizer=10, pck_threshold=0.3)
    assert (comparison.verdict, comparison.verdict_on) == ("better", "pck")
    assert (comparison.decisive["a"], comparison.decisive["b"]) == (0, 7 / 8)
    assert pickle.loads(pickle.dumps(comparison)).to_dict() == comparison.to_dict()
    assert "capped_error" in str(refusal(posegauge.compare, gt, a, b, on="speed"))


def test_sigmas_so_lenient_that_ap_is_at_its_ceiling_do_not_decide():
    gt, found = beetles(30, names=("head", "tail", "antennaL", "antennaR"))
    del gt["categories"][0]["sigmas"]
    comparison = posegauge.compare(gt, moved(found, 1), moved(found, 4), protocol="ultralytics")
    assert comparison.metrics["AP"]["difference"] == 0
    assert (comparison.verdict, comparison.verdict_on) == ("worse", "capped_error")
    assert "so lenient" in comparison.answer()


def test_sixty_pixels_are_told_from_five_on_five_frames():
    gt, found = beetles(5)
    del gt["categories"][0]["sigmas"]
    assert posegauge.compare(gt, moved(found, 48), moved(found, 4, 1)).verdict == "better"


def test_the_first_screen_is_short_and_has_no_empty_row(sample):
    text = str(
        posegauge.compare(sample / "gt.json", sample / "model_a.json", sample / "model_b.json")
    )
    assert len(text.splitlines()) <= 24 and "n/a" not in text


def test_3d_points_and_their_angles(sample):
    files = [
        sample / "motion" / f"{name}.trc" for name in ("markers", "markerless", "markerless_b")
    ]
    comparison, alone = posegauge.compare(*files), posegauge.measure_distances(*files[:2])
    assert (comparison.verdict, comparison.pixels) == ("better", {})
    assert comparison.metrics["root"]["a"] == pytest.approx(alone.errors["root"])
    knee = posegauge.compare(*files, on="left_knee/rmse").decisive
    assert knee["a"] == pytest.approx(
        posegauge.measure_angles(*files[:2]).angles["left_knee"]["rmse"], rel=0.01
    )
    assert posegauge.compare(*files, on="PA-MPJPE").verdict_on == "procrustes"


def test_finished_results_keep_their_kind_when_recordings_are_paired_anew(sample):
    markers, *models = (sample / "motion" / f"marker{end}.trc" for end in ("s", "less", "less_b"))
    comparison = posegauge.compare(*(posegauge.measure_angles(markers, own) for own in models))
    assert comparison.distances is None and "degrees" in comparison.answer()
    sides = [posegauge.measure_distances(markers, own, pck_threshold=20) for own in models]
    from_files = posegauge.compare(markers, *models, on="pck", pck_threshold=20)
    assert posegauge.compare(*sides, on="pck").decisive == from_files.decisive


def test_tables_of_angles_are_judged_by_trial(sample):
    reference, estimate = sample / "motion" / "reference", sample / "motion" / "estimate"
    comparison = posegauge.compare(reference, estimate, reference)
    assert (comparison.verdict, comparison.distances) == ("better", None)
    assert "5 trials" in comparison.answer()


def test_runs_with_other_test_frames_are_unpaired(tmp_path):
    add_run(labelled_project(tmp_path), shuffle=1, train=[0, 1, 2], test=[3, 4, 5])
    add_run(tmp_path, shuffle=2, train=[3, 4, 5], test=[0, 1, 2])
    comparison = posegauge.compare(tmp_path, on="pixel_error", slices="video")
    # Frame n is n + 1 pixels off.
    assert (comparison.decisive["a"], comparison.decisive["b"]) == pytest.approx((5, 2))
    assert not comparison.paired and "unpaired" in comparison.answer()
