"""Where the missing AP went: the opening charts, the curves and the breakdowns."""

from __future__ import annotations

import numpy as np

from posegauge._utils.text import ap_text, number, threshold_text
from posegauge.analyses.diagnose.charts import breakdowns, curves, gains, overview
from posegauge.analyses.diagnose.charts.curves import ALL_ERRORS, Choice
from posegauge.analyses.diagnose.errors import KEYPOINT_ERRORS, KINDS, LOSSES, STEPS
from posegauge.analyses.diagnose.result import Diagnosis, all_keypoint_rows, losses
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.wording import settings_lines
from posegauge.output.blocks import Abreast, Block, Lines, Menu, Menus, Section, Table, Text

OPENING_THRESHOLD = 0.9
_PRINTED_THRESHOLDS = (0.5, 0.75, 0.9)
_MOST_SKELETONS = 12
_CREDIT = "OKS and AP are COCO's; the error analysis follows Ronchi and Perona (ICCV 2017)."


def level_near(diagnosis: Diagnosis, threshold: float) -> int:
    return int(np.abs(np.array(diagnosis.thresholds) - threshold).argmin())


def findings(diagnosis: Diagnosis) -> list[str]:
    """Name the two largest losses, and the costliest keypoints."""
    lines = [
        f"The {rank} loss, {ap_text(lost)} of AP, is {KINDS[kind].title.lower()}: "
        f"{KINDS[kind].meaning}. {KINDS[kind].advice}"
        for rank, (kind, lost) in zip(("largest", "next"), losses(diagnosis), strict=False)
        if lost >= 0.0005
    ]
    worst = [row for row in all_keypoint_rows(diagnosis)[:3] if (row["gain"] or 0) > 0]
    if worst:
        others, commonest = " and ".join(row["keypoint"] for row in worst[1:]), ""
        # Poses that fit only when mirrored cost AP, but their keypoints are not counted.
        if worst[0]["count"]:
            error = max(KEYPOINT_ERRORS, key=lambda kind: worst[0][kind])
            commonest = f"; its commonest error is {error} ({worst[0][error]:.0%})"
        lines.append(
            f"The costliest keypoint is {worst[0]['keypoint']}, worth "
            f"{ap_text(worst[0]['gain'])} of AP{commonest}."
            + (f" Next: {others}." if others else "")
        )
    return lines or ["No kind of error and no keypoint costs any AP on this data."]


def overview_blocks(diagnosis: Diagnosis) -> list[Block]:
    whose, diagnosed = next(iter(_skeleton_owners(diagnosis).items()))
    return [
        Abreast([overview.ap_lost(diagnosis), overview.skeleton(diagnosed, whose=whose)]),
        Lines("findings", findings(diagnosis)),
    ]


def overview_section(diagnosis: Diagnosis) -> Section:
    """Open the diagnosis where the headline is a tool's figure, which it does not start from."""
    text = (
        "This section and those on errors that follow it are by COCO's rules, on which the "
        f"diagnosis is defined. By those AP is {ap_text(diagnosis.ap)}."
    )
    blocks = [
        Lines("caveats", [text]),
        *overview_blocks(diagnosis),
        Lines("notes", [" ".join(settings_lines(diagnosis.settings))]),
    ]
    return Section("diagnosis", "Diagnosis by COCO's rules", blocks)


def _skeleton_owners(diagnosis: Diagnosis) -> dict[str, Diagnosis]:
    if diagnosis.keypoints is not None:
        return {"": diagnosis}
    return {
        f": {name}": diagnosed
        for name, diagnosed in list(diagnosis.per_category.items())[:_MOST_SKELETONS]
    }


def curve_section(diagnosis: Diagnosis, choice: Choice | None) -> Section:
    """Draw the chosen curves, with menus on a page; without a choice, three usual thresholds."""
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
                [(i, threshold_text(t)) for i, t in enumerate(diagnosis.thresholds)],
                choice.level,
            ),
            Menu(
                "area", "Area range", [(area, area) for area in diagnosis.area_ranges], choice.area
            ),
            Menu("view", "Errors", views, choice.view),
        ]
        opening = threshold_text(diagnosis.thresholds[choice.level])
        text = (
            "AP is a mean over all OKS thresholds. The curve as errors are "
            f"corrected is for one threshold, so its AP differs. It opens at {opening}"
        )
        strict = (
            ", a strict one at which every kind of error shows" if float(opening) >= 0.85 else ""
        )
        blocks += [Text(f"{text}{strict}."), Menus(menus)]
    levels = dict.fromkeys(level_near(diagnosis, threshold) for threshold in _PRINTED_THRESHOLDS)
    choices = [choice] if choice else [Choice(level) for level in levels]
    blocks.append(
        Abreast(
            [
                curves.by_threshold(diagnosis, choices[0]),
                *(curves.errors(diagnosis, c) for c in choices),
            ]
        )
    )
    if floor := diagnosis.area_ranges["all"][0]:
        note = (
            f"As in the published analysis, these curves leave out people under {floor**0.5:g}² "
            "pixels, so their AP can differ a little from the figures at the top."
        )
        blocks.append(Lines("notes", [note]))
    meanings = [
        [KINDS[kind].title, KINDS[kind].meaning.capitalize() + ".", KINDS[kind].advice]
        for kind in LOSSES
    ]
    return Section(
        "curves",
        "Precision, recall and errors",
        [*blocks, Table(["Error", "Meaning", "What to try"], meanings, 3, note=_CREDIT)],
    )


def appendix(diagnosis: Diagnosis) -> Section:
    levels = range(len(diagnosis.thresholds))
    rows = [
        Abreast([curves.errors(diagnosis, Choice(level, area)) for level in levels])
        for area in diagnosis.area_ranges
    ]
    return Section("appendix", "Appendix: every threshold and area range", rows)


def cap_note(dataset: Dataset, scored: int) -> str:
    """Say why fewer predictions are counted than the file has; empty if all are."""
    total = sum(len(category.poses) for category in dataset.categories)
    if scored == total:
        return ""
    return (
        f"The other {total - scored:,} of the {total:,} predictions do not count: only the "
        f"{dataset.protocol.max_detections} best scored of a category in an image do, and none of "
        "a category without labels."
    )


def breakdown_sections(diagnosis: Diagnosis) -> list[Section]:
    found, dataset = diagnosis.breakdowns(), diagnosis.evaluation.dataset
    scoring, overall = found["scoring"], found["localization"]["table"][0]
    shares = ", ".join(
        f"{number(overall[label], '.1%')} {label}" for label in ("good", *KEYPOINT_ERRORS)
    )
    others = list(_skeleton_owners(diagnosis).items())[1:]
    skeletons = [
        overview.skeleton(diagnosed, f"skeleton_{n}", whose)
        for n, (whose, diagnosed) in enumerate(others, 2)
    ]

    def unmatched(kind: str, whole: str, remark: str = "") -> Section:
        breakdown = found[f"{kind}s"]
        text = (
            f"With all keypoints and scores corrected, {breakdown['count']:,} of "
            f"{breakdown['of']:,} {whole} are still unmatched at OKS "
            f"{threshold_text(breakdown['threshold'])}. {remark}"
        )
        figures = [Abreast(breakdowns.unmatched(kind, breakdown))] if breakdown["count"] else []
        return Section(f"{kind}s", f"{KINDS[kind].title}s", [Text(text.strip()), *figures])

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
            [Abreast([gains.by_threshold(diagnosis), gains.by_area(diagnosis)])],
        ),
        Section(
            "keypoints",
            "Keypoints",
            [
                Text(
                    f"Of {overall['labelled']:,} labelled keypoints on instances that were found: "
                    f"{shares}."
                ),
                Abreast(keypoints),
            ],
        ),
        Section("scoring", "Scoring", [Text(contested), Abreast(breakdowns.scoring(scoring))]),
        unmatched(
            "false_positive", "predictions", cap_note(dataset, found["false_positives"]["of"])
        ),
        unmatched("false_negative", "truths"),
        Section(
            "occlusion",
            "Occlusion and crowding",
            [Abreast(breakdowns.occlusion(found["occlusion"]))],
        ),
        Section("size", "Size", [Abreast(breakdowns.size(found["size"]))]),
    ]
