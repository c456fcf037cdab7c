import json

import numpy as np

import posegauge
from posegauge.analyses.evaluate.resampling import image_groups, resample
from tests.support import (
    as_results,
    awkward,
    beetles,
    codes,
    exactly,
    refusal,
    run,
    write,
)


def dataset_and_evidence(evaluation):
    return evaluation.dataset, [matching.evidence for matching in evaluation.matchings]


def test_a_model_against_itself_gives_exactly_zero():
    gt, results = awkward(0)
    comparison = posegauge.compare(gt, results, results, resamples=50)
    assert {
        row[key] for row in comparison.metrics.values() for key in ("difference", "low", "high")
    } == {0}
    assert (comparison.verdict, comparison.images) == ("inconclusive", [])
    assert {"few-images", "few-resamples"} <= codes(comparison.warnings)


def noisy(random, images, *spreads):
    gt, found = beetles(images, int(random.integers(2**31)))
    hard = random.lognormal(0, 0.4, images).repeat(2)[:, None, None]
    shape = found["keypoints"].shape
    return gt, *(
        {**found, "keypoints": found["keypoints"] + random.normal(0, spread, shape) * hard}
        for spread in spreads
    )


def test_the_interval_covers_about_95_percent():
    random = np.random.default_rng(0)
    gt, a, b = noisy(random, 20_000, 5, 4.5)
    truth = posegauge.evaluate(gt, b).metrics["AP"] - posegauge.evaluate(gt, a).metrics["AP"]
    covered = 0
    for seed in range(150):
        gt, *models = noisy(random, 100, 5, 4.5)
        (dataset, first), (_, second) = (
            dataset_and_evidence(posegauge.evaluate(gt, m, threads=1, area_ranges={}))
            for m in models
        )
        draws = resample(dataset, (first, second), image_groups(dataset, None), 200, seed)
        low, high = np.percentile(draws[:, 1, 0, 0] - draws[:, 0, 0, 0], [2.5, 97.5])
        covered += low <= truth <= high
    # Two and a half standard errors of 150 trials around 95%.
    assert 0.905 <= covered / 150 <= 0.995


def test_the_seed_decides_and_the_threads_do_not():
    sides = noisy(np.random.default_rng(1), 60, 5, 4)
    one, four, other = (
        posegauge.compare(*sides, resamples=100, threads=t, seed=s).metrics
        for t, s in ((1, 0), (4, 0), (1, 1))
    )
    assert one == four != other
    assert one["APm"] == {**dict.fromkeys(one["APm"]), "undefined": 100}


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
        posegauge.compare(video, *models, resamples=200, group_by="video"),
    )
    assert grouped.metrics["AP"] == exactly(alone.metrics["AP"])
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
