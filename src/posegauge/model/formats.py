"""What a format's reader states about its files, for the layers above it."""

from __future__ import annotations

from typing import NamedTuple

from posegauge.model.protocol import ProtocolName


class Format(NamedTuple):
    """The name of a format, and how its files differ from COCO's. Arrays have no name."""

    name: str = ""
    # The protocol of the tool that writes it.
    protocol: ProtocolName | None = None
    # A result names only its image's id; all else about frames stands elsewhere in the file.
    is_coco: bool = False
    # One file may hold labels and predictions.
    holds_both_sides: bool = False
    # Predictions list every frame that the model saw, empty ones too.
    lists_seen_frames: bool = False
    # Its tool counts a box without a labelled point as an instance.
    counts_bare_boxes: bool = False
    keeps_keypoint_order: bool = True
    # Training and test frames share one file.
    mixes_splits: bool = False
    # On single images, the individuals of the predictions are in no order.
    shuffles_individuals: bool = False
    # Its benchmark measures errors in head sizes.
    expects_head_sizes: bool = False
    # A video may be a list of image files.
    has_image_lists: bool = False
    # The score from which its tool keeps an instance when it predicts.
    usual_min_score: float | None = None
    # A file is a recording of points or angles over time, and a folder of them is a set of trials.
    holds_motion: bool = False
    # Its frames have no numbers of their own, only their places.
    counts_frames: bool = False


COCO = Format("coco", is_coco=True)
