import json

import numpy as np
import pytest

import posegauge
from tests.support import (
    as_results,
    awkward,
    beetles,
    codes,
    refusal,
    run,
    write,
)


def test_a_model_against_itself_gives_exactly_zero():
    gt, results = awkward(0)
    comparison = posegauge.compare(gt, results, results, resamples=50)
    assert {
        row[key] for row in comparison.metrics.values() for key in ("difference", "low", "high")
    } == {0}
    assert (comparison.verdict, comparison.images) == ("inconclusive", [])
    assert "few-resamples" in codes(comparison.warnings)


def noisy(random, images, *spreads):
    gt, found = beetles(images, int(random.integers(2**31)))
    hard = random.lognormal(0, 0.4, images).repeat(2)[:, None, None]
    shape = found["keypoints"].shape
    return gt, *(
        {**found, "keypoints": found["keypoints"] + random.normal(0, spread, shape) * hard}
        for spread in spreads
    )


def test_the_seed_decides_and_the_threads_do_not():
    sides = noisy(np.random.default_rng(1), 60, 5, 4)
    one, four, other = (
        posegauge.compare(*sides, resamples=100, threads=t, seed=s).metrics
        for t, s in ((1, 0), (4, 0), (1, 1))
    )
    assert one == four != other
    assert {key for key, value in one["APm"].items() if value} == {"undefined", "verdict"}


def test_copies_of_a_frame_are_no_new_evidence():
    gt, a, b = noisy(np.random.default_rng(2), 30, 5, 4)

    def frames(records, key):
        return [{**r, key: 10 * r[key] + n, "video": r[key]} for r in records for n in range(5)]

    video = {
        **gt,
        "images": frames(gt["images"], "id"),
        "annotations": frames(gt["annotations"], "image_id"),
    }
    models = [frames(as_results(model), "image_id") for model in (a, b)]
    alone, grouped = (
        posegauge.compare(gt, a, b, resamples=200),
        posegauge.compare(video, *models, resamples=200),
    )
    # Random draws are summed in single precision.
    assert grouped.metrics["AP"] == pytest.approx(alone.metrics["AP"], abs=1e-6)
    assert "30 videos, and holds for new videos" in grouped.answer()
    single = posegauge.compare(video, *models, resamples=200, group_by="image").metrics["AP"]
    assert single["high"] - single["low"] < 0.6 * (
        alone.metrics["AP"]["high"] - alone.metrics["AP"]["low"]
    )
    assert refusal(posegauge.compare, gt, a, b, group_by="camera").code == "group-field-missing"


def test_a_drop_fails_the_gate_and_is_explained(tmp_path):
    gt, found = beetles(60)
    good = write(tmp_path / "a.json", as_results(found))
    found["keypoints"][:40, 1, :2] += 900
    bad, gt = write(tmp_path / "b.json", as_results(found)), write(tmp_path / "gt.json", gt)
    done = run("compare", gt, good, bad, "--fail-if-worse", "--json")
    document = json.loads(done.stdout)
    assert (done.exit_code, document["verdict"], document["resamples"]) == (1, "worse", 1000)
    assert [row["keypoint"] for row in document["per_keypoint"] if row["gain"]["difference"]] == [
        "tail"
    ]
    assert (
        max(document["ap_lost"], key=lambda kind: document["ap_lost"][kind]["difference"]) == "miss"
    )
    # An OKS of 7/8 fails 2 of the 10 thresholds, for both beetles of 20 images.
    assert [(row["image_id"], row["difference"]) for row in document["images"]] == [
        (i, -0.4) for i in range(1, 21)
    ]
    done = run("compare", gt, bad, good, "--fail-if-worse")
    assert done.exit_code == 0 and done.stdout.startswith("B is better than A")
