"""Fitting the steps, and judging each on images that it was not fitted on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Ints
from posegauge._utils.progress import track
from posegauge.analyses.tune.batch import Batch
from posegauge.analyses.tune.examples import Examples
from posegauge.analyses.tune.steps import Step
from posegauge.engine.chance import Units

FOLDS, _INNER_FOLDS = 5, 4
# A fit learns little more from further predictions, so it takes a sample of the images.
_MOST_POSES = 10_000


class Sample(NamedTuple):
    """Predictions and labels of some images. ``units`` has each image's unit, or -1."""

    batch: Batch
    examples: Examples
    units: Ints

    def on(self, images: Flags) -> Sample:
        batch = self.batch.take(images[self.batch.images])
        return Sample(batch, self.examples.on(images), np.where(images, self.units, -1))

    def capped(self) -> Sample:
        if len(self.batch) <= _MOST_POSES:
            return self
        draws = np.random.default_rng(0).random(len(self.units))
        return self.on(draws < _MOST_POSES / len(self.batch))

    def folds(self, count: int, seed: int) -> list[Flags]:
        """Deal the units into folds, and give the images of each."""
        folds = Units.of_groups(self.units).folds(count, seed)
        return [folds == fold for fold in range(folds.max(initial=-1) + 1)]


class _Fit(NamedTuple):
    """A step, or None where it mends nothing; and what it was fitted on."""

    step: Step | None
    sample: Sample


def cross_validate(
    samples: Sequence[Sample], kinds: Sequence[type[Step]], seed: int
) -> list[list[Batch]]:
    """Give each category's predictions as given, and after each step of the other folds.

    Where a step changes nothing, the list is the same object as the one before it.
    """
    folds = samples[0].folds(FOLDS, seed)
    jobs = [(sample, fold) for sample in samples for fold in folds]
    fits = [
        _fit_steps(sample.on(~fold), kinds, seed, choose=True)
        for sample, fold in track(jobs, "Fitting", len(jobs))
    ]
    batches = [sample.batch.take(fold[sample.batch.images]) for sample, fold in jobs]
    stages = [[sample.batch for sample in samples]]
    for column in zip(*fits, strict=True):
        batches = _applied(steps := _on_one_scale(column), batches)
        starts = range(0, len(jobs), len(folds))
        joined = (Batch.joined(batches[start : start + len(folds)]) for start in starts)
        stages.append(list(joined) if any(steps) else stages[-1])
    return stages


def fit_for_good(
    samples: Sequence[Sample],
    kinds: Sequence[type[Step]],
    stages: Sequence[Sequence[Batch]],
    seed: int,
) -> list[list[Step | None]]:
    """Fit on all images the steps that gained in the folds, as (category, kind)."""
    fits = []
    for index, sample in track(enumerate(samples), "Writing the recipe", len(samples)):
        examples = sample.examples
        figures = [examples.figure(stage[index]) for stage in stages]
        gained = [
            k
            for k, *ends in zip(kinds, figures, figures[1:], strict=False)
            if examples.gains(*ends)
        ]
        own = dict(zip(gained, _fit_steps(sample, gained, seed, choose=False), strict=True))
        fits.append([own.get(kind, _Fit(None, sample)) for kind in kinds])
    columns = [_on_one_scale(column) for column in zip(*fits, strict=True)]
    return [list(steps) for steps in zip(*columns, strict=True)]


def _fit_steps(
    sample: Sample, kinds: Sequence[type[Step]], seed: int, *, choose: bool
) -> list[_Fit]:
    """Fit each step after those before it. With ``choose``, keep it only if it gains.

    A step learns from what those before it make of images that they did not see, as on new ones.
    """
    sample, fits = sample.capped(), []
    examples = sample.examples
    if not len(sample.batch) or np.isnan(figure := examples.figure(sample.batch)):
        return [_Fit(None, sample)] * len(kinds)
    for kind in kinds:
        fits.append(_Fit(kind.fit(sample.batch, examples), sample))
        if fits[-1].step is None or (kind is kinds[-1] and not choose):
            continue
        mended = _held_out(kind, sample, seed)
        if examples.gains(figure, reached := examples.figure(mended)) or not choose:
            sample, figure = sample._replace(batch=mended), reached
        else:
            fits[-1] = _Fit(None, sample)
    return fits


def _held_out(kind: type[Step], sample: Sample, seed: int) -> Batch:
    """Apply to each inner fold the step that the other folds give."""
    folds = sample.folds(_INNER_FOLDS, seed)
    rests = [sample.on(~fold) for fold in folds]
    fits = [_Fit(kind.fit(r.batch, r.examples) if len(r.batch) else None, r) for r in rests]
    batches = [sample.batch.take(fold[sample.batch.images]) for fold in folds]
    return Batch.joined(_applied(_on_one_scale(fits), batches))


def _on_one_scale(fits: Sequence[_Fit]) -> list[Step | None]:
    """Give the steps. If some change the scores, stand-ins put the others' on the same scale."""
    first = next((step for step, _ in fits if step), None)
    return [
        step or (first and first.stand_in(sample.batch, sample.examples)) for step, sample in fits
    ]


def _applied(steps: Sequence[Step | None], batches: Sequence[Batch]) -> list[Batch]:
    return [
        step.apply(batch) if step and len(batch) else batch
        for step, batch in zip(steps, batches, strict=True)
    ]
