"""The same files under other rules."""

from __future__ import annotations

from dataclasses import replace

from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import prepare_truth, with_predictions
from posegauge.evaluation.evaluate import evaluation_of
from posegauge.evaluation.result import Evaluation, dataset_of
from posegauge.model.problems import Problem
from posegauge.model.protocol import PROTOCOLS, Protocol


def under(dataset: Dataset, protocol: Protocol) -> Dataset:
    """The same images and options, shaped and checked anew; nothing is read again."""
    assert dataset.predictions is not None
    truth = prepare_truth(dataset.truth, replace(dataset.settings, protocol=protocol))
    anew = with_predictions(replace(truth, seen=dataset.seen), dataset.predictions)
    return anew if dataset.included.all() else anew.within(dataset.included)


def with_choices_of(chosen: Protocol, other: Protocol) -> Protocol:
    """Another protocol, with the thresholds and the cap that the user chose for this one."""
    usual_cap = chosen.max_detections == PROTOCOLS[chosen.name].max_detections
    cap = (other if usual_cap else chosen).max_detections
    return replace(other, thresholds=chosen.thresholds, max_detections=cap)


def coco_beside(tool: Protocol) -> Protocol:
    """COCO's rules, with the tool's sigmas for the skeletons that have no others."""
    sigmas = tool.sigmas and tool.sigmas._replace(last_resort=True)
    return replace(with_choices_of(tool, PROTOCOLS["coco"]), sigmas=sigmas)


def diagnosable(evaluation: Evaluation) -> Evaluation:
    """The evaluation itself or, under a tool's protocol, one by COCO's rules that says so."""
    dataset = dataset_of(evaluation)
    if (tool := dataset.protocol.tool) is None:
        return evaluation
    message = (
        f"The diagnosis is defined on COCO's rules, so it starts from COCO's AP and not from "
        f"{tool.title}'s. 'posegauge explain' shows how the two differ."
    )
    anew = under(dataset, coco_beside(dataset.protocol))
    return evaluation_of(replace(anew, problems=(*anew.problems, Problem("coco-rules", message))))
