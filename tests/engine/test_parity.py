"""Every metric and curve against pycocotools."""

import numpy as np
import pytest

import posegauge
from tests.support import PERSON, awkward, exactly, loaded, read, reference, reference_stats, stats


@pytest.mark.parametrize("seed", range(60))
def test_awkward_scenes(seed):
    gt, results = awkward(seed)
    expected, result = reference(gt, results), posegauge.evaluate(gt, results, threads=seed % 3 + 1)
    assert stats(result) == exactly([None if value == -1 else value for value in expected.stats])
    for index, name in enumerate(result.per_category):
        rows = result.precision_recall(area="medium", category=name)
        precision = [-1 if row["precision"] is None else row["precision"] for row in rows]
        assert precision == exactly(expected.eval["precision"][:, :, index, 1, 0].ravel().tolist())


@pytest.mark.parametrize(
    "folder, name", [("coco", "pred_a"), ("coco", "pred_b"), ("coco-small", "pred")]
)
def test_real_files(data, folder, name):
    gt, results = data / folder / "gt.json", data / folder / f"{name}.json"
    result = posegauge.evaluate(gt, results)
    assert stats(result) == exactly(reference_stats(read(gt), read(results)))
    assert result.warnings == ()


def test_enough_work_for_several_threads():
    gt, results = awkward(1, images=1200, categories=(1,))
    expected = reference_stats(gt, results)
    for threads in (1, 2, 5):
        assert stats(posegauge.evaluate(gt, results, threads=threads)) == exactly(expected)


@pytest.mark.parametrize("seed", range(10))
def test_any_cap_thresholds_and_area_ranges(seed):
    gt, results = awkward(seed)
    thresholds, ranges = [0.0, 0.05, 0.3, 1.0][seed % 3 :], [[0, 1e10], [0, 1024], [500, 20000]]
    expected = reference(
        gt, results, maxDets=[3 + 3 * seed], iouThrs=np.array(thresholds), areaRng=ranges
    ).eval
    metrics = posegauge.evaluate(
        gt,
        results,
        max_detections=3 + 3 * seed,
        thresholds=thresholds,
        area_ranges={"small": ranges[1], "odd": ranges[2]},
    ).metrics
    for index, suffix in enumerate(("", "s", "_odd")):
        for kind, values in (("AP", expected["precision"]), ("AR", expected["recall"])):
            own = values[..., index, 0]
            assert metrics[kind + suffix] == exactly(own[own > -1].mean())
    assert metrics["AP50"] is None


def test_each_category_has_its_own_skeleton():
    people, people_found = awkward(3, categories=(1,))
    kites, kites_found = awkward(3, categories=(2,), keypoints=("a", "b", "c", "d"))
    both = {**people, **{key: people[key] + kites[key] for key in ("categories", "annotations")}}
    sigmas = [0.05, 0.1, 0.07, 0.2]
    result = posegauge.evaluate(both, kites_found + people_found, sigmas={"kind 2": sigmas})
    expected = (
        reference_stats(people, people_found),
        reference_stats(kites, kites_found, kpt_oks_sigmas=np.array(sigmas)),
    )
    assert [list(own.values()) for own in result.per_category.values()] == [
        exactly(own) for own in expected
    ]
    assert stats(result) == exactly(np.mean(expected, axis=0).tolist())
    assert result.settings["sigmas"] is None


def test_boxes_and_masks_in_results_give_the_size():
    from pycocotools import mask

    gt, results = awkward(4)
    boxed = [{**r, "bbox": [0, 0, 20 + i % 90, 70]} for i, r in enumerate(results)]
    assert stats(posegauge.evaluate(gt, boxed)) == exactly(reference_stats(gt, boxed))
    shapes = [
        np.asfortranarray(np.tri(20 + i % 170, 150, dtype=np.uint8)) for i in range(len(results))
    ]
    masked = [
        {**r, "segmentation": mask.encode(shape)} for r, shape in zip(results, shapes, strict=True)
    ]
    assert stats(posegauge.evaluate(gt, masked)) == exactly(reference_stats(gt, masked))


def test_oks_of_arrays():
    gt, results = awkward(2, categories=(1,))
    compared = 0
    for (image, _), expected in reference(gt, results).ious.items():
        truths = [a for a in gt["annotations"] if a["image_id"] == image]
        found = sorted((r for r in results if r["image_id"] == image), key=lambda r: -r["score"])[
            :20
        ]
        if len(expected):
            columns = {key: [a[key] for a in truths] for key in ("keypoints", "area", "bbox")}
            own = posegauge.oks(
                columns["keypoints"],
                [r["keypoints"] for r in found],
                areas=columns["area"],
                boxes=columns["bbox"],
                sigmas=PERSON.sigmas,
            )
            np.testing.assert_allclose(own, expected.T, rtol=0, atol=1e-12)
            compared += own.size
    assert compared > 50


def test_pycocotools_objects_are_taken():
    gt, results = awkward(5)
    expected, truth = reference_stats(gt, results), loaded(gt)
    assert stats(posegauge.evaluate(truth, truth.loadRes(results))) == exactly(expected)


def test_values_are_immutable_and_the_input_is_not():
    points = np.ones((1, 17, 3))
    result = posegauge.evaluate(
        awkward(0, categories=(1,))[0],
        {"image_id": [awkward(0)[0]["images"][0]["id"]], "keypoints": points, "score": [1]},
    )
    with pytest.raises(ValueError, match="read-only"):
        result.matchings[0].scenes.poses.scores[0] = 0
    assert points.flags.writeable
