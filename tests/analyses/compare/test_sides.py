import json

import numpy as np
import pytest

import posegauge
from tests.support import as_results, beetles, codes, refusal, run, write


def shaken(found, spread, seed=0):
    noise = np.random.default_rng(seed).normal(0, spread, found["keypoints"].shape)
    return as_results({**found, "keypoints": found["keypoints"] + noise})


def without_first(results, images):
    return [result for result in results if result["image_id"] > images]


def test_finished_results_give_what_their_files_give():
    gt, found = beetles(20)
    a, b = shaken(found, 5), shaken(found, 3)
    diagnosis, evaluation = posegauge.diagnose(gt, a), posegauge.evaluate(gt, b)
    comparison = posegauge.compare(diagnosis, evaluation, resamples=20)
    assert comparison.to_dict() == posegauge.compare(gt, a, b, resamples=20).to_dict()
    assert comparison.a is diagnosis and comparison.b.evaluation is evaluation


@pytest.mark.parametrize(
    "options",
    [{"sigmas": 0.2}, {"max_detections": 1}, {"thresholds": [0.5]}, {"area": "keypoints"}],
)
def test_results_with_other_settings_are_refused(options):
    sides = beetles(5)
    a, b = posegauge.evaluate(*sides), posegauge.evaluate(*sides, **options)
    error = refusal(posegauge.compare, a, b)
    assert error.code == "results-differ" and f"'{next(iter(options))}'" in str(error)


def test_results_on_other_labels_or_images_are_refused():
    gt, found = beetles(5)
    a = posegauge.evaluate(gt, found)
    for other in (beetles(5, 1), beetles(6)):
        assert "different labels" in str(refusal(posegauge.compare, a, posegauge.evaluate(*other)))
    some, more = (
        posegauge.evaluate(gt, without_first(as_results(found), n), only_predicted_images=True)
        for n in (2, 1)
    )
    assert "different images, 3 and 4" in str(refusal(posegauge.compare, some, more))


def test_results_and_files_mix():
    gt, found = beetles(5)
    result = posegauge.evaluate(gt, found)
    for sides in ((gt, result, result), (result, found), (result, result, result)):
        assert posegauge.compare(*sides).metrics["AP"]["difference"] == 0
    assert posegauge.compare(result, result, sigmas=0.1).settings["sigmas"][0] == 0.1
    with pytest.raises(TypeError, match="2 models"):
        posegauge.compare(gt, found)


@pytest.mark.parametrize(
    ("spreads", "lacking", "verdict"),
    [
        ((3, 3), (24, 0), "inconclusive"),
        ((3, 3), (50, 0), "inconclusive"),
        ((3, 3), (0, 24), "worse"),
        ((3, 3), (0, 50), "worse"),
        ((8, 2), (24, 0), "better"),
        ((2, 5), (24, 0), "worse"),
    ],
)
def test_lacking_images_never_flatter_b(tmp_path, spreads, lacking, verdict):
    gt, found = beetles(50)
    a, b = (without_first(shaken(found, s), n) for s, n in zip(spreads, lacking, strict=True))
    files = [write(tmp_path / f"{n}.json", content) for n, content in enumerate((gt, a, b))]
    arguments = ("compare", *files, "--fail-if-worse", "--resamples", "50")
    done = run(*arguments, "--json")
    document = json.loads(done.stdout)
    assert (document["verdict"], done.exit_code) == (verdict, int(verdict == "worse"))
    assert tuple(document["missing_images"][model] for model in "ab") == lacking
    assert "images-differ" in [warning["code"] for warning in document["warnings"]]
    first_paragraph = " ".join(run(*arguments).stdout.split("\n\n")[0].split())
    assert f"has no predictions for {max(lacking)}" in first_paragraph


def test_a_few_lacking_images_are_chance():
    gt, found = beetles(50)
    results = as_results(found)
    comparison = posegauge.compare(gt, without_first(results, 3), results, resamples=10)
    assert comparison.missing_images is None and "images-differ" not in codes(comparison.warnings)
