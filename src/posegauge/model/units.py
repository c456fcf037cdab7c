"""The units of 3D points and of angles."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

# The unit that a source stated, if any, and the factor that brought it to mm or degrees.
Conversion = tuple[str | None, float]

# Each unit, by its size.
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
DEGREES = {"deg": 1.0, "rad": 180 / math.pi}
_UNIT_WORDS = {
    "mm": r"mm|millimet(er|re)s?",
    "cm": r"cm|centimet(er|re)s?",
    "m": r"m|met(er|re)s?",
    "in": r"in|inch(es)?",
    "deg": r"°|deg(ree)?s?",
    "rad": r"rad(ian)?s?",
}


def unit_named(word: str) -> str | None:
    """Give the unit that a word spells, such as "m" for "Meters"; None if it spells none."""
    spelled = word.strip().lower()
    return next((unit for unit, words in _UNIT_WORDS.items() if re.fullmatch(words, spelled)), None)


def chosen_unit(stated: str | None, given: Sequence[str], *, of_predictions: bool) -> str | None:
    """Settle a side's unit: one that is given serves if none is stated, and two overrule that."""
    return (
        given[1 if of_predictions else 0] if len(given) == 2 else stated or next(iter(given), None)
    )


def length_unit(word: str) -> str | None:
    """Give the unit of length that a word spells, if any."""
    return unit if (unit := unit_named(word)) in MILLIMETRES else None
