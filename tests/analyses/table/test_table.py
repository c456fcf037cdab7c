import csv
import io
import json
import shutil
import statistics

import numpy as np
import pytest

import posegauge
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


def test_equal_models_are_seldom_told_apart():
    gt, perfect = beetles(20)
    gt, told = posegauge.load_ground_truth(gt), 0
    for start in range(0, 160, 8):
        models = {f"m{seed}": noisy(perfect, 6, seed) for seed in range(start, start + 8)}
        rows = posegauge.table(gt, models, metrics="AP,capped_error", threads=1).rows
        told += any(None in (row["marks"]["AP"], row["marks"]["capped_error"]) for row in rows)
    assert told <= 2


def named(gt, results, count):
    """Predictions of the first keypoints alone."""
    names = gt["categories"][0]["keypoints"][:count]
    return {
        "images": gt["images"],
        "categories": [{"id": 1, "name": "beetle", "keypoints": names}],
        "annotations": [{**r, "keypoints": r["keypoints"][: 3 * count]} for r in results],
    }


def test_a_row_depends_on_no_other_and_has_not_found_a_keypoint_that_it_lacks():
    gt, perfect = beetles(10)
    results = noisy(perfect, 4, 0)
    models = {str(count): named(gt, results, count) for count in (8, 7, 6)}
    far = [{**r, "keypoints": r["keypoints"][:18] + [1e5, 1e5, 1] * 2} for r in results]
    expected = reference_stats(gt, far, kpt_oks_sigmas=np.full(8, 0.05))[0]
    together = posegauge.table(gt, models, metrics="AP,coverage")
    assert [row["metrics"]["coverage"] for row in together.rows] == exactly([1, 7 / 8, 6 / 8])
    assert together.rows[2]["metrics"]["AP"] == exactly(expected)
    assert "keypoints-lacking" in codes(together.warnings)
    finished = {name: posegauge.evaluate(gt, model) for name, model in models.items()}
    for at, (name, model) in enumerate(models.items()):
        for other in (
            posegauge.table(gt, {name: model}, metrics="AP,coverage").rows[0],
            posegauge.table(finished, metrics="AP,coverage").rows[at],
        ):
            assert other["metrics"] == together.rows[at]["metrics"]


@pytest.mark.parametrize("protocol", ["coco", "deeplabcut", "sleap", "ultralytics"])
def test_no_bold_figure_rewards_leaving_out_the_worst_points(protocol):
    gt, perfect = beetles(12)
    noise = np.random.default_rng(0).normal(0, 5, perfect["keypoints"].shape) * (1, 1, 0)
    whole = {**perfect, "keypoints": perfect["keypoints"] + noise}
    worst = np.linalg.norm(noise, axis=2, keepdims=True) > 8
    less = {**whole, "keypoints": np.where(worst, np.nan, whole["keypoints"])}
    for metrics in (None, "pixel_error,pixel_error_median,nme,pck,capped_error"):
        result = posegauge.table(
            gt, {"whole": whole, "less": less}, metrics=metrics, protocol=protocol
        )
        first, second = (row["marks"] for row in result.rows)
        assert all(first[name] == "best" for name in result.columns if second[name] == "best")
    assert result.rows[1]["metrics"]["pixel_error"] < result.rows[0]["metrics"]["pixel_error"]
    assert result.columns[-1] == "coverage" and str(result).startswith("whole is the best")


def test_a_baseline_gives_the_differences_of_compare_and_counts_the_seeds():
    gt, perfect = beetles(30)
    base, ours = noisy(perfect, 7, 0), noisy(perfect, 4, 1)
    models = {"Base": base, "ours": ours, "seeds": [ours, noisy(perfect, 6, 2)]}
    result = posegauge.table(gt, models, baseline="base")
    none, one, two = (row["differences"] for row in result.rows)
    expected = posegauge.compare(gt, base, ours).metrics["AP"]
    for part in ("difference", "low", "high"):
        assert one["AP"][part] == pytest.approx(expected[part])
    assert none is None and one["AP"]["verdict"] == "better"
    assert two["AP"]["low"] < 0 < two["AP"]["difference"]
    assert str(result).startswith("Against Base in AP, ours is better; seeds is not shown to")
    assert result.to_frame()["AP low"][1] == one["AP"]["low"]
    assert refusal(posegauge.table, gt, models, baseline="none").code == "option-invalid"


def test_without_sigmas_it_gives_the_errors_in_pixels():
    gt, perfect = beetles(5)
    del gt["categories"][0]["sigmas"]
    models = {
        str(shift): {**perfect, "keypoints": np.add(perfect["keypoints"], (shift, 0, 0))}
        for shift in (3, 1)
    }
    result = posegauge.table(gt, models)
    assert result.columns[0] == "pixel_error" and "AP" not in result.rows[0]["metrics"]
    assert [row["metrics"]["pixel_error"] for row in result.rows] == pytest.approx([3, 1])
    assert "sigmas-missing" in codes(result.warnings) and str(result).startswith("1 is the best")
    assert refusal(posegauge.table, gt, models, metrics="AP").code == "sigmas-missing"
    assert refusal(posegauge.table, gt, models, sigmas=[0.1, 0.1]).code != "sigmas-missing"


def test_angles_and_3d_errors_are_those_of_their_own_commands(data):
    markers, wham = (data / "motion" / "walk" / f"{name}.trc" for name in ("markers", "wham"))
    (row,) = posegauge.table(markers, wham, metrics="PA-MPJPE,left_knee/rmse").rows
    assert row["metrics"]["procrustes"] == pytest.approx(
        posegauge.measure_distances(markers, wham).errors["procrustes"]
    )
    knee = posegauge.measure_angles(markers, wham).angles["left_knee"]
    assert row["metrics"]["left_knee/rmse"] == pytest.approx(knee["rmse"])


def test_a_projects_runs_keep_their_own_test_frames(data):
    project = data / "projects" / "pups"
    runs = [posegauge.evaluate(project, run=f"shuffle{number}") for number in (1, 2)]
    for result in (posegauge.table(project), posegauge.table(runs)):
        assert [row["metrics"]["AP"] for row in result.rows] == exactly(
            [own.metrics["AP"] for own in runs]
        )
        assert "unpaired" in result.text()
    assert refusal(posegauge.table, {"seeds": runs}).code == "results-differ"


def test_latex_spells_out_what_pdflatex_cannot_read():
    gt, results, _ = control()
    latex = posegauge.table(gt, {"σ≥2 Dvořák--鼠": results}, metrics="AP").text("latex")
    assert (
        r"$\sigma$$\geq$2 Dvo\v{r}\'{a}k-{}-\ifdefined\Umathcode{鼠}\else{[U+9F20]}\fi{}" in latex
    )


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


def test_a_row_whose_mark_is_withheld_is_not_called_worse():
    gt, perfect = beetles(60)
    whole = noisy(perfect, 5, 0)
    result = posegauge.table(gt, {"whole": whole, "less": whole[1:]}, metrics="AR", resamples=200)
    assert [row["marks"]["AR"] for row in result.rows] == ["best", None]
    assert ["AR" in row["withheld"] for row in result.rows] == [False, True]
    assert "less is unmarked for finding" in str(result) and "beyond chance" not in str(result)


def test_seeds_may_come_from_a_glob(sample):
    seeds = {"both": sample.glob("model_?.json")}
    (row,) = posegauge.table(sample / "gt.json", seeds, metrics="AP", resamples=200).rows
    assert [run["source"][-12:] for run in row["runs"]] == ["model_a.json", "model_b.json"]


def test_images_that_ultralytics_never_showed_one_model_count_for_neither(sample, tmp_path):
    folder = shutil.copytree(sample / "yolo", tmp_path / "yolo")
    labels = folder / "labels" / "val" / "synthetic_001.txt"
    cells = labels.read_text().split(" ")
    labels.write_text(" ".join([*cells[:5], "-1", "-1", "0", *cells[8:]]))
    everywhere = read(folder / "runs" / "val" / "predictions.json")
    validated = [row for row in everywhere if row["image_id"] != "synthetic_001"]
    models = {"everywhere": everywhere, "validated": validated}
    rows = posegauge.table(folder / "data.yaml", models, metrics="AP", resamples=200).rows
    alone = posegauge.evaluate(folder / "data.yaml", validated).metrics["AP"]
    assert [(row["images"], row["metrics"]["AP"]) for row in rows] == [(39, alone)] * 2


def test_the_caption_gives_the_unit_of_pck_in_3d(sample):
    files = sample / "motion" / "truth.npy", sample / "motion" / "lifted.npy"
    assert "PCK is undefined" in posegauge.table(*files, metrics="pck").text()
    assert "threshold is 150 mm" in posegauge.table(*files, metrics="pck", unit="mm").text()


def test_results_of_distances_keep_their_figures_and_options(sample):
    gt, models = sample / "gt.json", (sample / "model_a.json", sample / "model_b.json")
    results = [posegauge.measure_distances(gt, model, pck_threshold=0.05) for model in models]
    table = posegauge.table(results)
    assert table.columns == ["pixel_error", "capped_error", "coverage", "pck"]
    assert [row["metrics"]["pck"] for row in table.rows] == pytest.approx([r.pck for r in results])
    results[1] = posegauge.measure_distances(gt, models[1])
    assert refusal(posegauge.table, results).code == "results-differ"
    assert posegauge.table(results, pck_threshold=0.1).settings["pck_threshold"] == 0.1


def test_results_of_angles_keep_their_figures(sample):
    markers, *systems = (sample / "motion" / f"marker{n}.trc" for n in ("s", "less", "less_b"))
    results = [posegauge.measure_angles(markers, system, lag=0.3) for system in systems]
    table = posegauge.table(results)
    assert [row["metrics"]["rmse"] for row in table.rows] == pytest.approx(
        [result.metrics["rmse"] for result in results]
    )
    assert "MAE (°)" in table.text()
