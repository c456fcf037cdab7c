"""Distance metrics per keypoint, on the pairs that OKS matching made."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Row, defined_mean, plain, ratio
from posegauge._utils.ragged import as_number
from posegauge.dataset.dataset import Dataset, shared
from posegauge.dataset.normalizers import Normalizer, scales_of
from posegauge.evaluation.matching import Matching
from posegauge.model.arguments import invalid
from posegauge.model.problems import Problem
from posegauge.scoring.matching import HIT
from posegauge.scoring.similarity import similarities

_AUC_PIXELS, _AUC_STEPS = 30.0, np.arange(20) / 20


_MUCH_LEFT_OUT = 0.05


class Errors(NamedTuple):
    """Of one keypoint, over matched truths; a point that was not found has NaN pixels."""

    flags: Floats
    similarity: Floats
    pixels: Floats
    relative: Floats
    # The normalizer is positive; other instances take no part in PCK and NME.
    scaled: Flags

    def of(self, visibility: str) -> Errors:
        labelled, hidden = self.flags > 0, self.flags == 1
        chosen = {"all": labelled, "visible": labelled & ~hidden, "hidden": hidden}[visibility]
        return Errors._make(column[chosen] for column in self)


def _pooled(errors: Iterable[Errors]) -> Errors:
    return Errors._make(np.concatenate(columns) for columns in zip(*errors, strict=True))


@dataclass(frozen=True)
class KeypointMetrics:
    """Per-keypoint figures, of the matched truths only; ``measure_distances`` counts them all.

    Each row is one ``keypoint`` and one ``visibility``.

    Visibility is "all", "visible" or "hidden". ``overall`` has the three rows over all keypoints.
    ``rows`` is None where the categories have different skeletons. ``unmatched_share`` is the
    share of the truths that is in none of the figures, and ``warnings`` says if that is much.

    Example:
        >>> import posegauge
        >>> figures = posegauge.evaluate("gt.json", "model_a.json").per_keypoint()
        >>> figures.rows[0]["keypoint"], [warning.code for warning in figures.warnings]
        ('nose', ['matched-only'])
    """

    rows: list[Row] | None
    overall: list[Row]
    unmatched_share: float | None
    threshold: float
    pck_threshold: float
    normalizer: Normalizer
    per_category: Mapping[str, KeypointMetrics]

    @property
    def warnings(self) -> tuple[Problem, ...]:
        if self.unmatched_share is None or self.unmatched_share <= _MUCH_LEFT_OUT + 1e-12:
            return ()
        message = (
            f"The per-keypoint figures leave out the {self.unmatched_share:.1%} of the truths that "
            f"no prediction matches at OKS {self.threshold:g}. Those are the worst ones, so the "
            "figures flatter the model. 'posegauge distances' counts every labelled instance."
        )
        return (Problem("matched-only", message),)

    def to_dict(self) -> dict[str, Any]:
        """What ``evaluate --per-keypoint --json`` prints under "per_keypoint"."""
        categories = {name: figures.to_dict() for name, figures in self.per_category.items()}
        return {**vars(self), "per_category": categories}

    def __str__(self) -> str:
        from posegauge.evaluation.keypoint_display import keypoint_text

        return keypoint_text(self)


def keypoint_metrics(
    dataset: Dataset, matchings: Sequence[Matching], level: int, pck: float, normalizer: Normalizer
) -> KeypointMetrics:
    if not 0 < as_number(pck) < np.inf:
        raise invalid("pck_threshold", pck, "a positive number")
    pck = as_number(pck)
    matchings = [m for m in matchings if m.matches.counted[0].any()] or matchings[:1]
    errors = {matching: _errors(dataset, matching, level, normalizer) for matching in matchings}

    def summary(
        chosen: Sequence[Matching], nested: Mapping[str, KeypointMetrics]
    ) -> KeypointMetrics:
        names = shared([matching.category.skeleton.keypoints for matching in chosen])
        rows, keypoints = None, [keypoint for matching in chosen for keypoint in errors[matching]]
        if names is not None:
            keypoints = [_pooled(keypoints[k :: len(names)]) for k in range(len(names))]
            rows = [
                r
                for n, pooled in zip(names, keypoints, strict=True)
                for r in _rows(n, [pooled], pck)
            ]
        matched = sum(len(errors[matching][0].flags) for matching in chosen)
        truths = sum(matching.matches.counted[0].sum() for matching in chosen)
        return KeypointMetrics(
            rows=rows,
            overall=list(_rows(None, keypoints, pck)),
            unmatched_share=plain(1 - ratio(matched, truths)),
            threshold=round(dataset.protocol.thresholds[level], 12),
            pck_threshold=pck,
            normalizer=normalizer,
            per_category=nested,
        )

    return summary(
        matchings, {matching.category.name: summary([matching], {}) for matching in matchings}
    )


def _errors(
    dataset: Dataset, matching: Matching, level: int, normalizer: Normalizer
) -> list[Errors]:
    scenes, matches = matching.scenes, matching.matches
    hits = np.flatnonzero(matches.outcomes[0, level] == HIT)
    partners = matches.partners[0, level, hits].astype(np.int64)
    points = scenes.truths.points[partners]
    shifts = scenes.poses.found_xy(hits) - points[:, :, :2]
    near = similarities(shifts, scenes.sigmas, scenes.truths.areas[partners])
    scales = scales_of(dataset, matching.category, scenes.truths.take(partners), normalizer)
    scaled = (scales > 0) & np.isfinite(scales)
    return [
        Errors(points[:, k, 2], near[:, k], pixels, ratio(pixels, scales), scaled)
        for k, pixels in enumerate(np.hypot(*shifts.T))
    ]


def _rows(name: str | None, keypoints: Sequence[Errors], pck: float) -> Iterable[Row]:
    """Distances are pooled over the keypoints; PCK and AUC are unweighted means over them."""
    for visibility in ("all", "visible", "hidden"):
        each = [errors.of(visibility) for errors in keypoints]
        pooled = _pooled(each)
        found = pooled.pixels[~np.isnan(pooled.pixels)]
        median, p90 = np.percentile(found, [50, 90]) if len(found) else (np.nan, np.nan)
        within = [keypoint.relative[keypoint.scaled] < pck for keypoint in each]
        under = [keypoint.pixels[:, None] / _AUC_PIXELS < _AUC_STEPS for keypoint in each]
        figures = {
            "count": len(pooled.pixels),
            "not_found": len(pooled.pixels) - len(found),
            "similarity": defined_mean(pooled.similarity),
            "error_mean": defined_mean(found),
            "error_median": median,
            "error_p90": p90,
            "pck": defined_mean(list(map(defined_mean, within))),
            "auc": defined_mean(list(map(defined_mean, under))),
            "nme": defined_mean(pooled.relative[pooled.scaled]),
        }
        yield {"keypoint": name, "visibility": visibility} | {
            k: plain(v) for k, v in figures.items()
        }
