"""Keypoints that a keypoint map defines as the mean of several, such as a hip between markers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posegauge._utils.ragged import Ragged
from posegauge._utils.text import listed, quoted
from posegauge.io.keypoint_map import is_mean, members_of
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.names import partners, positions
from posegauge.model.problems import Problem
from posegauge.model.recording import keypoints_of
from posegauge.model.selection import Side
from posegauge.model.skeleton import Skeleton


def with_means(
    truth: GroundTruth, predictions: Predictions, pairs: Sequence[tuple[str, str]]
) -> tuple[GroundTruth, Predictions]:
    """Add each mean to the side that has its members, under the name of its partner."""
    if not any(map(is_mean, pairs)):
        return truth, predictions
    unused, known = [], (*keypoints_of(truth), *keypoints_of(predictions))
    for pair in (pair for pair in pairs if is_mean(pair, known)):
        for predicted, labelled in (pair, pair[::-1]):
            ours, theirs = _places(truth, labelled), _places(predictions, predicted)
            if ours and theirs:
                # Two means have no name but their members'.
                name = labelled
                if len(ours) == 1 or len(theirs) == 1:
                    side, (place,) = (truth, ours) if len(ours) == 1 else (predictions, theirs)
                    name = keypoints_of(side)[place]
                truth, predictions = _with(truth, name, ours), _with(predictions, name, theirs)
                break
        else:
            names = [name for text in pair for name in members_of(text)]
            # A line with no known name at all is a title.
            if any(positions([name], [own]) for name in names for own in known):
                unused.append(" = ".join(pair))
    if not unused:
        return truth, predictions
    message = (
        f"These means of the keypoint map are not used: {listed(unused)}. All the keypoints of a "
        f"mean must be in one file, and its partner in the other. {quoted(truth.source)} has "
        f"{listed(keypoints_of(truth))}."
    )
    problem = Problem("keypoint-map-unused", message, count=len(unused))
    return truth, replace(predictions, warnings=(*predictions.warnings, problem))


def _places(side: GroundTruth | Predictions, text: str) -> list[int] | None:
    names = keypoints_of(side)
    if len(side.categories) > 1 or (side.keypoints.counts != 3 * len(names)).any():
        return None
    places = [place for place in partners(members_of(text), names) if place is not None]
    return places if len(places) == len(members_of(text)) else None


def _with(side: Side, name: str, places: list[int]) -> Side:
    """Add the mean, or put it in the place of the keypoint of that name."""
    names: tuple[str, ...] = keypoints_of(side)
    if len(places) == 1:
        return side
    (old,) = partners([name], names)
    at: int = len(names) if old is None else old

    def with_column(values: Ragged, width: int) -> Ragged:
        block = values.values.reshape(len(side), len(names), width)
        mean = block[:, places].mean(axis=1)
        if width == 3:
            # It is as sure as the least sure of its members, and absent with any of them.
            mean[:, 2] = block[:, places, 2].min(axis=1)
        return Ragged.of_block(np.hstack([block[:, :at], mean[:, None], block[:, at + 1 :]]))

    (category,) = side.categories or (Category(1, "1", Skeleton(names)),)
    skeleton = replace(category.skeleton, keypoints=(*names[:at], name, *names[at + 1 :]))
    return replace(
        side,
        keypoints=with_column(side.keypoints, 3),
        depths=None if side.depths is None else with_column(side.depths, 1),
        categories=(replace(category, skeleton=replace(skeleton, sigmas=())),),
    )
