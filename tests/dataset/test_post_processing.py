"""Rescoring and OKS-NMS, against a plain loop and pycocotools."""

import numpy as np
import pytest

import posegauge
from tests.support import (
    PERSON,
    awkward,
    codes,
    control,
    exactly,
    read,
    reference_stats,
    refusal,
    stats,
)


def crop(width, height):
    """What mmpose's top-down models see of a box."""
    width, height = 1.25 * width, 1.25 * height
    return (width, width / 0.75) if width > 0.75 * height else (0.75 * height, height)


def post_processed(results, threshold):
    rescored, kept = [], []
    for result in results:
        points = np.reshape(result["keypoints"], (-1, 3))
        confident = points[points[:, 2] > 0.2, 2]
        mean = confident.mean() if len(confident) else 0
        sides = crop(*result["bbox"][2:]) if "bbox" in result else np.ptp(points[:, :2], axis=0)
        score = result.get("bbox_score", result["score"]) * mean
        rescored.append(({**result, "score": score}, points[:, :2], np.prod(sides)))
    for result, points, area in sorted(rescored, key=lambda entry: -entry[0]["score"]):
        overlaps = [
            np.exp(
                -((points - other) ** 2).sum(axis=1)
                / (2 * np.array(PERSON.sigmas)) ** 2
                / (area + size)
            ).mean()
            for rival, other, size in kept
            if all(rival[key] == result[key] for key in ("image_id", "category_id"))
        ]
        if max(overlaps, default=0) <= threshold:
            kept.append((result, points, area))
    return [result for result, _, _ in kept]


@pytest.mark.parametrize("seed", range(6))
def test_raw_top_down_output_gives_the_post_processed_figure(seed):
    (gt, results), random = awkward(seed), np.random.default_rng(seed)
    for result in results:
        result["keypoints"][2::3] = (random.random(17) * random.choice([0.2, 1, 1, 1])).tolist()
        if seed % 2:
            result |= {"bbox": [0, 0, *random.uniform(30, 150, 2)], "bbox_score": random.random()}
    threshold = (0.9, 0.5, 0.7)[seed % 3]
    expected = post_processed(results, threshold)
    assert len(expected) < len(results)
    result = posegauge.evaluate(gt, results, score="box-keypoint-mean", oks_nms=threshold)
    assert stats(result) == exactly(reference_stats(gt, expected))


def test_convert_post_processes_without_any_labels(tmp_path):
    gt, results = awkward(1, categories=(1,))
    kept = post_processed(results, 0.5)
    posegauge.convert(results, tmp_path / "a.json", score="box-keypoint-mean", oks_nms=0.5)
    written = read(tmp_path / "a.json")
    assert len(written) == len(kept) < len(results)
    assert reference_stats(gt, written) == exactly(reference_stats(gt, kept))
    hands = [{**result, "keypoints": result["keypoints"][:9]} for result in results]
    error = refusal(posegauge.convert, hands, tmp_path / "a.json", oks_nms=0.5)
    assert error.code == "sigmas-missing"


def test_box_scores_that_only_some_have_are_refused():
    gt, results, _ = control()
    results[0]["bbox_score"] = 0.5
    (told,) = refusal(posegauge.evaluate, gt, results, score="box-keypoint-mean").problems
    assert (told.code, told.count) == ("box-scores-mixed", len(results) - 1)
    assert not codes(posegauge.evaluate(gt, results).warnings)


def test_a_tables_caption_states_the_post_processing():
    gt, results, _ = control()
    table = posegauge.table(gt, {"ours": results}, score="box-keypoint-mean", oks_nms=0.9)
    assert "times mean keypoint confidence, after OKS-NMS at 0.9" in table.text("latex")


def test_min_score_is_the_figure_of_the_cut_file():
    gt, results = awkward(2)
    kept = [result for result in results if result["score"] >= 0.5]
    assert any(result["score"] == 0.5 for result in kept) and len(kept) < len(results)
    result = posegauge.evaluate(gt, results, min_score=0.5)
    assert stats(result) == exactly(reference_stats(gt, kept))
    assert result.settings["min_score"] == 0.5


def test_min_score_needs_scores():
    gt, results, _ = control()
    bare = [{key: value for key, value in result.items() if key != "score"} for result in results]
    assert refusal(posegauge.measure_distances, gt, bare, min_score=0.5).code == "score-missing"
