"""The entry point."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.hints import Unpack
from posegauge.analyses.gate.evidence import gather
from posegauge.analyses.gate.judging import judge, tolerances_in
from posegauge.analyses.gate.loading import load_both, nothing_to_keep
from posegauge.analyses.gate.result import Gate
from posegauge.analyses.gate.thresholds import Thresholds, usual_cutoff, usual_min_score
from posegauge.analyses.gate.twins import as_labels
from posegauge.dataset.dataset import Dataset, confident_from, stated_cutoff
from posegauge.dataset.options import PAIRING, RECORDING, Options
from posegauge.dataset.slicing import find_units
from posegauge.dataset.sources import datasets_in
from posegauge.dataset.stating import stated_settings
from posegauge.model.arguments import number_within, switch
from posegauge.model.problems import Problem, Scope, refusal


def gate(
    gt: Any,
    a: Any = None,
    b: Any = None,
    *,
    tolerance: Mapping[str, float | str] | None = None,
    strict: bool = False,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> Gate:
    """Tell whether model B can replace model A with the same thresholds, as after an export.

    It needs no sigmas. Both models are cut at ``min_score`` and ``cutoff``, and B fails if it is
    worse in any check by more than that check's tolerance.

    Args:
        gt, a, b, options: the labels and two sets of predictions, as for ``compare``. Without
            labels give A and B alone, and A is the reference. The option ``min_score`` is 0.25 by
            default for YOLO's files; otherwise no instance is cut.
        tolerance: by the name of a check, how much worse B may be: a number in the unit of the
            check, or a text such as "10%".
        strict: also fail unless each change's whole 95% interval is within its tolerance.
        group_by: as for ``compare``.

    Raises:
        InputError: if the input cannot be used, or A finds nothing, so that any B would pass.

    Example:
        >>> import posegauge
        >>> posegauge.gate("gt.json", "model_a.json", "model_a.json").verdict
        'pass'
        >>> result = posegauge.gate("model_a.json", [])
        >>> result.verdict, result.checks[0]["name"], result.checks[0]["change"]
        ('fail', 'found', -1.0)
    """
    tolerances, strict = tolerances_in(tolerance), switch("strict", strict)
    min_score, uncut = _without_min_score((gt, a, b), options)
    first, second = load_both(gt, a, b, uncut)
    first.refuse_angles()
    scopes = Scope.STRUCTURE if first.truth.stands_in else Scope.COMPLETENESS
    warnings = [*first.checked(scopes), *second.checked(scopes)]
    thresholds, notes = _thresholds(first, second, min_score, options.get("cutoff") is not None)
    evidence = gather(first, second, thresholds)
    if not (evidence.points.errors[:, 0] < evidence.cap).any():
        raise nothing_to_keep(first)
    units = find_units(_as_reference(first), group_by)
    outcomes = judge(evidence, tolerances, units, strict=strict)
    settings = {
        **stated_settings(second, PAIRING if second.dimensions == 2 else (*PAIRING, *RECORDING)),
        **stated_cutoff(second),
        "cutoff": thresholds.cutoff,
        "min_score": thresholds.min_score,
        "reference": "labels" if evidence.labelled else "A",
        "error_cap": evidence.cap if evidence.labelled else None,
        "strict": strict,
        "group_by": group_by,
        **units.to_dict(),
    }
    warnings += [*notes, *evidence.problems]
    return Gate((first, second), outcomes, units, settings, warnings, evidence.ratings)


def _as_reference(a: Dataset) -> Dataset:
    """Put A's instances in the place of absent labels, so that they tell which images count."""
    if not a.truth.stands_in:
        return a
    return replace(a, categories=tuple(replace(c, truths=as_labels(c.poses)) for c in a.categories))


def _without_min_score(sources: tuple[Any, ...], options: Options) -> tuple[float | None, Options]:
    """Take the lowest score out of the options: the gate must see what falls just under it."""
    uncut = options.copy()
    given = uncut.pop("min_score", None)
    brought = (d.settings.min_score for source in sources for d in datasets_in(source))
    if cuts := [cut for cut in brought if cut is not None and cut > -math.inf]:
        uncut["min_score"] = -math.inf
    if given is None:
        return max(cuts, default=None), uncut
    return number_within("min_score", given, -math.inf, math.inf), uncut


def _thresholds(
    a: Dataset, b: Dataset, min_score: float | None, cutoff_given: bool
) -> tuple[Thresholds, list[Problem]]:
    unscored = [d for d in (a, b) if any(np.isnan(c.poses.scores).any() for c in d.categories)]
    if min_score is not None and unscored and unscored[0].predictions is not None:
        raise refusal(
            "score-missing",
            f"{unscored[0].predictions.source}: --min-score needs a score for every prediction. "
            "Add it, or use the mean keypoint confidence with --score keypoint-mean.",
        )
    if min_score is None and not unscored:
        min_score = usual_min_score(a, b)
    as_stated = cutoff_given or a.settings.cutoffs
    cutoff, notes = (confident_from(a), []) if as_stated else usual_cutoff(a, min_score)
    return Thresholds(min_score, cutoff, a.settings.cutoffs), notes
