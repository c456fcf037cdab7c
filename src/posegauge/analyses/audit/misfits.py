"""Ranking poses by how much better they would fit with one slip corrected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.text import quoted
from posegauge.analyses.audit.evidence import ModelOpinion, box_evidence
from posegauge.analyses.audit.findings import Finding, evidence_score, keypoint_names_in
from posegauge.analyses.audit.points import ComplexPoints, as_complex, as_xy
from posegauge.analyses.audit.shapes import Shapes
from posegauge.analyses.audit.slips import SLIPS, Batch
from posegauge.dataset.checks.label_checks import spans_of
from posegauge.dataset.dataset import JoinedCategory
from posegauge.model.skeleton import mirror_order

FEWEST_POSES, MOST_KEYPOINTS = 20, 150
_MOST_REFERENCES = 1000
# The log odds of a slip of one kind, before the pose is looked at; those not worth a second fit.
_PRIOR, _HOPELESS = -5.0, -9.0
_NUMBERS_AT_ONCE = 2**19
# The share of the references that may have one fault in common, and yet not vouch for it.
_PASSED_OVER = 0.2
# A fault that recurs makes itself look usual. So where this share of the references asks for the
# same exchange, these log odds suffice to distrust them.
_RECURRING, _DOUBTFUL = 0.03, -6.0
# Limits to the weeding: the percentage of the references that is always kept, and its rounds.
_FEWEST_TRUSTED, _MOST_ROUNDS = 70, 2


class Case(NamedTuple):
    """All that is known of a category's truths, beside the usual shapes."""

    poses: ComplexPoints
    mirror: Ints
    opinions: Sequence[ModelOpinion]
    box_evidence: Floats


class Verdicts(NamedTuple):
    """For each pose the log odds of its likeliest slip, its place in ``SLIPS``, and the cure."""

    evidence: Floats
    slips: Ints
    corrected: ComplexPoints


def misfits(
    category: JoinedCategory, settled: Flags, models: Sequence[JoinedCategory], notes: list[str]
) -> list[Finding]:
    """A finding for each pose that has a shape, except those ``settled`` by a rule."""
    size, counts = len(category.skeleton.keypoints), category.truth_extents.counts
    spans = spans_of(category)
    shaped = (counts >= min(3, size)) & (spans > 1e-9) & (spans < 1e12) & ~category.truths.crowd
    chosen = np.flatnonzero(shaped & ~settled)
    if hindrance := _hindrance(size, len(chosen)):
        notes.append(f"Only the rules were applied to {quoted(category.name)}: {hindrance}.")
        return []
    case = Case(
        as_complex(category.truths.positions()),
        mirror_order(category.skeleton),
        [ModelOpinion.of(model) for model in models],
        box_evidence(category),
    )
    shapes = _trusted_shapes(case, _references(chosen, counts[chosen], size))
    return _findings(category, case.poses[chosen], chosen, _judge(case, chosen, shapes))


def _hindrance(keypoints: int, poses: int) -> str | None:
    if keypoints > MOST_KEYPOINTS:
        return f"its {keypoints:,} keypoints are past the limit of {MOST_KEYPOINTS} for shapes"
    if poses < FEWEST_POSES:
        return f"too few poses to learn shapes from ({poses}, and {FEWEST_POSES} are needed)"
    return None


def _references(chosen: Ints, counts: Ints, size: int) -> Ints:
    """Well-labelled poses, spread evenly over the file; fewer of a large skeleton."""
    good = chosen[counts >= min(counts.max() / 2, np.sort(counts)[-FEWEST_POSES])]
    most = min(_MOST_REFERENCES, 4 * _NUMBERS_AT_ONCE // size**2 + 100, len(good))
    return np.asarray(good[np.linspace(0, len(good) - 1, most).astype(np.int64)])


def _trusted_shapes(case: Case, references: Ints) -> Shapes:
    """Faulty references would vouch for faults like their own, so they are weeded out first."""
    poses = case.poses[references]
    shapes = Shapes.learn(poses, references, case.mirror)
    for _ in range(_MOST_ROUNDS):
        evidence, _, corrected = _judge(case, references, replace(shapes, passed_over=_PASSED_OVER))
        recurring = _recurring(_changed(poses, corrected), evidence)
        doubts = np.where(recurring, evidence - _DOUBTFUL, evidence)
        trusted = doubts <= max(0, np.percentile(doubts, _FEWEST_TRUSTED))
        shapes = Shapes.learn(poses[trusted], references[trusted], case.mirror)
        # The few cases of a recurring fault that slip through are enough to vouch for the rest.
        if not recurring.any():
            break
    return shapes


def _recurring(changed: Flags, evidence: Floats) -> Flags:
    """The poses that may have the same two keypoints exchanged as many others.

    Whole mirrored poses do not count: everyone who is seen from behind looks a bit like one.
    """
    doubtful = (evidence > _DOUBTFUL) & (changed.sum(axis=1) == 2)
    pairs = np.unique(changed, axis=0, return_inverse=True)[1].ravel()
    counts = np.bincount(pairs, doubtful)[pairs]
    return np.asarray(doubtful & (counts >= max(3, _RECURRING * len(changed))))


def _changed(poses: ComplexPoints, corrected: ComplexPoints) -> Flags:
    return np.asarray((np.abs(corrected - poses) > 0) | (np.isnan(corrected) != np.isnan(poses)))


def _judge(case: Case, chosen: Ints, shapes: Shapes) -> Verdicts:
    step = _NUMBERS_AT_ONCE // max(4 * len(case.mirror) ** 2, 2 * len(shapes.poses), 2000)
    batches = [chosen[start : start + step] for start in range(0, len(chosen), step)]
    verdicts = [
        _judge_batch(case, batch, shapes)
        for batch in track(batches, "Comparing shapes", len(batches))
    ]
    return Verdicts(*map(np.concatenate, zip(*verdicts, strict=True)))


def _judge_batch(case: Case, truths: Ints, shapes: Shapes) -> Verdicts:
    poses, opinions = case.poses[truths], [opinion.take(truths) for opinion in case.opinions]
    fit = shapes.fit(poses, truths)
    batch = Batch(poses, fit, shapes.usual, case.mirror, opinions, case.box_evidence[truths])
    best = Verdicts(np.full(len(poses), -np.inf), np.zeros(len(poses), np.int64), poses.copy())
    for index, slip in enumerate(SLIPS):
        if slip.needs_model and not opinions:
            continue
        corrected, log_chance, relief, blur = slip.correct(batch)
        odds = _PRIOR + log_chance - fit.log_density()
        for opinion in opinions:
            odds += opinion.support(poses, corrected, blur) / len(opinions)
        # These neighbours were chosen for the labelled pose. A correction that has a chance gets
        # its own.
        density = fit.log_density(0.0 if relief is None else relief)
        anew = np.flatnonzero(odds + density > (-np.inf if relief is None else _HOPELESS))
        density[anew] = shapes.fit(corrected[anew], truths[anew]).log_density()
        odds += density
        won = odds > best.evidence
        best.evidence[won], best.slips[won], best.corrected[won] = odds[won], index, corrected[won]
    return best


def _findings(
    category: JoinedCategory, poses: ComplexPoints, truths: Ints, verdicts: Verdicts
) -> list[Finding]:
    moves, scores = np.abs(verdicts.corrected - poses), evidence_score(verdicts.evidence).tolist()
    changed = _changed(poses, verdicts.corrected)
    pixels, suggested = np.nan_to_num(moves).max(axis=1), as_xy(verdicts.corrected)
    findings = []
    for at, truth in enumerate(truths.tolist()):
        slip, names = SLIPS[verdicts.slips[at]], keypoint_names_in(category, changed[at])
        distance = f"{pixels[at]:,.0f}" if pixels[at] >= 10 else f"{pixels[at]:.2g}"
        reason = slip.reason.format(names=" and ".join(names), pixels=distance)
        image = int(category.truths.images[truth])
        findings.append(
            Finding(
                category, truth, image, slip.kind, changed[at], scores[at], reason, suggested[at]
            )
        )
    return findings
