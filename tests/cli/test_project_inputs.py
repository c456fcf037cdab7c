import json
import re
import subprocess
import sys

import pytest

from posegauge.cli.sample.project import write_project
from tests.io.projects.folders import (
    FRAMES,
    add_run,
    labelled_project,
    lightning_model,
    save,
    table,
    training_set,
)
from tests.support import CASES, read, run

FILES = CASES / "control" / "gt.json", CASES / "control" / "dt.json"


@pytest.fixture
def root(tmp_path):
    add_run(
        labelled_project(tmp_path / "mice"), shuffle=1, scale=2, train=(0, 1, 2, 5), test=(3, 4)
    )
    add_run(tmp_path / "mice", shuffle=2)
    return tmp_path / "mice"


def document(*arguments):
    done = run(*arguments, "--json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def test_evaluate_shows_all_runs_unless_narrowed(root):
    assert [list(r["splits"]) for r in document("evaluate", root)["runs"]] == [
        ["train", "test"]
    ] * 2
    (only,) = document("evaluate", root, "--run", "shuffle1", "--split", "TEST")["runs"]
    assert only["splits"].keys() == {"test"}
    lines = run("evaluate", root, "--verbose").stdout.split("\n")
    assert ["pixel", "error", "2.50", "5.50"] in map(str.split, lines)
    assert "sigma_sweep" in document("evaluate", root, "--sigma-sweep")


def test_a_gate_holds_for_every_run_on_its_test_frames(root):
    done = run("evaluate", root, "--fail-under", "AP=0.99", "--sigmas", "0.05")
    assert done.exit_code == 1 and "shuffle1_100-snapshot-100' on test" in done.stderr
    assert run("evaluate", root, "--fail-under", "AP=0.5").exit_code == 0


def test_a_command_takes_the_last_run_on_test_and_says_so(root):
    assert "shuffle2_100-snapshot-100', split test (2 frames)" in run("distances", root).stderr
    found = document("distances", root)
    assert (found["pixel_error"], found["settings"]["cutoff"]) == (pytest.approx(5.5), 0.5)
    found = document("distances", root, "--run", "shuffle1", "--split", "train", "--cutoff", "0")
    assert (found["pixel_error"], found["kept"]) == (pytest.approx(6), 1)
    assert found["settings"]["project"]["split"] == "train"


def test_runs_with_different_test_frames_are_compared_each_on_its_own(root):
    compared = document("compare", root, "--on", "pixel_error")["pixels"]["pixel_error"]
    assert (compared["a"], compared["b"]) == pytest.approx((9, 5.5))
    assert "unpaired" in run("compare", root, "--on", "pixel_error").stdout
    assert "takes 2 runs" in run("compare", root, "--run", "shuffle1").stderr


def test_the_gate_uses_the_frames_that_both_runs_held_out(root):
    done = run("gate", root)
    assert "split test (1 frame)" in done.stderr and "splits-differ" in done.stderr
    add_run(root, shuffle=3, train=(2, 3, 4, 5), test=(0, 1))
    done = run("gate", root)
    assert done.exit_code == 2 and "no test frame in common" in done.stderr


def test_compare_takes_two_model_folders(tmp_path):
    done = run("compare", *(lightning_model(tmp_path / name) for name in "ab"), "--resamples", 10)
    assert done.exit_code == 0 and "runs 'a', 'b', split test" in done.stderr


def test_diagnose_says_whose_rules_it_used(root):
    assert "coco-rules" in {warning["code"] for warning in document("diagnose", root)["warnings"]}


def test_a_baseline_may_be_a_run(tmp_path):
    write_project(tmp_path)
    done = run("report", tmp_path, "--baseline", "shuffle2", "-o", tmp_path / "report.html")
    assert done.exit_code == 0
    assert re.search(
        r"B, is \S*shuffle1\S* the baseline, A, is \S*shuffle2",
        (tmp_path / "report.html").read_text("utf-8"),
    )


def test_other_predictions_can_follow_a_project(root, tmp_path):
    other = save(table(scale=3), tmp_path / "other.csv")
    assert document("distances", root, other)["pixel_error"] == pytest.approx(10.5)
    assert "training-frames" in run("distances", root, other).stderr
    found = document("distances", root, other, "--run", "shuffle1")
    assert found["pixel_error"] == pytest.approx(13.5)


@pytest.mark.parametrize("command", ["check", "audit"])
@pytest.mark.parametrize("evaluated", [False, True])
def test_commands_about_labels_take_all_of_todays(tmp_path, command, evaluated):
    labelled_project(tmp_path)
    if evaluated:
        add_run(tmp_path)
    later = table([6], parts=("left_ear", "nose"), names=["labeled-data/c/img0.png"])
    save(later, tmp_path / "labeled-data/c/CollectedData_me.csv")
    save(table([0]) * float("nan"), tmp_path / "labeled-data/d/CollectedData_me.csv")
    done = run(command, tmp_path)
    assert done.exit_code == 0 and "all 7 labelled frames" in done.stderr


def test_converted_sides_score_as_the_project_does(root, tmp_path):
    gt, found = tmp_path / "gt.json", tmp_path / "found.json"
    assert run("convert", root, "-o", gt).exit_code == 0
    assert run("convert", root, "--predictions", "-o", found).exit_code == 0
    assert [image["file_name"] for image in read(gt)["images"]] == FRAMES[4:]
    assert document("distances", gt, found)["pixel_error"] == pytest.approx(5.5)


def test_calibrate_takes_a_projects_scorers(tmp_path):
    save(table() + 2, labelled_project(tmp_path) / "labeled-data/a/CollectedData_you.csv")
    assert run("calibrate", tmp_path).exit_code == 0


def test_no_output_replaces_a_file_of_the_project(root):
    for labels in (root / "labeled-data/a", training_set(root)):
        done = run("audit", root, "-o", labels / "CollectedData_me.csv")
        assert done.exit_code == 2 and "output-holds-labels" in done.stderr


def test_files_are_no_project(tmp_path):
    assert "is for a project" in run("evaluate", *FILES, "--split", "test").stderr
    assert "project-unknown" in run("evaluate", tmp_path).stderr
    (tmp_path / "config.yaml").write_text("val: images\nkpt_shape: [3, 3]\n")
    assert "is for a project" in run("check", tmp_path / "config.yaml", "--run", "x").stderr


def test_two_files_import_nothing_of_projects():
    script = (
        "import sys; from posegauge.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "sys.exit(any('project' in name for name in sys.modules if 'posegauge' in name))"
    )
    subprocess.run([sys.executable, "-c", script, "evaluate", *FILES], check=True)


def test_figures_on_the_training_frames_say_so(root):
    done = run("table", root, "--split", "train", "--resamples", "200")
    assert "training-frames" in done.stderr and "of the split 'train'" in done.stdout
    assert "training-frames" not in run("distances", root).stderr


def test_converting_says_that_unique_bodyparts_are_lost(data, tmp_path):
    for side in ([], ["--predictions"]):
        done = run("convert", data / "projects" / "pups", *side, "-o", tmp_path / "a.json")
        assert "unique-bodyparts-left-out" in done.stderr
