import shutil

import numpy as np
import pytest

from posegauge import check, evaluate, evaluate_project, load_run
from tests.io.projects.folders import (
    errors,
    lightning_model,
    message,
    save,
    save_pair,
    save_slp,
    sleap_model,
    table,
)
from tests.support import codes, refusal

LIGHTNING = {"train": (2, 1.5), "val": (1, 4), "test": (2, 5.5)}


def test_sleap_pools_the_data_sets_of_a_split_although_their_videos_share_a_name(tmp_path):
    (tmp_path / "training_config.yaml").write_text(
        "model_config:\n  head_configs:\n    centroid: null\n    bottomup: {confmaps: {}}\n"
    )
    save_pair(tmp_path, "train.0", [0, 1])
    save_pair(tmp_path, "val.0", [2, 3])
    save_pair(tmp_path, "val.1", [2], scale=2)
    result = evaluate_project(tmp_path)
    assert errors(result) == {"train": (2, 1.5), "val": (3, round(13 / 3, 6))}
    assert codes(result.warnings) == set()
    assert load_run(tmp_path).split == "val"
    assert errors(evaluate_project(tmp_path, split="all")) == {"all": (5, 3.2)}


def test_the_first_sleap_nn_names_and_files_without_a_partner(tmp_path):
    sleap_model(tmp_path)
    save_slp(tmp_path / "labels_val_gt_0.slp", [0, 1, 2])
    save_slp(tmp_path / "pred_val_0.slp", [0, 1], scale=1)
    save_slp(tmp_path / "pred_test.slp", [5], scale=1)
    save_slp(tmp_path / "labels_train_gt_0.slp", [4])
    result = evaluate_project(tmp_path)
    assert errors(result) == {"val": (3, 1.5)}
    assert "frames-not-listed" in codes(result.warnings)
    assert [len(w.alike) for w in result.warnings if w.code == "split-skipped"] == [2]


def test_a_folder_of_sleap_models(tmp_path):
    for name, head, scale in (("a", "centroid", 0), ("b", "centered_instance", 1), ("c", "x", 0.2)):
        save_pair(sleap_model(tmp_path / "models" / name, head), "val", range(0, 80, 10), scale)
    result = evaluate_project(tmp_path)
    assert [run["name"] for run in result.runs] == ["b", "c"]
    assert "no poses of its own" in message(result, "run-skipped")
    assert "flatters it" in message(result, "top-down-flattered")
    assert (result.best[0]["run"], result.best[0]["beyond_chance"]) == ("c", True)
    assert tmp_path in load_run(tmp_path / "models").ground_truth.picture_folders
    assert refusal(evaluate_project, tmp_path / "models" / "a").code == "project-not-evaluated"


@pytest.mark.parametrize(
    "arrays",
    [
        {"metrics": {"dist.avg": np.float64(7)}},
        {"metrics": {"distance_metrics": {"avg": np.float64(7)}}},
        {"distance_metrics": {"avg": np.float32(7)}},
    ],
)
def test_sleaps_stored_figure_is_held_against_ours(tmp_path, arrays):
    save_pair(sleap_model(tmp_path), "val", [0, 1])
    np.savez_compressed(tmp_path / "metrics.val.npz", **arrays)
    assert "7.00, here 1.50" in message(evaluate_project(tmp_path), "stored-figure-differs")


@pytest.mark.parametrize(
    "file", ["predictions.csv", "image_preds/CollectedData.csv/predictions.csv"]
)
def test_lightning_pose_leaves_out_unused_frames(tmp_path, file):
    result = evaluate_project(lightning_model(tmp_path, predictions=file))
    assert errors(result) == LIGHTNING and codes(result.warnings) == set()
    assert load_run(tmp_path, split="validation").split == "val"


def test_an_unknown_set_is_not_dropped_silently(tmp_path):
    path = lightning_model(tmp_path) / "predictions.csv"
    path.write_text(path.read_text().replace("validation", "dev"))
    assert "says 'dev' for 1 frame" in message(evaluate_project(tmp_path), "split-incomplete")


def test_each_camera_is_a_run_and_no_rival(tmp_path):
    lightning_model(tmp_path, "top.csv", "predictions_top.csv")
    lightning_model(tmp_path, "side.csv", "predictions_side.csv", scale=2)
    (tmp_path / "config.yaml").write_text(
        "data:\n  csv_file:\n  - /far/top.csv\n  - C:\\far\\side.csv\n  view_names: [top, side]\n"
    )
    (tmp_path / "predictions_top_pixel_error.csv").write_text(",a,b,set\nx.png,1,,test\n")
    result = evaluate_project(tmp_path)
    assert [run["name"] for run in result.runs] == [f"{tmp_path.name}/{v}" for v in ("top", "side")]
    assert (errors(result, 1)["test"], result.best) == ((2, 11), [])
    assert "test pixel error 1.00, here 5.50" in message(result, "stored-figure-differs")


def test_an_old_model_takes_the_labels_of_its_data_folder(tmp_path):
    model = lightning_model(tmp_path / "outputs" / "2024-01-01" / "10-00-00")
    (model / ".hydra").mkdir()
    (model / "config.yaml").rename(model / ".hydra" / "config.yaml")
    (tmp_path / "data/mice/labeled-data").mkdir(parents=True)
    shutil.move(model / "CollectedData.csv", tmp_path / "data/mice")
    result = evaluate_project(tmp_path / "outputs")
    assert errors(result) == LIGHTNING and "run-labels-missing" in codes(result.warnings)
    assert load_run(model).ground_truth.picture_folders == (tmp_path / "data/mice",)
    shutil.rmtree(tmp_path / "data")
    assert "Copy that file" in str(refusal(evaluate_project, model))


def test_numbered_rows_are_the_labels_rows_and_no_set_is_no_split(tmp_path):
    save(table(scale=1).reset_index(drop=True), lightning_model(tmp_path) / "predictions.csv")
    result = evaluate_project(tmp_path)
    assert errors(result) == {"all": (6, 3.5)} and "split-lost" in codes(result.warnings)


def test_labels_that_were_never_trained_on_are_a_run_of_their_own(tmp_path):
    save(table([0], spelling=str), lightning_model(tmp_path) / "CollectedData_new.csv")
    save(table([0], scale=9, spelling=str), tmp_path / "predictions_new.csv")
    result = evaluate_project(tmp_path)
    assert (errors(result, 1), result.best) == ({"test": (1, 9)}, [])
    assert load_run(tmp_path).name == tmp_path.name


# The points are 10 pixels off, in a pose whose extent is 170 by 130.
@pytest.mark.parametrize(
    "stated, sigma, area",
    [("{}", 0.025, 22100), ("{oks_stddev: 0.1}", 0.1, 22100), ("{oks_scale: 9e4}", 0.025, 9e4)],
)
def test_sleap_nns_own_rules_of_oks(tmp_path, stated, sigma, area):
    (tmp_path / "training_config.yaml").write_text(f"trainer_config: {{eval: {stated}}}\n")
    save_pair(tmp_path, "val.0", [9])
    result = evaluate(tmp_path)
    assert result.metrics["mOKS"] == pytest.approx(np.exp(-100 / (2 * area * (2 * sigma) ** 2)))
    assert result.settings["departures"] == []
    assert evaluate(tmp_path, sigmas=0.2).metrics["mOKS"] > result.metrics["mOKS"]


def test_a_data_folder_from_before_any_training_has_labels_but_no_run(tmp_path):
    save(table(spelling=str), tmp_path / "CollectedData.csv")
    assert not [problem for problem in check(tmp_path, sigmas=0.1) if problem.severity == "error"]
    assert "data folder" in str(refusal(evaluate_project, tmp_path))


def test_a_data_set_without_predictions_is_missed_beside_one_that_has_some(tmp_path):
    save_pair(sleap_model(tmp_path), "val.0", [0])
    save_slp(tmp_path / "labels_gt.val.1.slp", [1, 2, 3])
    assert evaluate_project(tmp_path).runs[0]["splits"]["val"]["coverage"] == 0.25
