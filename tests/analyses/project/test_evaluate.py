import json

import pytest

import posegauge
from tests.io.projects.folders import add_run, labelled_project, save, table, training_set
from tests.support import codes, read, run


@pytest.mark.parametrize("case", range(5))
def test_the_tools_own_figures(shared, case):
    expected = read(shared / "golden" / "projects.json")[case]
    result = posegauge.evaluate_project(shared / "data" / expected["project"], expected["run"])
    (run,) = json.loads(json.dumps(result.to_dict(), allow_nan=False))["runs"]
    assert list(run["splits"]) == list(expected["splits"])
    # DeepLabCut 2 stores two places.
    tolerance = 0.005 if "results.csv" in expected["source"] else 1e-4
    for split, figures in expected["splits"].items():
        found, metrics = run["splits"][split], figures.pop("metrics", {})
        assert {name: found[name] for name in figures} == pytest.approx(figures, abs=tolerance)
        assert {name: found["metrics"][name] for name in metrics} == pytest.approx(
            metrics, abs=1e-6
        )
        assert bool(found["stored"]) == ("wheel" not in expected["project"])
    assert not codes(result.warnings) & {"stored-figure-differs", "labels-changed"}


def test_a_loaded_run_gives_the_same_figures_and_keeps_its_individuals(data):
    run = posegauge.load_run(data / "projects" / "pups", "shuffle1")
    result = posegauge.evaluate(run.ground_truth, run.predictions, **run.options)
    assert result.metrics["rmse_pcutoff"] == pytest.approx(7.1806, abs=1e-4)
    assert result.settings["project"]["split"] == "test"
    assert set(run.ground_truth.tracks) == {"pup1", "pup2", "pup3"}


def test_two_test_frames_prove_nothing(tmp_path):
    worse = table(scale=3)
    worse.iloc[4, 0::3] -= 6
    worse.iloc[5, 0::3] += 6
    save(worse, add_run(labelled_project(tmp_path), shuffle=1))
    add_run(tmp_path, shuffle=2)
    result = posegauge.evaluate_project(tmp_path)
    (best,) = result.best
    assert "shuffle2" in best["run"] and not best["beyond_chance"]
    assert best["rivals"][0]["difference"] == pytest.approx(11)
    assert "could be chance" in " ".join(str(result).split())
    assert posegauge.evaluate_project(tmp_path, split="train").best == []
    assert result.scalars("x/")[f"x/{best['run']}/test/pixel_error"] == pytest.approx(5.5)
    assert [row["images"] for row in result.rows()] == [4, 2, 4, 2]


def test_without_sigmas_the_pixel_errors_remain(tmp_path):
    add_run(labelled_project(tmp_path))
    result = posegauge.evaluate_project(tmp_path, protocol="coco")
    test = result.runs[0]["splits"]["test"]
    assert (test["pixel_error"], test["metrics"]["AP"]) == (5.5, None)
    assert codes(result.warnings) == {"sigmas-missing"}


def test_the_files_of_a_project_say_that_they_pool_its_splits(tmp_path):
    file = add_run(labelled_project(tmp_path))
    labels = training_set(tmp_path) / "CollectedData_me.csv"
    assert "training frames" in run("evaluate", labels, file, "--protocol", "deeplabcut").stdout
    assert "training frames" not in run("evaluate", tmp_path, "--sigma-sweep").stdout
