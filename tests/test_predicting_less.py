"""No verdict, mark, ranking or gate prefers a copy of a model from which something is deleted."""

import numpy as np
import pytest

import posegauge
from tests.io.projects import folders
from tests.support import beetles

DELETED = ("points", "keypoint", "instances", "frames")
FIGURES = ("AP", "AP75", "AR", "pixel_error", "pixel_error_p90", "nme", "capped_error", "pck")


def doomed(errors, what, random, instances_per_image=2):
    """Flag what to delete of (instance, keypoint) errors: the worst, which pays most."""
    if what == "points":
        sizes = errors
    elif what == "keypoint":
        return np.broadcast_to(errors.mean(axis=0) == errors.mean(axis=0).max(), errors.shape)
    else:
        together = instances_per_image if what == "frames" else 1
        sizes = errors.reshape(len(errors) // together, -1).mean(axis=1).repeat(together)[:, None]
    return np.broadcast_to(sizes > np.quantile(sizes, random.uniform(0.5, 0.9)), errors.shape)


def whole_and_less(what, seed):
    """The scores say nothing of the errors, so deleting poor instances even raises AP."""
    random = np.random.default_rng(seed)
    gt, whole = beetles(40, seed)
    shifts = random.normal(size=(80, 8, 2)) * random.lognormal(1.6, 0.8, (80, 1, 1))
    whole["keypoints"][:, :, :2] += shifts
    whole["keypoints"][:, :, 2] = 0.9
    gone = doomed(np.hypot(*shifts.T).T, what, random)
    less = {**whole, "keypoints": np.where(gone[:, :, None], 0, whole["keypoints"])}
    return gt, whole, {name: column[~gone.all(axis=1)] for name, column in less.items()}


@pytest.mark.parametrize("protocol", ["coco", "ultralytics", "deeplabcut", "sleap"])
@pytest.mark.parametrize("what", DELETED)
def test_in_comparisons_and_tables(what, protocol):
    gt, whole, less = whole_and_less(what, DELETED.index(what) + len(protocol))
    options = {"protocol": protocol, "resamples": 32, "threads": 1}
    for first, second, flattering in ((whole, less, "better"), (less, whole, "worse")):
        comparison = posegauge.compare(gt, first, second, **options)
        rows = (comparison.metrics | comparison.pixels).items()
        assert [name for name, row in rows if row["verdict"] == flattering] == []
        assert flattering not in (comparison.verdict, comparison.leaning)
    metrics = FIGURES if protocol == "coco" else None
    copy, original = posegauge.table(
        gt, {"less": less, "whole": whole}, metrics=metrics, **options
    ).rows
    for name, mark in copy["marks"].items():
        assert mark != "best" or original["marks"][name] == "best", name


def test_the_copy_would_win_in_ap_without_that_rule():
    gt, whole, less = whole_and_less("instances", 0)
    comparison = posegauge.compare(gt, whole, less, on="AP75", resamples=32)
    assert comparison.decisive["low"] > 0 and comparison.verdict == "inconclusive"
    assert "B leaves out more of the labelled points" in comparison.answer()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("what", DELETED)
def test_in_the_gate(what, seed):
    gt, whole, less = whole_and_less(what, seed)
    assert posegauge.gate(gt, whole, less).verdict == "fail"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("what", ["points", "keypoint", "frames"])
def test_in_a_project(tmp_path, what, seed):
    random, whole = np.random.default_rng(seed), folders.table(scale=0)
    points = whole.to_numpy(copy=True).reshape(len(whole), -1, 3)
    shifts = random.normal(size=points[:, :, :2].shape) * random.lognormal(2, 1, (len(whole), 1, 1))
    points[:, :, :2] += shifts
    whole.iloc[:] = points.reshape(len(whole), -1)
    # The last two frames are the held-out ones.
    points[-2:][doomed(np.hypot(*shifts[-2:].T).T, what, random, 1)] = np.nan
    less = whole.copy()
    less.iloc[:] = points.reshape(len(whole), -1)
    folders.labelled_project(tmp_path)
    for shuffle, predictions in zip(random.permutation([1, 2]), (less, whole), strict=True):
        folders.save(predictions, folders.add_run(tmp_path, shuffle=shuffle))
    assert f"shuffle{shuffle}" in posegauge.evaluate_project(tmp_path).best[0]["run"]
    assert posegauge.compare(tmp_path).leaning != ("better" if shuffle == 1 else "worse")
