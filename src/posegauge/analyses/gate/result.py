"""The result of ``gate``."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from posegauge._utils.arrays import Row, plain
from posegauge._utils.text import counted, in_words, interval_text, number, quoted, shorten
from posegauge.analyses.gate.judging import Outcome
from posegauge.analyses.result import Result
from posegauge.dataset.dataset import Dataset
from posegauge.engine.chance import Units
from posegauge.model.problems import Problem
from posegauge.output.blocks import Block, Details, Lines, Table, Text

_MOST_NAMED, _LONGEST_NAME = 3, 40
_OF_SCORES = ("scores", "score_jumps")
_COLUMNS = ("name", "description", "a", "b", "change", "low", "high", "tolerance", "passed", "sure")


class Gate(Result):
    """Whether B can replace A. It is true on a pass, so ``assert posegauge.gate(...)`` works.

    Attributes:
        verdict: "pass" or "fail".
        checks: each has its ``name`` and ``description``, the figures ``a`` and ``b``, the
            ``change`` with its 95% interval from ``low`` to ``high``, the ``tolerance`` in the
            same unit, and whether it ``passed``. ``sure`` says that the whole interval lies on one
            side of the tolerance. ``keypoint`` names the worst one, and ``images`` has the
            ``image_id`` and ``file_name`` of those where B loses most. None is undefined.

    Example:
        >>> import posegauge
        >>> result = posegauge.gate("gt.json", "model_b.json", "model_a.json")
        >>> bool(result), "position" in [c["name"] for c in result.checks if not c["passed"]]
        (False, True)
    """

    title = "May B replace A?"

    def __init__(
        self,
        datasets: Sequence[Dataset],
        outcomes: Sequence[Outcome],
        units: Units,
        settings: dict[str, Any],
        warnings: Iterable[Problem],
        ratings: Collection[str],
    ) -> None:
        """``ratings`` has "scores" and "confidences" if either model gives such."""
        super().__init__(datasets, settings, warnings)
        self._units, self._ratings = units, ratings
        self.checks: list[Row] = [self._row(outcome) for outcome in outcomes]
        passed = all(outcome.passed for outcome in outcomes)
        self.verdict: Literal["pass", "fail"] = "pass" if passed else "fail"
        self._shown = [
            _Shown(
                row, o.reading.unit, o.reading.worse, o.within, _named(o.check.fault, o, quote=True)
            )
            for row, o in zip(self.checks, outcomes, strict=True)
            if "scores" in ratings or not (o.passed and o.check.name in _OF_SCORES)
        ]

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def to_dict(self) -> dict[str, Any]:
        """Give the document that ``--json`` prints."""
        return self._document(verdict=self.verdict, checks=self.checks)

    def records(self) -> list[Row]:
        return [{column: row[column] for column in _COLUMNS} for row in self.checks]

    def blocks(self) -> list[Block]:
        header = ["check", "figure", "A", "B", "change", "95% interval", "allowed", ""]
        rows = [shown.cells(self.dataset.unit) for shown in self._defined()]
        if all(row["low"] is None for row in self.checks):
            header, *rows = ([*row[:5], *row[6:]] for row in (header, *rows))
        return [
            Lines("verdict", [self._answer()]),
            Table(header, rows, left=2),
            Lines("notes", [self._basis(), self._unchecked(), self._doubt()]),
            Details([self._images()]),
        ]

    def _row(self, outcome: Outcome) -> Row:
        check, reading, images = outcome.check, outcome.reading, self.dataset.images
        labelled = self.settings["reference"] == "labels"
        low, high = outcome.interval or (math.nan, math.nan)
        figures = (reading.a, reading.b, reading.change, low, high, reading.tolerance)
        description = check.with_labels if labelled else check.without_labels
        return {
            "name": check.name,
            "description": _named(str(description), outcome),
            **dict(zip(_COLUMNS[2:], plain(figures), strict=False)),
            "passed": outcome.passed,
            "sure": outcome.sure,
            "keypoint": reading.subject if "keypoint" in check.name else None,
            "images": [
                {"image_id": images.id(image), "file_name": images.file_name(image)}
                for image in outcome.images
            ],
        }

    def _defined(self) -> list[_Shown]:
        """Leave out the figures that B gives nothing to measure, if another check says that."""
        defined = [shown for shown in self._shown if shown.row["change"] is not None]
        return self._shown if all(shown.within for shown in defined) else defined

    def _answer(self) -> str:
        if self:
            return "PASS: B can replace A. It is within the tolerance of every check."
        beyond = [shown for shown in self._defined() if not shown.within]
        if not beyond:
            names = in_words([row["name"] for row in self.checks if not row["passed"]])
            return f"FAIL: {self._units.text()} cannot make sure of {names}, as --strict demands."
        turns = zip_longest(*(map(_image_name, shown.row["images"]) for shown in beyond))
        images = list(dict.fromkeys(name for turn in turns for name in turn if name))
        where = f" Look at {in_words(images[:_MOST_NAMED])}." if images else ""
        return f"FAIL: B {in_words([shown.fault for shown in beyond])}.{where}"

    def _basis(self) -> str:
        settings, (a, b) = self.settings, (d.predictions for d in self.datasets)
        assert a is not None and b is not None
        images = counted(
            int(self.dataset.included.sum()), "image" if self.dataset.dimensions == 2 else "frame"
        )
        against = "with labels" if settings["reference"] == "labels" else "without labels"
        least = settings["min_score"]
        instances = "at any score" if least is None else f"from a score of {least:g}"
        cutoff = "their own cut-offs" if "cutoffs" in settings else None
        cutoff = cutoff or f"a confidence of {settings['cutoff']:g}"
        cuts = f" Instances count {instances}, and points from {cutoff}." if self._ratings else ""
        return f"A is {a.source} and B is {b.source}, on {images} {against}.{cuts}"

    def _unchecked(self) -> str:
        """Say after a pass if most of a video was left unchecked, as it has no labels."""
        a = self.datasets[0]
        assert a.predictions is not None
        checked, total = sum(len(c.poses) for c in a.categories), len(a.predictions)
        if not self or a.predictions.origin or 2 * checked >= total:
            return ""
        return (
            f"Those images hold only {checked:,} of A's {total:,} predictions. To check all, give "
            "A and B without the labels."
        )

    def _doubt(self) -> str:
        deciding = [row for row in self.checks if row["passed"] == bool(self)]
        unsure = [row["name"] for row in deciding if not row["sure"]]
        if not unsure or self.settings["strict"] or (not self and len(unsure) < len(deciding)):
            return ""
        which = "any check" if all(row["low"] is None for row in self.checks) else in_words(unsure)
        related = "" if self._units.kind == "image" else f" They count as {self._units.text()}."
        return f"The images are too few to be sure of {which}.{related}"

    def next_step(self) -> str:
        if not self and all(shown.within for shown in self._shown):
            return "run both models on more images."
        if not self:
            return "mend B, or accept a change with --tolerance NAME=VALUE."
        if not self._ratings:
            return "deploy B."
        if self.settings["min_score"] is None:
            return "give the thresholds that you deploy with --min-score and --cutoff."
        return "deploy B with these thresholds. Check others with --min-score and --cutoff."

    def _images(self) -> Table | Text:
        rows = [
            [row["name"], ", ".join(map(_image_name, row["images"]))]
            for row in self.checks
            if row["images"]
        ]
        return Table(["check", "images where B loses most"], rows, prose=True) if rows else Text("")


class _Shown(NamedTuple):
    """A check's row, with what it takes to put it into words."""

    row: Row
    unit: str
    worse: int
    within: bool
    fault: str

    def cells(self, length_unit: str | None) -> list[str]:
        row, figure = self.row, shorten(self.row["description"], 22)
        spec = {"share": ".1%", "size": ".2%", "score": ".3f"}.get(self.unit, ".2f")
        if self.unit == "length":
            spec = ".2f" if row["tolerance"] >= 0.05 else ".4f"
            figure += f", {length_unit}" if length_unit else ""
        ends = None if row["low"] is None else (row["low"], row["high"])
        return [
            row["name"],
            figure,
            number(row["a"], spec),
            number(row["b"], spec),
            number(row["change"], f"+{spec}"),
            interval_text(ends, f"+{spec}") if ends else "",
            number(self.worse * row["tolerance"], f"+{spec}"),
            "pass" if row["passed"] else "FAIL",
        ]


def _named(text: str, outcome: Outcome, *, quote: bool = False) -> str:
    """Fill in what the check's worst reading is about."""
    subject = outcome.reading.subject or ""
    if subject.isdigit():
        return text.format(f"keypoint {subject}")
    return text.format(quoted(subject) if quote and outcome.check.name != "spread" else subject)


def _image_name(image: Row) -> str:
    return shorten(image["file_name"] or f"image {image['image_id']}", _LONGEST_NAME)
