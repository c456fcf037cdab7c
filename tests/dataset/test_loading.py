"""Every function takes files, a dataset, a result, a run or a project, by one rule."""

import numpy as np
import pytest

import posegauge
from tests.support import beetles, control, exactly, refusal, stats

ANALYSES = [
    posegauge.evaluate,
    posegauge.measure_distances,
    posegauge.diagnose,
    posegauge.audit,
    posegauge.explain,
]


@pytest.fixture(scope="module")
def project(sample):
    return sample / "project"


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_project_a_run_a_dataset_and_a_result_are_one_input(project, analysis):
    data = posegauge.load(project, run="shuffle1", split="test")
    sources = [posegauge.load_run(project, "shuffle1"), posegauge.measure_distances(data)]
    expected = analysis(data).to_frame()
    for source in sources:
        assert analysis(source).to_frame().equals(expected)
    if analysis is not posegauge.audit:
        assert analysis(project, run="shuffle1").to_frame().equals(expected)


def test_any_result_stands_for_its_dataset():
    gt, results, expected = control()
    data = posegauge.load(gt, results)
    made = [analysis(data) for analysis in ANALYSES[:4]]
    for result in (*made, posegauge.compare(data, results), posegauge.table([data])):
        assert stats(posegauge.evaluate(result)) == exactly(expected)
        assert posegauge.check(result) == []


def test_predictions_and_options_replace_those_of_a_dataset():
    gt, results, expected = control()
    labels = posegauge.load(gt, thresholds=[0.5])
    assert posegauge.evaluate(labels, results).metrics["AP"] == exactly(expected[1])
    emptied = posegauge.load(labels, [])
    assert posegauge.evaluate(emptied, results, thresholds=[0.75]).metrics["AP"] == exactly(
        expected[2]
    )


def test_a_dataset_is_the_first_of_two_models():
    gt, results, expected = control()
    row = posegauge.compare(posegauge.load(gt, results), []).metrics["AP"]
    assert (row["a"], row["b"]) == exactly((expected[0], 0))


def test_a_table_takes_datasets_and_results_without_labels_before_them():
    gt, results, expected = control()
    models = {"some": posegauge.load(gt, results), "none": posegauge.evaluate(gt, [])}
    rows = posegauge.table(models).rows
    assert {row["name"]: row["metrics"]["AP"] for row in rows} == exactly(
        {"some": expected[0], "none": 0}
    )
    assert len(posegauge.table(list(models.values())).rows) == 2


def test_one_side_alone(sample):
    gt, predictions = beetles(images=2)
    assert posegauge.load(gt).to_frame().side.tolist() == ["label"] * 32
    alone = posegauge.load(predictions=predictions)
    assert alone.to_frame().x.tolist() == predictions["keypoints"][..., 0].ravel().tolist()
    assert refusal(posegauge.evaluate, alone).code == "no-annotations"
    with pytest.raises(TypeError, match="predictions"):
        posegauge.evaluate(posegauge.load(gt))


def test_only_a_project_has_runs():
    gt, results, _ = control()
    assert "project" in str(refusal(posegauge.evaluate, gt, results, split="test"))


def test_an_analysis_reports_only_its_own_options():
    gt, results, _ = control()
    settings = posegauge.measure_distances(posegauge.load(gt, results, thresholds=[0.9])).settings
    assert "thresholds" not in settings and settings["departures"] == []


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_depth_is_not_taken_for_a_flag(scale):
    points = (np.random.default_rng(0).normal(0, 0.1, (20, 17, 3)) + np.array([3, 3, 1.2])) * scale
    error = refusal(posegauge.load, posegauge.GroundTruth.from_arrays(range(20), points))
    assert error.code == "depth-for-flags" and "3D" in str(error)


def test_both_sides_need_the_same_dimensions():
    flat = posegauge.GroundTruth.from_arrays([1], [[[1, 2], [3, 4]]])
    deep = posegauge.Predictions.from_arrays([1], [[[1, 2, 3], [3, 4, 5]]], [1], dimensions=3)
    assert refusal(posegauge.load, flat, deep).code == "dimensions-differ"
