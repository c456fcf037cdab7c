"""The result of ``calibrate``."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row, defined_mean, plain
from posegauge._utils.output import PathLike
from posegauge.calibration import slips
from posegauge.calibration.agreement import Observed, agreement, observe
from posegauge.calibration.fit import Fit
from posegauge.calibration.sigmas import intervals, sigmas_of
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.stating import stated_settings
from posegauge.formats.skeleton_file import write_skeletons
from posegauge.model.document import Document
from posegauge.model.problems import Problem
from posegauge.model.skeleton import Skeleton, mirror_of

_PER_KEYPOINT = ("keypoints", "sigmas", "intervals", "counts", "untrimmed_sigmas", "pooled_sigmas")
_LISTS = ("annotator_pairs", "exchanged", "outliers", "unpaired")


class Calibration(Document):
    """Measured sigmas, and how well the annotators agree.

    Attributes:
        keypoints, sigmas, intervals, counts, untrimmed_sigmas: per keypoint, each side on its own.
            They are None with several categories; see ``per_category``.
        pooled_sigmas: with left and right together, as the skeletons have them.
        skeletons: by category name, ready for ``evaluate(..., skeleton=...)``.
        pairs: the number of paired instances, summed over the pairs of annotators.
        agreement: median_oks, AR, pass_rate, within_sigmas, histogram, and what COCO predicts.
        annotator_pairs: a row for each pair of annotators.
        exchanged: the instances whose left and right look exchanged.
        outliers: the single labels that look like slips, and were left out of the sigmas.
        unpaired: the instances that found no partner.
        per_category: all these figures for each category, as dicts.

    Example:
        >>> import posegauge
        >>> measured = posegauge.calibrate(["gt.json", "second_annotation.json"])
        >>> measured.keypoints[0], len(measured.sigmas)
        ('nose', 17)
    """

    def __init__(
        self, dataset: Dataset, fits: Sequence[Fit], seed: int, warnings: Iterable[Problem]
    ) -> None:
        self.skeletons: dict[str, Skeleton] = {
            fitted.category.name: fitted.skeleton() for fitted in fits
        }
        settings = dataset.settings
        categories = [
            fitted.category
            if fitted.category.skeleton.sigmas and (settings.skeletons or settings.sigmas)
            else replace(
                fitted.category,
                skeleton=self.skeletons[fitted.category.name],
                sigma_origin="this calibration",
            )
            for fitted in fits
        ]
        super().__init__(
            {**stated_settings(replace(dataset, categories=tuple(categories))), "seed": seed},
            warnings,
        )
        thresholds = dataset.protocol.thresholds
        observed = [
            [observe(pairing, np.array(category.skeleton.sigmas)) for pairing in fitted.pairings]
            for fitted, category in zip(fits, categories, strict=True)
        ]
        self.per_category = {
            fitted.category.name: _figures(fitted, seen, thresholds, seed)
            for fitted, seen in zip(fits, observed, strict=True)
        }
        all_figures = list(self.per_category.values())
        only = all_figures[0] if len(all_figures) == 1 else dict.fromkeys(_PER_KEYPOINT)
        self.keypoints: list[str] | None = only["keypoints"]
        self.sigmas: list[float | None] | None = only["sigmas"]
        self.intervals: list[list[float | None]] | None = only["intervals"]
        self.counts: list[int] | None = only["counts"]
        self.untrimmed_sigmas: list[float | None] | None = only["untrimmed_sigmas"]
        self.pooled_sigmas: list[float] | None = only["pooled_sigmas"]
        self.pairs: int = sum(figures["pairs"] for figures in all_figures)
        self.agreement = agreement(
            [seen for per_pairing in observed for seen in per_pairing], thresholds
        )
        joined: list[list[Row]] = [
            [row for figures in all_figures for row in figures[key]] for key in _LISTS
        ]
        self.annotator_pairs, self.exchanged, self.outliers, self.unpaired = joined

    def save(self, path: PathLike) -> None:
        """Write the skeleton file, which every command takes with ``--skeleton``."""
        write_skeletons(path, self.skeletons)

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        names = (*_PER_KEYPOINT, "pairs", "agreement", *_LISTS, "per_category")
        return self._document(**{name: getattr(self, name) for name in names})

    def __str__(self) -> str:
        from posegauge.calibration.display import summary

        return summary(self)


def _figures(fitted: Fit, observed: list[Observed], thresholds: Sequence[float], seed: int) -> Row:
    skeleton, pairings = fitted.skeleton(), fitted.pairings
    annotator_pairs = []
    for pairing, seen in zip(pairings, observed, strict=True):
        figures = agreement([seen], thresholds)
        annotator_pairs.append(
            {
                "annotators": [pairing.a.annotator.name, pairing.b.annotator.name],
                "pairs": len(pairing.first),
                "unpaired": seen.unpaired,
                "median_oks": figures["median_oks"],
                "AR": figures["AR"],
                "sigmas": plain(sigmas_of(pairing.q)),
            }
        )
    unpaired = [
        {
            **side.describe(index),
            "missing_in": (pairing.b if side is pairing.a else pairing.a).annotator.name,
        }
        for pairing in pairings
        for side, lonely in pairing.unpaired()
        for index in lonely
    ]
    outliers = slips.outliers(pairings, fitted.sigmas, mirror_of(skeleton), skeleton.keypoints)
    lists = zip(
        _LISTS, (annotator_pairs, slips.exchanged(pairings), outliers, unpaired), strict=True
    )
    return {
        "keypoints": list(skeleton.keypoints),
        "sigmas": plain(fitted.sigmas),
        "intervals": plain(intervals(fitted.q, np.concatenate([p.images for p in pairings]), seed)),
        "counts": fitted.counts,
        "untrimmed_sigmas": plain(np.sqrt(defined_mean(fitted.q, axis=0))),
        "pooled_sigmas": list(skeleton.sigmas),
        "pairs": len(fitted.q),
        "agreement": agreement(observed, thresholds),
        **{key: [{"category": fitted.category.name, **row} for row in rows] for key, rows in lists},
    }
