"""The same files under other rules."""

from __future__ import annotations

from dataclasses import replace

from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import prepare_truth, with_predictions
from posegauge.model.problems import Problem
from posegauge.model.protocol import PROTOCOLS, Protocol


def with_protocol(dataset: Dataset, protocol: Protocol) -> Dataset:
    """Shape and check the same images anew under another protocol; nothing is read again."""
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


def by_coco_rules(dataset: Dataset, message: str) -> Dataset:
    """Put a dataset that has a tool's protocol under COCO's rules, with a warning that says so."""
    anew = with_protocol(dataset, coco_beside(dataset.protocol))
    return replace(anew, problems=(*anew.problems, Problem("coco-rules", message)))
