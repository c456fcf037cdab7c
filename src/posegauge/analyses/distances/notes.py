"""What a reader of the distances should be warned of."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from posegauge._utils.text import counted, quoted
from posegauge.analyses.distances.figures import error_cap
from posegauge.analyses.distances.points import Measured
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.normalizers import Normalizer
from posegauge.model.problems import Problem

_ENOUGH_UNITS = 50
_FIND_THE_CAUSE = (
    "If the model should do better, run 'posegauge check' with --sigmas 0.1 on the same files: it "
    "looks for another image scale, keypoint order or order of x and y."
)


def about_pairs(dataset: Dataset, measured: Measured) -> Iterator[Problem]:
    """These concern every figure in pixels."""
    yield from measured.problems
    if not (predictions := dataset.predictions):
        return
    truths, paired = measured.instances["labelled"], measured.instances["paired"]
    points, cap = measured.labelled, error_cap(measured.sizes)
    if 2 * paired < truths:
        yield Problem(
            "instances-unpaired",
            f"{predictions.source}: only {paired:,} of the {truths:,} labelled instances have a "
            f"prediction near them, and the pixel errors are of those alone. {_FIND_THE_CAUSE}",
            count=truths - paired,
        )
    elif 2 * (points.errors > cap).sum() > points.covered.sum():
        yield Problem(
            "errors-large",
            f"{predictions.source}: most points are more than {cap:.0f} px from their labels. "
            f"{_FIND_THE_CAUSE}",
        )
    if dataset.truth.landmarks and predictions.landmarks is None:
        yield Problem(
            "unique-bodyparts-unpredicted",
            f"{dataset.truth.source} labels unique bodyparts, but {predictions.source} has none, "
            "so they count as not covered. Give predictions that hold them too.",
        )


def about_scales(dataset: Dataset, measured: Measured, normalizer: Normalizer) -> Iterator[Problem]:
    """These concern PCK and NME."""
    points, truth = measured.labelled, dataset.truth
    if unscaled := len(np.unique(points.truths[np.isnan(points.scales) & measured.on_instances])):
        yield Problem(
            "normalizer-missing",
            f"{truth.source}: the normalizer {quoted(normalizer)} has no length in "
            f"{counted(unscaled, 'instance')} of {measured.instances['labelled']:,}, which PCK and "
            "NME leave out. A --normalizer in pixels counts them all.",
            count=unscaled,
        )
    if truth.format.expects_head_sizes and not (truth.head_sizes > 0).any():
        yield Problem(
            "head-sizes-missing",
            f"{truth.source} has no head boxes, so MPII's usual row of PCKh is left out. Put the "
            "benchmark's mpii_gt_val.mat or gt_valid.mat in the same folder.",
        )


def about_units(units: int, group_by: str | None) -> Iterator[Problem]:
    """These concern the intervals."""
    if units < _ENOUGH_UNITS:
        yield Problem(
            "few-images",
            f"The errors rest on only {counted(units, 'image' if group_by is None else 'group')}. "
            f"Below {_ENOUGH_UNITS}, a rare gross error is easily absent, and no interval can "
            "allow for it. Use a larger test set.",
        )
