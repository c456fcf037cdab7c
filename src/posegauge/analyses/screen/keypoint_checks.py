"""What can be wrong with a keypoint."""

from __future__ import annotations

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from posegauge._utils.arrays import Ints, concatenated
from posegauge.analyses.screen.evidence import Evidence, with_margin
from posegauge.analyses.screen.findings import (
    SUSPECT,
    Check,
    Findings,
    at_instances,
    at_worst_keypoints,
)
from posegauge.analyses.screen.geometry import median_found, middle
from posegauge.analyses.screen.recording import Amounts

_SUSPECT_ODDNESS = 3.0
_SHOULDER_FRAMES, _LEAST_SHOULDER = 3, 0.05
_FLICKER_FRAMES, _OFTEN = 5, 0.04
_PRESENCE_WINDOW = 31


def _displaced(evidence: Evidence) -> Findings:
    """Off its smooth path, in a way that the animal's other poses do not explain."""

    def measure(part: slice) -> tuple[Amounts, Amounts]:
        wide, inner = with_margin(part, _SHOULDER_FRAMES, len(evidence.found))
        scores, detours = evidence.oddness[wide] / _SUSPECT_ODDNESS, evidence.detours[wide]
        # A point that slides away is wrong on the way out and back too, though it looks less odd.
        along = (detours[1:] * detours[:-1].conj()).real * ~evidence.paths.starts[wide][1:, None]
        lengths = np.abs(detours)
        onward, back = (
            np.minimum(np.cbrt(np.maximum(along / (source**2 + 1e-12) - _LEAST_SHOULDER, 0)), 0.9)
            for source in (lengths[:-1], lengths[1:])
        )
        for _ in range(_SHOULDER_FRAMES):
            np.maximum(scores[1:], scores[:-1] * onward, out=scores[1:])
            np.maximum(scores[:-1], scores[1:] * back, out=scores[:-1])
        return scores[inner] * evidence.found[part], lengths[inner]

    return at_worst_keypoints(evidence, measure, least=0)


def _inverted(evidence: Evidence) -> Findings:
    """A displaced keypoint lies on another's path, and that one on its own."""
    found = []
    for part in evidence.pieces():
        oddness = evidence.oddness[part]
        rows = part.start + np.flatnonzero(oddness.max(axis=1) >= SUSPECT * _SUSPECT_ODDNESS)
        worst, each = evidence.oddness[rows].argmax(axis=1), np.arange(len(rows))
        places, detours = evidence.places[rows], evidence.detours[rows]
        paths = places - detours
        crossed = np.abs(places[each, worst, None] - paths) + np.abs(
            places - paths[each, worst, None]
        )
        straight = np.abs(detours[each, worst, None]) + np.abs(detours)
        gains = np.where(evidence.found[rows], straight - 2 * crossed, 0)
        partners = gains.argmax(axis=1)
        # It outranks the plain displacement, of which it is the better account.
        scores = 1.05 * evidence.oddness[rows, worst] / _SUSPECT_ODDNESS
        swaps = at_instances(evidence, rows, scores, keypoints=worst, others=partners)
        found.append(swaps.take(gains[each, partners] > 0))
    return concatenated(found)


def _flickered(evidence: Evidence) -> Findings:
    """Leaps off its path and back so often that this would pass for a habit of the animal."""
    usual = np.percentile(evidence.steps[evidence.sample()], 60, axis=0)
    limits: Amounts = np.maximum(8 * usual, 0.2).astype(np.float32)

    def measure(part: slice) -> tuple[Amounts, Amounts]:
        wide, inner = with_margin(part, _FLICKER_FRAMES, len(evidence.found))
        steps = np.pad(evidence.steps[wide], ((_FLICKER_FRAMES - 1, _FLICKER_FRAMES), (0, 0)))
        lately = sliding_window_view(steps, _FLICKER_FRAMES, axis=0)
        longest = reduce(np.maximum, lately.transpose(2, 0, 1))
        both_ways = np.minimum(longest[:-_FLICKER_FRAMES], longest[_FLICKER_FRAMES:])[inner]
        lengths = np.abs(evidence.detours[part])
        scores = np.minimum(both_ways, lengths) * evidence.found[part] / limits
        # A rare flicker is odd as well, and counts as displaced.
        counted = (scores >= SUSPECT).mean(axis=0) >= _OFTEN
        counted = counted & (evidence.oddness[part] < _SUSPECT_ODDNESS)
        return np.where(counted, scores, 0), lengths

    return at_worst_keypoints(evidence, measure, least=0.7)


def _jumped(evidence: Evidence) -> Findings:
    """A step far beyond this keypoint's fastest, as at either end of a long mistake."""
    fastest = np.percentile(evidence.steps[evidence.sample()], 99, axis=0)
    limits: Amounts = np.maximum(2 * fastest, 0.4).astype(np.float32)

    def measure(part: slice) -> tuple[Amounts, Amounts]:
        wide, inner = with_margin(part, 1, len(evidence.found))
        # The way back from a short mistake is a jump too, but lands in the right place.
        sound = evidence.found[wide] & (evidence.oddness[wide] < 0.6 * _SUSPECT_ODDNESS)
        counted = (evidence.found[wide] & np.roll(sound, 1, axis=0))[inner]
        steps = evidence.steps[part]
        return np.where(counted, steps / limits, 0), steps

    return at_worst_keypoints(evidence, measure, least=0.7)


def _stretched(evidence: Evidence) -> Findings:
    """Farther from the body than this keypoint gets, however long it stays there."""

    def reaches(positions: Ints | slice) -> Amounts:
        places = evidence.places[positions]
        return np.where(evidence.found[positions], np.abs(places - middle(places)), np.nan)

    sample = reaches(evidence.sample())
    usual = median_found(sample)
    allowed = np.fmax(8 * median_found(np.abs(sample - usual)), 0.5)

    def measure(part: slice) -> tuple[Amounts, Amounts]:
        beyond = np.fmax(reaches(part) - usual, 0)
        return beyond / allowed, beyond

    return at_worst_keypoints(evidence, measure, least=0.7)


def _doubted(evidence: Evidence) -> Findings:
    """Under half the cut-off. That is lower for a keypoint of which the model is never sure."""
    rows = evidence.paths.rows
    sample = np.nan_to_num(evidence.instances.confidences(rows[evidence.sample()]))
    limits = evidence.cutoffs * np.minimum(np.percentile(sample, 80, axis=0), 1)

    def measure(part: slice) -> tuple[Amounts, Amounts]:
        confidences = evidence.instances.confidences(rows[part])
        doubts = 2 * (limits - np.maximum(confidences, 0)) / np.maximum(limits, 1e-9)
        return np.sqrt(np.fmax(doubts, 0)) * evidence.found[part], confidences

    return at_worst_keypoints(evidence, measure)


def _missing(evidence: Evidence) -> Findings:
    """Not found, though it usually is: in this video, and in the frames around."""
    from scipy.ndimage import uniform_filter1d

    overall = evidence.found.mean(axis=0, dtype=np.float32)

    def measure(part: slice) -> tuple[Amounts, Amounts]:
        wide, inner = with_margin(part, _PRESENCE_WINDOW, len(evidence.found))
        missing = (~evidence.found[wide]).astype(np.float32)
        if not missing.any():
            return missing[inner], missing[inner]
        nearby = 1 - uniform_filter1d(missing, _PRESENCE_WINDOW, axis=0)[inner]
        return missing[inner] * 0.6 * (overall + nearby), nearby

    return at_worst_keypoints(evidence, measure)


KEYPOINT_CHECKS = (
    Check("displaced", "{point} is {amount:.2f} body sizes off its path", _displaced),
    Check("inverted", "{point} has changed places with {other}", _inverted),
    Check("flickered", "{point} leaps {amount:.2f} body sizes away and back", _flickered),
    Check("jumped", "{point} jumps by {amount:.2f} body sizes", _jumped),
    Check("stretched", "{point} is {amount:.2f} body sizes too far from the body", _stretched),
    Check("doubted", "{point} has a confidence of only {amount:.2f}", _doubted),
    Check("missing", "{point} was not found", _missing),
)
