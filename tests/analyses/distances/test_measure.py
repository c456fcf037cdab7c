import json
import math

import numpy as np
import pytest

import posegauge
from posegauge.engine.chance import difference
from tests.support import as_results, awkward, beetles, codes, read, refusal, run, write

NAN = [np.nan, np.nan]


def measured(truths, predictions, boxes=None, **options):
    """From (image, points) and (image, points, score) tuples."""
    gt = posegauge.GroundTruth.from_arrays(*zip(*truths, strict=True), boxes=boxes)
    found = posegauge.Predictions.from_arrays(*zip(*predictions, strict=True))
    return posegauge.measure_distances(gt, found, **options)


def errors(distances):
    return [row["error"] for row in distances.point_rows()]


def test_every_figure_by_hand():
    pose = [[10, 10], [110, 10]]
    distances = measured(
        [(1, pose), (2, pose), (3, [[10, 10], NAN]), (4, pose)],
        [
            (1, [[13, 14, 0.9], [110, 30, 0.5]], 1),
            (2, [[10, 11, 0.6], [0, 0, 0]], 1),
            (3, [[10, 16, 0.7], [50, 50, 0.9]], 1),
        ],
        boxes=[[10, 0, 100, 20]] * 4,
    )
    assert errors(distances) == [5, 20, 1, None, 6, None, None]
    assert distances.metrics == pytest.approx(
        {
            "points": 7,
            "coverage": 4 / 7,
            "pixel_error": 8,
            "pixel_error_median": 5.5,
            "pixel_error_p90": 6 + 0.7 * 14,
            "pixel_error_confident": 4,
            "pixel_error_confident_median": 5,
            "pixel_error_confident_p90": 5.8,
            "kept": 3 / 7,
            "capped_error": (32 + 3 * 50) / 7,
            "nme": 0.08,
            "similarity": None,
            "invented_points": 1,
            "invented": 1,
            # An error of exactly 0.2 boxes fails, as does one of 6 px at the threshold of 6.
            "pck": (3 / 4 + 0 / 3) / 2,
            "auc": ((16 + 19 + 15) / 80 + 6 / 60) / 2,
        }
    )
    assert distances.instances == {"labelled": 4, "paired": 3, "unpaired_predictions": 0}
    assert distances.scalars("val/")["val/pixel_error"] == 8


def test_a_lone_truth_takes_the_best_score_however_far():
    pose = np.array([[10, 10], [20, 10]])
    predictions = [(1, pose, 0.5), (1, np.add(pose, (0, 900)), 0.8), (1, pose * 0, 0.9)]
    distances = measured([(1, pose)], predictions)
    assert errors(distances) == [900, 900] and "errors-large" in codes(distances.warnings)


def direct_errors(gt, results):
    """The rule for several instances, written out plainly."""
    found = {}
    for result in sorted(results, key=lambda result: -result["score"]):
        offers = []
        for place, truth in enumerate(gt["annotations"]):
            same = all(truth[key] == result[key] for key in ("image_id", "category_id"))
            if not same or truth["iscrowd"] or place in found:
                continue
            labels, points = (np.reshape(r["keypoints"], (-1, 3)) for r in (truth, result))
            pairs = zip(labels, points, strict=True)
            if apart := [math.dist(t[:2], p[:2]) for t, p in pairs if t[2] > 0 and p[:2].any()]:
                offers.append((np.mean(apart), place, apart))
        if offers and min(offers)[0] < max(gt["annotations"][min(offers)[1]]["bbox"][2:]) / 2:
            found[min(offers)[1]] = min(offers)[2]
    return sorted(error for apart in found.values() for error in apart)


@pytest.mark.parametrize("seed", range(10))
def test_several_instances_pair_as_written_out(seed):
    gt, results = awkward(seed, images=20, categories=(1, 2))
    distances = posegauge.measure_distances(gt, results)
    assert distances.settings["pairing"] == ["nearest"]
    found = sorted(error for error in errors(distances) if error is not None)
    assert found == pytest.approx(direct_errors(gt, results))


def test_real_files_pair_as_written_out_in_any_spelling(data):
    gt, results = read(data / "coco/gt.json"), read(data / "coco/pred_a.json")
    distances = posegauge.measure_distances(gt, results)
    assert distances.pixel_error == pytest.approx(np.mean(direct_errors(gt, results)))
    for result in results:
        points = np.reshape(result["keypoints"], (-1, 3)).tolist()
        result["keypoints"] = [v for p in points for v in (p if any(p[:2]) else [None, None, 0])]
    assert posegauge.measure_distances(gt, results).metrics == distances.metrics


def test_a_named_truth_is_taken_however_far(tmp_path):
    gt, found = beetles(1)
    results = as_results(found)
    results[0]["annotation_id"], results[1]["annotation_id"] = 2, 1
    expected = np.hypot(*(found["keypoints"][0] - found["keypoints"][1]).T[:2]).mean()
    for source in (results, write(tmp_path / "results.json", results)):
        assert posegauge.measure_distances(gt, source).pixel_error == pytest.approx(expected)
    results[0]["annotation_id"], results[1]["annotation_id"] = 77, 2
    distances = posegauge.measure_distances(gt, results)
    assert (distances.pixel_error, distances.coverage) == (0, 1)
    assert "annotation-id-unknown" in codes(distances.warnings)


def test_what_is_left_out_is_named():
    alone, pose = [[10, 10], NAN], [[200, 10], [300, 10]]
    distances = measured([(1, alone), *((image, pose) for image in (1, 2, 3))], [(1, pose, np.nan)])
    assert errors(distances) == [None, 0, 0, None, None, None, None]
    assert codes(distances.warnings) >= {"instances-unpaired", "normalizer-missing"}
    assert distances.kept is None and "no confidences" in str(distances)


def test_predictions_without_scores_pair_alike_in_any_order():
    pose = np.array([[200, 10], [300, 10]])
    predictions = [(1, np.add(pose, (0, dy)), np.nan) for dy in (30, 2)]
    for given in (predictions, predictions[::-1]):
        distances = measured([(1, pose), (1, pose + 500)], given)
        assert errors(distances) == [2, 2, None, None]
        assert "paired-without-scores" in codes(distances.warnings)


def test_a_label_at_the_origin_is_no_label_and_stretches_no_size():
    label, found = [[0, 0], [400, 300], [450, 300]], [[425, 280], [400, 305], [450, 315]]
    distances = measured([(1, label)], [(1, found, 1)])
    assert (distances.pixel_error, distances.coverage, distances.nme) == (10, 1, 0.2)
    assert distances.metrics["invented_points"] == 1
    assert "label-at-origin" in codes(distances.warnings)


def test_animals_of_one_point_reach_half_way_to_their_neighbour_or_take_a_size():
    truths = [(image, [[x, 50]]) for image in (1, 2) for x in (100, 200)]
    offsets = (3, 4, 20, 60)
    found = [(i, [[p[0][0], 50 + dy]], 1) for (i, p), dy in zip(truths, offsets, strict=True)]
    distances = measured(truths, found)
    assert errors(distances) == [3, 4, 20, None] and not distances.warnings
    assert distances.pck is None and "size=" in str(distances)
    sized = measured(truths, found, size=18)
    assert (errors(sized), sized.pck, sized.settings["error_cap"]) == ([3, 4, None, None], 0.25, 9)


def test_only_confident_points_are_invented_by_each_keypoints_cutoff():
    truths = [(image, [[10, 10], NAN, NAN]) for image in (1, 2)]
    found = [(1, [[10, 10, 0.5], [30, 30, 0.7], [50, 50, 0.5]], 1)]
    distances = measured(truths, found)
    assert [row["invented_points"] for row in distances.per_keypoint.values()] == [0, 1, 0]
    assert distances.metrics["invented"] == 1 / 4 and "1 point invented" in str(distances)
    own = measured(truths, found, cutoff={"0": 0.4, "1": 0.8, "2": 0.4})
    assert [row["invented_points"] for row in own.per_keypoint.values()] == [0, 0, 1]
    assert (distances.kept, own.kept) == (0, 0.5)


def test_each_video_is_shown_and_one_that_stands_out_is_named():
    gt, found = beetles(12)
    gt["images"] = [
        {**image, "video": f"day{at // 4}", "frame": at} for at, image in enumerate(gt["images"])
    ]
    found["keypoints"][:, :, 1] += np.repeat([2, 3, 40], 8)[:, None]
    distances = posegauge.measure_distances(gt, as_results(found)[2:])
    rows = distances.to_dict()["per_video"]
    assert [row["pixel_error"] for row in rows.values()] == pytest.approx([2, 3, 40])
    assert [row["coverage"] for row in rows.values()] == [0.75, 1, 1]
    assert "day0" in str(distances) and distances.settings["unit_kind"] == "video"
    (warning,) = distances.warnings
    assert warning.code == "video-stands-out" and "'day2'" in warning.message


@pytest.mark.parametrize("seed", range(3))
def test_every_figure_for_chance_has_the_value_of_its_metric(seed):
    distances = posegauge.measure_distances(*awkward(seed, images=20, categories=(1, 2)))
    for name in distances.figures:
        assert distances.estimate(name).value == pytest.approx(distances.metrics[name]), name
    keypoint, row = next(iter(distances.per_keypoint.items()))
    for name in ("pixel_error", "pck", "pixel_error_p90"):
        value = distances.figure(name, keypoint=keypoint).value(distances.units)
        assert value == pytest.approx(row[name])


def test_deleting_a_wild_point_does_not_win_by_getting_its_prediction_paired():
    gt, found = beetles(20)
    wild, cut, better = (found["keypoints"] + shift for shift in ([3, 0, 0], [3, 0, 0], [1, 0, 0]))
    wild[::3, 0, :2], cut[::3, 0, :2], better[::3, 0, :2] = 9000, np.nan, np.nan
    wild, cut, better = (
        posegauge.measure_distances(gt, found | {"keypoints": points}).estimate("capped_error")
        for points in (wild, cut, better)
    )
    assert cut.value < wild.value
    assert difference(wild, cut).verdict == "inconclusive"
    assert difference(wild, better).verdict == "better"


def test_no_predictions_cover_nothing():
    distances = posegauge.measure_distances(beetles(3)[0], [], max_error=5)
    assert (distances.pixel_error, distances.coverage, distances.pck) == (None, 0, 0)
    assert str(distances).startswith("No pixel error")
    json.dumps(distances.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("normalizer", "length", "words"),
    [
        ("box", 190, "longer side"),
        ("area", 12000**0.5, "root"),
        ("head_size", 8, "head size"),
        ("40", 40, "40 px"),
    ],
)
def test_normalizers(normalizer, length, words):
    gt, found = beetles(2)
    gt["annotations"] = [{**annotation, "head_size": 8} for annotation in gt["annotations"]]
    found["keypoints"][:, :, 0] += 5
    distances = posegauge.measure_distances(gt, found, normalizer=normalizer, pck_threshold=0.5)
    assert (distances.nme, distances.pck) == (pytest.approx(5 / length), length > 10)
    assert words in " ".join(str(distances).split())


def test_different_skeletons_keep_their_keypoints_apart():
    gt = {
        "images": [{"id": 1}],
        "categories": [
            {"id": 1, "name": "fly", "keypoints": ["head", "tail"]},
            {"id": 2, "name": "ant", "keypoints": ["head"]},
        ],
        "annotations": [
            {"id": 1, "image_id": 1, "category_id": 1, "keypoints": [5, 5, 2, 50, 5, 2]},
            {"id": 2, "image_id": 1, "category_id": 2, "keypoints": [90, 90, 2]},
        ],
    }
    results = [
        {"image_id": 1, "category_id": 1, "keypoints": [5, 6, 1, 50, 7, 1]},
        {"image_id": 1, "category_id": 2, "keypoints": [90, 96, 1]},
    ]
    distances = posegauge.measure_distances(gt, results)
    means = {
        n: r["pixel_error"] for n, r in (distances.per_keypoint | distances.per_category).items()
    }
    assert means == {"fly: head": 1, "fly: tail": 2, "ant: head": 6, "fly": 1.5, "ant": 6}


def test_the_interval_is_the_textbook_one_and_copies_do_not_narrow_it():
    gt, found = beetles(200)
    shifts = np.random.default_rng(0).uniform(0, 10, 100).repeat(2)
    found["keypoints"][:, :, 0] += shifts.repeat(2)[:, None]
    gt["images"] = [{**image, "video": (image["id"] - 1) // 2} for image in gt["images"]]
    for group_by, units in (("image", 200), (None, 100)):
        low, high = posegauge.measure_distances(gt, found, group_by=group_by).intervals[
            "pixel_error"
        ]
        assert low < shifts.mean() < high
        assert high - low == pytest.approx(2 * 1.96 * shifts.std() / units**0.5, rel=0.1)
    assert posegauge.measure_distances(*beetles(1)).intervals["pixel_error"] is None


def test_an_evaluation_stands_for_its_files():
    sides = awkward(0)
    assert (
        posegauge.measure_distances(posegauge.evaluate(*sides)).to_dict()
        == posegauge.measure_distances(*sides).to_dict()
    )


@pytest.mark.parametrize(
    "options",
    [
        {"precision": 0.9},
        {"max_error": 5, "precision": 95},
        {"max_error": 5, "precision": 1},
        {"max_error": 0},
        {"pck_threshold": -1},
        {"normalizer": "head,wing"},
        {"normalizer": "head_size"},
    ],
)
def test_bad_options_are_refused(options):
    assert refusal(posegauge.measure_distances, *beetles(2), **options).code == "option-invalid"


def test_the_command_needs_no_sigmas(tmp_path):
    gt, found = beetles(30)
    del gt["categories"][0]["sigmas"]
    found["keypoints"][:, :, 1] += 3
    files = write(tmp_path / "gt.json", gt), write(tmp_path / "p.json", as_results(found)[:45])
    done = run("distances", *files, "--json", "--max-error", "4", "--precision", "0.9")
    document = json.loads(done.stdout)
    assert (document["pixel_error"], document["coverage"]) == (pytest.approx(3), 0.75)
    assert document["cutoffs"]["tail"]["kept"] == 0.75
    done = run("distances", *files, "--fail-under", "coverage=0.8")
    assert done.exit_code == 1
    assert done.stdout.startswith("Mean error: 3.00 px (95% interval 3.00 to 3.00), on 75.0% of")


def test_slices_by_image_and_by_annotation():
    gt, found = beetles(6)
    gt["images"] = [{**image, "cage": "ab"[image["id"] > 3]} for image in gt["images"]]
    gt["annotations"] = [{**a, "sex": "fm"[a["id"] % 2]} for a in gt["annotations"]]
    found["keypoints"][:, :, 0] += np.array([1, 3] * 3 + [5, 7] * 3)[:, None]
    distances = posegauge.measure_distances(gt, found, slices=["cage", "sex"])
    slices = distances.to_dict()["slices"]
    means = {value: row["pixel_error"] for rows in slices.values() for value, row in rows.items()}
    assert means == pytest.approx({"a": 2, "b": 6, "m": 3, "f": 5})
    assert "6.00 to 6.00" in str(distances)


def test_similarity_and_visibility_by_hand():
    truths = [
        [[1, 0, 2], [100, 0, 2], [50, 80, 1]],
        [[1, 0, 2], [100, 0, 0], [50, 80, 2]],
        [[1, 0, 2]] * 3,
    ]
    gt = posegauge.GroundTruth.from_arrays(
        [1, 2, 3], truths, areas=[1e4] * 3, boxes=[[0, 0, 100, 80]] * 3, keypoint_names="abc"
    )
    points = [[[4, 4], [100, 0], [50, 92]], [[1, 10], [7, 7], [50, 80]]]
    found = {"image_id": [1, 2], "keypoints": points, "score": [1, 0.5]}
    distances = posegauge.measure_distances(gt, found, sigmas=0.1)
    # The instance without a prediction counts, with a similarity of 0.
    expected = (np.exp(-25 / 800) + np.exp(-100 / 800) + 0) / 3
    assert distances.per_keypoint["a"]["similarity"] == pytest.approx(expected)
    hidden, visible = (distances.by_visibility["c"][part] for part in ("hidden", "visible"))
    assert (hidden["pixel_error"], visible["points"], visible["auc"]) == (12, 2, 0.95 / 2)
    assert distances.by_visibility["all"]["visible"]["pixel_error"] == 15 / 4
