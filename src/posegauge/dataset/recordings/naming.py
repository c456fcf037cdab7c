"""The keypoints of recordings: naming those without names, and finding those that both have."""

from __future__ import annotations

from dataclasses import replace

from posegauge.dataset.joining.keypoints import join_keypoints
from posegauge.dataset.settings import Settings
from posegauge.model.inputs import Category, GroundTruth, Predictions
from posegauge.model.names import are_numbers, numbered
from posegauge.model.problems import refusal
from posegauge.model.recording import keypoints_of
from posegauge.model.selection import Side
from posegauge.model.skeleton import Skeleton


def named(side: Side, settings: Settings, *others: tuple[str, ...]) -> Side:
    """Name bare keypoints after the given skeleton, or else after others of the same count."""
    names = keypoints_of(side)
    offers = (*(skeleton.keypoints for skeleton in settings.skeletons.values()), *others)
    offer = next((offer for offer in offers if len(offer) == len(names)), names)
    if names != numbered(len(names)) or offer == names or len(side.categories) > 1:
        return side
    (category,) = side.categories or (Category(1, "1", Skeleton(())),)
    return replace(side, categories=(replace(category, skeleton=Skeleton(offer)),))


def shared_keypoints(
    truth: GroundTruth, predictions: Predictions, settings: Settings
) -> tuple[list[int], list[int]]:
    """Give the places of the keypoints that both sides have: in the truth, and in the other."""
    wanted, given = keypoints_of(truth), keypoints_of(predictions)
    if len(wanted) != len(given) and not settings.keypoint_map:
        for side in (truth, predictions):
            if are_numbers(keypoints_of(side)) and side.dimensions != 2:
                raise refusal(
                    "keypoint-count",
                    f"{truth.source} has {len(wanted)} keypoints and {predictions.source} has "
                    f"{len(given)}, and {side.source} names none. Name them with --skeleton, or "
                    "pair them with --keypoint-map, counting from 0.",
                )
    join = join_keypoints(
        given,
        len(given),
        wanted,
        settings.keypoint_map,
        predictions.source,
        dimensions=truth.dimensions,
    )
    if join.total != len(given):
        return [], []
    pairs = [(ours, theirs) for ours, theirs in enumerate(join.places) if theirs is not None]
    return [ours for ours, _ in pairs], [theirs for _, theirs in pairs]
