"""What a result says about another tool's protocol, beside its figures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from posegauge._utils.text import counted, quoted
from posegauge.analyses.scoring.sides import bare_boxes, unlisted_frames
from posegauge.dataset.dataset import Dataset, stated_cutoff
from posegauge.dataset.stating import stated_settings
from posegauge.model.problems import Problem
from posegauge.model.protocol import PROTOCOLS, Protocol


def scoring_settings(dataset: Dataset) -> dict[str, Any]:
    """The stated settings, with the cut-off if a metric depends on it."""
    cutoff = {} if dataset.protocol.cutoff is None else stated_cutoff(dataset)
    return stated_settings(dataset) | cutoff


def files_tool(dataset: Dataset) -> Protocol | None:
    """The protocol of the tool that wrote the predictions, or else the labels."""
    sides = (side for side in (dataset.predictions, dataset.truth) if side is not None)
    return next((PROTOCOLS[name] for side in sides if (name := side.format.protocol)), None)


def split_hint(dataset: Dataset) -> str | None:
    """Say when files may mix training and test frames, as DeepLabCut's do."""
    found = dataset.predictions
    if found is None or found.origin or not found.format.mixes_splits:
        return None
    if not dataset.truth.format.mixes_splits:
        return None
    return (
        "These labels may include training frames. Give the project's folder to score them apart."
    )


def tool_hint(dataset: Dataset) -> str | None:
    """The line that ends ``evaluate`` on a tool's own files under COCO's rules."""
    protocol = files_tool(dataset)
    if dataset.protocol.name != "coco" or protocol is None or protocol.tool is None:
        return None
    # Each of these would overrule the tool's own rule.
    settings = dataset.settings
    given = {
        "--sigmas": settings.sigmas,
        "--skeleton": any(skeleton.sigmas for skeleton in settings.skeletons.values()),
        "--area": settings.area,
        "--score": settings.score,
    }
    overruling = " and ".join(flag for flag, value in given.items() if value)
    drop = f" and drop {overruling}" if overruling else ""
    return (
        f"{protocol.tool.title} scores by other rules: add --protocol {protocol.name}{drop} to get "
        "its own figure."
    )


def tool_warnings(dataset: Dataset) -> Iterator[Problem]:
    if len(skipped := np.flatnonzero(unlisted_frames(dataset))) and dataset.predictions is not None:
        message = (
            f"{dataset.predictions.source} does not list {len(skipped):,} of the "
            f"{dataset.annotated().sum():,} labelled frames, first "
            f"{quoted(dataset.images.id(skipped[0]))}. As in SLEAP they are left out, which "
            "flatters the figures if the model found nobody there. --protocol coco counts them."
        )
        yield Problem("frames-skipped", message, count=len(skipped))
    if bare := sum(int(bare_boxes(dataset, category).sum()) for category in dataset.categories):
        message = (
            f"{dataset.truth.source} has {counted(bare, 'instance')} with a box but no labelled "
            "keypoint. As in Ultralytics, each counts as a pose that was missed, which no model "
            "can avoid. Label them or remove those lines; --protocol coco ignores them."
        )
        yield Problem("boxes-without-keypoints", message, count=bare)
