"""Which trial of an estimate is which of the reference."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from posegauge._utils.text import counted, listed
from posegauge.model.names import partners
from posegauge.model.problems import Problem, refusal
from posegauge.model.recording import Recording, Trial


def trials_for(
    reference: Recording, estimate: Recording
) -> tuple[list[Trial | None], list[Problem]]:
    """Give the estimate of each trial of the reference, or None. Two lone trials need no names."""
    wanted, given = ([trial.name for trial in side.trials] for side in (reference, estimate))
    if len(wanted) == len(given) == 1:
        return list(estimate.trials), []
    readings = (partners(wanted, given), partners(_stems(wanted), _stems(given)))
    places = min((*readings, _by_words(wanted, given)), key=lambda found: found.count(None))
    lacking = [name for name, place in zip(wanted, places, strict=True) if place is None]
    extra = [name for place, name in enumerate(given) if place not in places]
    if len(lacking) == len(wanted):
        raise refusal(
            "trials-differ",
            f"{reference.source} has the trials {listed(wanted)}, and {estimate.source} has "
            f"{listed(given)}. Trials are paired by name, so name the files alike.",
        )
    problems = []
    if lacking:
        message = (
            f"{estimate.source} lacks {counted(len(lacking), 'trial')} of the reference: "
            f"{listed(lacking)}. Their frames count as not covered. Name the files alike."
        )
        problems.append(Problem("trial-without-estimate", message, count=len(lacking)))
    if extra:
        message = (
            f"{reference.source} has no reference for {listed(extra)}, so {estimate.source} is "
            f"scored without {counted(len(extra), 'trial')}. Name the files alike."
        )
        problems.append(Problem("trial-without-reference", message, count=len(extra)))
    return [None if place is None else estimate.trials[place] for place in places], problems


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name.casefold())


def _stems(names: Sequence[str]) -> list[str]:
    """Leave out the words that all names begin or end with, such as a system's name."""
    words = list(map(_words, names))
    start, end = (_shared_start([own[::step] for own in words]) for step in (1, -1))
    stems = [own[start : len(own) - end] for own in words]
    # Bare numbers would pair walk1 and walk2 with run1 and run2.
    if all(word.isdigit() for own in stems for word in own):
        stems = [own[max(start - 1, 0) : len(own) - end] for own in words]
    return [" ".join(own) or name for own, name in zip(stems, names, strict=True)]


def _shared_start(words: list[list[str]]) -> int:
    return len(list(takewhile(lambda own: len(set(own)) == 1, zip(*words, strict=False))))


def _by_words(wanted: Sequence[str], given: Sequence[str]) -> list[int | None]:
    """Pair names of which one holds the other, as walk1_filtered holds walk1."""
    ours, theirs = ([f" {' '.join(_words(name))} " for name in side] for side in (wanted, given))
    fits = [[at for at, b in enumerate(theirs) if a in b or b in a] for a in ours]
    taken = [at for own in fits for at in own]
    return [own[0] if len(own) == 1 and taken.count(own[0]) == 1 else None for own in fits]
