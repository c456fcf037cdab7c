"""Warnings are values and refusals are exceptions; both carry a stable code."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from typing import Any, Literal

from posegauge.model.keywords import for_the_reader

Severity = Literal["error", "warning"]


class Scope(Flag):
    """What a problem matters for. A feature names the scopes that it depends on."""

    # Whatever is done with the files.
    STRUCTURE = 0
    # Where the areas, the sigmas or the predictions' scores are used.
    AREAS = auto()
    SIGMAS = auto()
    SCORES = auto()
    # Where predictions are matched to truths by a benchmark's rules.
    MATCHING = auto()
    # Where the files must be the whole data set, and not a batch or a shard of it.
    COMPLETENESS = auto()
    # Where it matters that the labels are possible.
    LABELS = auto()
    # Where pycocotools' answer is expected, and it would give another or fail.
    PARITY = auto()
    # Where the points are taken for pixels of an image, which 3D points are not.
    PIXELS = auto()

    SCORING = AREAS | SIGMAS | SCORES | MATCHING | PIXELS
    ALL = SCORING | COMPLETENESS | LABELS | PARITY


@dataclass(frozen=True)
class Problem:
    """Something wrong with the input: a warning on a result, or a reason for an ``InputError``.

    Attributes:
        code: a short name, which stays the same in later releases.
        message: what was found, where, and the remedy.
        severity: "warning" or "error".
        count, examples: how many records are affected, and the first few of them.

    Example:
        >>> import posegauge
        >>> [(found.code, found.severity) for found in posegauge.check("gt.json", [])]
        [('predictions-empty', 'warning')]
    """

    code: str
    # The message as the command prints it, with flags.
    text: str
    severity: Severity = "warning"
    count: int = 1
    examples: tuple[str, ...] = ()
    _scope: Scope = field(default=Scope.STRUCTURE, repr=False, compare=False)
    # Others of its code, which a result lists as one with it.
    alike: tuple[Problem, ...] = field(default=(), repr=False)

    @property
    def message(self) -> str:
        return for_the_reader(self.text)

    def __repr__(self) -> str:
        return f"<{self}>"

    def __str__(self) -> str:
        return f"{self.severity} [{self.code}]: {self.message}"

    def to_dict(self) -> dict[str, Any]:
        """Give the problem as it stands in a JSON document."""
        return {
            "code": self.code,
            "message": self.text,
            "severity": self.severity,
            "count": self.count,
            "examples": list(self.examples),
            **({"alike": [other.text for other in self.alike]} if self.alike else {}),
        }


class InputError(ValueError):
    """Input or settings that cannot be scored. It is a ``ValueError``.

    Attributes:
        code: that of the first problem, which stays the same in later releases.
        problems: a ``Problem`` for every reason found.

    Example:
        >>> import posegauge
        >>> try:
        ...     posegauge.evaluate("model_a.json", "gt.json")
        ... except posegauge.InputError as error:
        ...     print(error.code)
        files-swapped
    """

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems
        self.code = problems[0].code

    def __str__(self) -> str:
        return "\n".join(problem.message for problem in self.problems)


class MissingExtraError(ImportError):
    """A feature needs an optional dependency that is not installed.

    It is an ``ImportError``, whose message gives the command that installs the extra.

    Example:
        >>> import posegauge
        >>> try:
        ...     charts = posegauge.charts(posegauge.diagnose("gt.json", "model_a.json"))
        ... except posegauge.MissingExtraError as error:
        ...     print(error)
    """


def refusal(code: str, message: str) -> InputError:
    return InputError(Problem(code, message, "error"))


def scoped(problems: Iterable[Problem], scope: Scope) -> list[Problem]:
    """The problems, declared to matter in this scope only."""
    return [replace(problem, _scope=scope) for problem in problems]


def within(problems: Iterable[Problem], scopes: Scope) -> list[Problem]:
    """The problems of structure, and those that matter in any of these scopes."""
    return [problem for problem in problems if not problem._scope or problem._scope & scopes]


def declared(problems: Iterable[Problem], scope: Scope) -> list[Problem]:
    """Only the problems that were declared for this scope."""
    return [problem for problem in problems if problem._scope & scope]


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
                f"pip install {_packages_in(extra)}"
            ) from None


def _packages_in(extra: str) -> str:
    """Name the packages themselves, as an index may not have posegauge."""
    from importlib.metadata import requires

    entries = (entry.partition(";") for entry in requires("posegauge") or ())
    return " ".join(f'"{name.strip()}"' for name, _, marker in entries if f'"{extra}"' in marker)
