"""The result of ``compare``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from posegauge._utils.arrays import Row
from posegauge.comparison import changes
from posegauge.comparison.judging import Judgement
from posegauge.comparison.models import Model
from posegauge.dataset.stating import stated_settings
from posegauge.evaluation.resampling import Resampling
from posegauge.model.document import Document
from posegauge.model.problems import Problem

CONFIDENCE = 0.95


class Comparison(Document):
    """Model B against model A; every difference is B minus A.

    What needs sigmas is empty without them, and what needs a diagnosis is empty under another
    tool's protocol too.

    Attributes:
        verdict: "better", "worse", "inconclusive" or "undefined". It takes six labelled images, or
            groups of them, to be better or worse.
        leaning: the verdict without that condition. A gate should fail if this is "worse".
        verdict_on: "AP", or else "capped_error" of ``pixels``.
        metrics: by name: ``a``, ``b``, ``difference``, its interval ``low`` and ``high``, each
            model's own interval, and how many resamples left the metric ``undefined``.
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
        pixels_per_keypoint, pixels_per_category: by name, the changes in ``pixel_error``,
            ``coverage`` and ``capped_error``.
        slices: if asked for, by field and value: the numbers of ``images`` and ``instances``, and
            ``metrics``, ``pixels``, ``verdict`` and ``missing_images`` as above.
        a, b: the ``Diagnosis`` of each model, or None.
        evaluations, distances: the ``Evaluation`` of both, or None, and the ``Distances`` of both.

    Example:
        >>> import posegauge
        >>> comparison = posegauge.compare("gt.json", "model_a.json", "model_a.json", resamples=200)
        >>> comparison.verdict, comparison.pixels["pixel_error"]["difference"]
        ('inconclusive', 0.0)
    """

    def __init__(
        self,
        a: Model,
        b: Model,
        judgement: Judgement,
        slices: dict[str, dict[str, Row]],
        resampling: Resampling,
        warnings: Iterable[Problem],
    ) -> None:
        scored, pixels = judgement.scored, judgement.pixels
        deciding, measured = scored or pixels, b.distances.settings
        settings = {
            **(b.evaluation.settings if b.evaluation else stated_settings(b.dataset)),
            **{name: measured[name] for name in ("cutoff", "error_cap")},
            "seed": resampling.seed,
            "group_by": resampling.group_by,
            "units": deciding.units,
            "labelled_units": deciding.labelled_units,
        }
        super().__init__(settings, (*a.warnings(), *b.warnings(), *warnings))
        self.a, self.b = a.diagnosis, b.diagnosis
        self.evaluations = (a.evaluation, b.evaluation) if a.evaluation and b.evaluation else None
        self.distances = first, second = a.distances, b.distances
        self.confidence, self.resamples, self.seed = CONFIDENCE, *resampling[:2]
        self.verdict, self.verdict_on = judgement.verdict, deciding.decisive
        self.leaning = judgement.leaning
        self.missing_images, self.slices = judgement.missing_images, slices
        self.metrics, self.pixels = scored.rows if scored else {}, pixels.rows
        self.pixels_per_keypoint = changes.in_pixels(first.per_keypoint, second.per_keypoint)
        self.pixels_per_category = changes.in_pixels(first.per_category, second.per_category)
        self.images = changes.by_image(*self.evaluations) if self.evaluations else []
        self.ap_lost = changes.by_error(self.a, self.b)
        self.per_keypoint = changes.by_keypoint(self.a, self.b)
        self.per_category: dict[str, Row] = {}
        for name, metrics in scored.per_category.items() if scored else ():
            if name in self.a.per_category if self.a else metrics["AP"]["a"] is not None:
                one, other = (model and model.per_category[name] for model in (self.a, self.b))
                self.per_category[name] = {
                    "metrics": metrics,
                    "ap_lost": changes.by_error(one, other),
                    "per_keypoint": changes.by_keypoint(one, other),
                }

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        names = (
            *("metrics", "verdict", "leaning", "verdict_on", "missing_images", "confidence"),
            *("resamples", "seed", "ap_lost", "per_keypoint", "images", "per_category"),
            *("pixels", "pixels_per_keypoint", "pixels_per_category"),
            *["slices"] * bool(self.slices),
        )
        return self._document(**{name: getattr(self, name) for name in names})

    def __str__(self) -> str:
        from posegauge.comparison.display import summary

        return summary(self)
