import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import posegauge
from posegauge import gate
from tests.support import BEETLE, as_results, beetles, codes, refusal, run, write

COUNT = 80


@pytest.fixture(scope="module")
def scene():
    """Labels without sigmas, and a model that is about 2.5 px off, with varied scores."""
    gt, a = beetles(COUNT // 2)
    del gt["categories"][0]["sigmas"]
    random = np.random.default_rng(0)
    points = a["keypoints"] + random.normal(0, 2, a["keypoints"].shape)
    points[:, :, 2] = random.uniform(0.5, 1, points.shape[:2])
    return gt, {**a, "keypoints": points, "score": random.uniform(0.3, 1, COUNT)}


def rows(model, chosen):
    return {key: np.asarray(column)[chosen] for key, column in model.items()}


def points(model, change):
    return {**model, "keypoints": change(model["keypoints"].copy())}


def scored(model, scores):
    return {**model, "score": np.broadcast_to(scores, COUNT)}


def noise(pixels, shape=(COUNT, 8, 3)):
    return np.random.default_rng(1).normal(0, pixels, shape) * (1, 1, 0)


def failed(result):
    return {check["name"] for check in result.checks if not check["passed"]}


def check(result, name):
    return next(row for row in result.checks if row["name"] == name)


def halved(model):
    return {**model, **{k: model[k].astype(np.float16) for k in ("keypoints", "score")}}


def doubled(model):
    twice = rows(model, np.tile(np.arange(COUNT), 2))
    return {**twice, "score": twice["score"] * np.repeat([1, 0.9], COUNT)}


HARMLESS = {
    "two places": lambda a: scored(points(a, lambda p: p.round(2)), a["score"].round(2)),
    "whole pixels": lambda a: points(a, lambda p: np.dstack([p[:, :, :2].round(), p[:, :, 2]])),
    "half precision": halved,
    "another order": lambda a: rows(a, np.random.default_rng(0).permutation(COUNT)),
    "a trace of noise in the scores": lambda a: scored(a, a["score"] + noise(0.003)[:, 0, 0]),
    "a trace of noise": lambda a: points(a, lambda p: p + noise(0.05)),
}
BROKEN = {
    "low scores": (lambda a: scored(a, a["score"] / 20), "scores"),
    "one score": (lambda a: scored(a, np.median(a["score"])), "spread"),
    "shuffled scores": (lambda a: scored(a, np.roll(a["score"], 1)), "score_jumps"),
    "some scores 0": (lambda a: scored(a, a["score"] * (np.arange(COUNT) >= 8)), "score_jumps"),
    "scores in percent": (lambda a: scored(a, a["score"] * 100), "score_jumps"),
    "low confidences": (lambda a: points(a, lambda p: p * (1, 1, 0.3)), "kept"),
    "one confidence": (lambda a: points(a, lambda p: p * (1, 1, 0) + (0, 0, 1)), "spread"),
    "no confidences": (lambda a: points(a, lambda p: p[:, :, :2]), "kept"),
    "noise": (lambda a: points(a, lambda p: p + noise(2)), "position"),
    "exchanged": (lambda a: points(a, lambda p: p[:, [0, 1, 3, 2, 4, 5, 6, 7]]), "worst_keypoint"),
    "lost instances": (lambda a: rows(a, slice(4, None)), "found"),
    "nothing": (lambda a: [], "found"),
    "no suppression": (doubled, "extra"),
}


@pytest.mark.parametrize("labelled", [True, False])
class TestExports:
    @pytest.mark.parametrize("name", HARMLESS)
    def test_a_harmless_one_passes(self, scene, labelled, name):
        gt, a = scene
        assert failed(gate(gt if labelled else None, a, HARMLESS[name](a), min_score=0.5)) == set()

    @pytest.mark.parametrize("name", BROKEN)
    def test_a_broken_one_fails_in_its_check(self, scene, labelled, name):
        (gt, a), (change, expected) = scene, BROKEN[name]
        result = gate(gt if labelled else None, a, change(a))
        assert result.verdict == "fail" and expected in failed(result)
        assert str(result).startswith("FAIL: B ") and "n/a" not in str(result)
        assert max(map(len, str(result).splitlines())) <= 100

    @pytest.mark.parametrize("seed", range(4))
    def test_predicting_less_fails(self, scene, labelled, seed):
        gt, a = scene
        random, b = np.random.default_rng(seed), points(a, lambda p: p)
        labels = np.array([x["keypoints"] for x in gt["annotations"]]).reshape(COUNT, -1, 3)
        errors = np.hypot(*(a["keypoints"] - labels)[:, :, :2].transpose(2, 0, 1))
        b["keypoints"][errors > np.quantile(errors, random.uniform(0.6, 0.95))] = np.nan
        result = gate(gt if labelled else None, a, b)
        assert "kept" in failed(result) and check(result, "position")["change"] >= 0

    def test_crossing_a_threshold_by_a_hair_is_no_loss(self, scene, labelled):
        gt, a = scene
        gt, low = gt if labelled else None, np.arange(COUNT) < 8

        def at(score, confidence):
            model = scored(a, np.where(low, score, a["score"]))
            return points(
                model, lambda p: np.where(low[::-1, None, None] * [0, 0, 1], confidence, p)
            )

        over = at(0.251, 0.602)
        assert gate(gt, over, at(0.249, 0.598), min_score=0.25)
        assert gate(gt, at(0.249, 0.598), over, min_score=0.25)
        # The model's own cut has taken them out of its file.
        assert gate(gt, over, rows(over, ~low), min_score=0.25)
        assert "found" in failed(gate(gt, over, at(0.23, 0.602), min_score=0.25))
        assert "kept" in failed(gate(gt, over, at(0.251, 0.58), min_score=0.25))

    def test_a_keypoint_that_b_lacks_is_lost(self, scene, labelled):
        gt, model = scene
        a, b = (
            posegauge.Predictions.from_arrays(
                model["image_id"],
                model["keypoints"][:, :count],
                model["score"],
                keypoint_names=list(BEETLE)[:count],
            )
            for count in (8, 7)
        )
        assert "kept" in failed(gate(gt if labelled else None, a, b))


def test_the_figures_with_labels_are_those_of_a_hand_calculation():
    gt, perfect = beetles(50)
    a = points(perfect, lambda p: p * (1, 1, 0) + (3, 4, 0.9))
    b = rows(points(perfect, lambda p: p * (1, 1, 0) + (6, 8, 0.9)), [*range(90), 0, 1, 2])
    result = gate(gt, a, b)
    # The boxes are 190 px high, so a lost point costs 95.
    expected = {
        "found": (1, 0.9, 0.01),
        "extra": (0, 0.03, 0.01),
        "position": (5, 0.9 * 10 + 0.1 * 95, 0.25),
        "kept": (1, 0.9, 0.01),
    }
    for name, figures in expected.items():
        row = check(result, name)
        assert (row["a"], row["b"], row["tolerance"]) == pytest.approx(figures)
        assert row["low"] < row["change"] < row["high"] and not row["passed"]
    assert {image["image_id"] for image in check(result, "found")["images"]} == set(range(46, 51))


def test_without_labels_a_shift_is_a_share_of_the_size():
    pose = np.array([[10.3, 10.3, 1], [10.3, 210.3, 1], [60.3, 100.3, 1]])
    a = {"image_id": np.arange(9), "keypoints": np.tile(pose, (9, 1, 1)), "score": np.ones(9)}
    result = gate(a, points(a, lambda p: p + np.array([[0, 0, 0], [0, 0, 0], [1.5, 0, 0]])))
    assert check(result, "position")["b"] == pytest.approx(0.5 / 200)
    assert check(result, "worst_keypoint")["b"] == pytest.approx(1.5 / 200)
    assert failed(result) == {"worst_keypoint"}


def test_without_labels_an_image_that_only_b_has_counts_as_extra(scene):
    _, b = scene
    result = gate(rows(b, slice(0, 60)), b)
    assert check(result, "extra")["b"] == pytest.approx(20 / 60) and failed(result) == {"extra"}
    elsewhere = {**b, "image_id": b["image_id"] + 1000}
    assert refusal(gate, b, elsewhere).code == "image-unknown"


def test_a_better_model_passes_with_labels(scene):
    gt, a = scene
    perfect = scored(points(beetles(COUNT // 2)[1], lambda p: p * (1, 1, 0) + (0, 0, 1)), 1.0)
    assert gate(gt, rows(a, slice(20, None)), perfect, min_score=0.5)


def test_with_labels_the_scores_of_a_better_model_may_jump(scene):
    gt, a = scene
    truth = beetles(COUNT // 2)[1]["keypoints"]
    closer = points(a, lambda p: p + (truth - p) * (0.5, 0.5, 0))
    assert gate(gt, a, scored(closer, np.roll(a["score"], 1)))
    errors = np.hypot(*(a["keypoints"] - truth)[:, :, :2].T).mean(axis=0)
    in_order = scored(a, np.sort(a["score"])[np.argsort(np.argsort(-errors))])
    assert gate(gt, a, in_order, cutoff=0) and not gate(gt, in_order, a, cutoff=0)


def test_a_pass_says_when_most_predictions_have_no_labels(data):
    both = data / "video" / "dance.mp4.labels.slp"
    assert "only 3 of A's 450 predictions" in str(gate(both, both, both))


def test_what_a_misses_hides_no_noise(scene):
    gt, a = scene
    a = rows(a, slice(0, 40))
    result = gate(gt, a, points(a, lambda p: p + noise(2.5, p.shape)))
    row = check(result, "position")
    assert row["change"] < 0.05 * row["a"] and not row["passed"]


def test_tied_scores_in_another_order_choose_the_same_labels(scene):
    gt, a = scene
    twice = rows(a, np.tile(np.arange(COUNT), 2))
    twice["keypoints"][COUNT:] += (9, 0, 0)
    assert check(gate(gt, twice, rows(twice, slice(None, None, -1))), "position")["change"] == 0


def test_strict_needs_the_whole_interval_within_the_tolerance(scene):
    gt, a = scene
    b, lenient = rows(a, slice(1, None)), {"position": "50%", "worst_keypoint": "50%"}
    lenient |= {"found": 0.02, "KEPT": "2%"}
    assert gate(gt, a, b, tolerance=lenient) and gate(gt, a, a, strict=True)
    assert "too few to be sure" in str(gate(gt, a, b, tolerance=lenient))
    assert "found" in failed(gate(gt, a, b, tolerance=lenient, strict=True))


def test_what_would_let_any_model_pass_is_refused(scene):
    gt, a = scene
    assert refusal(gate, gt, a, a, min_score=2).code == "gate-reference-empty"
    assert refusal(gate, [], a).code == "gate-reference-empty"
    assert refusal(gate, gt, a).code == "files-swapped"
    assert refusal(gate, gt, a, a, tolerance={"AP": 1}).code == "option-invalid"
    assert "or 5%" in str(refusal(gate, gt, a, a, tolerance={"found": 5}))
    assert refusal(gate, gt, a, a, tolerance={"found": -1}).code == "option-invalid"


def test_a_cutoff_that_hides_most_points_is_lowered_unless_it_was_given(scene):
    gt, a = scene
    a = points(a, lambda p: p * (1, 1, 0.5))
    result = gate(gt, a, points(a, lambda p: p + noise(3)))
    assert "cutoff-lowered" in codes(result.warnings) and "position" in failed(result)
    assert refusal(gate, gt, a, a, cutoff=0.6).code == "gate-reference-empty"


def test_datasets_bring_their_lowest_score(scene):
    gt, a = scene
    sides = (posegauge.load(gt, m, min_score=0.5) for m in (a, scored(a, a["score"] * 0.92)))
    result = gate(*sides)
    assert result.settings["min_score"] == 0.5 and "found" in failed(result)


def test_3d_points_are_held_to_the_same_shares():
    random = np.random.default_rng(0)
    truth, images = random.normal(0, 0.4, (30, 6, 3)), np.arange(30)
    gt = posegauge.GroundTruth.from_arrays(images, truth, dimensions=3, unit="m")
    found = truth + random.normal(0, 0.02, truth.shape)
    a, near, deeper = (
        posegauge.Predictions.from_arrays(images, p, np.ones(30), dimensions=3, unit="m")
        for p in (found, found.round(4), np.add(found, (0, 0, 0.03)))
    )
    for labels in (gt, None):
        assert gate(labels, a, near) and "position" in failed(gate(labels, a, deeper))


def test_against_a_3d_reference_the_error_is_that_of_distances(data):
    markers, a, b = (
        data / "motion" / "walk" / f"{n}.trc" for n in ("markers", "monocular", "wham")
    )
    expected = posegauge.table(markers, [a, b], metrics="capped_error").rows
    row = check(gate(markers, a, b), "position")
    assert [row["a"], row["b"]] == pytest.approx([r["metrics"]["capped_error"] for r in expected])
    assert not row["passed"]
    angles = data / "motion" / "samples" / "Pose2Sim_motion.mot"
    assert refusal(gate, angles, angles).code == "angles-not-points"


def test_without_labels_recordings_on_two_clocks_are_refused(sample):
    markers, markerless = (sample / "motion" / f"{name}.trc" for name in ("markers", "markerless"))
    assert gate(markerless, markerless)
    assert refusal(gate, markers, markerless).code == "gate-frames-differ"


def test_unique_bodyparts_are_held_to_the_same(data):
    run = posegauge.load(data / "projects" / "pups")
    less = replace(run.predictions, landmarks=None)
    assert gate(run, run.predictions) and "kept" in failed(gate(run, less))
    assert gate(run.predictions, run.predictions) and "kept" in failed(gate(run.predictions, less))


def test_yolos_files_are_cut_as_it_predicts(scene, tmp_path):
    _, a = scene
    for name, scores in (("a", a["score"]), ("b", np.where(np.arange(COUNT) < 9, 0.2, a["score"]))):
        (tmp_path / name).mkdir()
        for image, pose, score in zip(a["image_id"], a["keypoints"], scores, strict=True):
            row = [0, 0.5, 0.5, 0.3, 0.4, *(pose / (640, 480, 1)).ravel(), score]
            with open(tmp_path / name / f"im{image}x.txt", "a") as file:
                print(*row, file=file)
    result = gate(tmp_path / "a", tmp_path / "b")
    assert result.settings["min_score"] == 0.25
    assert check(result, "found")["b"] == pytest.approx(1 - 9 / COUNT)
    assert failed(gate(tmp_path / "a", tmp_path / "b", min_score=0)) == {"score_jumps"}
    (tmp_path / "none").mkdir()
    assert check(gate(tmp_path / "a", tmp_path / "none"), "found")["b"] == 0


def test_yolos_json_is_known_without_labels(sample):
    saved = sample / "yolo" / "runs" / "val" / "predictions.json"
    assert gate(saved, saved).settings["min_score"] == 0.25
    assert gate(sample / "model_a.json", sample / "model_a.json").settings["min_score"] is None


def test_two_runs_of_a_project(sample):
    result = gate(sample / "project")
    a, b = (dataset.predictions.origin["run"] for dataset in result.datasets)
    assert "shuffle1" in a and "shuffle2" in b and result.settings["reference"] == "labels"
    assert gate(sample / "project", run=["shuffle1", "shuffle1"])


def test_the_command_exits_with_the_verdict_and_writes_a_summary(scene, tmp_path):
    gt, a = scene
    models = {"gt": gt, "a": as_results(a), "b": as_results(rows(a, slice(8, None)))}
    gt, a, b = (write(tmp_path / f"{name}.json", content) for name, content in models.items())
    assert run("gate", gt, a, a).exit_code == run("gate", a, a, "--strict").exit_code == 0
    done = run("gate", gt, a, b, "--json", "-o", tmp_path / "gate.md")
    assert done.exit_code == 1 and json.loads(done.stdout)["verdict"] == "fail"
    assert "FAIL: B loses instances" in (tmp_path / "gate.md").read_text()
    lenient = ["--tolerance", "found=0,2", "--tolerance", "kept=20%"]
    assert run("gate", a, b, *lenient).exit_code == 0
    assert run("gate", a).exit_code == run("gate", a, b, "--tolerance", "found").exit_code == 2


def test_the_result_can_be_pickled_and_given_again(scene):
    _, a = scene
    result = pickle.loads(pickle.dumps(gate(a, doubled(a))))
    assert gate(result).checks == result.checks and len(result.to_frame()) == len(result.checks)


def large_skeleton(keypoints=133, count=100):
    """Give labels, and a model that is about 2.5 px off."""
    random = np.random.default_rng(0)
    labels = random.uniform(50, 300, (count, keypoints, 2))
    found = np.dstack([labels + random.normal(0, 2, labels.shape), np.ones((count, keypoints))])
    model = {"image_id": np.arange(count), "keypoints": found, "score": np.ones(count)}
    return posegauge.GroundTruth.from_arrays(range(count), labels), model


def test_losing_one_keypoint_of_many_fails_without_labels():
    _, a = large_skeleton()
    b = points(a, lambda p: np.where(np.arange(133)[:, None] == 7, np.nan, p))
    result = gate(a, b)
    assert failed(result) == {"keypoint_kept"}
    assert (check(result, "keypoint_kept")["keypoint"], check(result, "keypoint_kept")["b"]) == (
        "7",
        0,
    )
    assert gate(a, b, tolerance={"kept": 0.1})


@pytest.mark.parametrize(("count", "verdict"), [(1, "pass"), (4, "fail")])
def test_deleting_wild_points_does_not_change_the_verdict(count, verdict):
    gt, a = large_skeleton(5, 200)
    a["keypoints"][-40:] = np.nan
    wild, deleted = points(a, lambda p: p), points(a, lambda p: p)
    wild["keypoints"][:count, 0, :2] += 400
    deleted["keypoints"][:count, 0] = np.nan
    assert [gate(gt, a, b).verdict for b in (wild, deleted)] == [verdict] * 2


def test_files_without_scores_get_no_word_on_them(sample):
    truth, lifted = sample / "motion" / "truth.npy", sample / "motion" / "lifted.npy"
    text = str(gate(truth, lifted, lifted))
    assert text.startswith("PASS") and "score" not in text and "confidence" not in text
