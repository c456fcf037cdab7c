"""The scores that a model would give if it knew its own OKS."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from posegauge._utils.arrays import Floats, run_offsets
from posegauge.analyses.diagnose._rescoring import suppress
from posegauge.analyses.diagnose.skeleton_runs import SkeletonRun, spans
from posegauge.engine.matching import Ignore
from posegauge.engine.scenes import Scenes
from posegauge.engine.similarity import extents


def optimal_scores(scenes: Scenes, ignore: Ignore, blocks: Sequence[SkeletonRun]) -> Floats:
    """Each prediction's best OKS, softly suppressed by the better predictions that overlap it."""
    poses = scenes.poses
    scores = scenes.best_oks(~ignore.truths)
    # The published method has points that were not found at (0, 0), so null must lie there too.
    pool = np.nan_to_num(poses.pool) if np.isnan(poses.pool[:, :, :2]).any() else poses.pool
    areas = extents(pool).areas[poses.slots]
    starts = np.unique(run_offsets(np.bincount(poses.images)))
    for block, images in spans(blocks, starts[:-1]):
        ends = starts[images.start : images.stop + 1]
        own = slice(ends[0], ends[-1])
        suppress(pool, poses.slots[own], areas[own], block.sigmas, ends - ends[0], scores[own])
    return scores
