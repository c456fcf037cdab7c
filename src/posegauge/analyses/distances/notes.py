"""What a reader of the distances should be warned of."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from posegauge._utils.text import counted, listed, quoted
from posegauge.analyses.distances.causes import large_error_causes
from posegauge.analyses.distances.figures import error_cap
from posegauge.analyses.distances.points import Measured, Spatial
from posegauge.dataset.checks.causes import large_error_cause
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.normalizers import Normalizer
from posegauge.model.problems import Problem

_LOOK = "If the model should do better, look at the predictions with 'posegauge view'."


def about_pairs(dataset: Dataset, measured: Measured) -> Iterator[Problem]:
    """Give the warnings that concern every error."""
    yield from measured.problems
    if not (predictions := dataset.predictions):
        return
    if measured.spatial:
        yield from _about_3d(dataset, measured, measured.spatial)
        return
    truths, paired = measured.instances["labelled"], measured.instances["paired"]
    if 2 * paired < truths or _are_far_off(measured):
        yield from large_error_cause(dataset)
    if 2 * paired < truths:
        yield Problem(
            "instances-unpaired",
            f"{predictions.source}: only {paired:,} of the {truths:,} labelled instances have a "
            f"prediction near them, and the pixel errors are of those alone. {_LOOK}",
            count=truths - paired,
        )
    elif _are_far_off(measured):
        yield Problem(
            "errors-large",
            f"{predictions.source}: most points are more than {error_cap(measured.sizes):.0f} px "
            f"from their labels. {_LOOK}",
        )
    if dataset.truth.landmarks and predictions.landmarks is None:
        yield Problem(
            "unique-bodyparts-unpredicted",
            f"{dataset.truth.source} labels unique bodyparts, but {predictions.source} has none, "
            "so they count as not covered. Give predictions that hold them too.",
        )


def _are_far_off(measured: Measured) -> bool:
    points = measured.labelled
    far = np.count_nonzero(points.errors > error_cap(measured.sizes))
    return bool(2 * far > np.count_nonzero(points.covered))


def _about_3d(dataset: Dataset, measured: Measured, spatial: Spatial) -> Iterator[Problem]:
    assert dataset.predictions is not None
    yield from (causes := large_error_causes(dataset, spatial.pairs))
    if not causes and _are_far_off(measured):
        remedy = "Check that both sides hold the same frames and keypoints, in the same order."
        if spatial.align in ("none", "rigid"):
            remedy = (
                "If the model gives poses relative to a root, use --align root with --root; "
                "--align procrustes judges the shape alone."
            )
        yield Problem(
            "errors-large",
            f"{dataset.predictions.source}: with --align {spatial.align}, most points are off by "
            f"more than half a pose's size. {remedy}",
        )
    if spatial.rootless:
        yield Problem(
            "root-missing",
            f"{dataset.truth.source} lacks its root ({listed(spatial.root)}) in "
            f"{counted(spatial.rootless, 'pose')} of {measured.instances['labelled']:,}, which the "
            "errors 'root' and 'scale' leave out. Choose another with --root.",
            count=spatial.rootless,
        )
    if spatial.rootless_estimates:
        yield Problem(
            "root-missing",
            f"{dataset.predictions.source} lacks its root ({listed(spatial.root)}) in "
            f"{counted(spatial.rootless_estimates, 'pose')} of {measured.instances['labelled']:,}, "
            "so for the errors 'root' and 'scale' their other points count as missing too. Choose "
            "another with --root, or use --align procrustes.",
            count=spatial.rootless_estimates,
        )


def about_scales(dataset: Dataset, measured: Measured, normalizer: Normalizer) -> Iterator[Problem]:
    """Give the warnings that concern PCK and NME of 2D points."""
    scales, truth = measured.labelled.instances.scales[measured.are_annotations], dataset.truth
    unscaled = int(np.isnan(scales).sum())
    # Where no instance has a box's length there is no PCK, and the text says so.
    if unscaled and (unscaled < len(scales) or normalizer != "box"):
        remedy = "--size" if normalizer == "box" else "A --normalizer"
        yield Problem(
            "normalizer-missing",
            f"{truth.source}: the normalizer {quoted(normalizer)} has no length in "
            f"{counted(unscaled, 'instance')} of {measured.instances['labelled']:,}, which PCK and "
            f"NME leave out. {remedy} in pixels counts them all.",
            count=unscaled,
        )
    if truth.format.expects_head_sizes and not (truth.head_sizes > 0).any():
        yield Problem(
            "head-sizes-missing",
            f"{truth.source} has no head boxes, so MPII's usual row of PCKh is left out. Put the "
            "benchmark's mpii_gt_val.mat or gt_valid.mat in the same folder.",
        )
