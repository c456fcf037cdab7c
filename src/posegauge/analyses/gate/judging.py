"""From a check's readings to its outcome: the interval, the tolerance and the images to blame."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from posegauge._utils.ragged import as_number
from posegauge.analyses.gate.checks import CHECKS, Check, Reading
from posegauge.analyses.gate.evidence import Evidence
from posegauge.engine.chance import Estimate, OfSums, Units
from posegauge.model.arguments import choice, invalid

_MOST_IMAGES = 10
# These cannot change by more than 1, so a tolerance of 5 was meant in percent.
_SHARES = ("found", "kept", "keypoint_kept", "score_jumps")
# A change of exactly the tolerance passes, however it was rounded on the way.
_SLACK = 1 + 1e-9


class Tolerance(NamedTuple):
    value: float
    in_percent: bool

    def of(self, reading: Reading) -> float:
        return self.value * reading.whole / 100 if self.in_percent else self.value


class Outcome(NamedTuple):
    """A judged check. B loses most in ``images``; it is ``sure`` if the whole interval agrees."""

    check: Check
    reading: Reading
    interval: list[float] | None
    within: bool
    sure: bool
    passed: bool
    images: list[int]


def tolerances_in(given: Mapping[str, float | str] | None) -> dict[str, Tolerance]:
    if given is not None and not isinstance(given, Mapping):
        raise invalid("tolerance", given, "a dict from the names of checks to numbers")
    tolerances = {}
    for name, value in (given or {}).items():
        known = str(choice("The check of a tolerance", name, (check.name for check in CHECKS)))
        text = str(value).strip().replace(",", ".")
        if not 0 <= (number := as_number(text.removesuffix("%"))) < math.inf:
            raise invalid(f"The tolerance of {known}", value, "a number from 0 up, or one like 5%")
        if known in _SHARES and number > 1 and not text.endswith("%"):
            raise invalid(f"The tolerance of {known}", value, f"a share up to 1, or {number:g}%")
        tolerances[known] = Tolerance(number, text.endswith("%"))
    if position := tolerances.get("position"):
        tolerances.setdefault("position_p95", position._replace(value=2 * position.value))
    if kept := tolerances.get("kept"):
        tolerances.setdefault("keypoint_kept", kept._replace(value=10 * kept.value))
    return tolerances


def judge(
    evidence: Evidence, tolerances: Mapping[str, Tolerance], units: Units, *, strict: bool
) -> list[Outcome]:
    outcomes = []
    for check in CHECKS:
        if not (check.with_labels if evidence.labelled else check.without_labels):
            continue
        readings = list(check.read(evidence))
        if given := tolerances.get(check.name):
            readings = [reading._replace(tolerance=given.of(reading)) for reading in readings]
        readings = [r for r in readings if not math.isnan(r.change)] or readings[:1]
        readings.sort(key=_share_of_tolerance, reverse=True)
        judged = [_outcome(check, r, units, strict) for r in readings[: None if strict else 1]]
        outcomes += sorted(judged, key=lambda outcome: outcome.passed)[:1]
    return outcomes


def _share_of_tolerance(reading: Reading) -> float:
    return reading.worse * reading.change / max(reading.tolerance, 1e-12)


def _outcome(check: Check, reading: Reading, units: Units, strict: bool) -> Outcome:
    def is_within(change: float) -> bool:
        return bool(reading.worse * change <= reading.tolerance * _SLACK)

    within, changes = is_within(reading.change), reading.statistic
    if changes is None:
        return Outcome(check, reading, None, within, True, within, [])
    interval = Estimate(changes, units).interval()
    if interval and reading.unit == "share" and not isinstance(changes, OfSums):
        interval = [max(interval[0], -1.0), min(interval[1], 1.0)]
    sure = interval is not None and all(is_within(end) == within for end in interval)
    values = changes.columns[1] if isinstance(changes, OfSums) else changes.values
    harm = np.bincount(changes.images, np.nan_to_num(reading.worse * values))
    worst = np.argsort(-harm, kind="stable")[:_MOST_IMAGES]
    images = worst[harm[worst] > 0].tolist()
    return Outcome(check, reading, interval, within, sure, within and (sure or not strict), images)
