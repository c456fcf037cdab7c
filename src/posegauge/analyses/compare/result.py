"""The result of ``compare``."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.text import quoted
from posegauge._utils.threads import in_threads
from posegauge.analyses.compare import changes, display
from posegauge.analyses.compare.display import MOST_ROWS, difference_table
from posegauge.analyses.compare.judging import Judgement
from posegauge.analyses.compare.models import Model
from posegauge.analyses.diagnose.api import diagnose
from posegauge.analyses.diagnose.errors import KINDS
from posegauge.analyses.diagnose.result import Diagnosis
from posegauge.analyses.distances.display import pairing_text
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.result import Result
from posegauge.dataset.wording import settings_lines
from posegauge.engine.chance import CONFIDENCE
from posegauge.model.problems import Problem
from posegauge.output.blocks import Block, Details, Lines, Table

# The first screen has those of these that there are, after the figure that decides.
_MAIN = (
    *("AP", "AP50", "AP75", "AR"),
    *("capped_error", "pixel_error", "error", "coverage", "root", "procrustes"),
)
_MEASURED = ("cutoff", "error_cap", "normalizer", "pck_threshold")


class Comparison(Result):
    """Model B against model A; every difference is B minus A.

    What needs sigmas is empty without them, and what needs a diagnosis is empty under another
    tool's protocol too.

    Attributes:
        verdict: "better", "worse", "inconclusive" or "undefined".
        leaning: the verdict; on five images or videos or fewer, the side that they agree on, even
            if that may be chance. A gate should fail if this is "worse".
        verdict_on: the name of the figure that decides, which is in ``metrics`` or ``pixels``.
        decisive: that figure's row.
        paired: whether both models have the same test images.
        metrics: a row by name: ``a``, ``b``, ``difference``, its interval ``low`` and ``high``,
            each model's own interval, the figure's own ``verdict``, and how many resamples left it
            ``undefined``. They are the protocol's metrics, or the figures of 3D points or angles.
        pixels: the same for ``pixel_error``, ``coverage``, ``pixel_error_confident``, ``kept`` and
            ``capped_error`` (see ``Distances``), and for ``pixel_error_shared``, the mean on the
            points that both models cover.
        missing_images: None, unless one model lacks images beyond chance. Then: how many of the
            ``annotated`` images ``a`` and ``b`` alone lack, how many are ``shared``, and the
            change ``on_shared`` images with its ``verdict_on_shared``. ``verdict`` is then the one
            of the two that favours B less.
        ap_lost: the change in what each kind of error costs.
        per_keypoint: the change in each keypoint's cost and share of good labels.
        images: those whose matches changed most.
        per_category: ``metrics``, ``ap_lost`` and ``per_keypoint`` for each category.
        pixels_per_keypoint, pixels_per_category: by name, the changes in ``pixel_error`` (in 3D
            ``error``), ``coverage`` and ``capped_error``.
        slices: if asked for, by field and value: the numbers of ``images`` and ``instances``, and
            ``metrics``, ``pixels``, ``verdict`` and ``missing_images`` as above. The intervals of
            their differences allow for their number, as those of the categories do.
        a, b: the ``Diagnosis`` of each model, or None.
        evaluations, distances: the ``Evaluation`` and the ``Distances`` of both, or None.

    Example:
        >>> import posegauge
        >>> comparison = posegauge.compare("gt.json", "model_a.json", "model_a.json", resamples=200)
        >>> comparison.verdict, comparison.pixels["pixel_error"]["difference"]
        ('inconclusive', 0.0)
    """

    title = "Comparison of two models"

    def __init__(
        self,
        a: Model,
        b: Model,
        judgement: Judgement,
        reason: str | None,
        by_category: dict[str, dict[str, Row]],
        slices: dict[str, dict[str, Row]],
        warnings: Iterable[Problem],
    ) -> None:
        # The reason says why AP does not decide, where there is one.
        resampling, measured = b.figures.resampling, b.measured.settings
        settings = {
            **(b.evaluation or b.measured).settings,
            **{name: measured[name] for name in _MEASURED if name in measured},
            "seed": resampling.seed,
            "group_by": resampling.group_by,
            **b.figures.units.to_dict(),
        }
        own = (warning for model in (a, b) for warning in model.warnings(judgement.deciding))
        super().__init__([a.dataset, b.dataset], settings, (*warnings, *own))
        self._judgement, self._reason, self._names = judgement, reason, (a.name, b.name)
        self.paired, self.quantities = judgement.paired, judgement.quantities
        self._noun = "image" if self.dataset.dimensions == 2 else "frame"
        self.evaluations = (a.evaluation, b.evaluation) if a.evaluation and b.evaluation else None
        self.confidence, self.resamples, self.seed = CONFIDENCE, *resampling[:2]
        self.verdict, self.leaning = judgement.verdict, judgement.leaning
        self.metrics, self.pixels = judgement.metrics, judgement.pixels
        self.verdict_on = judgement.deciding
        self.decisive = (self.metrics | self.pixels)[self.verdict_on]
        self.missing_images, self.slices = judgement.missing_images, slices
        self.distances = None if b.figures.by_angles else (a.figures.distances, b.figures.distances)
        self.pixels_per_keypoint: dict[str, Row] = {}
        self.pixels_per_category: dict[str, Row] = {}
        if self.distances:
            first, second = self.distances
            self.pixels_per_keypoint = changes.in_distance(first.per_keypoint, second.per_keypoint)
            self.pixels_per_category = changes.in_distance(first.per_category, second.per_category)
        self.images = (
            changes.by_image(*self.evaluations) if self.evaluations and self.paired else []
        )
        self._diagnosed, self._by_category = (a.diagnosis, b.diagnosis), by_category

    @property
    def a(self) -> Diagnosis | None:
        return self._diagnoses[0]

    @property
    def b(self) -> Diagnosis | None:
        return self._diagnoses[1]

    @cached_property
    def ap_lost(self) -> dict[str, Row]:
        return changes.by_error(self.a, self.b)

    @cached_property
    def per_keypoint(self) -> list[Row] | None:
        return changes.by_keypoint(self.a, self.b)

    @cached_property
    def per_category(self) -> dict[str, Row]:
        def row(name: str) -> Row:
            one, other = (model and model.per_category.get(name) for model in self._diagnoses)
            return {
                "metrics": self._by_category[name],
                "ap_lost": changes.by_error(one, other),
                "per_keypoint": changes.by_keypoint(one, other),
            }

        return {name: row(name) for name in self._by_category}

    def to_dict(self) -> dict[str, Any]:
        """Give the document that ``--json`` prints."""
        names = (
            *("metrics", "verdict", "leaning", "verdict_on", "decisive", "paired"),
            *("missing_images", "confidence", "resamples", "seed"),
            *("ap_lost", "per_keypoint", "images", "per_category"),
            *("pixels", "pixels_per_keypoint", "pixels_per_category"),
            *(["slices"] if self.slices else []),
        )
        return self._document(**{name: getattr(self, name) for name in names})

    # What follows is for the layers above, and is not in the manual.

    def blocks(self) -> list[Block]:
        *answer, legend = self.brief_blocks()
        tables = filter(None, [self.metric_table(), *self.further_tables(), *self._loss_tables()])
        changes = Lines("findings", [self._largest_changes()])
        return [*answer, Details([changes, *tables, Lines("notes", self.notes())]), legend]

    def brief_blocks(self) -> list[Block]:
        """Give the verdict without the two diagnoses, which would take a quarter of the time."""
        rows, (a, b) = self.metrics | self.pixels, self._names
        legend = f"A is {quoted(a)}, and B is {quoted(b)}." if a != b else ""
        usual = _MAIN + (() if self.distances else ("rmse", "mae"))
        names = [self.verdict_on, *(("coverage",) if self.slices else usual)]
        main = self._table("figure", {name: rows[name] for name in names if name in rows})
        return [
            Lines("verdict", [self.answer()]),
            *([main] if main.rows else []),
            *self.slice_tables(),
            Lines("notes", [legend]),
        ]

    def records(self) -> list[Row]:
        return [{"metric": name, **row} for name, row in (self.metrics | self.pixels).items()]

    def answer(self) -> str:
        """Give the verdict with its figures, and say what it rests on."""
        reason = f" AP does not decide, since {self._reason}." if self._reason else ""
        if self.verdict_on == "pckh" and self.distances and self.distances[1].mpii:
            reason = " PCKh decides, since MPII is scored by it."
        return self._judgement.answer + reason

    def metric_table(self) -> Table | None:
        table = self._table("metric", self.metrics)
        return table if table.rows else None

    def slice_tables(self) -> list[Table]:
        count = sum(map(len, self.slices.values()))
        note = (
            f"The intervals are widened, so that all {count:,} hold at once." if count > 1 else ""
        )
        figure = self.verdict_on, self.quantities[self.verdict_on]
        return [
            display.slice_table(f, rows, *figure, self._noun, note)
            for f, rows in self.slices.items()
        ]

    def further_tables(self, keypoints: int = MOST_ROWS) -> list[Block]:
        """Give the tables by category, in pixels, by keypoint and by image."""
        tables, capped = [], self.quantities["capped_error"]
        if len(categories := self.per_category) > 1:
            each = {name: figures["metrics"]["AP"] for name, figures in categories.items()}
            tables.append(difference_table("AP of", each))
        if self.pixels and self.distances:
            note = self._pixel_note(*self.distances)
            tables.append(replace(self._table("in pixels", self.pixels), note=note))
        if not categories and (count := len(self.pixels_per_category)) > 1:
            by_category = self.pixels_per_category
            tables.append(display.distance_changes("category", by_category, capped, count))
        if not self.ap_lost:
            title, by_keypoint = "keypoint that changed most", self.pixels_per_keypoint
            tables.append(display.distance_changes(title, by_keypoint, capped, keypoints))
        tables.append(display.image_table(self.images))
        return [table for table in tables if table.rows]

    def notes(self) -> list[str]:
        """Give sentences on the method and the settings."""
        notes = [f"The intervals cover the choice of test {self._noun}s, not of training seeds."]
        if self.settings.get("only_predicted_images"):
            notes.append("Both models are scored on the images for which either has predictions.")
        if self.evaluations:
            notes += settings_lines(self.settings)
        if self.evaluations and not self.ap_lost:
            notes.append("The kinds of error are left out: they are defined for --protocol coco.")
        return notes

    def keypoint_changes(self, most: int) -> dict[str, Row]:
        """Give the largest changes in what a keypoint costs of the overall AP."""
        share = 1 / max(len(self.per_category), 1)
        gains = {row["keypoint"]: row["gain"] for row in self.per_keypoint or ()} or {
            f"{name}: {row['keypoint']}": {k: v and v * share for k, v in row["gain"].items()}
            for name, figures in self.per_category.items()
            for row in figures["per_keypoint"] or ()
        }
        return dict(sorted(gains.items(), key=lambda item: -abs(item[1]["difference"] or 0))[:most])

    @cached_property
    def _diagnoses(self) -> list[Diagnosis | None]:
        """Both models' diagnoses, made on first use: they are slow, and decide no verdict."""
        if not self.evaluations or not self.dataset.protocol.diagnosable:
            return [None, None]
        sides = list(zip(self._diagnosed, self.evaluations, strict=True))
        threads = self.dataset.settings.threads
        return list(in_threads(lambda side: side[0] or diagnose(side[1]), sides, threads))

    def _table(self, title: str, rows: dict[str, Row]) -> Table:
        return difference_table(title, rows, self.quantities)

    def _losses(self) -> dict[str, Row]:
        return {KINDS[kind].title.lower(): row for kind, row in self.ap_lost.items()}

    def _loss_tables(self) -> list[Table]:
        tables = {"AP lost to": self._losses(), "AP lost at": self.keypoint_changes(MOST_ROWS)}
        return [display.loss_table(title, rows) for title, rows in tables.items() if rows]

    def _largest_changes(self) -> str:
        if self.ap_lost and self.verdict_on in self.metrics:
            return display.largest_changes("The largest changes in AP lost", self._losses())
        if not self.distances:
            rows = {n.removesuffix("/rmse"): r for n, r in self.metrics.items() if "/rmse" in n}
            rmse = self.quantities["rmse"]
            return display.largest_changes("The RMSE changes most for", rows, rmse)
        rows = {name: row["capped_error"] for name, row in self.pixels_per_keypoint.items()}
        capped = self.quantities["capped_error"]
        return display.largest_changes("The capped error changes most at", rows, capped)

    def _pixel_note(self, first: Distances, second: Distances) -> str:
        a, b = (model.instances["unpaired_predictions"] for model in (first, second))
        return (
            "A mean error is over the points that the model found, so it falls when hard points "
            "are left out. The capped error does not: it is the mean over all labelled points, "
            f"where one that is missing or further off counts as {self.settings['error_cap']:.4g} "
            "px. Predictions without a labelled instance are in none of these figures: A has "
            f"{a:,} and B has {b:,}. {pairing_text(first.settings, second.settings)}"
        )

    def next_step(self) -> str:
        kind, difference = self.settings["unit_kind"], self.decisive["difference"]
        quantity = self.quantities[self.verdict_on]
        is_open = difference is not None and not quantity.prints_as_zero(difference)
        omits = self._judgement.by_omission and not self.missing_images
        if omits and self.verdict_on != "capped_error":
            return "judge by --on capped_error, which counts the points that a model leaves out."
        if self.verdict == "inconclusive" and is_open and not (omits or self.missing_images):
            more = f"more {kind}s" if kind != "stretch" else "more frames"
            return f"test on {more} to settle it. --verbose has all the figures."
        return "--verbose has all the figures, and what changed most."
