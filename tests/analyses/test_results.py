"""Every result can be shown, tabulated, saved and pickled, and never over labels or inputs."""

import json
import pickle
import shutil

import pandas as pd
import pytest

import posegauge
from tests.support import control, read, refusal, run, write

PAIR = "gt.json", "model_a.json"
RESULTS = {
    "evaluate": lambda: posegauge.evaluate(*PAIR),
    "project": lambda: posegauge.evaluate_project("project"),
    "distances": lambda: posegauge.measure_distances("project"),
    "diagnose": lambda: posegauge.diagnose("project"),
    "explain": lambda: posegauge.explain("project"),
    "compare": lambda: posegauge.compare("project", resamples=200),
    "table": lambda: posegauge.table("project", resamples=200),
    "audit": lambda: posegauge.audit("project"),
    "calibrate": lambda: posegauge.calibrate(["gt.json", "second_annotation.json"]),
    "track": lambda: posegauge.evaluate_tracks("video_gt.json", "video_model.json"),
    "screen": lambda: posegauge.screen("video_model.json"),
}


@pytest.fixture
def folder(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sample, tmp_path / "demo"))
    return tmp_path / "demo"


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_at_home_in_a_notebook(folder, name):
    result = RESULTS[name]()
    assert isinstance(result.dataset, posegauge.Dataset)
    assert "<table>" in result._repr_html_()
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict() and str(copy) == str(result)
    for suffix, sign in {
        ".md": "| ",
        ".tex": r"\toprule",
        ".html": "<table>",
        ".json": "{",
    }.items():
        copy.save(f"out{suffix}")
        assert sign in (folder / f"out{suffix}").read_text("utf-8")
    result.save("out.csv")
    saved, frame = pd.read_csv("out.csv"), result.to_frame()
    assert list(saved.columns) == list(frame.columns) and len(saved) == len(frame) > 0


def test_names_stay_text_in_every_medium(tmp_path):
    gt, results, _ = control()
    gt["categories"][0]["keypoints"][0] = name = "=<b>1</b>|_&"
    result = posegauge.measure_distances(gt, results)
    assert name not in result._repr_html_() and "&lt;b&gt;" in result._repr_html_()
    texts = {".md": r"=\<b\>1\</b\>\|\_\&", ".tex": r"\textbar{}\_\&", ".csv": f"'{name}"}
    for suffix, text in texts.items():
        result.save(tmp_path / f"out{suffix}")
        assert text in (tmp_path / f"out{suffix}").read_text("utf-8")


@pytest.mark.parametrize("command", ["evaluate", "check", "distances", "diagnose"])
def test_the_saved_json_is_the_printed_one(folder, command):
    done = run(command, *PAIR, "--json", "-o", "out.json")
    assert read("out.json") == json.loads(done.stdout)
    assert run(command, *PAIR, "-o", "out.json").exit_code == 0


@pytest.mark.parametrize(
    "words",
    [
        "evaluate gt.json model_a.json -o model_a.json",
        "evaluate gt.json model_a.json --skeleton sigmas.json -o sigmas.json",
        "track video_gt.json video_model.json --keypoint-map map.csv -o map.csv",
        "screen video_model.json --skeleton sigmas.json --pick 2 -o sigmas.json",
        "table gt.json a=model_a.json b=model_b.json -o model_b.json",
        "audit gt.json -o project/labeled-data/*/*.csv",
        "screen video_model.json -o project/labeled-data/*/*.csv",
        "evaluate project -o project/evaluation-results*/*/*/*200.csv",
        "convert project -o second_annotation.json",
        "calibrate gt.json second_annotation.json -o video_gt.json",
    ],
)
def test_no_output_replaces_an_input_or_labels(folder, words):
    names = list(posegauge.Skeleton.preset("coco").keypoints)
    write(folder / "sigmas.json", {"keypoints": names, "sigmas": 0.1})
    (folder / "map.csv").write_text("nose,nose\n")
    *arguments, pattern = words.split()
    target = next(folder.glob(pattern))
    before, done = target.read_bytes(), run(*arguments, target)
    assert (done.exit_code, target.read_bytes()) == (2, before)
    assert "output-" in done.stderr


def test_picks_replace_picks_but_no_sleap_project(folder, data):
    predictions = data / "video/clip.predictions.slp"
    labels = shutil.copyfile(data / "video/clip.2node.slp", folder / "labels.v001.slp")
    assert "output-holds-labels" in run("screen", predictions, "--pick", 2, "-o", labels).stderr
    assert labels.read_bytes() == (data / "video/clip.2node.slp").read_bytes()
    for _ in range(2):
        assert run("screen", "video_model.json", "--pick", 2, "-o", "picks.slp").exit_code == 0


def test_converted_labels_are_replaced_only_while_unchanged(folder):
    for _ in range(2):
        posegauge.convert("project", "labels.json")
    posegauge.convert("labels.json", "again.json")
    posegauge.convert("labels.json", "again.json")
    assert refusal(posegauge.convert, "labels.json", "labels.json").code == "output-is-input"
    mended = read("labels.json")
    mended["annotations"][0]["keypoints"][0] += 1
    write(folder / "labels.json", mended)
    assert refusal(posegauge.convert, "project", "labels.json").code == "output-holds-labels"
