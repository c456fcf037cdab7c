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


def test_score_threshold_by_hand():
    gt, found = beetles(images=3)
    found["score"] = np.array([0.9, 0.8, 0.7, 0.6, 0.6, 0.1])
    found["keypoints"][[2, 4, 5], :, :2] += 900
    result = posegauge.evaluate(gt, found)
    assert result.score_threshold() == exactly(
        {"score": 0.6, "precision": 0.6, "recall": 0.5, "f1": 6 / 11}
    )
    # Two right predictions promise nothing: 0.7 ** 9 is the first power under 5%.
    assert result.score_threshold(precision=0.7) is None
    result.operating_point = 0.7, None
    assert "at least 9 predictions" in " ".join(str(result).split())


def test_a_target_precision_is_a_promise_and_its_threshold_keeps_what_it_says():
    gt, found = beetles(images=60)
    found["score"] = np.where(np.arange(120) < 100, 0.98765451, 0.1)
    found["keypoints"][100:, :, :2] += 900
    result = posegauge.evaluate(gt, found)
    point = result.score_threshold(precision=0.9)
    assert (point["score"], point["precision"]) == (0.98765451, 1)
    assert 0.05 ** (1 / 50) <= point["precision_low"] <= 0.05 ** (1 / 100)
    result.operating_point = 0.9, point
    assert "from 0.987654 up" in " ".join(str(result).split())
    assert [result.score_threshold(precision=target) for target in (0.99, 1)] == [None, None]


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
