"""Ranking poses by how much better they would fit with one slip corrected."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.progress import track
from posegauge._utils.text import quoted
from posegauge.auditing.findings import Finding, names_of, score_of
from posegauge.auditing.points import Points, as_complex, as_xy
from posegauge.auditing.shapes import Shapes
from posegauge.auditing.slips import SLIPS, Batch
from posegauge.auditing.witnesses import Witness, box_evidence
from posegauge.dataset.checks.label_checks import spans_of
from posegauge.dataset.dataset import JoinedCategory
from posegauge.model.skeleton import mirror_of

FEWEST_POSES, MOST_KEYPOINTS = 20, 150
_MOST_REFERENCES = 1000
# The log odds of a slip of one kind, before the pose is looked at; those not worth a second fit.
_PRIOR, _HOPELESS = -5.0, -9.0
_NUMBERS_AT_ONCE = 2**19


class Case(NamedTuple):
    """All that is known of a category's truths, beside the usual shapes."""

    poses: Points
    mirror: Ints
    witnesses: Sequence[Witness]
    box_evidence: Floats


class Verdicts(NamedTuple):
    """For each pose the log odds of its likeliest slip, its place in ``SLIPS``, and the cure."""

    evidence: Floats
    slips: Ints
    corrected: Points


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
        as_complex(category.truths.labelled_xy()),
        mirror_of(category.skeleton),
        [Witness.of(model) for model in models],
        box_evidence(category),
    )
    references = _references(chosen, counts[chosen], size)
    # Faulty references would vouch for faults like their own, so a first round weeds them out.
    evidence = _judge(case, references, references).evidence
    trusted = references[evidence <= max(0, np.percentile(evidence, 80))]
    return _findings(category, case.poses[chosen], chosen, _judge(case, chosen, trusted))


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


def _judge(case: Case, chosen: Ints, references: Ints) -> Verdicts:
    shapes = Shapes.learn(case.poses[references], references, case.mirror)
    step = _NUMBERS_AT_ONCE // max(4 * len(case.mirror) ** 2, 2 * len(shapes.poses), 2000)
    batches = [chosen[start : start + step] for start in range(0, len(chosen), step)]
    verdicts = [
        _judge_batch(case, batch, shapes)
        for batch in track(batches, "Comparing shapes", len(batches))
    ]
    return Verdicts(*map(np.concatenate, zip(*verdicts, strict=True)))


def _judge_batch(case: Case, truths: Ints, shapes: Shapes) -> Verdicts:
    poses, witnesses = case.poses[truths], [witness.take(truths) for witness in case.witnesses]
    fit = shapes.fit(poses, truths)
    batch = Batch(poses, fit, case.mirror, witnesses, case.box_evidence[truths])
    best = Verdicts(np.full(len(poses), -np.inf), np.zeros(len(poses), np.int64), poses.copy())
    for index, slip in enumerate(SLIPS):
        if slip.needs_model and not witnesses:
            continue
        corrected, log_chance, relief, blur = slip.correct(batch)
        odds = _PRIOR + log_chance - fit.log_density()
        for witness in witnesses:
            odds += witness.support(poses, corrected, blur) / len(witnesses)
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
    category: JoinedCategory, poses: Points, truths: Ints, verdicts: Verdicts
) -> list[Finding]:
    moves, scores = np.abs(verdicts.corrected - poses), score_of(verdicts.evidence).tolist()
    changed = (moves > 0) | (np.isnan(verdicts.corrected) != np.isnan(poses))
    pixels, suggested = np.nan_to_num(moves).max(axis=1), as_xy(verdicts.corrected)
    findings = []
    for at, truth in enumerate(truths.tolist()):
        slip, names = SLIPS[verdicts.slips[at]], names_of(category, changed[at])
        distance = f"{pixels[at]:,.0f}" if pixels[at] >= 10 else f"{pixels[at]:.2g}"
        reason = slip.reason.format(names=" and ".join(names), pixels=distance)
        image = int(category.truths.images[truth])
        findings.append(
            Finding(
                category, truth, image, slip.kind, changed[at], scores[at], reason, suggested[at]
            )
        )
    return findings
