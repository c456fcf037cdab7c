"""Validating the arguments of public functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from posegauge._utils.ragged import as_number
from posegauge._utils.text import quoted
from posegauge.model.ids import as_id
from posegauge.model.names import fold
from posegauge.model.problems import InputError, refusal

Word = TypeVar("Word", bound=str)
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def invalid(name: str, value: object, wanted: str) -> InputError:
    return refusal("option-invalid", f"{name} is {quoted(value)}, but must be {wanted}.")


def choice(name: str, value: object, choices: Iterable[Word]) -> Word | None:
    found = {fold(option): option for option in choices}
    if value is not None and fold(str(value)) not in found:
        raise invalid(name, value, f"one of {', '.join(found.values())}")
    return None if value is None else found[fold(str(value))]


def whole_number(name: str, value: object, default: int, least: int = 1) -> int:
    number = default if value is None else as_id(value)
    if not isinstance(number, int) or number < least:
        raise invalid(name, value, f"a whole number, at least {least}")
    return number


def number_within(name: str, value: object, low: float, high: float) -> float:
    if not low <= (number := as_number(value)) <= high:
        raise invalid(name, value, f"a number from {low:g} to {high:g}")
    return number


def switch(name: str, value: object) -> bool:
    """Read an option that is on or off.

    Text counts by what it says, since configuration files often deliver "false".
    """
    if not isinstance(value, str):
        return bool(value)
    if (word := value.strip().lower()) not in _SWITCHES:
        raise invalid(name, value, "true or false")
    return _SWITCHES[word]
