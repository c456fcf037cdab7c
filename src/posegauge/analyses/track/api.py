"""The entry point: ``evaluate_tracks``."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags
from posegauge._utils.hints import Unpack
from posegauge._utils.text import counted
from posegauge.analyses.track.clear import clear_matches
from posegauge.analyses.track.pairing import candidates_in
from posegauge.analyses.track.result import TrackEvaluation
from posegauge.analyses.track.sizes import require_sigmas_or_size, with_sizes
from posegauge.analyses.track.totals import Totals
from posegauge.analyses.video.order import ordered_frames
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.loading import load_model
from posegauge.dataset.options import Options
from posegauge.dataset.other_rules import by_coco_rules
from posegauge.model.arguments import number_within
from posegauge.model.frames import Basis
from posegauge.model.problems import Problem, Scope, refusal

_FEW_MATCHES = 0.1


def evaluate_tracks(
    gt: Any, predictions: Any = None, *, size: float | None = None, **options: Unpack[Options]
) -> TrackEvaluation:
    """Score how well predicted tracks follow labelled ones, with OKS as the similarity.

    Only labelled frames count. Track ids hold within one video and category, and need not be
    the same on both sides. One individual needs no track. Scores and the cap play no part.

    Args:
        gt: labels with tracks, in any form that ``load`` takes. In
            COCO-style JSON an image has a ``video_id`` and a ``frame_id``, and an annotation a
            ``track_id``.
        predictions: predictions with tracks. Either side may be a folder with a file for each
            video.
        size: in pixels, the length of an individual. Its square replaces every label's area.
            Without sigmas, a prediction matches within half of that length.
        options: those of ``load``; the sigmas and the area rule decide OKS.

    Raises:
        InputError: if several individuals have no tracks, or a track is twice in one frame.

    Example:
        >>> import posegauge
        >>> result = posegauge.evaluate_tracks("video_gt.json", "video_model.json")
        >>> result.metrics["switches"], result.switch_rows()[0]["frame"]
        (2, 120)
    """
    size = None if size is None else number_within("size", size, 1e-9, 1e9)
    dataset, size = with_sizes(_by_coco_rules(load_model(gt, predictions, options)), size)
    require_sigmas_or_size(dataset)
    warnings = dataset.checked(Scope.AREAS | Scope.SIGMAS | Scope.COMPLETENESS)
    _refuse_unordered_individuals(dataset)
    dataset = dataset.within(dataset.included & _labelled(dataset))
    if not dataset.annotated().any():
        raise refusal(
            "no-annotations",
            f"{dataset.truth.source}: no labelled frame has an instance, so there is nothing to "
            "follow. Images whose is_labeled is false are left out.",
        )
    frames, problems = ordered_frames(
        dataset.images, dataset.frames, np.flatnonzero(dataset.included), dataset.truth.source
    )
    warnings += problems
    matches, totals = [], []
    for category in dataset.categories:
        pairs, problems = candidates_in(dataset, category, frames)
        warnings += problems
        matches.append(clear_matches(pairs))
        totals.append(Totals.of(pairs, matches[-1], len(frames.names)))
    total = reduce(add, totals)
    return TrackEvaluation(dataset, frames, matches, total, size, warnings + _few_matches(total))


def _few_matches(totals: Totals) -> list[Problem]:
    matches, possible = totals.matches.sum(), min(totals.truths.sum(), totals.predictions.sum())
    message = (
        f"Only {matches:,} of {counted(int(totals.truths.sum()), 'label')} have a prediction with "
        "an OKS of 0.5, so these figures say little about identities. If 'posegauge distances' "
        "shows small errors, the sigmas or the areas are too small: try --size or --sigmas."
    )
    return [Problem("matches-few", message)] if matches < _FEW_MATCHES * possible else []


def _by_coco_rules(dataset: Dataset) -> Dataset:
    if (tool := dataset.protocol.tool) is None:
        return dataset
    message = (
        f"Tracks are scored with COCO's OKS and not by the rules of {tool.title}, whose sigmas "
        "serve only where there are no others. Give --sigmas to choose them."
    )
    return by_coco_rules(dataset, message)


def _refuse_unordered_individuals(dataset: Dataset) -> None:
    """Refuse DeepLabCut's predictions for single images, whose individuals are in any order."""
    found = dataset.predictions
    assert found is not None
    if not found.format.shuffles_individuals or found.recast or found.images is None:
        return
    several = found.tracks is not None and (found.tracks != found.tracks[:1]).any()
    if several and (found.images.frames.basis != Basis.STATED).any():
        raise refusal(
            "individuals-unordered",
            f"{found.source} holds predictions for single images, in which DeepLabCut's "
            "individuals are in no order, so there are no identities to score. Give the tracked "
            "predictions for a video, such as the file that ends in _el.h5.",
        )


def _labelled(dataset: Dataset) -> Flags:
    return np.asarray(dataset.images.numbers("is_labeled") != 0)
