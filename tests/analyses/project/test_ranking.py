"""Which run is called best, and on what grounds."""

import numpy as np
import pytest

import posegauge
from tests.io.projects.folders import (
    PARTS,
    add_run,
    errors,
    labelled_project,
    lightning_model,
    message,
    save,
    save_pair,
    save_slp,
    sleap_model,
    table,
)
from tests.support import codes, refusal, run

# Half the longer side of the box around the pose in ``folders``.
CAP = 85


def words(result):
    return " ".join(str(result).split())


def held_out(result, index):
    found = result.runs[index]
    return found["splits"][found["held_out"]]


@pytest.mark.parametrize("deleted", ["point", "keypoint", "frame", "row"])
def test_a_copy_with_less_in_it_is_never_best(tmp_path, deleted):
    whole = table(scale=10)
    save(whole, add_run(labelled_project(tmp_path), shuffle=1))
    less = whole.copy()
    if deleted in ("point", "frame"):
        less.iloc[5, : 3 if deleted == "point" else None] = np.nan
    less = {"keypoint": table(scale=10, parts=PARTS[:2]), "row": whole[:5]}.get(deleted, less)
    save(less, add_run(tmp_path, shuffle=2))
    result = posegauge.evaluate_project(tmp_path)
    # The test frames' three points are 50 and 60 pixels off.
    kept = {"point": [50] * 3 + [60] * 2, "keypoint": [50, 60] * 2}.get(deleted, [50] * 3)
    row = held_out(result, 1)
    assert (row["images"], row["error_cap"], row["coverage"]) == (2, CAP, len(kept) / 6)
    assert row["capped_error"] == pytest.approx((sum(kept) + CAP * (6 - len(kept))) / 6)
    assert "shuffle1" in result.best[0]["run"]
    assert ("frames-not-listed" in codes(result.warnings)) == (deleted == "row")


def test_deleting_only_points_beyond_the_cap_does_not_win_the_tie(tmp_path):
    less = table(scale=16)
    less.iloc[5] = np.nan
    save(less, add_run(labelled_project(tmp_path), shuffle=1))
    add_run(tmp_path, shuffle=2, scale=16)
    (best,) = posegauge.evaluate_project(tmp_path).best
    assert "shuffle2" in best["run"] and not best["beyond_chance"]


def test_frames_that_a_sleap_run_does_not_list_are_missed_in_every_command(tmp_path):
    for name, listed in (("half", range(4)), ("whole", range(8))):
        folder = sleap_model(tmp_path / name)
        save_slp(folder / "labels_gt.val.slp", range(8))
        save_slp(folder / "labels_pr.val.slp", listed, scale=0.01)
    result = posegauge.evaluate_project(tmp_path)
    assert [held_out(result, i)["metrics"]["AR"] for i in (0, 1)] == [0.5, 1]
    assert (result.best[0]["run"], held_out(result, 0)["coverage"]) == ("whole", 0.5)
    assert posegauge.evaluate(tmp_path, run="half").metrics["AR"] == 0.5
    assert run("evaluate", tmp_path, "--run", "half", "--fail-under", "AR=0.8").exit_code == 1
    as_sleap = posegauge.evaluate_project(tmp_path, only_predicted_images=True)
    assert (held_out(as_sleap, 0)["metrics"]["AR"], as_sleap.best[0]["run"]) == (1, "whole")


def test_a_row_that_lightning_poses_predictions_lack_is_missed(tmp_path):
    path = lightning_model(tmp_path) / "predictions.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    row = held_out(posegauge.evaluate_project(tmp_path), 0)
    assert (row["images"], row["coverage"]) == (2, 0.5)


@pytest.fixture
def models(tmp_path):
    """The first is the most exact, but only on the one frame that it was trained on."""
    for name, frames, scale in (("a", [0], 0.1), ("b", range(1, 6), 1), ("c", range(1, 6), 2)):
        save_pair(sleap_model(tmp_path / name), "train", [0], scale)
        save_pair(tmp_path / name, "val", frames, scale)
    return tmp_path


def test_a_run_validated_on_its_training_frames_has_no_held_out_figure(models):
    result = posegauge.evaluate_project(models)
    assert (result.runs[0]["held_out"], list(result.runs[0]["splits"])) == (None, ["train"])
    assert (result.best[0]["run"], len(result.best[0]["rivals"])) == ("b", 1)
    assert message(result, "held-out-trained-on").startswith("'a': this run has no val figure")
    assert refusal(posegauge.load, models, run="a", split="val").code == "split-unknown"
    assert refusal(posegauge.compare, models, run=["a", "b"]).code == "splits-differ"
    assert len(posegauge.table(models).rows) == 2
    limit = "--fail-over", "capped_error=50"
    assert [run("evaluate", models, "--run", name, *limit).exit_code for name in "ab"] == [1, 0]


def test_training_frames_among_the_held_out_ones_are_taken_out(tmp_path):
    save_pair(sleap_model(tmp_path), "train", [0, 1])
    save_pair(tmp_path, "val", [1, 2, 3])
    assert errors(posegauge.evaluate_project(tmp_path)) == {"train": (2, 1.5), "val": (2, 3.5)}


@pytest.mark.parametrize("frames", [range(100, 300, 20), range(300, 500, 20)])
def test_runs_are_paired_only_on_the_same_frames(tmp_path, frames):
    save_pair(sleap_model(tmp_path / "early"), "val", range(100, 300, 20), scale=0.1)
    save_pair(sleap_model(tmp_path / "late"), "val", frames, scale=0.005)
    result, same = posegauge.evaluate_project(tmp_path), frames[0] == 100
    (best,) = result.best
    (rival,) = best["rivals"]
    assert (best["run"], best["beyond_chance"], rival["p_value"] < 0.05) == ("late", True, True)
    assert (rival["paired"], rival["shared_images"]) == (same, 10 * same)
    assert rival["difference"] == pytest.approx(19.1 - 0.005 * (np.mean(frames) + 1))
    assert ("unpaired" in words(result)) != same


def test_a_run_that_was_shown_the_animals_has_no_sure_lead(tmp_path):
    for name, head, scale in (("a", "centered_instance", 0.001), ("b", "multi_instance", 0.1)):
        save_pair(sleap_model(tmp_path / name, head), "val", range(0, 200, 20), scale)
    result = posegauge.evaluate_project(tmp_path)
    assert result.best[0]["rivals"][0]["verdict"] == "worse" and not result.best[0]["beyond_chance"]
    assert "was shown where the animals are" in words(result)


def test_each_video_is_shown_and_one_that_stands_out_is_named(tmp_path):
    found = table(scale=1)
    found.iloc[:3, 0::3] += 70
    save(found, add_run(labelled_project(tmp_path), train=(2,), test=(0, 1, 3, 4, 5)))
    result = posegauge.evaluate_project(tmp_path)
    videos = held_out(result, 0)["per_video"]
    assert {name: row["pixel_error"] for name, row in videos.items()} == {"a": 5, "b": 71.5}
    assert "b 2 71.50 100.0%" in words(result) and "'b'" in message(result, "video-stands-out")


def test_many_runs_fit_on_one_screen(tmp_path):
    for shuffle in range(1, 13):
        add_run(
            labelled_project(tmp_path), shuffle=shuffle, scale=shuffle, test=(0, 4, 5), train=(1,)
        )
    lines = str(posegauge.evaluate_project(tmp_path)).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert "adds 5 runs" in " ".join(lines)
