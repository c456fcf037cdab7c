"""Distance metrics per keypoint, on the pairs that OKS matching made."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from posegauge.core.arrays import Flags, Floats, Ints, Row, defined_mean, plain, ratio
from posegauge.core.names import positions
from posegauge.core.ragged import as_number
from posegauge.core.text import number, table
from posegauge.evaluation.dataset import Dataset, shared
from posegauge.evaluation.display import wrapped
from posegauge.evaluation.options import invalid
from posegauge.evaluation.scored import Scored
from posegauge.scoring.matching import HIT
from posegauge.scoring.similarity import similarities

Normalizer = str | float | Sequence[str]
_AUC_PIXELS, _AUC_STEPS = 30.0, np.arange(20) / 20
_NORMALIZERS = "box, area, head_size, a number of pixels, or two keypoint names"


class Errors(NamedTuple):
    """(pairs, K) arrays over the matched truths; a point that was not found has NaN pixels."""

    flags: Floats
    similarity: Floats
    pixels: Floats
    relative: Floats
    # The normalizer is positive; other instances take no part in PCK and NME.
    scaled: Flags
    truths: int


@dataclass(frozen=True)
class KeypointMetrics:
    """Per-keypoint figures. Each row is one ``keypoint`` and one ``visibility``.

    Visibility is "all", "visible" or "hidden". ``overall`` has the three rows over all keypoints.
    ``rows`` is None where the categories have different skeletons.
    """

    rows: list[Row] | None
    overall: list[Row]
    unmatched_share: float | None
    threshold: float
    pck_threshold: float
    normalizer: Normalizer
    per_category: Mapping[str, KeypointMetrics]

    def to_dict(self) -> dict[str, Any]:
        categories = {name: own.to_dict() for name, own in self.per_category.items()}
        return {**vars(self), "per_category": categories}

    def __str__(self) -> str:
        if self.rows is None:
            return "\n\n".join(f"{wrapped(name)}\n{own}" for name, own in self.per_category.items())
        header = (
            "keypoint",
            "points",
            "n",
            "similarity",
            "mean px",
            "median px",
            "90% px",
            "PCK",
            "AUC",
            "NME",
        )
        specs = {
            "similarity": ".3f",
            "error_mean": ".1f",
            "error_median": ".1f",
            "error_p90": ".1f",
            "pck": ".3f",
            "auc": ".3f",
            "nme": ".3f",
        }
        split = self.overall[2]["count"] > 0
        body = [
            (
                (row["keypoint"] or "all keypoints") * (row["visibility"] == "all"),
                row["visibility"],
                row["count"],
                *(number(row[key], spec) for key, spec in specs.items()),
            )
            for row in self.rows + self.overall
            if row["visibility"] == "all" or (split and row["count"])
        ]
        note = (
            f"On the pairs matched at OKS {self.threshold:g}; "
            f"{number(self.unmatched_share, '.1%')} of the truths are unmatched and in none of "
            f"these figures. PCK at {self.pck_threshold:g} and NME use the normalizer "
            f"'{self.normalizer}'; AUC is over 0 to 30 pixels."
        )
        return f"{table(header, body, left=2)}\n{wrapped(note)}"


def keypoint_metrics(
    dataset: Dataset, scored: Sequence[Scored], level: int, pck: float, normalizer: Normalizer
) -> KeypointMetrics:
    if not 0 < pck < np.inf:
        raise invalid("pck_threshold", pck, "a positive number")
    scored = [own for own in scored if own.matches.counted[0].any()] or scored[:1]
    errors = {own.subject.name: _errors(dataset, own, level, normalizer) for own in scored}
    names = {own.subject.name: own.subject.skeleton.keypoints for own in scored}

    def summary(chosen: list[str], nested: Mapping[str, KeypointMetrics]) -> KeypointMetrics:
        keypoints = shared([names[name] for name in chosen])
        own = [errors[name] for name in chosen]
        # A list of (flags, similarity, pixels, relative, scaled) for each distinct keypoint.
        tables = (
            [[np.vstack(a) for a in zip(*(e[:5] for e in own), strict=True)]]
            if keypoints
            else [list(e[:5]) for e in own]
        )
        columns = [
            [a[:, k] for a in arrays] for arrays in tables for k in range(arrays[0].shape[1])
        ]
        rows = [
            row
            for name, c in zip(keypoints or (), columns, strict=False)
            for row in _rows(name, [c], pck)
        ]
        return KeypointMetrics(
            rows=rows if keypoints else None,
            overall=_rows(None, columns, pck),
            unmatched_share=plain(
                1 - ratio(sum(len(e.flags) for e in own), sum(e.truths for e in own))
            ),
            threshold=round(dataset.protocol.thresholds[level], 12),
            pck_threshold=pck,
            normalizer=normalizer,
            per_category=nested,
        )

    return summary(list(errors), {name: summary([name], {}) for name in errors})


def _errors(dataset: Dataset, scored: Scored, level: int, normalizer: Normalizer) -> Errors:
    scenes, matches = scored.scenes, scored.matches
    hits = np.flatnonzero(matches.outcomes[0, level] == HIT)
    partners = matches.partners[0, level, hits].astype(np.int64)
    points = scenes.truths.points[partners]
    shifts = scenes.poses.xy(hits) - points[:, :, :2]
    pixels = np.hypot(shifts[:, :, 0], shifts[:, :, 1])
    scales = _scales(dataset, scored, partners, normalizer)[:, None]
    return Errors(
        flags=points[:, :, 2],
        similarity=similarities(shifts, scenes.sigmas, scenes.truths.areas[partners]),
        pixels=pixels,
        relative=ratio(pixels, scales),
        scaled=np.broadcast_to((scales > 0) & np.isfinite(scales), pixels.shape),
        truths=int(matches.counted[0].sum()),
    )


def _scales(dataset: Dataset, scored: Scored, chosen: Ints, normalizer: Normalizer) -> Floats:
    truths = scored.scenes.truths.take(chosen)
    if normalizer == "box":
        return np.asarray(scored.subject.boxes(truths)[:, 2:].max(axis=1))
    if normalizer == "area":
        return np.sqrt(truths.areas)
    if normalizer == "head_size":
        if np.isnan(dataset.truth.head_sizes).all():
            raise invalid("normalizer", normalizer, "another: no annotation has that field")
        return dataset.truth.head_sizes[truths.rows]
    if 0 < (pixels := as_number(normalizer)) < np.inf:
        return np.full(len(truths), pixels)
    ends = (
        normalizer.split(",") if isinstance(normalizer, str) else np.atleast_1d(normalizer).tolist()
    )
    pair = positions([str(end).strip() for end in ends], scored.subject.skeleton.keypoints)
    if pair is None or len(pair) != 2:
        raise invalid("normalizer", normalizer, _NORMALIZERS)
    lengths = np.hypot(*(truths.points[:, pair[0], :2] - truths.points[:, pair[1], :2]).T)
    return np.where(truths.labelled[:, pair].all(axis=1), lengths, 0.0)


def _rows(name: str | None, columns: list[list[Any]], pck: float) -> list[Row]:
    """Distances are pooled over the keypoints; PCK and AUC are unweighted means over them."""
    rows = []
    for visibility in ("all", "visible", "hidden"):
        kept = [
            [values[_chosen(column[0], visibility)] for values in column[1:]] for column in columns
        ]
        similarity, pixels, relative, scaled = map(np.concatenate, zip(*kept, strict=True))
        found = pixels[~np.isnan(pixels)]
        spread = np.percentile(found, [50, 90]) if len(found) else (np.nan, np.nan)
        figures = {
            "similarity": defined_mean(similarity),
            "error_mean": defined_mean(found),
            "error_median": spread[0],
            "error_p90": spread[1],
            "pck": defined_mean([defined_mean(own[2][own[3]] < pck) for own in kept]),
            "auc": defined_mean(
                [defined_mean(own[1][:, None] / _AUC_PIXELS < _AUC_STEPS) for own in kept]
            ),
            "nme": defined_mean(relative[scaled]),
        }
        counts = {"count": len(pixels), "not_found": len(pixels) - len(found)}
        rows.append(
            {
                "keypoint": name,
                "visibility": visibility,
                **counts,
                **{k: plain(v) for k, v in figures.items()},
            }
        )
    return rows


def _chosen(flags: Floats, visibility: str) -> Flags:
    hidden = flags == 1
    kinds: dict[str, Flags] = {"all": flags > 0, "visible": (flags > 0) & ~hidden, "hidden": hidden}
    return kinds[visibility]
