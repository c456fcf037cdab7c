"""The result of ``calibrate``."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge.calibration import display, slips
from posegauge.calibration.agreement import Observed, agreement, observe
from posegauge.calibration.fit import Fit
from posegauge.calibration.sigmas import intervals, sigmas_of
from posegauge.core.arrays import Row, defined_mean, plain
from posegauge.core.output import PathLike
from posegauge.core.problems import Problem
from posegauge.core.skeleton import Skeleton, mirror_of
from posegauge.evaluation.dataset import Dataset
from posegauge.evaluation.summary import Document
from posegauge.formats.skeleton_file import write_skeletons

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
    """

    def __init__(
        self, dataset: Dataset, fits: Sequence[Fit], seed: int, warnings: Iterable[Problem]
    ) -> None:
        self.skeletons: dict[str, Skeleton] = {own.subject.name: own.skeleton() for own in fits}
        settings = dataset.settings
        subjects = [
            own.subject
            if own.subject.skeleton.sigmas and (settings.skeletons or settings.sigmas)
            else replace(
                own.subject,
                skeleton=self.skeletons[own.subject.name],
                sigma_origin="this calibration",
            )
            for own in fits
        ]
        super().__init__(
            {**replace(dataset, subjects=tuple(subjects)).resolved(), "seed": seed}, warnings
        )
        thresholds = dataset.protocol.thresholds
        observed = [
            [observe(pairing, np.array(subject.skeleton.sigmas)) for pairing in own.pairings]
            for own, subject in zip(fits, subjects, strict=True)
        ]
        self.per_category = {
            own.subject.name: _figures(own, seen, thresholds, seed)
            for own, seen in zip(fits, observed, strict=True)
        }
        categories = list(self.per_category.values())
        only = categories[0] if len(categories) == 1 else dict.fromkeys(_PER_KEYPOINT)
        self.keypoints: list[str] | None = only["keypoints"]
        self.sigmas: list[float | None] | None = only["sigmas"]
        self.intervals: list[list[float | None]] | None = only["intervals"]
        self.counts: list[int] | None = only["counts"]
        self.untrimmed_sigmas: list[float | None] | None = only["untrimmed_sigmas"]
        self.pooled_sigmas: list[float] | None = only["pooled_sigmas"]
        self.pairs: int = sum(own["pairs"] for own in categories)
        self.agreement = agreement([seen for own in observed for seen in own], thresholds)
        joined: list[list[Row]] = [
            [row for own in categories for row in own[key]] for key in _LISTS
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
        return display.summary(self)


def _figures(own: Fit, observed: list[Observed], thresholds: Sequence[float], seed: int) -> Row:
    skeleton, pairings = own.skeleton(), own.pairings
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
    outliers = slips.outliers(pairings, own.sigmas, mirror_of(skeleton), skeleton.keypoints)
    lists = zip(
        _LISTS, (annotator_pairs, slips.exchanged(pairings), outliers, unpaired), strict=True
    )
    return {
        "keypoints": list(skeleton.keypoints),
        "sigmas": plain(own.sigmas),
        "intervals": plain(intervals(own.q, np.concatenate([p.images for p in pairings]), seed)),
        "counts": own.counts,
        "untrimmed_sigmas": plain(np.sqrt(defined_mean(own.q, axis=0))),
        "pooled_sigmas": list(skeleton.sigmas),
        "pairs": len(own.q),
        "agreement": agreement(observed, thresholds),
        **{key: [{"category": own.subject.name, **row} for row in rows] for key, rows in lists},
    }
