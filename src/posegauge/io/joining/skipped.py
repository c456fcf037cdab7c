"""Labelled images that Ultralytics never shows to a model, as it finds their labels corrupt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from posegauge._utils.arrays import Flags
from posegauge._utils.text import counted
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import Problem
from posegauge.model.protocol import Protocol

# The reader's mark on such an image.
SKIPPED_FIELD = "skipped_by_ultralytics"


def skipped_warnings(source: str, label_files: Sequence[Path]) -> tuple[Problem, ...]:
    if not label_files:
        return ()
    text = (
        f"{source}: a label lies outside the picture in {counted(len(label_files), 'image')}, "
        f"first in {label_files[0]}. Ultralytics skips such images as corrupt, in training and "
        "in validation. Write such a point as 0 0 0, with kpt_shape: [K, 3]."
    )
    return (Problem("labels-outside-image", text, count=len(label_files)),)


def skipped_images(
    truth: GroundTruth, problems: Sequence[Problem], seen: Flags, protocol: Protocol
) -> tuple[Flags, tuple[Problem, ...]] | None:
    """Give the images to leave out and the problems that say so, or None if all are scored.

    Ultralytics' own rules always leave them out. Other rules do where none of them has a
    prediction, as after Ultralytics' validation: the model never saw them, and did not miss them.
    """
    warning = next((w for w in truth.warnings if w.code == "labels-outside-image"), None)
    if warning is None:
        return None
    skipped = np.asarray(truth.images.values(SKIPPED_FIELD).astype(bool))
    if protocol.name == "ultralytics":
        reason = "as in Ultralytics' own figures"
    elif seen.any() and not seen[skipped].any():
        reason = "as a model has no prediction for any of them"
    else:
        return None
    told = replace(warning, text=f"{warning.text} Here they are left out, {reason}.")
    return skipped, tuple(told if problem == warning else problem for problem in problems)
