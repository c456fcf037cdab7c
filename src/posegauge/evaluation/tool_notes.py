"""What a result says about another tool's protocol, beside its figures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from posegauge._utils.text import counted, quoted
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.stating import stated_settings
from posegauge.evaluation.pair_errors import cutoff_of
from posegauge.evaluation.sides import unlisted_frames
from posegauge.model.problems import Problem
from posegauge.model.protocol import Protocol, tool_protocol_for


def scoring_settings(dataset: Dataset) -> dict[str, Any]:
    """The stated settings, with the cut-off if a metric depends on it."""
    cutoff = {} if dataset.protocol.cutoff is None else {"cutoff": cutoff_of(dataset)}
    return stated_settings(dataset) | cutoff


def files_tool(dataset: Dataset) -> Protocol | None:
    """The protocol of the tool that wrote the predictions, or else the labels."""
    predicted = "" if dataset.predictions is None else dataset.predictions.format
    return tool_protocol_for(predicted, dataset.truth.format)


def tool_hint(dataset: Dataset) -> str | None:
    """The line that ends ``evaluate`` on a tool's own files under COCO's rules."""
    protocol = files_tool(dataset)
    if dataset.protocol.name != "coco" or protocol is None or protocol.tool is None:
        return None
    return (
        f"{protocol.tool.title} scores by other rules: add --protocol {protocol.name} "
        "to get its own figure."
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
    if dataset.protocol.name == "ultralytics" and dataset.truth.format == "yolo":
        bare = sum(int((c.truth_extents.counts == 0).sum()) for c in dataset.categories)
        if bare:
            message = (
                f"{dataset.truth.source} has {counted(bare, 'box')} without a labelled keypoint. "
                "They are left out here, but Ultralytics counts each as a pose that was missed, so "
                "it prints a lower figure. Remove those lines from the labels to have both agree."
            )
            yield Problem("boxes-without-keypoints", message, count=bare)
