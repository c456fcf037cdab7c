"""The sections of a report, in words, tables and charts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from posegauge._utils.text import ap_text, number
from posegauge.calibration import display as calibration_text
from posegauge.calibration.result import Calibration
from posegauge.comparison import display as comparison_text
from posegauge.comparison.result import Comparison
from posegauge.diagnosis.errors import KEYPOINT_ERRORS, KINDS, LOSSES, STEPS
from posegauge.diagnosis.ranking import all_keypoint_rows, losses
from posegauge.diagnosis.result import Diagnosis
from posegauge.drawing.charts import breakdowns, curves, gains, overview, statistics
from posegauge.drawing.charts.curves import ALL_ERRORS, Choice
from posegauge.evaluation.metrics import Metrics
from posegauge.report.blocks import Block, Menu, Menus, Points, Row, Section, Table, Text, Tiles

OPENING_THRESHOLD = 0.9
_PRINTED_THRESHOLDS = (0.5, 0.75, 0.9)
_MOST_SKELETONS = 12


def level_near(diagnosis: Diagnosis, threshold: float) -> int:
    return int(np.abs(np.array(diagnosis.thresholds) - threshold).argmin())


def findings(diagnosis: Diagnosis) -> list[str]:
    """The two largest losses, and the costliest keypoints."""
    lines = [
        f"The {rank} loss, {ap_text(lost)} of AP, is {KINDS[kind].title.lower()}: "
        f"{KINDS[kind].meaning}. {KINDS[kind].advice}"
        for rank, (kind, lost) in zip(("largest", "next"), losses(diagnosis), strict=False)
        if lost >= 0.0005
    ]
    worst = [row for row in all_keypoint_rows(diagnosis)[:3] if (row["gain"] or 0) > 0]
    if worst:
        error = max(KEYPOINT_ERRORS, key=lambda kind: worst[0][kind])
        others = " and ".join(row["keypoint"] for row in worst[1:])
        lines.append(
            f"The costliest keypoint is {worst[0]['keypoint']}, worth "
            f"{ap_text(worst[0]['gain'])} of AP; its commonest error is {error} "
            f"({worst[0][error]:.0%})." + (f" Next: {others}." if others else "")
        )
    return lines or ["No kind of error and no keypoint costs any AP on this data."]


def summary(diagnosis: Diagnosis, notices: Sequence[Block]) -> Section:
    evaluation = diagnosis.evaluation
    blocks: list[Block] = [
        Tiles({name: ap_text(value) for name, value in evaluation.metrics.items()})
    ]
    *warned, settings = notices
    blocks += warned
    if diagnosis.ap is not None:
        whose, diagnosed = next(iter(_skeleton_owners(diagnosis).items()))
        blocks += [
            Row([overview.ap_lost(diagnosis), overview.skeleton(diagnosed, whose=whose)]),
            Points("findings", findings(diagnosis)),
        ]
    blocks.append(settings)
    blocks += [_metric_table("Part", evaluation.parts)] if evaluation.parts else []
    blocks += (
        [_metric_table("Category", evaluation.per_category)]
        if len(evaluation.per_category) > 1
        else []
    )
    return Section("summary", "Summary", blocks)


def _skeleton_owners(diagnosis: Diagnosis) -> dict[str, Diagnosis]:
    if diagnosis.keypoints is not None:
        return {"": diagnosis}
    return {
        f": {name}": diagnosed
        for name, diagnosed in list(diagnosis.per_category.items())[:_MOST_SKELETONS]
    }


def _metric_table(title: str, rows: Mapping[str, Metrics]) -> Table:
    body = [
        [name, *(ap_text(v) for v in metrics.values())]
        for name, metrics in rows.items()
        if metrics["AR"] is not None
    ]
    return Table([title, *next(iter(rows.values()))], body)


def curve_section(diagnosis: Diagnosis, choice: Choice | None) -> Section:
    """With a choice, that one figure and perhaps menus; without, the three usual thresholds."""
    blocks: list[Block] = []
    if choice is not None and choice.selectable:
        views = [
            (ALL_ERRORS, "All, one on another"),
            *((step, f"{KINDS[step].title} alone") for step in STEPS),
        ]
        menus = [
            Menu(
                "level",
                "OKS threshold",
                [(i, f"{t:.2f}") for i, t in enumerate(diagnosis.thresholds)],
                choice.level,
            ),
            Menu(
                "area", "Area range", [(area, area) for area in diagnosis.area_ranges], choice.area
            ),
            Menu("view", "Errors", views, choice.view),
        ]
        blocks.append(Menus(menus))
    levels = dict.fromkeys(level_near(diagnosis, threshold) for threshold in _PRINTED_THRESHOLDS)
    choices = [choice] if choice else [Choice(level) for level in levels]
    blocks.append(
        Row(
            [
                curves.by_threshold(diagnosis, choices[0]),
                *(curves.errors(diagnosis, c) for c in choices),
            ]
        )
    )
    meanings = [
        [KINDS[kind].title, KINDS[kind].meaning.capitalize() + ".", KINDS[kind].advice]
        for kind in LOSSES
    ]
    return Section(
        "curves",
        "Precision, recall and errors",
        [*blocks, Table(["Error", "Meaning", "What to try"], meanings, 3)],
    )


def appendix(diagnosis: Diagnosis) -> Section:
    levels = range(len(diagnosis.thresholds))
    rows = [
        Row([curves.errors(diagnosis, Choice(level, area)) for level in levels])
        for area in diagnosis.area_ranges
    ]
    return Section("appendix", "Appendix: every threshold and area range", rows)


def breakdown_sections(diagnosis: Diagnosis) -> list[Section]:
    found = diagnosis.breakdowns()
    scoring, overall = found["scoring"], found["localization"]["table"][0]
    shares = ", ".join(
        f"{number(overall[label], '.1%')} {label}" for label in ("good", *KEYPOINT_ERRORS)
    )
    others = list(_skeleton_owners(diagnosis).items())[1:]
    skeletons = [
        overview.skeleton(diagnosed, f"skeleton_{n}", whose)
        for n, (whose, diagnosed) in enumerate(others, 2)
    ]

    def unmatched(kind: str, whole: str) -> Section:
        breakdown = found[f"{kind}s"]
        text = (
            f"With all keypoints and scores corrected, {breakdown['count']:,} of "
            f"{breakdown['of']:,} {whole} are still unmatched at OKS {breakdown['threshold']}."
        )
        figures = [Row(breakdowns.unmatched(kind, breakdown))] if breakdown["count"] else []
        return Section(f"{kind}s", f"{KINDS[kind].title}s", [Text(text), *figures])

    keypoints = [*gains.keypoints(all_keypoint_rows(diagnosis)), *skeletons]
    contested = (
        f"Of {scoring['truths']:,} truths with a prediction at OKS 0.5 or more, "
        f"{scoring['contested']:,} have several. For {scoring['errors']:,} of them, the most "
        "similar one is not the best scored."
        if scoring["contested"]
        else (
            "No truth has several predictions at OKS 0.5 or more, so none has them in the wrong "
            "order."
        )
    )
    return [
        Section(
            "gains",
            "AP gain per error",
            [Row([gains.by_threshold(diagnosis), gains.by_area(diagnosis)])],
        ),
        Section(
            "keypoints",
            "Keypoints",
            [
                Text(
                    f"Of {overall['labelled']:,} labelled keypoints on instances that were found: "
                    f"{shares}."
                ),
                Row(keypoints),
            ],
        ),
        Section("scoring", "Scoring", [Text(contested), Row(breakdowns.scoring(scoring))]),
        unmatched("false_positive", "predictions"),
        unmatched("false_negative", "truths"),
        Section(
            "occlusion", "Occlusion and crowding", [Row(breakdowns.occlusion(found["occlusion"]))]
        ),
        Section("size", "Size", [Row(breakdowns.size(found["size"]))]),
    ]


def comparison_section(comparison: Comparison, names: tuple[str, str]) -> Section:
    difference, *changes = statistics.comparison(comparison)
    blocks: list[Block] = [
        Points("findings", [comparison_text.verdict_text(comparison)]),
        Text(
            f"A is the baseline, {names[0]}, and B is {names[1]}. "
            f"{comparison_text.method_text(comparison)}"
        ),
        Row(
            [
                difference,
                Table(*comparison_text.metric_table("Metric", comparison.metrics)),
                *changes,
            ]
        ),
    ]
    if len(comparison.per_category) > 1:
        each = {
            name: measured["metrics"]["AP"] for name, measured in comparison.per_category.items()
        }
        blocks.append(Table(*comparison_text.metric_table("AP of", each)))
    if comparison.images:
        blocks += [
            Text("Counts per image are means over the thresholds."),
            Table(*comparison_text.image_table(comparison)),
        ]
    return Section("comparison", "Comparison with the baseline", blocks)


def calibration_section(calibration: Calibration, lead: Sequence[Block] = ()) -> Section:
    several = len(calibration.per_category) > 1
    categories = list(enumerate(calibration.per_category.items(), 1))
    figures = [
        statistics.sigmas(measured, "sigmas" if n == 1 else f"sigmas_{n}", f": {name}" * several)
        for n, (name, measured) in categories
    ]
    blocks: list[Block] = [
        Text(" ".join(calibration_text.agreement_lines(calibration))),
        *lead,
        Row([figures[0], statistics.agreement(calibration), *figures[1:]]),
        *(
            [Points("findings", slips)]
            if (slips := calibration_text.slip_lines(calibration))
            else []
        ),
        Table(*calibration_text.threshold_table(calibration)),
        Table(*calibration_text.annotator_table(calibration), left=3),
    ]
    for _, (name, measured) in categories:
        blocks += [
            Text(f"The sigmas of {name}, from {measured['pairs']:,} pairs of instances:"),
            Table(*calibration_text.sigma_table(measured)),
        ]
    return Section("calibration", "Sigmas and annotator agreement", blocks)
