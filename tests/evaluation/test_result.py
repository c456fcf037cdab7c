import json
import math

import numpy as np
import pandas as pd
import pytest

import posegauge
from tests.support import (
    PERSON,
    awkward,
    beetles,
    codes,
    control,
    exactly,
    read,
    reference,
    reference_stats,
    refusal,
)


def test_rows_agree_with_the_references_matches():
    gt, results = awkward(7)
    expected, result = reference(gt, results), posegauge.evaluate(gt, results)
    entries = [entry for entry in expected.evalImgs if entry and entry["aRng"] == [0, 1e10]]
    partners = {
        d - 1: g for e in entries for d, g in zip(e["dtIds"], e["dtMatches"][5], strict=True)
    }
    rows = pd.DataFrame(result.prediction_rows(threshold=0.75))
    assert dict(zip(rows.prediction, rows.truth_id.fillna(0), strict=True)) == partners
    takers = {
        g: d
        for e in entries
        for g, d, skip in zip(e["gtIds"], e["gtMatches"][5], e["gtIgnore"], strict=True)
        if not skip
    }
    truths = pd.DataFrame(result.truth_rows(threshold=0.75)).query("outcome != 'ignored'")
    assert dict(zip(truths.truth_id, (truths.prediction + 1).fillna(0), strict=True)) == takers


def test_the_best_oks_ignores_scores():
    gt = posegauge.GroundTruth.from_arrays([1], [[[100, 100], [200, 200]]], areas=[5000])
    found = {
        "image_id": [1, 1],
        "keypoints": [[[110, 100], [200, 200]], [[100, 100], [200, 200]]],
        "score": [0.9, 0.1],
    }
    (row,) = posegauge.evaluate(gt, found, sigmas=0.05).truth_rows()
    assert (row["prediction"], row["oks"], row["best_oks"]) == (
        0,
        exactly((1 + math.exp(-1)) / 2),
        1,
    )


def test_keypoint_metrics_by_hand():
    truths = [
        [[0, 0, 2], [100, 0, 2], [50, 80, 1]],
        [[0, 0, 2], [100, 0, 0], [50, 80, 2]],
        [[0, 0, 2]] * 3,
    ]
    gt = posegauge.GroundTruth.from_arrays(
        [1, 2, 3], truths, areas=[1e4] * 3, boxes=[[0, 0, 100, 80]] * 3, keypoint_names="abc"
    )
    points = [[[3, 4], [100, 0], [50, 92]], [[0, 10], [7, 7], [50, 80]]]
    result = posegauge.evaluate(
        gt, {"image_id": [1, 2], "keypoints": points, "score": [1, 0.5]}, sigmas=0.1
    )
    figures = result.per_keypoint(pck_threshold=0.1)
    rows = {(row["keypoint"], row["visibility"]): row for row in figures.rows + figures.overall}
    assert rows["a", "all"] == {
        "keypoint": "a",
        "visibility": "all",
        "count": 2,
        "not_found": 0,
        "similarity": exactly((math.exp(-25 / 800) + math.exp(-100 / 800)) / 2),
        "error_mean": 7.5,
        "error_median": 7.5,
        "error_p90": 9.5,
        "pck": 0.5,
        "auc": exactly((16 + 13) / 40),
        "nme": exactly(0.075),
    }
    assert (rows["c", "hidden"]["error_mean"], rows["c", "visible"]["auc"]) == (12, 0.95)
    assert (rows[None, "all"]["error_mean"], rows[None, "all"]["pck"]) == exactly((27 / 5, 2 / 3))
    assert figures.unmatched_share == exactly(1 / 3)
    # Only the first truth has both ends of this normalizer.
    assert result.per_keypoint(normalizer="a,b").overall[0]["nme"] == exactly(0.17 / 3)
    assert refusal(result.per_keypoint, normalizer="torso").code == "option-invalid"


def test_score_threshold_by_hand():
    gt, found = beetles(images=3)
    found["score"] = np.array([0.9, 0.8, 0.7, 0.6, 0.6, 0.1])
    found["keypoints"][[2, 4, 5], :, :2] += 900
    result = posegauge.evaluate(gt, found)
    assert result.score_threshold() == exactly(
        {"score": 0.6, "precision": 0.6, "recall": 0.5, "f1": 6 / 11}
    )
    assert result.score_threshold(precision=0.7) == exactly(
        {"score": 0.8, "precision": 1, "recall": 1 / 3, "f1": 0.5}
    )


def test_sigma_sweep():
    gt, results, _ = control()
    rows = posegauge.evaluate(gt, results).sigma_sweep()
    assert (rows[0]["scale"], rows[-1]["scale"]) == (0.25, 4)
    for row in rows:
        scale, *values = row.values()
        assert values == exactly(
            reference_stats(gt, results, kpt_oks_sigmas=np.array(PERSON.sigmas) * scale)
        )


@pytest.mark.parametrize("protocol", ["crowdpose", "wholebody"])
def test_protocols_give_the_golden_figures(shared, data, protocol):
    files, golden = (
        (data / protocol / "gt.json", data / protocol / "pred.json"),
        read(shared / "golden" / f"{protocol}.json"),
    )
    document = posegauge.evaluate(*files, protocol=protocol).to_dict()
    # xtcocotools rounds the three levels of crowding.
    assert {k: round(v, 4) if "_" in k else v for k, v in document["metrics"].items()} == exactly(
        golden["metrics"]
    )
    for part, own in golden.get("parts", {}).items():
        assert document["parts"][part]["metrics"] == exactly(own["metrics"])
    assert document["warnings"] == []
    assert "protocol-hint" in codes(posegauge.evaluate(*files).warnings)
    comparison = posegauge.compare(*files, files[1], protocol=protocol, resamples=20)
    assert len(comparison.b.keypoints) == {"crowdpose": 14, "wholebody": 133}[protocol]
    json.dumps([comparison.to_dict(), comparison.b.to_dict(breakdowns=True)], allow_nan=False)


def test_a_misspelled_option_is_not_ignored():
    with pytest.raises(TypeError, match="sigma"):
        posegauge.evaluate(*control()[:2], sigma=0.1)
