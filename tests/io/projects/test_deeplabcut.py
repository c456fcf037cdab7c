import os
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from posegauge import evaluate_project, load, load_run, measure_distances
from tests.io.projects.folders import (
    CONFIG,
    FRAMES,
    PARTS,
    POSE,
    add_run,
    errors,
    labelled_project,
    message,
    results,
    save,
    save_split,
    table,
    training_set,
)
from tests.support import codes, refusal, run

USUAL = {"train": (4, 2.5), "test": (2, 5.5)}
HEADER = (
    ",Training iterations:,%Training dataset,Shuffle number, Train error(px), Test error(px),"
    "p-cutoff used,Train error with p-cutoff,Test error with p-cutoff\n"
)


@pytest.fixture
def root(tmp_path):
    return labelled_project(tmp_path / "mice [copy]")


def test_a_split_counts_rows_in_the_labels_own_order(root):
    path = add_run(root, suffix=".h5", train=(0, 1, 2, 3, -1), test=(4, 5, -1))
    save(table([5, 3, 1, 0, 2, 4], scale=1), path)
    result = evaluate_project(root / "config.yaml")
    assert errors(result) == USUAL
    assert codes(result.warnings) == set()
    test = result.runs[0]["splits"]["test"]
    assert (test["coverage"], test["kept"], result.runs[0]["cutoff"]) == (1, 2 / 3, 0.5)


def test_windows_separators_in_an_old_table(root):
    def windows(name):
        return name.replace("/", "\\")

    path = add_run(root, suffix=".h5", names=[windows(name) for name in FRAMES[:4]])
    table(scale=1, spelling=windows).to_hdf(path, key="df_with_missing", format="table", mode="w")
    save(table(spelling=windows), training_set(root) / "CollectedData_me.h5")
    result = evaluate_project(root)
    assert errors(result) == USUAL and codes(result.warnings) == set()


def test_an_unreadable_h5_gives_way_to_its_csv(root):
    add_run(root)
    (training_set(root) / "CollectedData_me.h5").write_text("version https://git-lfs")
    assert errors(evaluate_project(root)) == USUAL


def test_iterations_have_their_own_splits_and_names(root):
    add_run(root, iteration=10, train=(2, 3, 4, 5), test=(0, 1))
    add_run(root, iteration=2)
    result = evaluate_project(root)
    assert [run["name"].split("/")[0] for run in result.runs] == ["iteration-2", "iteration-10"]
    assert [errors(result, run)["test"] for run in (0, 1)] == [(2, 5.5), (2, 1.5)]
    assert load_run(root).name == result.runs[1]["name"]


def test_a_run_is_chosen_by_any_unique_part_of_its_name(root):
    for shuffle, snapshot in ((1, 100), (10, 100), (10, 1000)):
        add_run(root, shuffle, snapshot=snapshot)
    assert "shuffle1_100" in load_run(root, "SHUFFLE1").name
    assert load_run(root, "shuffle10_100").name.endswith("snapshot-100")
    assert refusal(load_run, root, "shuffle10").code == "run-ambiguous"
    assert "shuffle10_1000-snapshot-1000" in str(refusal(load_run, root, "shuffle3"))
    assert len(evaluate_project(root, "shuffle10").runs) == 2
    assert refusal(load_run, root, split="val").code == "split-unknown"


def test_results_under_a_model_prefix_are_found(root):
    add_run(root)
    shutil.copytree(root / "evaluation-results", root / "augmented" / "evaluation-results")
    names = [run["name"] for run in evaluate_project(root).runs]
    assert sorted(name.split("/")[0] for name in names) == ["augmented", "evaluation-results"]


def test_a_run_is_scored_against_the_labels_that_it_saw(root):
    add_run(root)
    today = table(range(3, 7), names=[*FRAMES[3:], "labeled-data/a/img9.png"])
    today.iloc[2, 0] += 40
    save(today, root / "labeled-data/a/CollectedData_me.csv")
    result = evaluate_project(root)
    assert errors(result) == USUAL
    assert "1 frame added, 1 frame changed" in message(result, "labels-changed")


def test_without_its_labels_the_split_counts_the_predictions_rows(root):
    add_run(root)
    (training_set(root) / "CollectedData_me.csv").unlink()
    result = evaluate_project(root)
    assert errors(result) == USUAL and "run-labels-missing" in codes(result.warnings)


@pytest.mark.parametrize("evaluated_again", [False, True])
def test_labels_rewritten_for_a_later_shuffle_do_not_move_the_split(root, evaluated_again):
    path = add_run(root, names=FRAMES[:4])
    rows, names = [6, *range(6)], ["labeled-data/0/img0.png", *FRAMES]
    save(table(rows, names=names), training_set(root) / "CollectedData_me.csv")
    if evaluated_again:
        save(table(rows, scale=1, names=names), path)
    result = evaluate_project(root)
    assert errors(result) == {**USUAL, **({"test": (3, 6)} if evaluated_again else {})}
    assert ("split-outdated" if evaluated_again else "frames-not-evaluated") in codes(
        result.warnings
    )


class Command:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("damage", ["absent", "cut", "code", "other rows", "no list"])
def test_a_lost_split_leaves_all_frames_with_a_warning(root, damage):
    add_run(root)
    path = save_split(root, test=(4, 99) if damage == "other rows" else (4, 5))
    content = {
        "cut": path.read_bytes()[:40],
        "code": pickle.dumps([Command(root / "ran"), [0], [1]]),
        "no list": pickle.dumps({"train": 1}),
    }
    if damage == "absent":
        path.unlink()
    elif damage in content:
        path.write_bytes(content[damage])
    result = evaluate_project(root)
    assert errors(result) == {"all": (6, 3.5)}
    assert "flatter" in message(result, "split-lost") and not (root / "ran").exists()
    assert load_run(root).split == "all"


def test_frames_outside_the_split_and_training_frames_in_a_figure_are_named(root):
    add_run(root, train=(0, 1, 2), test=(2, 3))
    result = evaluate_project(root)
    assert "2 labelled frames" in message(result, "split-incomplete")
    assert "1 of its 2 test frames" in message(result, "held-out-trained-on")
    assert errors(evaluate_project(root, split="all")) == {"all": (4, 2.5)}


def test_a_shuffle_without_test_frames_says_so(root):
    add_run(root, train=range(6), test=())
    result = evaluate_project(root)
    assert errors(result) == {"train": (6, 3.5)} and "training-frames" in codes(result.warnings)


@pytest.mark.parametrize(
    "row, said",
    [
        ("2.5,5.5,0.5,2.5,5.5", None),
        ("2.5,5.4,0.5,2.5,5.5", "test pixel error 5.40, here 5.50"),
        ("2.5,5.5,0.95,1.0,5.5", "its cut-off was 0.95"),
    ],
)
def test_stored_figures_are_held_against_ours(root, row, said):
    add_run(root)
    stored = results(root) / "DLC_resnet50_miceMay1shuffle1_200-results.csv"
    stored.write_text(f"{HEADER}0,100,66,1,9,9,0.5,9,9\n1,100,66,1,{row}\n2,200,66,1,1,1,0.5,1,1\n")
    result = evaluate_project(root)
    assert result.runs[0]["splits"]["train"]["stored"]["pixel_error"] == 2.5
    if said:
        assert said in message(result, "stored-figure-differs")
    else:
        assert "stored-figure-differs" not in codes(result.warnings)
        assert "stored-figure-differs" not in codes(evaluate_project(root, cutoff=0.95).warnings)


@pytest.mark.parametrize("file", ["dist_100.csv", "predicted_poses_100.h5"])
def test_version_2_with_several_animals_has_errors_but_no_poses(root, file):
    shutil.rmtree(root / "labeled-data")
    points = [("me", who, part) for who in ("m1", "m2") for part in PARTS] + [
        ("me", "single", "cup")
    ]
    xy = np.tile(np.r_[POSE, POSE + 300, [[5, 5]]], (6, 1, 1))
    distances = np.arange(1.0, 7)[:, None].repeat(7, axis=1)
    distances[:, 6], distances[5, :3] = 10, np.nan
    confidences = np.where(distances == 10, 0.1, 0.9)

    def frame(names, level, *values, index=None):
        columns = [(*point, name) for point in points for name in names]
        levels = ["scorer", "individuals", "bodyparts", level]
        columns = pd.MultiIndex.from_tuples(columns, names=levels)
        return pd.DataFrame(np.dstack(values).reshape(6, -1), index, columns)

    save(frame("xy", "coords", xy, index=FRAMES), training_set(root) / "CollectedData_me.csv")
    save_split(root)
    if file.endswith(".csv"):
        found = frame(("rmse", "conf"), "metrics", distances, confidences)
    else:
        found = frame(
            ("x", "y", "conf"), "coordinates", xy[..., 0] + distances, xy[..., 1], confidences
        )
    save(found, results(root) / file)
    (results(root) / "DLC_dlcrnetms5_miceMay1shuffle1_100-snapshot-100_full.pickle").touch()
    result = evaluate_project(root)
    test = result.runs[0]["splits"]["test"]
    assert result.runs[0]["name"] == "DLC_dlcrnetms5_miceMay1shuffle1_100-snapshot-100"
    assert test["pixel_error"] == pytest.approx((6 * 5 + 3 * 6 + 2 * 10) / 11)
    assert test["pixel_error_confident"] == pytest.approx((6 * 5 + 3 * 6) / 9)
    assert (test["coverage"], test["metrics"]["AP"]) == (11 / 14, None)
    assert "no AP" in message(result, "poses-absent") and "n/a" not in str(result)
    assert refusal(load_run, root).code == "poses-absent"
    save(found[:5], results(root) / file)
    assert refusal(evaluate_project, root).code == "run-outdated"


def test_a_top_down_run_without_a_detector_is_flattered(root):
    add_run(root).unlink()
    name = "DLC_Resnet50_miceMay1shuffle1_{}snapshot_best-20.csv"
    for detector in ("", "detector_10_"):
        save(
            table(scale=1), results(root, kind="evaluation-results-pytorch") / name.format(detector)
        )
    (train := results(root, kind="dlc-models-pytorch") / "train").mkdir(parents=True)
    (train / "pytorch_config.yaml").write_text("device: auto\nmethod: td\n")
    assert "shuffle1_snapshot_best" in message(evaluate_project(root), "top-down-flattered")


def test_one_damaged_run_does_not_hide_the_others(root):
    add_run(root, shuffle=1).write_text("damaged")
    add_run(root, shuffle=2)
    result = evaluate_project(root)
    assert len(result.runs) == 1 and "shuffle1" in message(result, "run-skipped")
    assert refusal(evaluate_project, root, "shuffle1").code == "structure-invalid"


def test_a_project_that_was_never_evaluated_says_what_to_run(root):
    assert "deeplabcut.evaluate_network" in str(refusal(evaluate_project, root))
    assert f"Did you mean {root}?" in str(refusal(evaluate_project, root / "labeled-data"))
    assert refusal(evaluate_project, root / "absent").code == "file-unreadable"


def test_a_config_runs_no_code_and_its_cutoff_is_checked(root):
    add_run(root)
    tag = f"x: !!python/object/apply:os.mkdir ['{root / 'ran'}']\n"
    (root / "config.yaml").write_text(CONFIG + tag)
    assert errors(evaluate_project(root)) == USUAL and not (root / "ran").exists()
    (root / "config.yaml").write_text(CONFIG.replace("0.5", "60"))
    assert "pcutoff is 60" in str(refusal(evaluate_project, root))


def test_a_loaded_run_keeps_names_limbs_and_the_way_to_its_images(root):
    add_run(root)
    run = load_run(root)
    truth = run.ground_truth
    assert [truth.images.file_name(image) for image in range(2)] == FRAMES[4:]
    assert truth.picture_folders == (root,)
    assert truth.categories[0].skeleton.limbs == ((0, 1),)
    assert run.options == {"protocol": "deeplabcut", "cutoff": 0.5}


def test_another_protocol_leaves_the_pixel_errors_alone(root):
    add_run(root, scale=10)
    result = evaluate_project(root, protocol="coco", sigmas=0.001)
    assert errors(result)["test"] == (2, 55)
    assert result.runs[0]["splits"]["test"]["metrics"]["AP50"] == 0


def test_a_backup_of_a_videos_folder_does_not_replace_its_labels(root):
    add_run(root)
    save(table(range(3, 6)) + 50, root / "labeled-data/a backup/CollectedData_me.csv")
    save(table(range(3, 6)) + 50, root / "labeled-data/0 old/CollectedData_me.csv")
    assert codes(evaluate_project(root).warnings) == set()
    told = run("check", root).stdout
    assert told.count("labels-copy-skipped") == 2 and "0 old" in told


def test_labels_that_were_reordered_under_a_split_without_names_are_named(root):
    save(table([3, 4, 5, 0, 1, 2], scale=1), add_run(root))
    result = evaluate_project(root)
    assert errors(result) == {"all": (6, 3.5)} and "split-in-doubt" in codes(result.warnings)
    save_split(root, names=FRAMES[:4])
    result = evaluate_project(root)
    assert (errors(result), codes(result.warnings)) == (USUAL, set())


# The test frames' confidences are 0.36 and 0.35 for the nose, and 0.86 and 0.85 for the ears.
@pytest.mark.parametrize(
    "stated, kept", [("[0.5, 0.5, 0.5]", 4), ("[0.1, 0.5, 0.855]", 5), ("{nose: 0.1}", 6)]
)
def test_a_cutoff_for_each_bodypart(root, stated, kept):
    add_run(root)
    (root / "config.yaml").write_text(CONFIG.replace("0.5", stated) + f"bodyparts: {list(PARTS)}")
    test = evaluate_project(root).runs[0]["splits"]["test"]
    confident = 27 / 5 if kept == 5 else 5.5
    assert test["kept"] == kept / 6 == measure_distances(root).metrics["kept"]
    assert test["pixel_error_confident"] == test["metrics"]["rmse_pcutoff"] == confident


def version_3_run(root, **split):
    add_run(root, **split).unlink()
    name = "DLC_Resnet50_miceMay1shuffle1_snapshot_20.csv"
    return save(table(scale=1), results(root, kind="evaluation-results-pytorch") / name)


def test_the_cutoffs_of_an_evaluation_are_read_from_its_results(root):
    path = version_3_run(root)
    (root / "config.yaml").write_text(CONFIG + f"bodyparts: {list(PARTS)}")
    text = 'Shuffle number,pcutoff,test rmse_pcutoff\n1,"0.1, 0.5, 0.855",5.4\n'
    path.with_name(f"{path.stem}-results.csv").write_text(text)
    result = evaluate_project(root)
    assert result.runs[0]["cutoffs"] == {"nose": 0.1, "left_ear": 0.5, "right_ear": 0.855}
    assert not result.warnings


@pytest.mark.parametrize("sized_by", ["pictures", "split", "nothing"])
def test_version_3_leaves_out_labels_beyond_the_image(root, sized_by):
    version_3_run(root, names=FRAMES[:4], size=(300, 400) if sized_by == "split" else (9, 9))
    labels = table()
    labels.iloc[4, 0], labels.iloc[5, 1] = -3, 300
    save(labels, training_set(root) / "CollectedData_me.csv")
    for name in FRAMES if sized_by == "pictures" else ():
        Image.new("L", (400, 300)).save(root / name)
    result = evaluate_project(root)
    # Without a size, the nose at y = 300 stays, 235 pixels under its prediction.
    expected = (22 + np.hypot(6, 235)) / 5 if sized_by == "nothing" else 5.5
    assert errors(result)["test"] == (2, round(expected, 6))
    assert "labels-beyond-image" in codes(result.warnings)


@pytest.mark.parametrize("listed, frames", [(["a", "b"], 6), (["gone"], 7)])
def test_only_the_videos_in_video_sets_are_todays_labels(root, listed, frames):
    add_run(root)
    save(
        table([0], names=["labeled-data/c/img0.png"]), root / "labeled-data/c/CollectedData_me.csv"
    )
    entries = "".join(f"  D:\\videos\\{video}.avi: {{}}\n" for video in listed)
    (root / "config.yaml").write_text(f"{CONFIG}video_sets:\n{entries}")
    assert ("labels-changed" in codes(evaluate_project(root).warnings)) == (frames == 7)
    labels = load(root, root / "labeled-data/a/CollectedData_me.csv")
    assert len(labels.images) == frames
    assert ("video-not-listed" in codes(labels.warnings)) == (frames == 6)
