"""The kinds of error: what each is called, what it means, and what to try against it."""

from __future__ import annotations

from typing import NamedTuple


class Kind(NamedTuple):
    title: str
    meaning: str
    advice: str


KINDS = {
    "miss": Kind(
        "Miss",
        "keypoints far from any right joint, or not found",
        "Try more context and occlusion in training, and write a guess for every keypoint.",
    ),
    "swap": Kind(
        "Swap",
        "keypoints placed on a neighbouring instance",
        "Try more crowded scenes in training, tighter crops or better grouping.",
    ),
    "inversion": Kind(
        "Inversion",
        "left and right confused",
        "Check the pairs of the flip augmentation, and add views from behind.",
    ),
    "jitter": Kind(
        "Jitter",
        "keypoints near the right place, but imprecise",
        "Try a higher input resolution or sub-pixel decoding.",
    ),
    "score": Kind(
        "Score",
        "worse poses ranked above better ones",
        "Try scoring by keypoint confidence, or learning to predict OKS.",
    ),
    "false_positive": Kind(
        "False positive",
        "predictions that match nobody",
        "Try suppressing duplicates by OKS, and look for unlabelled instances.",
    ),
    "false_negative": Kind(
        "False negative",
        "truths that no prediction matches",
        "See how much of it is undetected, and how much residual.",
    ),
    "undetected": Kind(
        "Undetected",
        "instances with no prediction near them",
        "Try a lower score threshold, a better detector or a higher resolution.",
    ),
    "residual": Kind(
        "Residual",
        "found, but too imprecise for the high thresholds even when corrected",
        "It shrinks with misses and jitter; the detector is not at fault.",
    ),
}
KEYPOINT_ERRORS = ("miss", "swap", "inversion", "jitter")
CORRECTIONS = (*KEYPOINT_ERRORS, "score", "false_positive")
STEPS = (*CORRECTIONS, "false_negative")
LOSSES = (*CORRECTIONS, "undetected", "residual")
# A keypoint's label is its place in this tuple, plus 1; 0 is a keypoint that was not analysed.
LABELS = ("good", "jitter", "inversion", "swap", "miss")
OVERLAP_NOTE = (
    "Score and false positive largely stand in for each other, and a badly placed pose also "
    "counts as a false positive."
)


def code_of(label: str) -> int:
    return LABELS.index(label) + 1
