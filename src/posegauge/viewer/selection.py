"""Filtering and sorting the cases, and counting what each further click would leave."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, Row, picked, plain, ratio
from posegauge._utils.text import printable
from posegauge.analyses.diagnose.errors import KEYPOINT_ERRORS, LABELS, STEPS, code_of
from posegauge.viewer.address import one_of
from posegauge.viewer.cases import Cases
from posegauge.viewer.pairing import OUTCOME_CODES, OUTCOMES


class CaseFilter(msgspec.Struct, frozen=True):
    """The query of a view's address. Both ends of a range are inside it."""

    model: str | None = None
    outcome: str | None = None
    kind: str | None = None
    keypoint: str | None = None
    category: str | None = None
    image: str = ""
    marked: str | None = None
    oks_min: float | None = None
    oks_max: float | None = None
    score_min: float | None = None
    score_max: float | None = None
    size_min: float | None = None
    size_max: float | None = None
    error_min: float | None = None
    error_max: float | None = None
    sort: str | None = None
    reverse: bool = False
    page: int = 1


class CaseSelection:
    """The cases that pass a filter. ``image_names`` are in lower case; ``marks`` are by case."""

    def __init__(
        self,
        cases: Cases,
        other: Cases | None,
        wanted: CaseFilter,
        sort: SortOrder,
        image_names: Sequence[str],
        marks: Mapping[str, Collection[str]],
    ) -> None:
        self.cases, self.other, self.wanted, self._sort = cases, other, wanted, sort
        self._outcome = _place("outcome", wanted.outcome, list(OUTCOMES))
        self._keypoint = _place("keypoint", wanted.keypoint, list(cases.keypoints))
        _place("kind", wanted.kind, STEPS)
        self._points = _equal(cases.point_keypoints, self._keypoint)
        self.pixel_errors = (
            cases.pixel_errors if self._keypoint is None else cases.mean_distances(self._points)
        )
        categories = [printable(pairs.category.name) for pairs in cases.pairs]
        self._kept = (
            _equal(cases.categories, _place("category", wanted.category, categories))
            & _between(cases.oks, wanted.oks_min, wanted.oks_max)
            & _between(cases.scores, wanted.score_min, wanted.score_max)
            & _between(cases.sizes, wanted.size_min, wanted.size_max)
            & _between(self.pixel_errors, wanted.error_min, wanted.error_max)
            & self._named(image_names)
            & self._marked(marks)
        )
        self._faulty = self._with_error(wanted.kind)
        self._ending_so = _equal(cases.outcomes, self._outcome)

    def ordered(self) -> Ints:
        """Give the cases that pass. Those without the figure to sort by come last either way.

        Among equals, the costliest come first.
        """
        chosen = np.flatnonzero(self._kept & self._ending_so & self._faulty)
        keys = self._figures[chosen] * (-1 if self._sort.descending != self.wanted.reverse else 1)
        return chosen[np.lexsort((-self.cases.costs[chosen], keys))]

    def sorted_by(self, case: int) -> str:
        """Give the figure that a case is sorted by, in words; empty if it has none."""
        figure = float(self._figures[case])
        if np.isnan(figure) or not (text := self._sort.text(self, figure)):
            return ""
        of_one_model = self.other is not None and self._sort.needs in ("model", "oks")
        return f"{self.cases.letter.upper()}: {text}" if of_one_model else text

    @cached_property
    def _figures(self) -> Floats:
        return self._sort.figures(self)

    def counts(self) -> Row:
        """Count each list under all filters but its own."""
        cases, kept = self.cases, self._kept & self._ending_so
        outcomes = np.bincount(cases.outcomes[self._kept & self._faulty], minlength=len(OUTCOMES))
        within, count, width = kept[cases.point_cases], len(cases.keypoints), len(LABELS) + 1
        codes = np.bincount(cases.point_codes[within & self._points], minlength=width)
        kinds = {
            kind: codes[code_of(kind)]
            if kind in KEYPOINT_ERRORS
            else (kept & self._with_error(kind)).sum()
            for kind in STEPS
        }
        if self.wanted.kind in cases.errors:
            within &= cases.errors[self.wanted.kind][cases.point_cases]
        keypoints, distances = cases.point_keypoints[within], cases.point_distances[within]
        cells = keypoints * width + cases.point_codes[within]
        table = np.bincount(cells, minlength=count * width).reshape(count, width)
        found = np.bincount(keypoints, ~np.isnan(distances), count)
        return {
            "outcomes": dict(zip(OUTCOMES, outcomes.tolist(), strict=True)),
            "kinds": {kind: int(number) for kind, number in kinds.items()},
            "keypoints": {
                "labelled": table.sum(axis=1).tolist(),
                "found": found.astype(np.int64).tolist(),
                "pixel_error": plain(
                    ratio(np.bincount(keypoints, np.nan_to_num(distances), count), found)
                ),
                **{label: table[:, code_of(label)].tolist() for label in LABELS},
            },
        }

    @property
    def gains_in_oks(self) -> bool:
        assert self.other is not None
        return self._keypoint is None and self.cases.diagnosed and self.other.diagnosed

    @property
    def at_keypoint(self) -> str:
        return "" if self.wanted.keypoint is None else f" at {self.wanted.keypoint}"

    @cached_property
    def gains(self) -> Floats:
        """How much better model B has each label than model A; NaN for a lone prediction."""
        assert self.other is not None
        counterparts = self.cases.counterparts(self.other)
        here, there = (
            _merits(c, self.gains_in_oks, self._keypoint) for c in (self.cases, self.other)
        )
        there = picked(there, counterparts, np.nan)
        with np.errstate(invalid="ignore"):
            return np.asarray(here - there if self.cases.letter == "b" else there - here)

    def _with_error(self, kind: str | None) -> Flags:
        """Flag the cases with this kind of error, at the wanted keypoint if there is one."""
        cases, points = self.cases, self._points
        if kind is not None and kind in KEYPOINT_ERRORS:
            return self._owning(points & (cases.point_codes == code_of(kind)))
        flags = np.ones(len(cases), bool) if kind is None else cases.errors[kind]
        return flags if self._keypoint is None else flags & self._owning(points)

    def _owning(self, points: Flags) -> Flags:
        return np.bincount(self.cases.point_cases[points], minlength=len(self.cases)) > 0

    def _named(self, names: Sequence[str]) -> Flags | bool:
        if not (text := self.wanted.image.strip().replace("\\", "/").casefold()):
            return True
        return np.asarray(np.array([text in name for name in names], bool)[self.cases.images])

    def _marked(self, marks: Mapping[str, Collection[str]]) -> Flags | bool:
        if (
            wanted := one_of("marked", self.wanted.marked, ("label", "model", "any", "none"))
        ) is None:
            return True
        blamed = {"label": {"label"}, "model": {"a", "b"}}.get(wanted, {"label", "a", "b"})
        found = (self.cases.find(name) for name, on in marks.items() if blamed.intersection(on))
        flags = np.zeros(len(self.cases), bool)
        flags[[case for case in found if case is not None]] = True
        return ~flags if wanted == "none" else flags


class SortOrder(NamedTuple):
    """``needs`` is what the data must have for it to be offered. ``text`` words one figure."""

    title: str
    needs: Literal["labels", "model", "oks", "two models"]
    figures: Callable[[CaseSelection], Floats]
    text: Callable[[CaseSelection, float], str]
    descending: bool = True


def _gain_text(selection: CaseSelection, gain: float) -> str:
    if selection.gains_in_oks:
        # Cut and not rounded, like the OKS beside it.
        return f"scored OKS {int(gain * 100) / 100:+.2f} from A to B".replace("-", "−")
    if np.isinf(gain):
        return f"found by {'B' if gain > 0 else 'A'} only{selection.at_keypoint}"
    return (
        f"B is {abs(gain):.1f} px {'nearer' if gain >= 0 else 'further off'}{selection.at_keypoint}"
    )


def _error_text(selection: CaseSelection, error: float) -> str:
    if not (selection.cases.diagnosed or selection.at_keypoint):
        return _in_the_caption()
    return f"{error:.1f} px off{selection.at_keypoint or ' on average'}"


def _cost_text(_: CaseSelection, cost: float) -> str:
    digits = np.format_float_positional(cost, precision=2, fractional=False)
    return f"costs {digits} AP" if cost > 0 else "costs no AP"


def _in_the_caption(*_: object) -> str:
    return ""


def _file_order(selection: CaseSelection) -> Floats:
    cases = selection.cases
    ignored = cases.outcomes == OUTCOME_CODES["ignored"]
    return np.where(ignored, np.nan, cases.images)


# The first that is offered is the default.
SORTS = {
    "worse": SortOrder("Got worse from A to B", "two models", lambda s: s.gains, _gain_text, False),
    "better": SortOrder("Got better from A to B", "two models", lambda s: s.gains, _gain_text),
    "cost": SortOrder("Costs most AP", "oks", lambda s: s.cases.costs, _cost_text),
    "error": SortOrder("Largest pixel error", "model", lambda s: s.pixel_errors, _error_text),
    "oks": SortOrder("Lowest OKS", "oks", lambda s: s.cases.oks, _in_the_caption, False),
    "score": SortOrder("Highest score", "model", lambda s: s.cases.scores, _in_the_caption),
    "image": SortOrder("Order of the images", "labels", _file_order, _in_the_caption, False),
    "size": SortOrder(
        "Largest size", "labels", lambda s: s.cases.sizes, lambda _, size: f"size {size:,.0f} px"
    ),
}


def _merits(cases: Cases, by_oks: bool, keypoint: int | None) -> Floats:
    """Higher is better: the OKS, else minus the pixel error. Not to be found at all is worst."""
    if by_oks:
        merits = np.nan_to_num(cases.oks)
    else:
        errors = cases.mean_distances(_equal(cases.point_keypoints, keypoint))
        merits = np.where(np.isnan(errors), -np.inf, -errors)
    return np.where(cases.outcomes == OUTCOME_CODES["ignored"], np.nan, merits)


def _place(name: str, value: str | None, choices: Sequence[str]) -> int | None:
    known = one_of(name, value, choices)
    return None if known is None else choices.index(known)


def _equal(column: Ints, value: int | None) -> Flags:
    return np.ones(len(column), bool) if value is None else np.asarray(column == value)


def _between(values: Floats, low: float | None, high: float | None) -> Flags | bool:
    return (True if low is None else values >= low) & (True if high is None else values <= high)
