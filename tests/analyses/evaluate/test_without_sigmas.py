"""A skeleton without sigmas gets what needs none, and no AP."""

import json
import pickle

import pytest

import posegauge
from tests.support import as_results, beetles, refusal, run, write


@pytest.fixture
def files(tmp_path):
    gt, found = beetles(images=10)
    del gt["categories"][0]["sigmas"]
    found["keypoints"][..., :2] += (3, 4)
    found["keypoints"][..., 2] = 0.9
    return write(tmp_path / "gt.json", gt), write(tmp_path / "dt.json", as_results(found))


def test_it_gives_errors_in_pixels_and_one_warning(files):
    result = pickle.loads(pickle.dumps(posegauge.evaluate(*files)))
    assert result.metrics["pixel_error"] == pytest.approx(5) and result.metrics["AP"] is None
    assert result.scalars()["coverage"] == 1 and "AP" not in result.scalars()
    assert [warning.code for warning in result.warnings] == ["sigmas-missing"]
    assert posegauge.check(*files) == list(result.warnings)


@pytest.mark.parametrize("method", ["truth_rows", "precision_recall", "sigma_sweep"])
def test_what_needs_oks_is_refused(files, method):
    assert refusal(getattr(posegauge.evaluate(*files), method)).code == "sigmas-missing"


def test_wrong_sigmas_and_the_evaluator_are_still_refused(files):
    assert refusal(posegauge.evaluate, *files, sigmas=[0.1, 0.1]).code == "sigmas-count"
    assert refusal(posegauge.Evaluator, files[0]).code == "sigmas-missing"


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ("--fail-under AP=0", 1),
        ("--fail-under coverage=1", 0),
        ("--fail-over pixel_error=5,1", 0),
        ("--fail-over capped_error=4.9", 1),
        ("--fail-under pixel_error=0.5", 2),
        ("--fail-over nothing=1", 2),
        ("--fail-over pixel_error", 2),
    ],
)
def test_limits(files, limit, status):
    done = run("evaluate", *files, *limit.split(), "--json")
    assert done.exit_code == status
    assert status == 2 or json.loads(done.stdout)["metrics"]["AP"] is None
