"""Slips in names that were typed, as LabelMe's are."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import islice

from posegauge._utils.text import quoted
from posegauge.io.source import Source
from posegauge.model.names import fold, mirror_pairs
from posegauge.model.problems import Problem


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Give the commonest spelling of each folded name."""
    return {fold(name): name for name, _ in reversed(Counter(names).most_common())}


def find_slips(name_lists: Sequence[Sequence[str]]) -> dict[str, str]:
    """Find the rare names that are slips for a usual one, given the names of each instance.

    A slip is spelled nearly like just one usual name, and never stands beside it. Names that
    differ in a number or in their side are meant to.
    """
    spellings = [name for names in name_lists for name in names]
    usual = usual_spellings(spellings)
    holders: dict[str, set[int]] = defaultdict(set)
    for instance, names in enumerate(name_lists):
        for name in names:
            holders[fold(name)].add(instance)
    meant, repeated = {}, {name: found for name, found in holders.items() if len(found) > 1}
    for rare, has_rare in holders.items():
        likeness = {
            other: SequenceMatcher(None, rare, other).ratio()
            for other, has_other in repeated.items()
            if len(has_rare) <= max(min(2, len(has_other) / 2), len(has_other) / 5)
            and has_rare.isdisjoint(has_other)
            and _may_be_slip(usual[rare], usual[other])
        }
        # One wrong letter in four, or up to two in ten.
        close = [o for o, ratio in likeness.items() if ratio >= (0.75 if len(o) < 5 else 0.8)]
        if len(close) == 1:
            meant[rare] = usual[close[0]]
    return {name: meant[fold(name)] for name in dict.fromkeys(spellings) if fold(name) in meant}


def _may_be_slip(name: str, usual: str) -> bool:
    one, other = fold(name), fold(usual)
    same_numbers = re.findall(r"\d+", one) == re.findall(r"\d+", other)
    # "female" is no slip for "male", nor "tailtip" for "tail".
    alike = abs(len(one) - len(other)) < 2 and len(other) > 2
    return same_numbers and alike and not mirror_pairs([name, usual])


def slip_warnings(corrected: Mapping[str, str], source: Source) -> tuple[Problem, ...]:
    """Say which names were read as which."""
    if not corrected:
        return ()
    pairs = ", ".join(f"{quoted(a)} as {quoted(b)}" for a, b in islice(corrected.items(), 5))
    message = (
        f"{source.name}: a rare name that is nearly a usual one, and stands in its place, is taken "
        f"for a slip. That reads {pairs}. Correct the labels to be sure."
    )
    return (Problem("names-mistyped", message, count=len(corrected)),)
