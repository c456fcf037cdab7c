"""Labels that may be wrong, each beside its suspected correction."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, shorten_all
from posegauge.analyses.audit.result import Audit, bound_lines, describe_place, summary_line
from posegauge.dataset.dataset import Dataset
from posegauge.model.ids import as_ids, find_ids
from posegauge.model.inputs import record_row
from posegauge.output import poses as drawing
from posegauge.output.blocks import Block, Lines, Section, Table, Text
from posegauge.output.charts import COLOURS
from posegauge.report.illustrator import Illustrator, Sketch, identity, keypoint_list

_DRAWN, _LISTED = 8, 20
_ALL_SPLITS = "All of the project's labels were examined, and not only this split's."
_KEY = (
    "The label is white. Light blue is the suspected correction, the other label of a duplicate, "
    "or the models' pose where nobody labelled one. A keypoint in doubt is tied to an orange dot "
    "where it may belong, or has an orange ring."
)


def labels_section(audit: Audit, dataset: Dataset, illustrator: Illustrator) -> Section:
    suspects = audit.suspects
    blocks: list[Block] = [Lines("findings", [summary_line(audit)])]
    blocks += [Text(" ".join(lines)) for lines in (bound_lines(audit), audit.notes) if lines]
    if dataset.truth.origin.get("split", "all") != "all":
        blocks.append(Text(_ALL_SPLITS))
    if suspects:
        sketches = [_sketch(finding, dataset) for finding in suspects[:_DRAWN]]
        blocks += [Text(_KEY), illustrator.gallery("The likeliest faults", sketches)]
        blocks += illustrator.credits()
    if further := suspects[_DRAWN:_LISTED]:
        places = shorten_all(map(describe_place, further), 50)
        rows = [[places[describe_place(f)], f["kind"], f["reason"]] for f in further]
        blocks.append(Table(["Further suspects", "Kind", "Reason"], rows, left=3))
    if (rest := len(suspects) - _LISTED) > 0:
        blocks.append(Text(f"'posegauge audit' lists {counted(rest, 'more suspect')}."))
    return Section("labels", "Suspected label faults", blocks)


def _sketch(finding: Row, dataset: Dataset) -> Sketch:
    category = next(c for c in dataset.categories if c.name == finding["category"])
    names = category.skeleton.keypoints
    label, suggested = (
        np.array(finding[key] or [(None, None)] * len(names), np.float64)
        for key in ("points", "suggested")
    )
    poses = [
        drawing.Pose(label, drawing.TRUTH, "Label"),
        drawing.Pose(suggested, drawing.RIVAL, "Suggestion"),
    ]
    faulty = [names.index(name) for name in finding["keypoints"]]
    if finding["kind"] in ("missing", "duplicate"):
        faulty = []
    elif finding["kind"] == "mirrored":
        # With both sides marked, the correction would look just like the label.
        faulty = [first for first, _ in category.skeleton.flip_pairs if first in faulty]
    elif finding["kind"] == "exchanged":
        faulty = faulty[:1]
    number = finding["truth"]
    row = None if number is None else record_row(dataset.truth, number, finding["image"])
    caption = ". ".join([*identity(dataset, category, row), finding["reason"]])
    if faulty and finding["kind"] in ("mirrored", "exchanged"):
        caption += f" Marked: {keypoint_list(category, [names[k] for k in faulty])}."
    return Sketch(
        int(find_ids(as_ids([finding["image"]]), dataset.images.ids)[0]),
        category,
        poses[1:] if finding["points"] is None else poses,
        caption,
        faulty=faulty,
        colour=COLOURS["inversion"],
        first_on_top=True,
    )
