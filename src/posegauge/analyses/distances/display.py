"""The sentences and tables of the distances."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from posegauge._utils.arrays import Row, defined_mean
from posegauge._utils.ragged import as_number
from posegauge._utils.text import counted, interval_text, number, quoted, shorten_all
from posegauge.analyses.distances.aligning import OTHER_AXES_DEGREES
from posegauge.analyses.distances.figures import AUC_PIXELS
from posegauge.analyses.distances.pairing import RULES
from posegauge.engine.chance import rounded_down
from posegauge.output.blocks import Block, Lines, Table, Text

PIXELS, SHARE = ".2f", ".1%"
MPII_LEGEND = "Within 0.5 head sizes, or 0.1. The means leave out pelvis and thorax, as papers do."
_LONGEST = 24
# So many keypoints fit on a screen: alone, or beside other tables. Of more, the worst are shown.
_ROOM, _ROOM_BESIDE_OTHERS, _WORST = 14, 8, 5
# A format of None is that of a length. In 2D the errors' keys start with "pixel_".
_COLUMNS = {
    "points": ("labels", ",.0f"),
    "coverage": ("covered", SHARE),
    "error": ("mean", None),
    "error_median": ("median", None),
    "error_p90": ("90%", None),
    "error_confident": ("confident", None),
    "kept": ("kept", SHARE),
    "pck": ("PCK", ".3f"),
    "auc": ("AUC", ".3f"),
    "nme": ("NME", ".4f"),
    "similarity": ("OKS", ".3f"),
}
_NORMALIZERS = {
    "box": "the longer side of the box",
    "area": "the square root of the instance's area",
    "head_size": "the head size",
}
# What each error is known as, what is done to the estimate, and the same in a sentence.
_ALIGNMENTS = {
    "none": ("absolute", "left alone", "without alignment"),
    "rigid": ("", "turned and moved once", "after one rigid fit"),
    "root": ("MPJPE", "centred on the root in each frame", "from the root (MPJPE)"),
    "scale": ("N-MPJPE", "centred so, and scaled", "from the root, scaled (N-MPJPE)"),
    "procrustes": (
        "PA-MPJPE",
        "turned, moved and scaled in each frame",
        "after Procrustes (PA-MPJPE)",
    ),
}

Settings = Mapping[str, Any]
Intervals = Mapping[str, Sequence[float] | None]


class Style(NamedTuple):
    """How lengths are written: in which unit, if it is known, and in which format."""

    unit: str | None = "px"
    spec: str = PIXELS

    def length(self, value: float | None, spec: str | None = None) -> str:
        return number(value, spec or self.spec) + (f" {self.unit}" if self.unit else "")

    def heading(self, text: str) -> str:
        return f"{text}, {self.unit}" if self.unit else text

    def key(self, name: str) -> str:
        return f"pixel_{name}" if self.unit == "px" and name.startswith("error") else name


IN_PIXELS = Style()


def mean_lines(metrics: Row, intervals: Intervals, settings: Settings, style: Style) -> list[str]:
    """Give the mean error, and that of the confident points, each with what it leaves out."""

    def mean(name: str) -> str:
        value, ends = style.length(metrics[style.key(name)]), intervals[style.key(name)]
        return f"{value} (95% interval {interval_text(ends, style.spec)})" if ends else value

    if metrics[style.key("error")] is None:
        what = "pixel error" if style.unit == "px" else "error"
        how = f" {_ALIGNMENTS[settings['align']][2]}" if "align" in settings else ""
        return [f"No {what}{how}: the model covers none of the labelled points."]
    covered = (
        f"{number(metrics['coverage'], SHARE)} of {counted(metrics['points'], 'labelled point')}"
    )
    cutoff = "its keypoint's cut-off" if "cutoffs" in settings else f"{settings['cutoff']:g}"
    if "align" in settings:
        how = _ALIGNMENTS[settings["align"]][2]
        if metrics["coverage"] < 1:
            covered += f" (capped error of all: {style.length(metrics['capped_error'])})"
        return [f"Mean error {how}: {mean('error')}.", f"That is over {covered}."]
    if (kept := metrics.get("kept")) is None:
        confident = "The model gives its points no confidences."
    elif kept == metrics["coverage"]:
        confident = f"Each of those has a confidence of {cutoff} or more."
    elif not kept:
        confident = f"None of those has a confidence of {cutoff} or more."
    else:
        confident = (
            f"At a confidence of {cutoff} or more: {mean('error_confident')}, on "
            f"{number(kept, SHARE)} of the labels."
        )
    return [f"Mean error: {mean('error')}, on {covered}.", confident]


def instance_line(instances: Mapping[str, int], metrics: Row) -> str:
    """Say how many instances are paired, and what the model has beyond the labels."""
    labelled = counted(instances["labelled"], "labelled instance")
    beyond = []
    if instances["unpaired_predictions"]:
        beyond.append(f"{counted(instances['unpaired_predictions'], 'prediction')} without a label")
    if metrics["invented_points"]:
        invented = counted(metrics["invented_points"], "point")
        beyond.append(f"{invented} invented where none is labelled")
    rest = f" Not in the errors: {', and '.join(beyond)}." if beyond else ""
    return f"{instances['paired']:,} of {labelled} have a prediction.{rest}"


def share_line(metrics: Row, settings: Settings, style: Style) -> str:
    """Give PCK and AUC of 3D points."""
    if settings["pck_threshold"] is None:
        return "Lengths are in the files' own unit; give --unit for mm and PCK."
    threshold = style.length(settings["pck_threshold"], "g")
    pck, auc = number(metrics["pck"], SHARE), number(metrics["auc"], ".3f")
    return f"PCK under {threshold}: {pck}. AUC: {auc}."


def change_line(metrics: Row, rate: float | None, style: Style) -> str:
    if metrics["velocity_error"] is None:
        return ""
    spec, unit = (",.0f", style.unit) if style.unit else (",.4g", "units")
    at = "at each trial's rate" if rate is None else f"at {rate:.5g} Hz"
    line = f"Velocity error {at}: {number(metrics['velocity_error'], spec)} {unit}/s."
    if metrics["acceleration_error"] is None:
        return line
    return f"{line} Acceleration error: {number(metrics['acceleration_error'], spec)} {unit}/s²."


def worst_lines(per_keypoint: Mapping[str, Row], metrics: Row, style: Style) -> list[str]:
    """Name the worst 3D keypoints, and give the error along each axis."""
    if metrics["error"] is None:
        return []
    short = shorten_all(per_keypoint, _LONGEST)
    worst = ", ".join(
        f"{short[name]} ({'never found' if row['error'] is None else style.length(row['error'])})"
        for name, row in _worst_first(per_keypoint)[:3]
    )
    along = ", ".join(f"{axis} {style.length(metrics[f'error_{axis}'])}" for axis in "xyz")
    return [f"The worst keypoints are {worst}.", f"The mean error along each axis: {along}."]


def alignment_table(errors: Row, intervals: Intervals, settings: Settings, style: Style) -> Table:
    """Set the errors of 3D points under each alignment side by side."""
    body = [
        [name, *_ALIGNMENTS[name][:2], number(error, style.spec)]
        + ([interval_text(intervals[name], style.spec)] if any(intervals.values()) else [])
        for name, error in errors.items()
        if error is not None
    ]
    header = ["alignment", "known as", "the estimate is", style.heading("error"), "95% interval"]
    root = settings["root"]
    note = "For MPJPE, name the root with --root, or give a --skeleton."
    if root:
        names = " and ".join(map(quoted, root))
        note = f"The root is {names}." if len(root) == 1 else f"The root is the mean of {names}."
    return Table(header[: 4 + any(intervals.values())], body, left=3, note=note)


def turn_text(turns: Sequence[float], in_time: bool) -> str:
    low, high = (f"{degrees:.0f}°" for degrees in (min(turns), max(turns)))
    text = f"The rigid fit turns the estimate by {low if low == high else f'{low} to {high}'}."
    if in_time and max(turns) > OTHER_AXES_DEGREES:
        return f"{text} Past {OTHER_AXES_DEGREES:g}°, 'root' and 'scale' come after that fit."
    return text


def figure_table(
    title: str, rows: Mapping[str, Row], overall: Row | None = None, style: Style = IN_PIXELS
) -> Table:
    """Give a row of figures for each name, without the columns that add nothing."""
    short = shorten_all(rows, _LONGEST)
    named = [(short[name], row) for name, row in rows.items()]
    named += [("all", overall)] if overall else []
    columns = {
        style.key(name): (heading, spec or style.spec)
        for name, (heading, spec) in _COLUMNS.items()
        if any(row.get(style.key(name)) is not None for _, row in named)
    }
    if all(row.get("kept") == row["coverage"] for _, row in named):
        columns = {k: c for k, c in columns.items() if c[0] not in ("confident", "kept")}
    body = [
        [name, *(number(row[key], spec) for key, (_, spec) in columns.items())]
        for name, row in named
    ]
    return Table([title, *(heading for heading, _ in columns.values())], body)


def worst_table(
    per_keypoint: Mapping[str, Row], overall: Row, style: Style, beside_others: bool
) -> Table | None:
    """Give the worst keypoints where all would not fit on a screen, and else None."""
    labelled = _worst_first(per_keypoint)
    if len(per_keypoint) <= (_ROOM_BESIDE_OTHERS if beside_others else _ROOM):
        return None
    worst = dict(labelled[: _WORST if beside_others else 2 * _WORST])
    return figure_table(f"worst {len(worst)} of {len(per_keypoint)}", worst, overall, style)


def _worst_first(per_keypoint: Mapping[str, Row]) -> list[tuple[str, Row]]:
    labelled = [(name, row) for name, row in per_keypoint.items() if row["points"]]
    return sorted(labelled, key=lambda item: -item[1]["capped_error"])


def offset_table(per_keypoint: Mapping[str, Row], style: Style) -> Table:
    """Set each 3D keypoint's constant offset apart from its scatter."""
    short = shorten_all(per_keypoint, _LONGEST)
    body = [
        [
            short[name],
            *(number(row[key], style.spec) for key in ("offset", "scatter")),
            *(number(value, f"+{style.spec}") for value in row["offset_axes"].values()),
            *(number(value, style.spec) for value in row["axes"].values()),
        ]
        for name, row in per_keypoint.items()
        if row["error"] is not None
    ]
    header = [style.heading("keypoint"), "offset", "scatter"]
    header += [f"{kind} {axis}" for kind in ("offset", "error") for axis in "xyz"]
    note = (
        "The offset is the mean of estimate less reference, as when two systems place a joint "
        "differently. The scatter is the root mean square distance from that offset. The axes are "
        "the reference's."
    )
    return Table(header, body, note=note)


def slice_table(field: str, slices: Mapping[str, Row], style: Style = IN_PIXELS) -> Table:
    """Give each slice's error; for 3D points under each alignment, with their mean as papers do."""
    short, error = shorten_all(slices, _LONGEST), style.key("error")
    shown = {value: row for value, row in slices.items() if row["coverage"] is not None}
    aligned = [
        name
        for name in _ALIGNMENTS
        if any(row.get("errors", {}).get(name) is not None for row in shown.values())
    ]
    if aligned:
        errors = {value: [row["errors"][name] for name in aligned] for value, row in shown.items()}
        body = [
            [short[value], f"{row['images']:,}", number(row["coverage"], SHARE)]
            + [number(mean, style.spec) for mean in errors[value]]
            for value, row in shown.items()
        ]
        means = [number(mean, style.spec) for mean in defined_mean(list(errors.values()), axis=0)]
        header = [field, "frames", "covered", *aligned]
        return Table(header, [*body, ["mean of these", "", "", *means]])
    body = [
        [
            short[value],
            f"{row['images']:,}",
            f"{row['instances']:,}",
            number(row[error], style.spec),
            interval_text(row["intervals"][error], style.spec),
            number(row["coverage"], SHARE),
        ]
        for value, row in shown.items()
    ]
    header = [field, "images", "instances", style.heading("mean error"), "95% interval", "covered"]
    return Table(header, body)


def visibility_table(by_visibility: Mapping[str, Row], style: Style = IN_PIXELS) -> Table:
    """Set the visible and the hidden points side by side, overall and for each keypoint."""
    rows: dict[str, Row] = {}
    for name, parts in by_visibility.items():
        rows |= {f"{name}, {part}": row for part, row in parts.items() if row["points"]}
    return figure_table("by visibility", rows, None, style)


def legend(settings: Settings) -> str:
    """Say what the columns of ``figure_table`` mean."""
    if "align" in settings:
        return (
            f"The keypoints' errors are {_ALIGNMENTS[settings['align']][2]}, and of the covered "
            "points: those that both sides have. PCK is the share of all labelled points strictly "
            "under the threshold, and AUC its mean over 31 thresholds from 0, so 0.968 at best."
        )
    cutoff = "each keypoint's cut-off" if "cutoffs" in settings else f"{settings['cutoff']:g}"
    return (
        "Mean, median and 90% are pixel errors of the covered points: those that the model found, "
        f"on an instance that it found. Confident is their mean at a confidence of {cutoff} or "
        "more, and kept is the share of the labels that this leaves. "
        f"PCK is the share of a keypoint's labels under {settings['pck_threshold']:g} times "
        f"{_normalizer_text(settings['normalizer'])} off, and NME is the mean error in that unit. "
        f"AUC is the mean PCK from 0 to {AUC_PIXELS:g} px, 0.95 at best. OKS, given sigmas, is the "
        "mean similarity of the labels, where one that is not covered has 0. In the row 'all', PCK "
        "and AUC are means over the keypoints, and the other figures pool the points."
    )


def pck_note(settings: Settings) -> str:
    normalizer = _normalizer_text(settings["normalizer"])
    within = f"within {settings['pck_threshold']:g} times {normalizer}"
    return f"In pixels. PCK is {within}, averaged over keypoints."


def _normalizer_text(normalizer: Any) -> str:
    if math.isfinite(pixels := as_number(normalizer)):
        return f"{pixels:g} px"
    ends = normalizer.split(",") if isinstance(normalizer, str) else normalizer
    if len(ends) == 2:
        return f"the distance from {str(ends[0]).strip()} to {str(ends[1]).strip()}"
    return _NORMALIZERS.get(normalizer, normalizer)


def pairing_text(*settings: Settings) -> str:
    rules = dict.fromkeys(rule for stated in settings for rule in stated["pairing"])
    return f"Pairs: {'; or '.join(RULES[rule] for rule in rules)}." if rules else ""


def mpii_table(row: Row) -> Table:
    """Give MPII's row in percent, as papers do."""
    values = [number(share and 100 * share, ".2f") for share in row.values()]
    header = ["MPII", *(name.capitalize() for name in row)]
    return Table(header, [["PCKh, %", *values]], note=MPII_LEGEND)


def cutoff_blocks(
    cutoffs: Mapping[str, Row | None],
    reasons: Mapping[str, Row],
    settings: Settings,
    style: Style,
    holds_for: str,
) -> list[Block]:
    """Give the cut-offs with their promise, and why the other keypoints have none."""
    share, reach = f"{100 * settings['precision']:g}%", style.length(settings["max_error"], "g")
    blocks: list[Block] = []
    if any(cutoffs.values()):
        promise = (
            "Keep the points with at least these confidences. For each keypoint it is then 95% "
            f"sure that at least {share} of them lie within {reach} of a label. {holds_for} Points "
            "predicted where nothing was labelled count as wrong; predictions that belong to no "
            "labelled instance are not counted."
        )
        blocks += [Text(promise), _cutoff_table(cutoffs)]
    alike: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        alike.setdefault(reason["message"], []).append(name)
    if alike:
        lead = f"No cut-off is sure to put {share} of the points within {reach} for:"
        lines = (f"{', '.join(names)}: {message}" for message, names in alike.items())
        blocks.append(Lines("findings", [lead, *lines]))
    return blocks


def _cutoff_table(cutoffs: Mapping[str, Row | None]) -> Table:
    columns = {
        "kept": ("labels kept", SHARE),
        "precision": ("right", SHARE),
        "precision_low": ("at least", SHARE),
        "too_far": ("too far", ",.0f"),
        "unlabelled": ("not labelled", ",.0f"),
    }
    short = shorten_all(cutoffs, _LONGEST)
    body = [
        [
            short[name],
            rounded_down(row["cutoff"]),
            *(number(row[key], spec) for key, (_, spec) in columns.items()),
        ]
        for name, row in cutoffs.items()
        if row
    ]
    return Table(["keypoint", "cut-off", *(heading for heading, _ in columns.values())], body)
