"""``diagnose``, and the protocols that it is defined for."""

from __future__ import annotations

from typing import Any

from posegauge._utils.hints import Unpack
from posegauge.analyses.diagnose.account import Ledger
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.analyses.diagnose.result import Diagnosis
from posegauge.analyses.scoring.api import evaluation_for
from posegauge.dataset.loading import load_model
from posegauge.dataset.options import Options
from posegauge.dataset.other_rules import by_coco_rules
from posegauge.model.problems import refusal
from posegauge.model.protocol import Protocol


def diagnose(gt: Any, predictions: Any = None, **options: Unpack[Options]) -> Diagnosis:
    """Say which kinds of error, and which keypoints, cost the missing AP.

    Each predicted keypoint is labelled as good, jitter, inversion, swap or miss. The kinds of error
    are then corrected, and each is charged with the AP that its correction gains.

    Args:
        gt, predictions: as for ``load``. A result of ``evaluate`` is not computed again.
        options: those of ``load``. ``skeleton`` gives the left/right pairs.

    Raises:
        InputError: if the input cannot be scored, or there are no sigmas.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]], areas=[4000])
        >>> found = posegauge.Predictions.from_arrays([1], [[[10, 10], [300, 90]]], [0.9])
        >>> lost = posegauge.diagnose(gt, found, sigmas=0.05).ap_lost
        >>> max(lost, key=lost.get)
        'miss'
    """
    dataset = load_model(gt, predictions, options)
    # A project brings its tool's protocol unasked.
    if dataset.truth.origin and (tool := dataset.protocol.tool):
        dataset = by_coco_rules(
            dataset,
            f"The diagnosis is defined on COCO's rules, so it starts from COCO's AP and not from "
            f"{tool.title}'s. 'posegauge explain' shows how the two differ.",
        )
    evaluation = evaluation_for(gt, dataset)
    require_diagnosable(dataset.protocol)
    matchings = evaluation.matchings
    counting = [
        matching for matching in matchings if matching.matches.counted[0].any()
    ] or matchings[:1]
    categories = [CategoryDiagnosis(dataset, matching) for matching in counting]
    return Diagnosis(evaluation, categories, Ledger(categories))


def require_diagnosable(protocol: Protocol) -> None:
    if not protocol.diagnosable:
        raise refusal(
            "protocol-unsupported",
            f"The diagnosis is defined on COCO's way of matching, so the {protocol.name} protocol "
            "has none. Diagnose with --protocol coco (and --sigmas if the skeleton has none); "
            "'posegauge explain' shows how the two APs differ, and 'posegauge distances' gives "
            "each keypoint's error in pixels.",
        )
