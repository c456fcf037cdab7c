"""The result of ``diagnose``."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Row, as_rows, defined_mean, plain
from posegauge.analyses.diagnose.account import Ledger
from posegauge.analyses.diagnose.analysis import CUMULATIVE, ISOLATED, Steps
from posegauge.analyses.diagnose.breakdowns import cells, localization, scoring, unmatched
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.analyses.diagnose.display import (
    NEXT_STEP,
    answer,
    breakdown_blocks,
    category_table,
    costliest_keypoints,
    keypoint_table,
    loss_table,
)
from posegauge.analyses.diagnose.errors import KINDS, LABELS, LOSSES, OVERLAP_NOTE, STEPS
from posegauge.analyses.result import Result
from posegauge.analyses.scoring.instances import image_columns, truth_columns
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.dataset import shared
from posegauge.dataset.wording import departure_note, settings_lines
from posegauge.model.arguments import invalid
from posegauge.model.inputs import record_numbers
from posegauge.model.protocol import RECALLS
from posegauge.output.blocks import Block, Details, Text

BREAKDOWNS = {
    "localization": localization.localization,
    "scoring": scoring.scoring,
    "false_positives": unmatched.false_positives,
    "false_negatives": unmatched.false_negatives,
    "occlusion": cells.occlusion,
    "size": cells.size,
}


class Diagnosis(Result):
    """Where the missing AP went, as ``diagnose`` returns it.

    AP figures are means over categories, and counts are sums; None is undefined.

    Attributes:
        ap_lost: the AP that each kind of error costs; the eight sum to 1 minus ``ap``.
        ap: the AP that the account starts from, which is that of ``evaluate``.
        mirrored: how many predictions fit a truth only with left and right exchanged.
        keypoints: their names. This and the next are None where skeletons differ.
        keypoint_gain: per keypoint, the AP gained by correcting it alone.
        evaluation: the plain evaluation of the same input.

    Example:
        >>> import posegauge
        >>> diagnosis = posegauge.diagnose("gt.json", "model_a.json")
        >>> round(diagnosis.ap + sum(diagnosis.ap_lost.values()), 9)
        1.0
    """

    title = "Where the missing AP went"

    def __init__(
        self, evaluation: Evaluation, categories: Sequence[CategoryDiagnosis], ledger: Ledger
    ) -> None:
        floors = [warning for diagnosed in categories for warning in diagnosed.warnings()]
        super().__init__([evaluation.dataset], evaluation.settings, (*evaluation.warnings, *floors))
        self.evaluation, self.categories, self._ledger = evaluation, list(categories), ledger
        self._breakdowns: dict[str, dict[str, Any]] = {}
        self.thresholds: list[float] = list(self.settings["thresholds"])
        self.steps = list(STEPS)
        # Whether the breakdowns are shown unasked, as the command has it with --breakdowns.
        self.shows_breakdowns = False
        ranges = np.min([list(diagnosed.area_ranges.values()) for diagnosed in categories], axis=0)
        self.area_ranges = dict(zip(categories[0].area_ranges, plain(ranges), strict=True))
        accounts = [ledger.accounts[diagnosed] for diagnosed in categories]
        self.ap: float | None = plain(defined_mean([account.ap for account in accounts]))
        lost = plain(_mean([account.lost for account in accounts]))
        self.ap_lost: dict[str, float | None] = dict(zip(LOSSES, lost, strict=True))
        self.mirrored = sum(account.mirrored for account in accounts)
        self.keypoints: list[str] | None = shared(
            [list(c.category.skeleton.keypoints) for c in categories]
        )
        self.keypoint_gain: list[float | None] | None = None
        if self.keypoints is not None:
            self.keypoint_gain = plain(_mean([account.keypoint_gain for account in accounts]))

    @cached_property
    def cumulative(self) -> dict[str, dict[str, list[float | None]]]:
        """Area range -> step -> AP per threshold, each step on top of those before it."""
        return self._by_area(CUMULATIVE, slice(len(CUMULATIVE)))

    @cached_property
    def isolated(self) -> dict[str, dict[str, list[float | None]]]:
        """Area range -> step -> AP per threshold, with each step alone."""
        return self._by_area(ISOLATED, slice(len(CUMULATIVE), None))

    @cached_property
    def counts(self) -> dict[str, list[int]] | None:
        """Label -> count per keypoint; None where skeletons differ."""
        if self.keypoints is None:
            return None
        counts = np.sum([self._ledger.counts[diagnosed] for diagnosed in self.categories], axis=0)
        return dict(zip(LABELS, counts.tolist(), strict=True))

    @cached_property
    def per_category(self) -> dict[str, Diagnosis]:
        """The diagnosis of each category that has truths, by name."""
        alone = len(self.categories) == 1
        return {self.categories[0].category.name: self} if alone else self._split()

    def precision_recall(self, *, area: str = "all", isolated: bool = False) -> list[Row]:
        """Give a row per step, OKS threshold and recall point, with the precision there."""
        if area not in self.area_ranges:
            raise invalid("area", area, f"one of {', '.join(self.area_ranges)}")
        sets = {"original": (), **ISOLATED} if isolated else CUMULATIVE
        grid = np.meshgrid(
            list(sets), np.round(self.thresholds, 12), RECALLS.round(2), indexing="ij"
        )
        precision = np.array([corrected_precision(self, area, steps) for steps in sets.values()])
        step, threshold, recall = (axis.ravel() for axis in grid)
        return as_rows(step=step, threshold=threshold, recall=recall, precision=precision.ravel())

    def prediction_rows(self) -> list[Row]:
        """Give a row per prediction within the cap, in the range "all".

        It has the prediction's own ``truth``, its ``labels`` (None for a keypoint that was not
        analysed) and its ``optimal_score`` once all keypoints are corrected.
        """
        rows = []
        for diagnosed in self.categories:
            poses, labels = diagnosed.scenes.poses, diagnosed.overall.labels
            owners = np.full(len(poses), -1)
            codes = np.zeros((len(poses), labels.codes.shape[1]), np.uint8)
            owners[labels.analysed], codes[labels.analysed] = labels.owners, labels.codes
            rows += as_rows(
                prediction=record_numbers(self.dataset.predictions, poses.rows),
                category=[diagnosed.category.name] * len(poses),
                **image_columns(diagnosed.dataset, poses.images),
                **truth_columns(diagnosed.dataset, diagnosed.scenes, owners),
                labels=np.array([None, *LABELS])[codes],
                score=poses.scores,
                optimal_score=diagnosed.overall.corrected.poses.scores,
            )
        return sorted(rows, key=lambda row: row["prediction"])

    def breakdown(self, name: str) -> dict[str, Any]:
        """Give one of localization, scoring, false_positives, false_negatives, occlusion, size.

        Under "table" are its rows, and under "worst" its ranked worst cases.
        """
        if name not in BREAKDOWNS:
            raise invalid("name", name, f"one of {', '.join(BREAKDOWNS)}")
        if name not in self._breakdowns:
            self._breakdowns[name] = BREAKDOWNS[name](self.categories)
        return copy.deepcopy(self._breakdowns[name])

    def breakdowns(self) -> dict[str, dict[str, Any]]:
        """Give all six, by name."""
        return {name: self.breakdown(name) for name in BREAKDOWNS}

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """Give the evaluation's scalars and the parts of ``ap_lost``, as "ap_lost/miss"."""
        lost = {f"{prefix}ap_lost/{kind}": v for kind, v in self.ap_lost.items() if v is not None}
        return self.evaluation.scalars(prefix) | lost

    def to_dict(self, *, breakdowns: bool = False) -> dict[str, Any]:
        """Give the document that ``--json`` prints."""
        breakdowns = breakdowns or self.shows_breakdowns
        figures = self._figures(breakdowns)
        document = self._document(metrics=self.evaluation.metrics, **figures, per_category=None)
        if len(self.categories) == 1:
            categories = {name: copy.deepcopy(figures) for name in self.per_category}
        else:
            # Making these anew is quicker than copying those of ``per_category``.
            categories = {name: own._figures(breakdowns) for name, own in self._split().items()}
        return document | {"per_category": categories}

    def next_step(self) -> str:
        return "" if self.ap is None else NEXT_STEP

    def blocks(self) -> list[Block]:
        if self.ap is None:
            return [Text("Nothing to diagnose: the ground truth has no instance that counts.")]
        keypoints = all_keypoint_rows(self)
        details: list[Block] = [Text(OVERLAP_NOTE), keypoint_table(keypoints)]
        if len(self.per_category) > 1:
            each = {name: (own.ap, losses(own)) for name, own in self.per_category.items()}
            details.append(category_table(each))
        return [
            Text(answer(self.ap, losses(self), self.mirrored)),
            loss_table(losses(self)),
            Text(costliest_keypoints(keypoints)),
            Text(departure_note(self.settings)),
            Details([*details, Text(" ".join(settings_lines(self.settings)))]),
            *(breakdown_blocks(self.breakdowns()) if self.shows_breakdowns else []),
        ]

    def records(self) -> list[Row]:
        return [
            {"error": kind, "ap_lost": lost, "meaning": KINDS[kind].meaning}
            for kind, lost in self.ap_lost.items()
        ]

    def _split(self) -> dict[str, Diagnosis]:
        return {
            diagnosed.category.name: Diagnosis(self.evaluation, [diagnosed], self._ledger)
            for diagnosed in self.categories
        }

    def _figures(self, breakdowns: bool) -> dict[str, Any]:
        names = ("thresholds", "steps", "area_ranges", "keypoints", "ap", "ap_lost", "mirrored")
        more = ("cumulative", "isolated", "counts", "keypoint_gain")
        figures = {name: getattr(self, name) for name in (*names, *more)}
        return figures | ({"breakdowns": self.breakdowns()} if breakdowns else {})

    def _by_area(
        self, steps: Iterable[str], sets: slice
    ) -> dict[str, dict[str, list[float | None]]]:
        aps = _mean([self._ledger.published[diagnosed] for diagnosed in self.categories])[:, sets]
        return {
            area: dict(zip(steps, rows, strict=True))
            for area, rows in zip(self.area_ranges, plain(aps), strict=True)
        }


def _mean(categories: Sequence[Floats]) -> Floats:
    return categories[0] if len(categories) == 1 else np.asarray(defined_mean(categories, axis=0))


def worst_cases_in(diagnosis: Diagnosis, images: Flags) -> list[Row]:
    """List the worst cases of each kind of error among these images."""
    categories = [diagnosed.with_cases_in(images) for diagnosed in diagnosis.categories]
    kinds = ("localization", "scoring", "false_positives", "false_negatives")
    return [case for kind in kinds for case in BREAKDOWNS[kind](categories)["worst"]]


def corrected_precision(diagnosis: Diagnosis, area: str, steps: Steps) -> Floats:
    """(threshold, recall point) precision with these steps corrected, as a mean over categories."""
    curves = [diagnosed.analyses[area].precision(steps) for diagnosed in diagnosis.categories]
    mean: Floats = defined_mean(curves, axis=0)
    return mean


def losses(diagnosis: Diagnosis) -> list[tuple[str, float]]:
    """List the kinds of error, the costliest first."""
    known = [(kind, lost) for kind, lost in diagnosis.ap_lost.items() if lost is not None]
    return sorted(known, key=lambda item: -item[1])


def keypoint_rows(diagnosis: Diagnosis) -> list[Row]:
    """List each keypoint with its gain and its share of each label."""
    counts, rows = diagnosis.counts or {}, []
    for index, name in enumerate(diagnosis.keypoints or ()):
        total = sum(per_keypoint[index] for per_keypoint in counts.values())
        shares = {
            label: per_keypoint[index] / total if total else None
            for label, per_keypoint in counts.items()
        }
        gain = (diagnosis.keypoint_gain or [])[index]
        rows.append({"keypoint": name, "gain": gain, "count": total, **shares})
    return rows


def all_keypoint_rows(diagnosis: Diagnosis) -> list[Row]:
    """List the keypoints, the costliest first; where skeletons differ, under their category.

    Gains are in the overall AP, of which each category is an equal share.
    """
    share = 1 / len(diagnosis.per_category)
    rows = keypoint_rows(diagnosis) or [
        {
            **row,
            "keypoint": f"{name}: {row['keypoint']}",
            "gain": row["gain"] and row["gain"] * share,
        }
        for name, diagnosed in diagnosis.per_category.items()
        for row in keypoint_rows(diagnosed)
    ]
    return sorted(rows, key=lambda row: -(row["gain"] or 0))
