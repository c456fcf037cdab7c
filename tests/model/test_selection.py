from dataclasses import replace

import numpy as np

import posegauge
from posegauge.model.selection import joined, on_images
from tests.support import control, exactly, stats


def test_cutting_loaded_sides_is_cutting_their_files():
    gt, results, _ = control()
    kept = {image["id"] for image in gt["images"][::2]}
    truth = on_images(posegauge.load_ground_truth(gt), kept)
    found = on_images(posegauge.load_predictions(results), kept)
    gt["images"] = gt["images"][::2]
    gt["annotations"] = [a for a in gt["annotations"] if a["image_id"] in kept]
    results = [result for result in results if result["image_id"] in kept]
    assert stats(posegauge.evaluate(truth, found)) == exactly(
        stats(posegauge.evaluate(gt, results))
    )
    assert truth.fields.column("id") == [annotation["id"] for annotation in gt["annotations"]]


def test_joining_goes_by_keypoint_name_and_takes_an_image_once():
    first = posegauge.GroundTruth.from_arrays([1], [[[1, 2], [3, 4]]], keypoint_names="ab")
    second = posegauge.GroundTruth.from_arrays([1, 2], [[[5, 6], [7, 8]]] * 2, keypoint_names="ca")
    both = joined([first, replace(second, tracks=np.array(["x", "y"], object))])
    assert both.categories[0].skeleton.keypoints == ("a", "b", "c")
    assert (both.image_ids.tolist(), both.tracks.tolist()) == ([1, 2], [None, "y"])
    expected = [[1, 2, 2, 3, 4, 2, np.nan, np.nan, 0], [7, 8, 2, np.nan, np.nan, 0, 5, 6, 2]]
    np.testing.assert_array_equal(both.keypoints.values.reshape(2, 9), expected)
