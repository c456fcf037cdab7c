"""Ranking poses by how much better they would fit with one slip corrected."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.text import counted, quoted
from posegauge.auditing.findings import Finding, names_of, score_of
from posegauge.auditing.shapes import Points, Shapes, as_complex, as_xy
from posegauge.auditing.slips import SLIPS
from posegauge.auditing.witnesses import Witness
from posegauge.dataset.checks.label_checks import spans_of
from posegauge.dataset.dataset import JoinedCategory
from posegauge.model.skeleton import mirror_of

FEWEST_POSES, MOST_KEYPOINTS = 20, 150
_MOST_REFERENCES = 1000
# The log odds of a slip of one kind, before the pose is looked at.
_PRIOR = -5.0
_NUMBERS_AT_ONCE = 2**19


class Verdicts(NamedTuple):
    """For each pose the log odds of its likeliest slip, its place in ``SLIPS``, and the cure."""

    evidence: Floats
    slips: Ints
    corrected: Points


def misfits(
    category: JoinedCategory, settled: Flags, witnesses: Sequence[Witness], notes: list[str]
) -> list[Finding]:
    """A finding for each pose that has a shape, except those ``settled`` by a rule."""
    size, counts = len(category.skeleton.keypoints), category.truth_extents.counts
    shaped = (counts >= min(3, size)) & (spans_of(category) > 0) & ~category.truths.crowd
    chosen = np.flatnonzero(shaped & ~settled)
    if size > MOST_KEYPOINTS or len(chosen) < FEWEST_POSES:
        notes.append(
            f"Only the rules were applied to {quoted(category.name)}: "
            + (
                f"its {size:,} keypoints are past the limit of {MOST_KEYPOINTS} for learning shapes."
                if size > MOST_KEYPOINTS
                else f"it has {counted(len(chosen), 'pose')} to learn from, and {FEWEST_POSES} are needed."
            )
        )
        return []
    poses, mirror = as_complex(category.truths.labelled_xy()), mirror_of(category.skeleton)
    references = _references(chosen, counts[chosen], size)
    shapes = Shapes.learn(poses[references], references, mirror)
    # Faulty references would vouch for faults like their own.
    evidence = _judge(poses, references, shapes, mirror, witnesses).evidence
    trusted = references[evidence <= max(-1, np.percentile(evidence, 80))]
    shapes = Shapes.learn(poses[trusted], trusted, mirror)
    verdicts = _judge(poses, chosen, shapes, mirror, witnesses)
    moves = np.abs(verdicts.corrected - poses[chosen])
    changed = (moves > 0) | (np.isnan(verdicts.corrected) != np.isnan(poses[chosen]))
    distances, scores = np.nan_to_num(moves).max(axis=1), score_of(verdicts.evidence)
    suggested = as_xy(verdicts.corrected)
    suggested[np.isnan(verdicts.corrected)] = np.nan
    return [
        Finding(
            category,
            truth,
            int(category.truths.images[truth]),
            SLIPS[slip].kind,
            changed[at],
            float(scores[at]),
            SLIPS[slip].reason(names_of(category, changed[at]) or ["?"], distances[at]),
            suggested[at],
        )
        for at, (truth, slip) in enumerate(zip(chosen.tolist(), verdicts.slips, strict=True))
    ]


def _references(chosen: Ints, counts: Ints, size: int) -> Ints:
    """Well-labelled poses, spread evenly over the file."""
    good = chosen[counts >= min(0.5 * counts.max(), np.sort(counts)[-FEWEST_POSES])]
    most = min(_MOST_REFERENCES, 4 * _NUMBERS_AT_ONCE // size**2 + 100, len(good))
    return good[np.linspace(0, len(good) - 1, most).astype(np.int64)]


def _judge(
    poses: Points, chosen: Ints, shapes: Shapes, mirror: Ints, witnesses: Sequence[Witness]
) -> Verdicts:
    step = _NUMBERS_AT_ONCE // max(4 * len(mirror) ** 2, 2 * len(shapes.poses))
    batches = [chosen[start : start + step] for start in range(0, len(chosen), step)]
    verdicts = [
        _judge_batch(poses[batch], batch, shapes, mirror, witnesses)
        for batch in track(batches, "Comparing shapes", len(batches))
    ]
    return Verdicts(*map(np.concatenate, zip(*verdicts, strict=True)))


def _judge_batch(
    poses: Points, truths: Ints, shapes: Shapes, mirror: Ints, witnesses: Sequence[Witness]
) -> Verdicts:
    fit = shapes.fit(poses, truths)
    corrections = [slip.correct(poses, fit, mirror) for slip in SLIPS]
    evidence = np.empty((len(SLIPS), len(poses)))
    for odds, (corrected, log_chance, relief, blur) in zip(evidence, corrections, strict=True):
        refit = shapes.fit(corrected, truths).log_density()
        density = refit if relief is None else (fit.log_density(relief) + refit) / 2
        odds[:] = _PRIOR + log_chance + density - fit.log_density()
        for witness in witnesses:
            odds += witness.support(truths, poses, corrected, blur) / len(witnesses)
    best, rows = evidence.argmax(axis=0), np.arange(len(poses))
    return Verdicts(
        evidence[best, rows], best, np.stack([c.poses for c in corrections])[best, rows]
    )
