import numpy as np
import pytest

import posegauge
from posegauge._utils.arrays import defined_mean, plain
from posegauge.analyses.scoring.resampling import WeightedMetrics
from tests.analyses.evaluate.herds import Herd
from tests.support import awkward, exactly, reference_stats


def reweighted(evaluation, weights):
    evidence = [matching.evidence for matching in evaluation.matchings]
    return plain(defined_mean(WeightedMetrics(evaluation.dataset, evidence).table(weights), axis=0))


@pytest.mark.parametrize("seed", range(15))
def test_weights_equal_really_duplicated_images(seed):
    gt, results = awkward(seed)
    evaluation = posegauge.evaluate(gt, results)
    ids = evaluation.dataset.images.ids.tolist()
    weights = np.random.default_rng(seed).integers(0, 4, len(ids))
    times = dict(zip(ids, weights.tolist(), strict=True))

    def copies(records, key):
        return [{**r, key: 10 * r[key] + n} for r in records for n in range(times[r[key]])]

    annotations = [{**a, "id": n} for n, a in enumerate(copies(gt["annotations"], "image_id"), 1)]
    expected = reference_stats(
        {**gt, "images": copies(gt["images"], "id"), "annotations": annotations},
        copies(results, "image_id"),
    )
    assert reweighted(evaluation, weights) == exactly(expected)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("tool", ["ultralytics", "deeplabcut", "sleap"])
def test_so_they_do_for_every_metric_of_a_tool(tool, seed):
    # Of twelve categories, a draw leaves some without truths or without predictions.
    herd = Herd(seed, images=25, categories=(1, 2, 12)[seed % 3])
    if seed % 2:
        herd.scores = herd.scores.round(1)
    # DeepLabCut would pair anew in a small category that lost its only image with two animals.
    fewest = int(tool == "deeplabcut" and seed % 3 == 2)
    weights = np.random.default_rng(seed).integers(fewest, 4, herd.images)
    expected = posegauge.evaluate(*herd.sides(weights), protocol=tool).metrics
    evaluation = posegauge.evaluate(*herd.sides(), protocol=tool)
    assert reweighted(evaluation, weights) == pytest.approx(list(expected.values()), abs=1e-9)


@pytest.mark.parametrize("protocol", ["coco", "deeplabcut", "sleap"])
@pytest.mark.parametrize("categories", [1, 12])
def test_many_draws_at_once_are_near_the_exact_ones(protocol, categories):
    herd = Herd(0, images=120, categories=categories)
    evaluation = posegauge.evaluate(*herd.sides(), protocol=protocol, sigmas=0.1)
    metrics = WeightedMetrics(evaluation.dataset, [m.evidence for m in evaluation.matchings])
    draws = np.random.default_rng(0).integers(0, 3, (40, herd.images))
    exact, rough = np.array([metrics.table(draw) for draw in draws]), metrics.rough_tables(draws)
    # The reference's grid misses a recall such as 0.7 that is hit exactly: one point in 101.
    assert rough == pytest.approx(exact, abs=0.021, nan_ok=True)
    assert np.nanmean(abs(rough - exact)) < 5e-4 and np.nanstd(exact[:, 0, 0]) > 0.01
