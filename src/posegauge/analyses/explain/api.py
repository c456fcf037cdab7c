"""``explain``: from COCO's AP to a tool's, one rule at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, get_args

from posegauge._utils.arrays import Row
from posegauge._utils.hints import Unpack
from posegauge._utils.progress import track
from posegauge.analyses.explain.result import Explanation
from posegauge.analyses.explain.rules import RULES
from posegauge.analyses.scoring.api import evaluation_for
from posegauge.analyses.scoring.matching import curves_by_category
from posegauge.analyses.scoring.metrics import named_metrics
from posegauge.analyses.scoring.result import Evaluation
from posegauge.analyses.scoring.tool_notes import files_tool
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.loading import load_model
from posegauge.dataset.options import Options
from posegauge.dataset.other_rules import coco_beside, with_choices_of, with_protocol
from posegauge.dataset.sources import datasets_in
from posegauge.model.arguments import choice
from posegauge.model.problems import Scope, refusal
from posegauge.model.protocol import PROTOCOLS, Protocol, ToolName

TOOLS: tuple[ToolName, ...] = get_args(ToolName)


def explain(gt: Any, predictions: Any = None, **options: Unpack[Options]) -> Explanation:
    """Walk from COCO's AP to another tool's, changing one rule at a time.

    A step that changes no rule for these files is left out. Where the files give no sigmas,
    COCO's AP is computed with the tool's.

    Args:
        gt, predictions: as for ``load``.
        protocol: "ultralytics", "deeplabcut" or "sleap"; by default the tool whose files these are.
        options: as for ``load``. They hold at both ends of the walk.

    Raises:
        InputError: if the input cannot be scored, or no tool is named and the files are no tool's.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]], areas=[4000])
        >>> exact = {"image_id": [1], "keypoints": [[[10, 10], [60, 90]]], "score": [0.9]}
        >>> why = posegauge.explain(gt, exact, protocol="ultralytics")
        >>> round(why.coco_ap, 3), round(why.tool_ap, 3), why.largest
        (1.0, 0.995, 'integration')
    """
    name = choice("protocol", options.get("protocol"), TOOLS)
    # What is joined already keeps the thresholds and the cap that were chosen for it.
    others: Options = {**options, "protocol": None} if datasets_in(gt) else options
    dataset = load_model(gt, predictions, others)
    dataset.checked(Scope.PIXELS)
    tool = _tool(dataset, name)
    if tool.name != dataset.protocol.name:
        end = Evaluation(with_protocol(dataset, tool))
    else:
        end = evaluation_for(gt, dataset)
    start = Evaluation(with_protocol(end.dataset, coco_beside(tool)))
    return Explanation(start, end, list(_steps(start, tool)))


def _tool(dataset: Dataset, name: ToolName | None) -> Protocol:
    if dataset.protocol.tool and name in (None, dataset.protocol.name):
        return dataset.protocol
    if (tool := PROTOCOLS[name] if name else files_tool(dataset)) is None:
        raise refusal(
            "tool-missing",
            "These are no tool's own files, so say whose figure to explain: add --protocol with "
            f"one of {', '.join(TOOLS)}.",
        )
    return with_choices_of(dataset.protocol, tool)


def _steps(start: Evaluation, tool: Protocol) -> Iterator[Row]:
    before, old_ap = start.dataset, start.metrics["AP"]
    for rule in track(RULES, "Changing rules", len(RULES)):
        if (protocol := rule.applied(before.protocol, tool)) == before.protocol:
            continue
        after = with_protocol(before, protocol)
        ap = named_metrics(protocol, list(curves_by_category(after, protocol.whole).values()))["AP"]
        wording = rule.worded(before, after)
        if ap != old_ap or not wording.slight:
            change = None if ap is None or old_ap is None else ap - old_ap
            yield {"rule": rule.name, "description": wording.sentence, "AP": ap, "change": change}
        before, old_ap = after, ap
