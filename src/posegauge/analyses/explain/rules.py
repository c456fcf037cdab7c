"""The rules in which a tool can differ from COCO, in the order in which they are changed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posegauge._utils.text import counted
from posegauge.analyses.scoring.sides import bare_boxes, unlisted_frames
from posegauge.dataset.dataset import Dataset, JoinedCategory, shared
from posegauge.model.protocol import Protocol
from posegauge.model.skeleton import AREA_RULES


class Wording(NamedTuple):
    """A ``slight`` change, such as another order of ties, is shown only if it moves AP."""

    sentence: str
    slight: bool = False


class Rule(NamedTuple):
    """``fields`` are those of ``Protocol``. ``worded`` gets the dataset before and after."""

    name: str
    title: str
    fields: tuple[str, ...]
    worded: Callable[[Dataset, Dataset], Wording]

    def applied(self, protocol: Protocol, tool: Protocol) -> Protocol:
        return replace(protocol, **{field: getattr(tool, field) for field in self.fields})


def _ignoring(before: Dataset, after: Dataset) -> Wording:
    if bare := sum(int(bare_boxes(after, category).sum()) for category in after.categories):
        return Wording(
            f"Boxes without a labelled point ({bare:,} here) count as missed, and a prediction on "
            "one is no longer excused."
        )
    count = sum(int(category.truths.ignored.sum()) for category in before.categories)
    return Wording(
        f"Crowds and instances without a labelled point ({count:,} here) are left out, so a "
        "prediction on one is no longer excused."
    )


def _sigmas(before: Dataset, after: Dataset) -> Wording:
    old, new = ([c.skeleton.sigmas for c in _scored(dataset)] for dataset in (before, after))
    return Wording(
        f"The sigmas, which set how far off a point may be, become {_span(new)} in place of "
        f"{_span(old)}.",
        slight=old == new,
    )


def _area(before: Dataset, after: Dataset) -> Wording:
    old, new = (shared([c.area_rule for c in _scored(dataset)]) for dataset in (before, after))
    if old != new:
        replaced = f" in place of {AREA_RULES[old]}" if old else ""
        return Wording(f"Errors are measured against another size: {AREA_RULES[new]}{replaced}.")
    sentences = {
        "exact": "An instance without a box gets the box around its labelled points.",
        "unmatched": "An instance whose points span no area cannot be matched.",
        "by-pixels": "An instance whose points span no area is matched by its distance in pixels.",
    }
    return Wording(sentences[after.protocol.flat_truths], slight=True)


def _missing_points(_: Dataset, after: Dataset) -> Wording:
    fate = "lies at (0, 0)" if after.protocol.missing_points == "origin" else "adds nothing to OKS"
    return Wording(f"A point that the model did not find {fate}, however the file spells it.")


def _left_out(before: Dataset, after: Dataset) -> Wording:
    old, new, clauses = before.protocol, after.protocol, []
    if new.cap != old.cap:
        kept = (
            "every prediction counts" if new.cap is None else f"up to {new.cap} predictions count"
        )
        clauses.append(f"{kept} in an image, not only the best {old.cap}")
    elif new.cap_spans_categories:
        clauses.append(f"the cap of {new.cap} holds for an image's categories together")
    if new.score_floor is not None:
        clauses.append(f"scores up to {new.score_floor:g} are left out")
    if new.fewest_points:
        clauses.append(f"instances with under {new.fewest_points} points are left out")
    if skipped := int(unlisted_frames(after).sum()):
        clauses.append(f"{counted(skipped, 'frame')} that the predictions do not list go unscored")
    sentence = "; ".join(clauses)
    return Wording(f"{sentence[:1].upper()}{sentence[1:]}.", slight=not clauses)


def _score(before: Dataset, after: Dataset) -> Wording:
    if before.score_rule != after.score_rule:
        return Wording(
            "Predictions are ranked by the mean confidence of their points, not by their own score."
        )
    by_frames = after.protocol.ties_by_label_order
    order = "the frames in the label file" if by_frames else "the instances' own scores"
    return Wording(f"Equal scores are ranked in the order of {order}.", slight=True)


def _matching(_: Dataset, after: Dataset) -> Wording:
    return {
        "best-free": Wording(
            "Of two equally similar instances a prediction takes the first, not the last.", True
        ),
        "best-only": Wording(
            "A prediction may take only its most similar instance; if that is taken, it does not "
            "try the next."
        ),
        "once": Wording(
            "Pairs are made once for all thresholds, at any OKS above 0, so a poor prediction "
            "with a high score can take an instance from a good one."
        ),
    }[after.protocol.matcher]


def _false_positives(*_: Dataset) -> Wording:
    return Wording(
        "A prediction without a pair is dropped; only a pair under the threshold counts as a "
        "false positive."
    )


def _integration(*_: Dataset) -> Wording:
    return Wording(
        "AP is summed by trapezoids under a curve that falls to 0 at its end, so a perfect model "
        "scores 0.995."
    )


def _scored(dataset: Dataset) -> list[JoinedCategory]:
    return [category for category in dataset.categories if len(category.truths)]


def _span(sigmas: list[tuple[float, ...]]) -> str:
    values = np.concatenate([[np.nan], *sigmas])
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"


_IGNORING = ("ignores", "ignores_by_stated_count", "counts_bare_boxes", "area_ranges")
_AREA = ("area", "area_overrules_skeleton", "boxes_from_extents", "area_padding", "flat_truths")
_LEFT_OUT = (
    *("max_detections", "cap_spans_categories", "score_floor", "fewest_points"),
    "skips_unlisted_frames",
)
RULES = (
    Rule("ignoring", "Crowds and unlabelled", _IGNORING, _ignoring),
    Rule("sigmas", "Sigmas", ("sigmas",), _sigmas),
    Rule("area", "Area", _AREA, _area),
    Rule("missing_points", "Missing points", ("missing_points",), _missing_points),
    Rule("left_out", "What is left out", _LEFT_OUT, _left_out),
    Rule("score", "Score", ("score", "ties_by_instance_score", "ties_by_label_order"), _score),
    Rule("matching", "Matching", ("matcher",), _matching),
    Rule("false_positives", "False positives", ("drops_unmatched_predictions",), _false_positives),
    Rule("integration", "AP from the curve", ("integration",), _integration),
)
TITLES = {rule.name: rule.title for rule in RULES}
