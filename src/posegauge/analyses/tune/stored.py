"""Reading the entries of a recipe, with a message that says which one is damaged."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.text import listed, quoted
from posegauge.model.problems import InputError, refusal

_LARGEST = 1e30


@dataclass(frozen=True)
class Entry:
    """A part of a JSON document, and the ``path`` to it in the file ``source``."""

    value: Any
    source: str
    path: str = ""

    def __getitem__(self, key: str) -> Entry:
        if not isinstance(self.value, dict):
            raise self.damaged("must be an object")
        if key not in self.value:
            raise self.damaged(f"lacks {quoted(key)}")
        return Entry(self.value[key], self.source, f"{self.path}.{key}".lstrip("."))

    def items(self) -> list[Entry]:
        if not isinstance(self.value, list):
            raise self.damaged("must be a list")
        return [Entry(item, self.source, f"{self.path}[{n}]") for n, item in enumerate(self.value)]

    def text(self, choices: Collection[str] | None = None) -> str:
        if not isinstance(self.value, str):
            raise self.damaged("must be text")
        if choices is not None and self.value not in choices:
            raise self.damaged(f"is {quoted(self.value)}, but must be one of {listed(choices, 9)}")
        return self.value

    def number(self, low: float = -_LARGEST, high: float = _LARGEST) -> float:
        if not low <= (number := float(self.numbers())) <= high:
            raise self.damaged(f"is {number:g}, but must be from {low:g} to {high:g}")
        return number

    def numbers(self, *shape: int | None, gaps: bool = False) -> Floats:
        """Give an array of this shape, where None is any length. ``gaps`` allows null."""
        cells = np.array(self.value, object)
        fits = cells.ndim == len(shape) and all(
            length == (wanted or max(length, 1))
            for length, wanted in zip(cells.shape, shape, strict=True)
        )
        if not fits:
            sides = " × ".join(str(length or "n") for length in shape)
            raise self.damaged(f"must be {sides} numbers" if shape else "must be a number")
        for cell in cells.flat:
            if not (
                (type(cell) in (int, float) and abs(cell) < _LARGEST) or (gaps and cell is None)
            ):
                raise self.damaged(f"holds {quoted(cell)}, which is no usable number")
        return np.array(self.value, np.float64)

    def ascending(self) -> Floats:
        if (np.diff(numbers := self.numbers(None)) <= 0).any():
            raise self.damaged("must ascend")
        return numbers

    def damaged(self, fault: str) -> InputError:
        return refusal(
            "recipe-invalid",
            f"{self.source} is a damaged recipe: {self.path or 'the file'} {fault}. Copy it again, "
            "or make a new one with 'posegauge tune'.",
        )
