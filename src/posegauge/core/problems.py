"""Warnings are values and refusals are exceptions; both carry a stable code."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Problem:
    """Something wrong with the input.

    ``message`` is complete: what was found, where, and the remedy. ``count`` and ``examples``
    repeat how many records are affected, and the first few of them.
    """

    code: str
    message: str
    severity: Severity = "warning"
    count: int = 1
    examples: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.severity} [{self.code}]: {self.message}"

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "examples": list(self.examples)}


class InputError(ValueError):
    """Input or settings that cannot be scored. ``problems`` lists every reason found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems
        self.code = problems[0].code

    def __str__(self) -> str:
        return "\n".join(problem.message for problem in self.problems)


class MissingExtraError(ImportError):
    """A feature needs an optional dependency that is not installed."""


def refusal(code: str, message: str) -> InputError:
    return InputError(Problem(code, message, "error"))


def raise_errors(problems: Iterable[Problem]) -> None:
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise InputError(*errors)


def require(extra: str, *modules: str) -> None:
    """Say how to install an extra, if one of its modules is missing."""
    for module in modules:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise MissingExtraError(
                f"This needs the '{extra}' extra ({error.name} is missing): "
                f"pip install 'posegauge[{extra}]'"
            ) from None
