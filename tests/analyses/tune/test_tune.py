import json
import pickle
import re
import shutil

import numpy as np
import pytest

import posegauge
from tests.support import (
    as_results,
    awkward,
    beetles,
    codes,
    exactly,
    read,
    reference_stats,
    refusal,
    run,
    write,
)


def noisy(images=60, seed=0):
    gt, found = beetles(images, seed)
    noise = np.random.default_rng(seed + 1).normal(0, 3, found["keypoints"][..., :2].shape)
    found["keypoints"][..., :2] += noise
    return gt, found


def appended(found, keypoints, factor):
    rows = slice(0, None, 2)
    found["image_id"] = np.r_[found["image_id"], found["image_id"][rows]]
    found["score"] = np.r_[found["score"], found["score"][rows] * factor]
    found["keypoints"] = np.r_[found["keypoints"], keypoints[rows]]


def slip(found):
    found["keypoints"][..., 0] -= 3


def misplace_the_tail(found):
    found["keypoints"][:, 1, 1] += 8


def enlarge(found):
    points = found["keypoints"][..., :2]
    points += 0.06 * (points - (points.min(1, keepdims=True) + points.max(1, keepdims=True)) / 2)


def split(found):
    legs = found["keypoints"].copy()
    legs[:, 1:4], found["keypoints"][::2, 4:] = 0, 0
    appended(found, legs, 0.9)


def lose_points(found):
    found["keypoints"][::2, 3] = 0


def repeat(found):
    appended(found, found["keypoints"] + (0.5, 0.5, 0), 0.99)


def spoil_unsure_poses(found):
    points = found["keypoints"]
    points[::3, :, :2] += np.random.default_rng(2).normal(0, 12, points[::3, :, :2].shape)
    points[::3, :, 2] = 0.4


@pytest.mark.parametrize(
    "plant, step, words",
    [
        (slip, "shift", r"Every point lies (2\.[89]|3\.[012]) px too far left\."),
        (misplace_the_tail, "shift", r"^tail lies [78]\.\d px too far down"),
        (enlarge, "shift", r"Poses are [56]\.\d% too wide and [56]\.\d% too tall"),
        (split, "join", "60 of 180 poses are pieces"),
        (lose_points, "fill", "6% of the points are missing"),
        (repeat, "suppress", "60 of 180 poses repeat"),
        (spoil_unsure_poses, "rescore", "confidences"),
    ],
)
def test_a_planted_fault_is_named_and_mended_on_new_images(plant, step, words):
    (gt, found), (new_gt, new) = noisy(), noisy(200, seed=5)
    plant(found), plant(new)
    tuning = posegauge.tune(gt, found, resamples=200)
    best = max(tuning.steps, key=lambda own: own["gain"])
    assert (tuning.verdict, best["name"], best["kept"]) == ("better", step, True)
    assert re.search(words, best["description"]) and best["advice"]
    assert sum(own["gain"] for own in tuning.steps) == exactly(tuning.after - tuning.before)
    before, after = (
        posegauge.evaluate(new_gt, p).metrics["AP"] for p in (new, tuning.recipe.apply(new))
    )
    assert tuning.low <= after - before <= tuning.high
    assert len(str(tuning).splitlines()) <= 24


@pytest.mark.parametrize("seed", range(4))
def test_pure_noise_has_nothing_to_win(seed):
    tuning = posegauge.tune(*noisy(seed=seed), resamples=200)
    assert (tuning.verdict, tuning.recipe) == ("inconclusive", None)
    assert str(tuning).startswith("Nothing to win") and not any(s["kept"] for s in tuning.steps)


def test_too_few_images_say_how_many_are_needed(tmp_path):
    gt, found = noisy(19)
    slip(found)
    files = write(tmp_path / "gt.json", gt), write(tmp_path / "p.json", as_results(found))
    done = run("tune", *files, "-o", tmp_path / "recipe.json")
    assert done.exit_code == 0 and not (tmp_path / "recipe.json").exists()
    assert "Nothing to win" in done.stdout and "at least 20" in " ".join(done.stdout.split())
    document = json.loads(run("tune", *files, "--json").stdout)
    assert (document["verdict"], document["images_needed"]) == ("inconclusive", 20)
    assert refusal(posegauge.tune(*files).save, tmp_path / "r.json").code == "nothing-to-win"


def test_real_models_gain_on_the_other_half_by_pycocotools(data, tmp_path):
    gt, results = read(data / "coco" / "gt.json"), read(data / "coco" / "pred_a.json")
    halves = []
    for parity in (0, 1):
        ids = {image["id"] for image in gt["images"][parity::2]}
        own = [a for a in gt["annotations"] if a["image_id"] in ids]
        labels = {**gt, "images": gt["images"][parity::2], "annotations": own}
        halves.append((labels, [result for result in results if result["image_id"] in ids]))
    tuning, (other_gt, other) = posegauge.tune(*halves[0]), halves[1]
    assert tuning.before == exactly(reference_stats(*halves[0])[0])
    tuning.save(tmp_path / "recipe.json")
    assert posegauge.convert(other, tmp_path / "out.json", recipe=tmp_path / "recipe.json") == []
    gain = (
        reference_stats(other_gt, read(tmp_path / "out.json"))[0] - reference_stats(*halves[1])[0]
    )
    assert tuning.low <= gain <= tuning.high
    reused = posegauge.convert(halves[0][1], tmp_path / "out.json", recipe=tuning.recipe)
    assert codes(reused) == {"recipe-fitted-here"}


def test_a_real_model_reaches_the_target_with_a_calibrated_score(data):
    tuning = posegauge.tune(data / "coco" / "gt.json", data / "coco" / "pred_b.json")
    assert tuning.after >= 0.375 and tuning.score_threshold["precision"] >= 0.9
    # Typed in again, the printed threshold keeps the poses that have just that score.
    printed = float(" ".join(str(tuning).split()).split("holds from ")[1].split()[0])
    assert 0 <= tuning.score_threshold["score"] - printed < 1e-5
    after = [row for row in tuning.reliability if row["stage"] == "after"]
    gaps = [abs(row["score"] - row["matched"]) for row in after]
    assert np.average(gaps, weights=[row["count"] for row in after]) < 0.05


def test_the_command_writes_the_recipe_and_the_charts(tmp_path):
    gt, found = noisy()
    slip(found), spoil_unsure_poses(found)
    files = write(tmp_path / "gt.json", gt), write(tmp_path / "p.json", as_results(found))
    outputs = [part for name in ("r.json", "r.svg", "r.html") for part in ("-o", tmp_path / name)]
    # The second run replaces the files of the first.
    for _ in range(2):
        done = run("tune", *files, "--steps", "Rescore, shift", "--json", *outputs)
        assert done.exit_code == 0
    assert [step["name"] for step in json.loads(done.stdout)["steps"]] == ["shift", "rescore"]
    assert posegauge.Recipe.load(tmp_path / "r.json").steps == ["shift", "rescore"]
    assert "As given" in (tmp_path / "r.svg").read_text("utf-8")
    assert "The score as a probability" in (tmp_path / "r.html").read_text("utf-8")
    assert "one of shift, join" in run("tune", *files, "--steps", "shfit").stderr
    for name, advised in (("r.json", False), ("r.csv", True)):
        done = run("tune", *files, "--steps", "shift", "-o", tmp_path / name)
        assert ("save the recipe" in done.stdout) == advised


def test_without_sigmas_the_capped_error_decides():
    gt, found = noisy()
    del gt["categories"][0]["sigmas"]
    slip(found), lose_points(found)
    tuning = pickle.loads(pickle.dumps(posegauge.tune(gt, found)))
    assert (tuning.figure, tuning.recipe.steps) == ("capped_error", ["shift", "fill"])
    assert tuning.before == exactly(posegauge.measure_distances(gt, found).metrics["capped_error"])
    assert 0 < tuning.low < tuning.gain == exactly(tuning.before - tuning.after)
    assert tuning.to_frame()["gain"].min() > 0
    assert refusal(posegauge.tune, gt, found, steps="rescore").code == "sigmas-missing"


def test_each_category_has_its_own_steps():
    gt, found = noisy()
    gt["categories"].append({**gt["categories"][0], "id": 2, "name": "weevil"})
    gt["categories"].append({"id": 3, "name": "mite", "keypoints": ["a", "b"], "sigmas": [1, 1]})
    for annotation in gt["annotations"][1::2]:
        annotation["category_id"] = 2
    found["category_id"] = np.tile([1, 2], 60)
    found["keypoints"][..., 0] += np.tile([4, -4], 60)[:, None]
    recipe = posegauge.tune(gt, found, steps="shift").recipe
    pose = found["keypoints"][:1]
    moves = [(recipe.apply(pose, [1], category=c).keypoints - pose)[..., 0].mean() for c in (1, 2)]
    assert moves == pytest.approx([-4, 4], abs=0.5)


@pytest.mark.parametrize("seed", range(2))
def test_awkward_input_starts_from_the_references_ap(seed):
    gt, results = awkward(seed, images=30)
    tuning = posegauge.tune(gt, results, resamples=200)
    assert tuning.before == exactly(reference_stats(gt, results)[0])
    json.dumps(tuning.to_dict(), allow_nan=False)


def test_wholebody_is_rescored_in_its_own_field(data, tmp_path):
    gt, results = read(data / "wholebody" / "gt.json"), read(data / "wholebody" / "pred.json")
    copies = [n * 10**7 for n in range(8)]
    gt["images"] = [{**image, "id": image["id"] + n} for n in copies for image in gt["images"]]
    gt["annotations"] = [
        {**a, "id": a["id"] + n, "image_id": a["image_id"] + n}
        for n in copies
        for a in gt["annotations"]
    ]
    results = [
        {**r, "image_id": r["image_id"] + n, "wholebody_score": -r["score"]}
        for n in copies
        for r in results
    ]
    tuning = posegauge.tune(gt, results, protocol="wholebody", steps="rescore")
    posegauge.convert(results, tmp_path / "out.json", recipe=tuning.recipe)
    written, applied = (
        posegauge.evaluate(gt, mended, protocol="wholebody").metrics["AP"]
        for mended in (tmp_path / "out.json", tuning.recipe.apply(results))
    )
    assert written == applied and written - tuning.before > tuning.low > 0


def test_yolo_results_are_mended_with_and_without_their_labels(sample, tmp_path):
    labels = sample / "yolo" / "data.yaml"
    results = read(sample / "yolo" / "runs" / "val" / "predictions.json")
    clean = posegauge.evaluate(labels, results).metrics["AP"]
    for result in results:
        result["keypoints"][::3] = [x and x + 6 for x in result["keypoints"][::3]]
    path = write(tmp_path / "predictions.json", results)
    recipe = posegauge.tune(labels, path, protocol="ultralytics", steps="shift").recipe
    posegauge.convert(path, tmp_path / "alone.json", recipe=recipe)
    posegauge.convert(path, tmp_path / "joined.json", recipe=recipe, gt=labels)
    given = recipe.apply(path), recipe.apply(posegauge.load(labels, path))
    for mended in (tmp_path / "alone.json", tmp_path / "joined.json", *given):
        assert posegauge.evaluate(labels, mended).metrics["AP"] == pytest.approx(clean, abs=0.03)


def test_a_project_is_tuned_on_its_held_out_frames(sample, tmp_path):
    import pandas

    project = shutil.copytree(sample / "project", tmp_path / "project")
    (path,) = project.rglob("*shuffle2_snapshot*.csv")
    table = pandas.read_csv(path, header=[0, 1, 2], index_col=[0, 1, 2])
    table.iloc[:, 1::3] += 5
    table.to_csv(path)
    tuning = posegauge.tune(project)
    assert (tuning.figure, tuning.dataset.included.sum()) == ("capped_error", 20)
    assert "px too far down" in tuning.steps[0]["description"]
    mended = posegauge.measure_distances(project, tuning.recipe.apply(path), split="test")
    assert mended.metrics["capped_error"] == pytest.approx(tuning.after, abs=0.3)
    warnings = posegauge.convert(project, tmp_path / "out.json", recipe=tuning.recipe)
    assert "recipe-fitted-here" in codes(warnings) and len(read(tmp_path / "out.json")) == 20
    assert refusal(posegauge.tune, project, split="train").code == "split-not-held-out"


def test_3d_points_are_refused():
    points = np.random.default_rng(0).normal(0, 100, (30, 4, 3))
    gt = posegauge.GroundTruth.from_arrays(range(30), points, dimensions=3)
    found = posegauge.Predictions.from_arrays(range(30), points, np.ones(30), dimensions=3)
    assert refusal(posegauge.tune, gt, found).code == "points-3d"
