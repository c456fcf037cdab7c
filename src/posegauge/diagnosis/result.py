"""``diagnose`` and its result."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Row, defined_mean, plain, rows_of
from posegauge._utils.hints import Unpack
from posegauge.dataset.dataset import shared
from posegauge.dataset.options import Options
from posegauge.diagnosis.account import Account, accounts_of
from posegauge.diagnosis.analysis import CUMULATIVE, ISOLATED, Steps
from posegauge.diagnosis.breakdowns import cells, localization, scoring, unmatched
from posegauge.diagnosis.category import CategoryDiagnosis
from posegauge.diagnosis.errors import LABELS, LOSSES, STEPS
from posegauge.evaluation.evaluate import as_evaluation
from posegauge.evaluation.instances import image_columns, truth_columns
from posegauge.evaluation.other_rules import diagnosable
from posegauge.evaluation.result import Evaluation, dataset_of, matchings_of
from posegauge.model.arguments import invalid
from posegauge.model.document import Document
from posegauge.model.problems import refusal
from posegauge.model.protocol import RECALLS, Protocol

BREAKDOWNS = {
    "localization": localization.localization,
    "scoring": scoring.scoring,
    "false_positives": unmatched.false_positives,
    "false_negatives": unmatched.false_negatives,
    "occlusion": cells.occlusion,
    "size": cells.size,
}


def diagnose(gt: Any, predictions: Any = None, **options: Unpack[Options]) -> Diagnosis:
    """Say which kinds of error, and which keypoints, cost the missing AP.

    Each predicted keypoint is labelled as good, jitter, inversion, swap or miss. The kinds of error
    are then corrected, and each is charged with the AP that its correction gains.

    Args:
        gt: the ground truth, in any form that ``evaluate`` takes; or the result of ``evaluate``
            alone, which is then not computed again.
        predictions: in any form that ``evaluate`` takes.
        options: those of ``evaluate``. ``skeleton`` gives the left/right pairs.

    Raises:
        InputError: if the input cannot be scored, or there are no sigmas.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]], areas=[4000])
        >>> found = posegauge.Predictions.from_arrays([1], [[[10, 10], [300, 90]]], [0.9])
        >>> lost = posegauge.diagnose(gt, found, sigmas=0.05).ap_lost
        >>> max(lost, key=lost.get)
        'miss'
    """
    evaluation = as_evaluation(gt, predictions, options)
    if dataset_of(evaluation).truth.origin:
        # A project brings its tool's protocol unasked.
        evaluation = diagnosable(evaluation)
    dataset = dataset_of(evaluation)
    require_diagnosable(dataset.protocol)
    matchings = matchings_of(evaluation)
    counting = [
        matching for matching in matchings if matching.matches.counted[0].any()
    ] or matchings[:1]
    return Diagnosis(evaluation, accounts_of([CategoryDiagnosis(dataset, m) for m in counting]))


def require_diagnosable(protocol: Protocol) -> None:
    if not protocol.diagnosable:
        raise refusal(
            "protocol-unsupported",
            f"The diagnosis is defined on COCO's way of matching, so the {protocol.name} protocol "
            "has none. Diagnose with --protocol coco (and --sigmas if the skeleton has none); "
            "'posegauge explain' shows how the two APs differ, and 'posegauge distances' gives "
            "each keypoint's error in pixels.",
        )


class Diagnosis(Document):
    """Where the missing AP went, as ``diagnose`` returns it.

    AP figures are means over categories, and counts are sums; None is undefined.

    Attributes:
        ap_lost: the AP that each kind of error costs; the eight sum to 1 minus ``ap``.
        ap: the AP that the diagnosis starts from.
        cumulative: area range -> step -> AP per threshold, each step on top of those before it.
        isolated: the same with each step alone.
        keypoints: their names. This and the next two are None where skeletons differ.
        counts: label -> count per keypoint.
        keypoint_gain: per keypoint, the AP gained by correcting it alone.
        evaluation: the plain evaluation of the same input.

    Example:
        >>> import posegauge
        >>> diagnosis = posegauge.diagnose("gt.json", "model_a.json")
        >>> round(diagnosis.ap + sum(diagnosis.ap_lost.values()), 9)
        1.0
    """

    def __init__(
        self, evaluation: Evaluation, accounts: Mapping[CategoryDiagnosis, Account]
    ) -> None:
        categories = list(accounts)
        floors = [warning for diagnosed in categories for warning in diagnosed.warnings()]
        super().__init__(evaluation.settings, (*evaluation.warnings, *floors))
        self.evaluation, self._categories, self._accounts = evaluation, categories, accounts
        self._breakdowns: dict[str, dict[str, Any]] = {}
        self.thresholds: list[float] = list(self.settings["thresholds"])
        self.steps = list(STEPS)
        ranges = np.min([list(diagnosed.area_ranges.values()) for diagnosed in categories], axis=0)
        self.area_ranges = dict(zip(categories[0].area_ranges, plain(ranges), strict=True))
        aps = _mean([account.aps for account in accounts.values()])
        self.cumulative = self._by_area(CUMULATIVE, aps[:, : len(CUMULATIVE)])
        self.isolated = self._by_area(ISOLATED, aps[:, len(CUMULATIVE) :])
        self.ap: float | None = plain(aps[list(self.area_ranges).index("all"), 0].mean())
        lost = plain(_mean([account.lost for account in accounts.values()]))
        self.ap_lost: dict[str, float | None] = dict(zip(LOSSES, lost, strict=True))
        self.keypoints: list[str] | None = shared(
            [list(c.category.skeleton.keypoints) for c in categories]
        )
        self.counts: dict[str, list[int]] | None = None
        self.keypoint_gain: list[float | None] | None = None
        if self.keypoints is not None:
            counts = np.sum([account.counts for account in accounts.values()], axis=0)
            self.counts = dict(zip(LABELS, counts.tolist(), strict=True))
            gains = [account.keypoint_gain for account in accounts.values()]
            self.keypoint_gain = plain(_mean(gains))

    @cached_property
    def per_category(self) -> dict[str, Diagnosis]:
        """A diagnosis for each category that has truths, by name."""
        alone = len(self._categories) == 1
        return {self._categories[0].category.name: self} if alone else self._split()

    def precision_recall(self, *, area: str = "all", isolated: bool = False) -> list[Row]:
        """A row per step, OKS threshold and recall point, with the precision there."""
        if area not in self.area_ranges:
            raise invalid("area", area, f"one of {', '.join(self.area_ranges)}")
        sets = {"original": (), **ISOLATED} if isolated else CUMULATIVE
        grid = np.meshgrid(
            list(sets), np.round(self.thresholds, 12), RECALLS.round(2), indexing="ij"
        )
        precision = np.array([precision_of(self, area, steps) for steps in sets.values()])
        step, threshold, recall = (axis.ravel() for axis in grid)
        return rows_of(step=step, threshold=threshold, recall=recall, precision=precision.ravel())

    def prediction_rows(self) -> list[Row]:
        """A row per prediction within the cap, in the range "all".

        It has the prediction's own ``truth``, its ``labels`` (None for a keypoint that was not
        analysed) and its ``optimal_score`` once all keypoints are corrected.
        """
        rows = []
        for diagnosed in self._categories:
            poses, labels = diagnosed.scenes.poses, diagnosed.overall.labels
            owners = np.full(len(poses), -1)
            codes = np.zeros((len(poses), labels.codes.shape[1]), np.uint8)
            owners[labels.analysed], codes[labels.analysed] = labels.owners, labels.codes
            rows += rows_of(
                prediction=poses.rows,
                category=[diagnosed.category.name] * len(poses),
                **image_columns(diagnosed.dataset, poses.images),
                **truth_columns(diagnosed.dataset, diagnosed.scenes, owners),
                labels=np.array([None, *LABELS])[codes],
                score=poses.scores,
                optimal_score=diagnosed.overall.corrected.poses.scores,
            )
        return sorted(rows, key=lambda row: row["prediction"])

    def breakdown(self, name: str) -> dict[str, Any]:
        """One of localization, scoring, false_positives, false_negatives, occlusion and size.

        Under "table" are its rows, and under "worst" its ranked worst cases.
        """
        if name not in BREAKDOWNS:
            raise invalid("name", name, f"one of {', '.join(BREAKDOWNS)}")
        if name not in self._breakdowns:
            self._breakdowns[name] = BREAKDOWNS[name](self._categories)
        return copy.deepcopy(self._breakdowns[name])

    def breakdowns(self) -> dict[str, dict[str, Any]]:
        """All six, by name."""
        return {name: self.breakdown(name) for name in BREAKDOWNS}

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """The evaluation's scalars and the defined shares of ``ap_lost``, as "ap_lost/miss"."""
        lost = {f"{prefix}ap_lost/{kind}": v for kind, v in self.ap_lost.items() if v is not None}
        return self.evaluation.scalars(prefix) | lost

    def to_dict(self, *, breakdowns: bool = False) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        figures = self._figures(breakdowns)
        document = self._document(metrics=self.evaluation.metrics, **figures, per_category=None)
        if len(self._categories) == 1:
            categories = {name: copy.deepcopy(figures) for name in self.per_category}
        else:
            # Making these anew is quicker than copying those of ``per_category``.
            categories = {name: own._figures(breakdowns) for name, own in self._split().items()}
        return document | {"per_category": categories}

    def __str__(self) -> str:
        from posegauge.diagnosis.display import summary

        return summary(self)

    def _split(self) -> dict[str, Diagnosis]:
        return {
            diagnosed.category.name: Diagnosis(self.evaluation, {diagnosed: account})
            for diagnosed, account in self._accounts.items()
        }

    def _figures(self, breakdowns: bool) -> dict[str, Any]:
        names = ("thresholds", "steps", "area_ranges", "keypoints", "ap", "ap_lost", "cumulative")
        figures = {n: getattr(self, n) for n in (*names, "isolated", "counts", "keypoint_gain")}
        return figures | ({"breakdowns": self.breakdowns()} if breakdowns else {})

    def _by_area(
        self, steps: Iterable[str], aps: Floats
    ) -> dict[str, dict[str, list[float | None]]]:
        return {
            area: dict(zip(steps, rows, strict=True))
            for area, rows in zip(self.area_ranges, plain(aps), strict=True)
        }


def _mean(categories: Sequence[Floats]) -> Floats:
    return categories[0] if len(categories) == 1 else np.asarray(defined_mean(categories, axis=0))


def category_diagnoses(diagnosis: Diagnosis) -> Sequence[CategoryDiagnosis]:
    """What the report draws from, kept out of the public interface."""
    return diagnosis._categories


def worst_cases_in(diagnosis: Diagnosis, images: Flags) -> list[Row]:
    """The worst cases of each kind of error among these images."""
    categories = [diagnosed.with_cases_in(images) for diagnosed in diagnosis._categories]
    kinds = ("localization", "scoring", "false_positives", "false_negatives")
    return [case for kind in kinds for case in BREAKDOWNS[kind](categories)["worst"]]


def precision_of(diagnosis: Diagnosis, area: str, steps: Steps) -> Floats:
    """(threshold, recall point) precision with these steps corrected, as a mean over categories."""
    curves = [diagnosed.analyses[area].precision(steps) for diagnosed in diagnosis._categories]
    mean: Floats = defined_mean(curves, axis=0)
    return mean
