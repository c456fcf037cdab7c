"""Ranking poses by how much better they would fit with one slip corrected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.text import quoted
from posegauge._utils.threads import in_threads
from posegauge.analyses.audit.evidence import ModelPoses, box_evidence
from posegauge.analyses.audit.findings import Finding, evidence_score, keypoint_names_in
from posegauge.analyses.audit.points import ComplexPoints, as_complex, as_xy
from posegauge.analyses.audit.repeats import Repeats
from posegauge.analyses.audit.shapes import Shapes, Slopes, Smoothing
from posegauge.analyses.audit.slips import SLIPS, Batch
from posegauge.dataset.checks.label_checks import spans_of
from posegauge.dataset.dataset import JoinedCategory
from posegauge.model.frames import Frames
from posegauge.model.skeleton import mirror_order

FEWEST_POSES, MOST_KEYPOINTS = 20, 150
_MOST_REFERENCES = 1000
# More neighbours find only a little more, which in a large file is not worth the time.
_MANY_POSES, _NEIGHBOURS_FOR_MANY = 5000, 100
# The log odds of a slip of one kind, before the pose is looked at; those not worth a second fit.
_PRIOR, _HOPELESS = -5.0, -9.0
_NUMBERS_AT_ONCE = 2**19
# The share of the references that may have one fault in common, and yet not vouch for it.
_PASSED_OVER = 0.2
# A fault that recurs makes itself look usual. So where this share of the references asks for the
# same exchange, these log odds suffice to distrust them.
_RECURRING, _DOUBTFUL = 0.03, -6.0
# Other references go only at these log odds: rare poses that are right must vouch for each other.
_SURELY_FAULTY = 5.0
# Limits to the weeding: the percentage of the references that is always kept, and its rounds.
_FEWEST_TRUSTED, _MOST_ROUNDS = 70, 2


class LabelledPoses(NamedTuple):
    """All that is known of a category's truths, beside the usual shapes."""

    poses: ComplexPoints
    spans: Floats
    mirror: Ints
    models: Sequence[ModelPoses]
    repeats: Repeats
    box_evidence: Floats
    threads: int


class BestFixes(NamedTuple):
    """For each pose the log odds of its likeliest slip, its place in ``SLIPS``, and its fix."""

    evidence: Floats
    slips: Ints
    corrected: ComplexPoints


def misfits(
    category: JoinedCategory,
    frames: Frames,
    settled: Flags,
    models: Sequence[JoinedCategory],
    threads: int,
    notes: list[str],
) -> list[Finding]:
    """A finding for each pose that has a shape, except those ``settled`` by a rule."""
    size, counts = len(category.skeleton.keypoints), category.truth_extents.counts
    spans = spans_of(category)
    shaped = (counts >= min(3, size)) & (spans > 1e-9) & (spans < 1e12) & ~category.truths.crowd
    chosen = np.flatnonzero(shaped & ~settled)
    if hindrance := _hindrance(size, len(chosen)):
        notes.append(f"Only the rules were applied to {quoted(category.name)}: {hindrance}.")
        return []
    poses, mirror = as_complex(category.truths.positions()), mirror_order(category.skeleton)
    labels = LabelledPoses(
        poses,
        spans,
        mirror,
        [ModelPoses.of(model) for model in models],
        Repeats.of(poses, spans, category.truths.images, frames, mirror),
        box_evidence(category),
        threads,
    )
    shapes = _trusted_shapes(labels, _references(chosen, counts[chosen], size))
    return _findings(category, labels.poses[chosen], chosen, _best_fixes(labels, chosen, shapes))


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


def _trusted_shapes(labels: LabelledPoses, references: Ints) -> Shapes:
    """Learn the shapes without the faulty references, which would vouch for similar faults."""
    poses = labels.poses[references]
    shapes = Shapes.learn(poses, references, labels.mirror, Smoothing()).best_smoothed(
        poses, references
    )
    if len(labels.poses) > _MANY_POSES:
        shapes = replace(shapes, smoothing=shapes.smoothing.narrowed(_NEIGHBOURS_FOR_MANY))
    for _ in range(_MOST_ROUNDS):
        evidence, _, corrected = _best_fixes(
            labels, references, replace(shapes, passed_over=_PASSED_OVER)
        )
        recurring = _recurring(_changed(poses, corrected), evidence)
        doubts = np.where(recurring, evidence - _DOUBTFUL, evidence - _SURELY_FAULTY)
        trusted = doubts <= max(0, np.percentile(doubts, _FEWEST_TRUSTED))
        smoothing = shapes.smoothing
        if recurring.any():
            # A wide neighbourhood takes in the faulty poses that are left, and so excuses them.
            smoothing = smoothing.narrowed(Smoothing().neighbours)
        shapes = Shapes.learn(poses[trusted], references[trusted], labels.mirror, smoothing)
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


def _best_fixes(labels: LabelledPoses, chosen: Ints, shapes: Shapes) -> BestFixes:
    step = _NUMBERS_AT_ONCE // max(len(labels.mirror) ** 2, 1000)
    batches = [chosen[start : start + step] for start in range(0, len(chosen), step)]
    judged = in_threads(
        lambda batch: _best_fixes_in(labels, batch, shapes), batches, labels.threads
    )
    fixes = list(track(judged, "Comparing shapes", len(batches)))
    return BestFixes(*map(np.concatenate, zip(*fixes, strict=True)))


def _best_fixes_in(labels: LabelledPoses, truths: Ints, shapes: Shapes) -> BestFixes:
    poses, models = labels.poses[truths], [model.take(truths) for model in labels.models]
    slopes = Slopes.zeros(*poses.shape)
    fit = shapes.fit(poses, truths, slopes)
    batch = Batch(
        poses,
        labels.spans[truths],
        fit,
        slopes,
        shapes.usual,
        labels.mirror,
        models,
        labels.box_evidence[truths],
    )
    best = BestFixes(np.full(len(poses), -np.inf), np.zeros(len(poses), np.int64), poses.copy())
    for index, slip in enumerate(SLIPS):
        if slip.needs_model and not models:
            continue
        corrected, log_chance, relief, blur = slip.correct(batch)
        odds = _PRIOR + log_chance + labels.repeats.support(truths, poses, corrected)
        for model in models:
            odds += model.support(poses, corrected, blur) / len(models)
        gain = fit.log_density(0.0 if relief is None else relief) - fit.log_density()
        # These neighbours were chosen for the labelled pose. A correction that has a chance gets
        # its own.
        anew = np.flatnonzero(odds + gain > (-np.inf if relief is None else _HOPELESS))
        gain[anew] = (
            shapes.fit(corrected[anew], truths[anew]).log_density() - fit.log_density()[anew]
        )
        odds += shapes.trust * gain
        won = odds > best.evidence
        best.evidence[won], best.slips[won], best.corrected[won] = odds[won], index, corrected[won]
    return best


def _findings(
    category: JoinedCategory, poses: ComplexPoints, truths: Ints, fixes: BestFixes
) -> list[Finding]:
    changed, suggested = _changed(poses, fixes.corrected), as_xy(fixes.corrected)
    columns = (
        truths,
        category.truths.images[truths],
        fixes.slips,
        evidence_score(fixes.evidence),
        np.nan_to_num(np.abs(fixes.corrected - poses)).max(axis=1),
    )
    findings = []
    for at, (truth, image, index, score, pixels) in enumerate(
        zip(*map(np.ndarray.tolist, columns), strict=True)
    ):
        names, slip = keypoint_names_in(category, changed[at]), SLIPS[index]
        distance = f"{pixels:,.0f}" if pixels >= 10 else f"{pixels:.2g}"
        reason = slip.reason.format(names=" and ".join(names), pixels=distance)
        findings.append(
            Finding(category, truth, image, slip.kind, changed[at], score, reason, suggested[at])
        )
    return findings
