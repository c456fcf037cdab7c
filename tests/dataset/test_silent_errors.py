"""Input that would give a plausible wrong number must give the right one, or say why not."""

import copy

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
    stats,
    write,
)


@pytest.fixture
def coco(data):
    return read(data / "coco" / "gt.json"), read(data / "coco" / "pred_a.json")


def points_of(record):
    return np.reshape(record["keypoints"], (-1, 3)).astype(float)


def moved(results, change):
    return [{**r, "keypoints": change(points_of(r), r).ravel().tolist()} for r in results]


def renumbered(gt, results):
    """Ids from 1 for files from 0.jpg; the last image has no results."""
    order = sorted({r["image_id"] for r in results})
    order += [image["id"] for image in gt["images"] if image["id"] not in order] + [-1]
    new = {old: number for number, old in enumerate(order, 1)}
    gt = {
        **gt,
        "images": [{"id": number, "file_name": f"{number - 1}.jpg"} for number in new.values()],
        "annotations": [{**a, "image_id": new[a["image_id"]]} for a in gt["annotations"]],
    }
    return gt, [{**r, "image_id": new[r["image_id"]]} for r in results]


def test_one_stray_id_does_not_turn_all_ids_into_stems(coco):
    gt, results = renumbered(*coco)
    strayed = [*results, {**results[0], "image_id": 0}]
    error = refusal(posegauge.evaluate, gt, strayed)
    assert (error.code, error.problems[0].count) == ("image-unknown", 1)
    lenient = posegauge.evaluate(gt, strayed, ignore_unknown_images=True)
    assert stats(lenient) == exactly(reference_stats(gt, results))


@pytest.mark.parametrize("small", [False, True])
def test_stems_that_look_like_ids_are_known_by_the_poses_and_announced(coco, small):
    gt, results = renumbered(*(control()[:2] if small else coco))
    result = posegauge.evaluate(gt, [{**r, "image_id": r["image_id"] - 1} for r in results])
    assert stats(result) == exactly(reference_stats(gt, results))
    assert codes(result.warnings) == {"ids-read-as-names"}


@pytest.mark.parametrize("spelling", [(0, 0, 0), (np.nan, np.nan, 0), (-1, -1, 0), (0, 0, 1)])
def test_not_found_is_the_same_in_every_spelling(coco, spelling, tmp_path):
    gt, results = coco
    spelled = moved(results, lambda p, _: np.where((p == 0).all(axis=1)[:, None], spelling, p))
    result, published = posegauge.evaluate(gt, spelled), reference_stats(gt, results)[0]
    assert result.metrics["AP"] == pytest.approx(published, abs=0.001)
    distances, errors = posegauge.measure_distances(result), []
    for truth, prediction in {(r["truth"], r["prediction"]) for r in distances.point_rows()}:
        if prediction is not None:
            label, found = points_of(gt["annotations"][truth]), points_of(results[prediction])
            apart = np.where(found.any(axis=1), np.hypot(*(label - found).T[:2]), np.nan)
            errors += apart[label[:, 2] > 0].tolist()
    assert np.isnan(errors).sum() > 300
    assert distances.pixel_error == pytest.approx(np.nanmean(errors))
    posegauge.convert(spelled, tmp_path / "out.json", gt=gt)
    assert reference_stats(gt, read(tmp_path / "out.json"))[0] == pytest.approx(
        published, abs=0.001
    )


def test_labels_given_as_predictions_are_named(data):
    labels = next((data / "deeplabcut").glob("*Mackenzie*.csv"))
    assert "labels-as-predictions" in codes(posegauge.evaluate(labels, labels, sigmas=0.1).warnings)
    gt = data / "coco" / "gt.json"
    assert "holds labels" in str(refusal(posegauge.evaluate, gt, gt))
    assert "labels-as-predictions" in codes(posegauge.check(gt, gt, score="keypoint-mean"))


@pytest.mark.parametrize(
    ("low", "high", "named"), [(2000, 5000, True), (-900, 900, True), (0, 100, False)]
)
def test_depth_is_not_taken_for_a_confidence_in_silence(low, high, named):
    gt, predictions = beetles()
    predictions["keypoints"][:, :, 2] = np.random.default_rng(0).uniform(low, high, (80, 8))
    assert codes(posegauge.evaluate(gt, predictions).warnings) == (
        {"points-3d"} if named else set()
    )


def test_options_mean_what_they_say(data):
    files = sorted((data / "crowdpose").glob("*.json"), key=lambda path: "gt" not in path.name)
    diagnosis = posegauge.diagnose(*files, protocol="crowdpose", area_ranges={"tiny": (0, 900)})
    assert list(diagnosis.area_ranges) == ["all", "tiny"]
    gt, results, _ = control()
    result = posegauge.evaluate(gt, results[:1], only_predicted_images="false")
    assert stats(result) == exactly(reference_stats(gt, results[:1]))
    assert (
        refusal(posegauge.evaluate, gt, results, ignore_unknown_images="x").code == "option-invalid"
    )


@pytest.mark.parametrize(
    "options",
    [{"thresholds": [0.5]}, {"max_detections": 100}, {"sigmas": 0.1}, {"area": "box"}],
    ids=str,
)
def test_other_settings_are_called_not_comparable(options):
    gt, results, _ = control()
    for function in (posegauge.evaluate, posegauge.diagnose):
        assert "not comparable" in " ".join(str(function(gt, results, **options)).split())


def test_the_protocols_own_settings_spelled_out_are_comparable():
    gt, results, _ = control()
    usual = {
        "thresholds": [t / 100 for t in range(50, 100, 5)],
        "sigmas": posegauge.Skeleton.preset("coco").sigmas,
        "max_detections": 20,
        "area": "annotation",
    }
    assert posegauge.evaluate(gt, results, **usual).settings["departures"] == []


def test_a_small_bias_is_no_other_scale():
    gt, predictions = beetles()
    predictions["keypoints"][:, :, :2] /= 0.984
    result = posegauge.evaluate(gt, predictions, sigmas=0.01)
    assert result.metrics["AP"] < 0.1 and "scale-differs" not in codes(result.warnings)


def test_predictions_only_of_a_category_without_truths():
    gt, predictions = beetles()
    gt["categories"].insert(0, {"id": 0, "name": "ant", "keypoints": list("abcdefgh")})
    results = [{**r, "category_id": 0} for r in as_results(predictions)]
    assert posegauge.evaluate(gt, results).metrics["AP"] == 0


@pytest.mark.parametrize("side", [1, 320, 640])
def test_letterboxing_is_named_for_images_of_any_size(coco, side):
    gt, results = coco
    sizes = {image["id"]: np.array([image["width"], image["height"]]) for image in gt["images"]}

    def letterboxed(points, record):
        size = sizes[record["image_id"]]
        placed = (points[:, :2] + (size.max() - size) / 2) * side / size.max()
        return np.c_[placed, points[:, 2]] * points.any(axis=1)[:, None]

    assert "letterboxed" in codes(posegauge.evaluate(gt, moved(results, letterboxed)).warnings)


def test_padding_is_named_where_image_sizes_are_unknown():
    gt, predictions = beetles()
    gt["images"] = [{"id": image["id"]} for image in gt["images"]]
    predictions["keypoints"][:, :, :2] = predictions["keypoints"][:, :, :2] / 2 + (0, 140)
    (warning,) = posegauge.evaluate(gt, predictions).warnings
    assert warning.code == "letterboxed" and "140 in y" in warning.message


def test_an_order_that_differs_between_instances_is_named(coco):
    gt, results = coco
    order = [0, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3]
    mixed = moved(results, lambda points, r: points if r["image_id"] % 3 else points[order])
    assert "keypoint-order-mixed" in codes(posegauge.evaluate(gt, mixed).warnings)
    assert not posegauge.evaluate(gt, results).warnings


def test_sigmas_that_do_not_suit_are_named():
    gt, results, _ = control()
    animal = copy.deepcopy(gt)
    animal["categories"][0]["name"] = "Macaque"
    assert codes(posegauge.evaluate(animal, results).warnings) == {"sigmas-for-people"}
    gt["categories"][0]["keypoints"] = posegauge.Skeleton.preset("posetrack18").keypoints
    assert codes(posegauge.evaluate(gt, results).warnings) == {"sigmas-doubtful"}


def test_a_hand_under_wholebody_is_named():
    hand = np.c_[np.arange(42).reshape(21, 2), np.full(21, 2)][None]
    gt = posegauge.GroundTruth.from_arrays([1], hand, areas=[900])
    found = posegauge.Predictions.from_arrays([1], hand, [1])
    assert "hand21" in str(refusal(posegauge.evaluate, gt, found, protocol="wholebody"))


def test_coordinates_rounded_to_bfloat16_are_named():
    gt, results, _ = control()
    results[0]["keypoints"][0] = 20.5
    for result in results:
        bits = np.array(result["keypoints"], np.float32).view(np.uint32)
        result["keypoints"] = (bits & 0xFFFF0000).view(np.float32).tolist()
    assert codes(posegauge.check(gt, results)) == {"coordinates-coarse"}
    on_a_grid = [{**r, "keypoints": (np.array(r["keypoints"]) // 4 * 4).tolist()} for r in results]
    assert "coordinates-coarse" not in codes(posegauge.check(gt, on_a_grid))


def test_convert_refuses_points_of_four_values(tmp_path):
    results = [{"image_id": 1, "score": 1, "keypoints": [[100 + n, 90, 7, 0.9] for n in range(17)]}]
    assert refusal(posegauge.convert, results, tmp_path / "a.json").code == "keypoint-count"


def test_loose_boxes_around_poses_are_no_corners():
    poses = [[[190 + n, 180, 2], [210 + n, 220, 2]] for n in range(6)]
    boxes = [[70 + n, 70, 260, 260] for n in range(6)]
    gt = posegauge.GroundTruth.from_arrays(range(6), poses, boxes=boxes)
    assert "box-corners" not in codes(posegauge.check(gt, sigmas=0.1))


@pytest.mark.parametrize("images", [1, 2, 5])
def test_noise_on_few_frames_has_no_named_cause(images):
    for seed in range(15):
        (gt, found), random = beetles(images, seed), np.random.default_rng(seed)
        found["keypoints"][..., :2] += random.normal(0, 30, found["keypoints"][..., :2].shape)
        assert posegauge.evaluate(gt, found).warnings == ()


def test_boxes_as_corners_give_the_right_area_outside_coco_files():
    _, found = beetles(images=10)
    points = found["keypoints"][..., :2]
    low, high = points.min(axis=1), points.max(axis=1)
    found["keypoints"] = points + 7

    def scored(boxes):
        labels = posegauge.GroundTruth.from_arrays(found["image_id"], points, boxes=boxes)
        return posegauge.evaluate(labels, found, sigmas=0.05, area="box")

    right, corners = scored(np.c_[low, high - low]), scored(np.c_[low, high])
    assert 0 < right.metrics["AP"] < 1 and corners.metrics == right.metrics
    assert codes(corners.warnings) == {"box-corners"}


def test_an_assumed_order_that_the_points_contradict_is_refused():
    gt, found = beetles(images=5)

    def named(order):
        columns = found["image_id"], found["keypoints"][:, order], found["score"]
        return posegauge.Predictions.from_arrays(*columns, keypoint_names=list("abcdefgh"))

    assert posegauge.evaluate(gt, named(range(8))).metrics["AP"] == 1
    error = refusal(posegauge.measure_distances, gt, named([1, 0, *range(2, 8)]))
    assert error.code == "keypoint-order-contradicted" and "tail lies on head" in str(error)


def test_a_keypoint_that_is_never_placed_is_named():
    gt, found = beetles(images=3)
    found["keypoints"][:, 1, :2] = 0
    (warning,) = posegauge.evaluate(gt, found).warnings
    assert warning.code == "keypoint-never-placed" and "'tail'" in warning.message


def test_posetrack_results_are_ranked_by_their_points_scores(tmp_path):
    gt, results, _ = control()
    expected = reference_stats(gt, results)
    for result in results:
        result["scores"] = [result.pop("score")] * 17
    file = write(tmp_path / "video.json", {"annotations": results})
    assert stats(posegauge.evaluate(gt, file)) == exactly(expected)
    for image in gt["images"]:
        image["is_labeled"] = image["id"] != results[0]["image_id"]
    assert codes(posegauge.check(gt, file)) == {"image-not-labelled"}
