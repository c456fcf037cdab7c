import csv
import io
import json
import shutil
import statistics

import numpy as np
import pytest

import posegauge
from posegauge.analyses.table.marks import draws_of_mean, marks
from tests.support import (
    as_results,
    beetles,
    codes,
    control,
    exactly,
    read,
    reference_stats,
    refusal,
    run,
    write,
)


def noisy(predictions, pixels, seed):
    noise = np.random.default_rng(seed).normal(0, pixels, predictions["keypoints"].shape)
    return as_results({**predictions, "keypoints": predictions["keypoints"] + noise * (1, 1, 0)})


def test_seeds_give_the_mean_and_spread_of_the_references_figures(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, name in (("lr=1/s0", "model_a"), ("lr=1/s1", "model_b"), ("other", "model_a")):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(sample / f"{name}.json", tmp_path / folder / "results.json")
    arguments = ["lr=1=lr=1/s*/results.json", "lr=1/s1/results.json", "other/results.json"]
    done = run("table", sample / "gt.json", *arguments, "--json", "--resamples", 200)
    rows = json.loads(done.stdout)["rows"]
    assert [(row["name"], row["seeds"]) for row in rows] == [
        ("lr=1", 2),
        ("lr=1/s1", 1),
        ("other", 1),
    ]
    aps = [
        reference_stats(read(sample / "gt.json"), read(sample / f"model_{m}.json"))[0] for m in "ab"
    ]
    assert [row["metrics"]["AP"] for row in rows] == exactly([statistics.mean(aps), aps[1], aps[0]])
    assert [row["spread"]["AP"] for row in rows] == exactly([statistics.stdev(aps), None, None])
    # Two seeds so far apart say little about their mean.
    assert [row["marks"]["AP"] for row in rows] == ["tied", "best", None]


def test_the_marks_agree_with_compare_and_lower_pixels_are_better():
    gt, perfect = beetles(60)
    models = {
        name: noisy(perfect, px, seed)
        for seed, (name, px) in enumerate({"a": 5, "b": 5, "c": 9}.items())
    }
    result = posegauge.table(gt, models, protocol="deeplabcut", sigmas=0.03, resamples=300)
    for metric in ("AP", "rmse"):
        found = [row["marks"][metric] for row in result.rows]
        assert sorted(found[:2]) == ["best", "tied"] and found[2] is None
    assert posegauge.compare(gt, models["a"], models["b"], resamples=300).verdict == "inconclusive"
    assert "not comparable" in result.text("latex") and "not comparable" in result.text("csv")


def test_models_that_are_alike_are_seldom_told_apart_by_their_seeds():
    random, told = np.random.default_rng(0), 0
    for _ in range(400):
        values = random.normal(0.5, 0.01, (2, 3, 1))
        draws = [draws_of_mean(v, np.broadcast_to(v, (500, 3, 1)), random)[:, 0] for v in values]
        told += None in marks(values.mean(axis=(1, 2)), np.stack(draws, axis=1), False)
    assert told <= 400 * 0.05


def test_names_stay_text():
    gt, results, expected = control()
    names = ["=SUM(A1)", r"[a]_b & 50% \input{x} ~^", "x | <b>*y*\x1b"]
    result = posegauge.table(gt, dict.fromkeys(names, results), metrics="ap, AR", resamples=20)
    rows = list(csv.reader(io.StringIO(result.text("csv"))))
    assert rows[1][:3] == ["'=SUM(A1)", "1", repr(result.rows[0]["metrics"]["AP"])]
    latex = result.text("latex", percent=True)
    escaped = r"{[}a]\_b \& 50\% \textbackslash{}input\{x\} \textasciitilde{}\textasciicircum{}"
    assert rf"{escaped} & \textbf{{{100 * expected[0]:.1f}}} & " in latex
    assert r"| x \| \<b\>\*y\*\\x1b " in result.text()


def test_a_model_that_was_not_run_on_all_images_is_named():
    gt, perfect = beetles()
    models = {"whole": noisy(perfect, 5, 0), "half": noisy(perfect, 5, 0)[:44]}
    assert "images-differ" in codes(posegauge.table(gt, models, resamples=20).warnings)


@pytest.mark.parametrize(
    ("name", "start"),
    [("t.tex", b"% Needs"), ("t.csv", b"\xef\xbb\xbfmodel"), ("t.md", b"| Model")],
)
def test_the_outputs_ending_picks_the_format(tmp_path, name, start):
    gt, results, _ = control()
    files = write(tmp_path / "gt.json", gt), write(tmp_path / "dt.json", results)
    run("table", *files, "-o", tmp_path / name, "--resamples", 20)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert "output-is-input" in run("table", files[0], f"x={files[1]}", "-o", files[1]).stderr


def test_a_pattern_without_a_name_is_a_model_for_each_file(tmp_path):
    gt, results, _ = control()
    a, b = (write(tmp_path / f"{name}.json", results) for name in "ab")
    rows = posegauge.table(gt, str(tmp_path / "*.json"), resamples=10).rows
    assert [row["name"] for row in rows] == ["a", "b"]
    assert "Name both" in str(refusal(posegauge.table, gt, f"a={b}", a))
