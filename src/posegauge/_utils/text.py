"""Plain text for terminals, in which names from users' files stay harmless text."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest

_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_OVERRIDES = {chr(code) for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}
_NOT_CHARACTERS = {"\ufffe", "\uffff"}


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _UNSAFE_CATEGORIES
        or character in _DIRECTION_OVERRIDES
        or character in _NOT_CHARACTERS
        else character
        for character in str(text)
    )


def shorten(text: str, length: int) -> str:
    """Cut text to a length. The middle goes, since names mostly differ at one of their ends."""
    if len(text) <= length:
        return text
    tail = (length - 3) // 2
    return f"{text[: length - 3 - tail]}...{text[len(text) - tail :]}"


def shorten_all(names: Iterable[str], length: int) -> dict[str, str]:
    """Short forms by name, which differ wherever the names do."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[shorten(name, length)].append(name)
    short = {}
    for form, group in alike.items():
        differing = (at for at, letters in enumerate(zip_longest(*group)) if len(set(letters)) > 1)
        start = max(next(differing, 0) - length // 4, 0)
        for name in group:
            short[name] = f"...{name[start:][: length - 6]}..." if start else form
    uses = Counter(short.values())
    return {name: form if uses[form] == 1 else name for name, form in short.items()}


def quoted(value: object) -> str:
    """A value from a file, fit for a one-line message."""
    return shorten(repr(value), 80)


def listed(values: Iterable[object], most: int = 5) -> str:
    items = [quoted(value) for value in values]
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def in_words(items: Sequence[str]) -> str:
    """Join items as a sentence does: "a, b and c"."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def interval_text(ends: Iterable[float] | None, spec: str) -> str:
    return " to ".join(number(end, spec) for end in ends) if ends else "n/a"


def number(value: float | None, spec: str = ".4f") -> str:
    if value is None or value != value:
        return "n/a"
    # A loss that rounds to zero should not read as "-0.0".
    return format(value if format(abs(value), spec).strip("+0.%") else 0.0, spec)


def ap_text(value: float | None, *, signed: bool = False) -> str:
    """AP, AR or a change in them, as every display shows it: a fraction to four places."""
    return number(value, "+.4f" if signed else ".4f")


def threshold_text(value: float) -> str:
    """Two places, and more only where the threshold has them."""
    return f"{value:.2f}" if round(value, 2) == round(value, 9) else f"{round(value, 9):g}"
