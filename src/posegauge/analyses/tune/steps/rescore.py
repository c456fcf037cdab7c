"""Scoring each prediction by how likely it is to match a label.

The logit of the new score is a sum of curves, one for each feature of a pose. A curve is straight
between its knots, and is fitted by logistic regression with penalties on slopes and bends.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Floats, Row
from posegauge.analyses.tune.batch import Batch, corners, longer_sides
from posegauge.analyses.tune.examples import Examples
from posegauge.analyses.tune.products import summed_products
from posegauge.analyses.tune.steps.confidence import PointQuality, knots_at
from posegauge.analyses.tune.steps.step import Step
from posegauge.analyses.tune.stored import Entry
from posegauge.model.skeleton import Skeleton

# Each feature, and how a sentence names it.
FEATURES = {
    "score": "the model's score",
    "expected_oks": "the keypoints' confidences",
    "mean_confidence": "the keypoints' confidences",
    "lowest_confidence": "the keypoints' confidences",
    "found_share": "the points found",
    "log_size": "the size",
    "log_found_size": "the size",
    "log_aspect": "the proportions",
    "overlap": "overlap with other poses",
    "overlap_with_surer": "overlap with other poses",
}
_SHARES = (0.0, 0.08, 0.3, 0.6, 0.9, 1.0)
_OVERLAP_KNOTS = np.array([0.0, 0.15, 0.4, 0.7, 1.0])
# The penalties on a curve's slope, on its bends, and on the weight of one keypoint being found.
_SLOPE_COST, _BEND_COST, _FOUND_COST = 1.0, 10.0, 8.0
_FEWEST_POSES, _ROUNDS = 20, 8


class Curve(NamedTuple):
    knots: Floats
    values: Floats


@dataclass(frozen=True, eq=False)
class Rescore(Step):
    """Replaces each score by the probability of a match.

    ``found`` is what each keypoint adds to the logit if the model found it.
    """

    sigmas: Floats
    quality: PointQuality
    intercept: float
    curves: Mapping[str, Curve]
    found: Floats
    keeps_order: bool = False

    name = "rescore"
    nothing = "The scores rank the predictions as well as anything else does."
    advice = "Look at how the score is made: it may be the detector's alone."

    @classmethod
    def fit(cls, batch: Batch, examples: Examples) -> Rescore | None:
        hits, counted = examples.hits(batch)
        if np.count_nonzero(counted) < _FEWEST_POSES or not 0 < hits.sum() < counted.sum():
            return None
        quality = PointQuality.fit(examples.paired(batch))
        features = _features(batch, examples.sigmas, quality)
        alone = _regression({"score": batch.scores}, batch.found[:, :0], hits, counted)
        model = _regression(features, batch.found, hits, counted)
        # Features that only fit the noise would blur a ranking that is right already.
        extra = max(model.freedom - alone.freedom, 1)
        evident = (alone.deviance - model.deviance) / model.dispersion > extra + 3 * np.sqrt(
            2 * extra
        )
        upside_down = "score" in alone.curves and np.diff(alone.curves["score"].values).sum() < -1
        if not evident and not upside_down:
            return None
        return cls(examples.sigmas, quality, model.intercept, model.curves, model.weights)

    @classmethod
    def stand_in(cls, batch: Batch, examples: Examples) -> Rescore | None:
        """Fit one that only turns the model's score into a probability, and keeps its order."""
        if not len(batch) or not examples.skeleton.sigmas:
            return None
        model = _regression({"score": batch.scores}, batch.found[:, :0], *examples.hits(batch))
        knots, values = model.curves.get("score", (knots_at(batch.scores, (0.5,)), np.zeros(1)))
        reach = 10 * max(np.ptp(knots), np.abs(knots).max(), 1)
        knots = np.r_[knots[0] - reach, knots, knots[-1] + reach]
        values = np.maximum.accumulate(np.r_[values[0], values, values[-1]])
        curves = {"score": Curve(knots, values + 0.01 * np.arange(len(values)))}
        blank = np.ones((len(examples.sigmas), 2))
        quality = PointQuality(np.zeros(1), blank, blank)
        return cls(examples.sigmas, quality, model.intercept, curves, np.zeros(len(blank)), True)

    @property
    def is_stand_in(self) -> bool:
        return self.keeps_order

    @property
    def needs_confidences(self) -> bool:
        return len(self.quality.knots) > 1

    def apply(self, batch: Batch) -> Batch:
        logits = self.intercept + np.sum([part for _, part in self._parts(batch)], axis=0)
        return batch.with_scores(_logistic(logits))

    def describe(self, batch: Batch) -> str:
        sums: dict[str, Floats] = {}
        for title, part in self._parts(batch):
            sums[title] = sums.get(title, 0) + part
        spreads = {title: float(part.std()) for title, part in sums.items()}
        spreads.pop(FEATURES["score"], None)
        leading = sorted(spreads, key=lambda title: -spreads[title])[:2]
        leading = [title for title in leading if spreads[title] > spreads[leading[0]] / 3]
        by = f" by {' and '.join(leading)}" if leading else " by their scores turned round"
        return f"Poses are ranked better{by}."

    def to_dict(self) -> Row:
        curves = [
            {"feature": name, "knots": knots.tolist(), "values": values.tolist()}
            for name, (knots, values) in self.curves.items()
        ]
        stated = {"intercept": self.intercept, "curves": curves, "found": self.found.tolist()}
        return stated | {"points": self.quality.to_dict()}

    @classmethod
    def read(cls, entry: Entry, skeleton: Skeleton) -> Rescore:
        count, curves = len(skeleton.keypoints), {}
        for curve in entry["curves"].items():
            knots = curve["knots"].ascending()
            curves[curve["feature"].text(FEATURES)] = Curve(
                knots, curve["values"].numbers(len(knots))
            )
        quality, found = PointQuality.read(entry["points"], count), entry["found"].numbers(count)
        return cls(np.array(skeleton.sigmas), quality, entry["intercept"].number(), curves, found)

    def _parts(self, batch: Batch) -> list[tuple[str, Floats]]:
        """Give what each feature adds to the logits, with its name in a sentence."""
        features = _features(batch, self.sigmas, self.quality)
        titles = FEATURES
        if not self.needs_confidences:
            titles = FEATURES | {"expected_oks": FEATURES["found_share"]}
        parts = [(titles[n], np.interp(features[n], *curve)) for n, curve in self.curves.items()]
        return [*parts, (FEATURES["found_share"], batch.found @ self.found)]


def _features(batch: Batch, sigmas: Floats, quality: PointQuality) -> dict[str, Floats]:
    found, (low, high) = batch.found, batch.corners
    counts, expected = found.sum(axis=1), quality.expected_oks(batch)
    better, worse, oks = batch.overlaps(sigmas)
    overlap, with_surer = np.zeros((2, len(batch)))
    np.maximum.at(overlap, worse, oks)
    np.maximum.at(with_surer, np.where(expected[worse] > expected[better], better, worse), oks)
    sizes = np.log1p(batch.sizes)
    features = {
        "score": batch.scores,
        "expected_oks": expected,
        "found_share": counts / found.shape[1],
        "log_size": sizes,
        "log_found_size": sizes,
        "log_aspect": np.log1p((high - low).real) - np.log1p((high - low).imag),
        "overlap": overlap,
        "overlap_with_surer": with_surer,
        "mean_confidence": np.zeros(len(batch)),
        "lowest_confidence": np.zeros(len(batch)),
    }
    if batch.guessed.any():
        own = corners(np.where(found, batch.points, np.nan))
        features["log_found_size"] = np.log1p(longer_sides(*own))
    if len(quality.knots) > 1:
        features["mean_confidence"] = (batch.confidences * found).sum(axis=1) / counts.clip(1)
        lowest = np.where(found, batch.confidences, np.inf).min(axis=1)
        features["lowest_confidence"] = np.where(counts > 0, lowest, 0)
    return features


class _Model(NamedTuple):
    """A fitted regression. ``freedom`` is how many numbers the penalties leave free."""

    intercept: float
    curves: dict[str, Curve]
    weights: Floats
    deviance: float
    freedom: float
    dispersion: float


def _regression(
    features: Mapping[str, Floats], found: np.ndarray, hits: Floats, counted: Floats
) -> _Model:
    """Fit the share of thresholds at which a pose matches. Ignored poses teach nothing."""
    used = counted > 0
    weights, shares = counted[used], hits[used] / counted[used]
    columns, blocks, knots = [np.ones((1, len(weights)))], [np.array([[0.01]])], {}
    for name, values in features.items():
        values = values[used]
        own = _OVERLAP_KNOTS if name.startswith("overlap") else knots_at(values, _SHARES)
        if len(own) > 1 and len(values) and np.ptp(values) > 1e-9:
            # A column for each stretch between two knots: how much of it the value has passed.
            passed = ((values - own[:-1, None]) / np.diff(own)[:, None]).clip(0, 1)
            knots[name] = own
            columns.append(passed)
            blocks.append(_curve_penalty(len(passed)))
    varying = np.flatnonzero(found[used].any(axis=0) & ~found[used].all(axis=0))
    columns.append(found[used][:, varying].T)
    blocks.append(np.eye(len(varying)) * _FOUND_COST)
    design, ends = np.vstack(columns), np.cumsum([len(block) for block in blocks])
    means = np.r_[0, design[1:].sum(axis=1) / max(len(weights), 1)]
    design -= means[:, None]
    penalty = np.zeros((len(design), len(design)))
    for block, end in zip(blocks, ends, strict=True):
        penalty[end - len(block) : end, end - len(block) : end] = block
    betas, information = _newton(design, shares, weights, penalty)
    fitted = _logistic(np.einsum("p,pn->n", betas, design)).clip(1e-9, 1 - 1e-9)
    _, *rises, own_weights = np.split(betas.round(5), ends[:-1])
    found_weights = np.zeros(found.shape[1])
    found_weights[varying] = own_weights
    freedom = float(np.trace(np.linalg.solve(information + penalty, information)))
    variance = weights @ (fitted * (1 - fitted)) * max(1 - freedom / max(len(weights), 1), 0.1)
    return _Model(
        intercept=round(float(betas[0] - betas @ means), 5),
        curves={
            name: Curve(own, np.r_[0, rise.cumsum()].round(5))
            for (name, own), rise in zip(knots.items(), rises, strict=True)
        },
        weights=found_weights,
        deviance=-2 * float(weights @ (shares * np.log(fitted) + (1 - shares) * np.log1p(-fitted))),
        freedom=freedom,
        dispersion=max(float(weights @ (shares - fitted) ** 2) / max(variance, 1e-9), 0.01),
    )


def _curve_penalty(stretches: int) -> Floats:
    bends = np.diff(np.eye(stretches), axis=0)
    return np.asarray(np.eye(stretches) * _SLOPE_COST + bends.T @ bends * _BEND_COST)


def _newton(
    design: Floats, shares: Floats, weights: Floats, penalty: Floats
) -> tuple[Floats, Floats]:
    """Give the coefficients of a penalised logistic regression, and its information matrix."""
    betas = np.zeros(len(design))
    for _ in range(_ROUNDS):
        fitted = _logistic(np.einsum("p,pn->n", betas, design))
        information = summed_products(design * (weights * fitted * (1 - fitted)), design)
        pull = np.einsum("pn,n->p", design, weights * (shares - fitted)) - penalty @ betas
        step = np.linalg.solve(information + penalty, pull)
        betas += step
        if np.abs(step).max() < 0.01:
            break
    return betas, information


def _logistic(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -36, 36))))
