"""The scores that a model would give if it knew its own OKS."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Floats, offsets_of
from posegauge.diagnosis._rescoring import suppress
from posegauge.scoring.matching import Ignore
from posegauge.scoring.scenes import Scenes
from posegauge.scoring.similarity import extents


def optimal_scores(scenes: Scenes, ignore: Ignore) -> Floats:
    """Each prediction's best OKS, softly suppressed by the better predictions that overlap it."""
    poses = scenes.poses
    scores = scenes.best_oks(~ignore.truths)
    # The published method has points that were not found at (0, 0), so null must lie there too.
    pool = np.nan_to_num(poses.pool) if np.isnan(poses.pool[:, :, :2]).any() else poses.pool
    areas = extents(pool).areas[poses.slots]
    starts = offsets_of(np.bincount(poses.images))
    suppress(pool, poses.slots, areas, scenes.sigmas, starts, scores)
    return scores
