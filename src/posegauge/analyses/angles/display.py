"""The sentences and tables of joint angles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, interval_text, number, shorten_all
from posegauge.analyses.angles.figures import DEVIATIONS, ERROR_CAP
from posegauge.dataset.dataset import Dataset
from posegauge.engine.chance import Estimate, Units
from posegauge.output.blocks import Table

_MOST_ROWS, _LONGEST_NAME = 12, 22
_PLAIN, _SIGNED = ".1f", "+.1f"


def by_error(angles: Mapping[str, Row]) -> list[str]:
    """Name the angles that the reference has, the worst first. One never found is the worst."""
    labelled = [name for name, row in angles.items() if row["coverage"] is not None]
    errors = {name: angles[name]["rmse"] for name in labelled}
    return sorted(labelled, key=lambda name: (errors[name] is not None, -(errors[name] or 0)))


def headline(
    angles: Mapping[str, Row],
    rmse: Estimate,
    metrics: Mapping[str, float | None],
    locked: Sequence[str],
) -> str:
    measured = [name for name in by_error(angles) if angles[name]["rmse"] is not None]
    if rmse.value is None or not measured:
        return "No frame has an angle on both sides, so there is no error to give."
    count, coverage = len(set(measured) - set(locked)), metrics["coverage"] or 0.0
    subject = f"{counted(count, 'angle')}" if len(measured) > 1 else measured[0]
    ends = rmse.interval()
    sentence = f"The RMSE of {subject} is {rmse.value:.1f}°"
    if ends:
        sentence += f" (95% interval {interval_text(ends, _PLAIN)})"
    if coverage < 1:
        sentence += f", over the {min(coverage, 0.999):.1%} of the reference that is covered"
    if len(measured) > 1:
        sentence += f". The worst is {measured[0]}, at {angles[measured[0]]['rmse']:.1f}°"
    if locked:
        sentence += f". Not counted: {counted(len(locked), 'angle')} that the reference holds still"
    return sentence + "."


def angle_tables(angles: Mapping[str, Row]) -> tuple[Table, list[Table]]:
    """Give the main table, and if that holds only the worst angles, a table of the others."""
    ranked = by_error(angles)
    worst = ranked[:_MOST_ROWS] if len(ranked) > _MOST_ROWS + 2 else ranked
    others = [name for name in angles if name in ranked and name not in worst]
    if not others:
        return _table(angles, [name for name in angles if name in worst], ""), []
    title = f"The {len(worst)} worst of {len(ranked)} angles"
    return _table(angles, worst, title), [_table(angles, others, "The other angles")]


def _table(angles: Mapping[str, Row], names: Sequence[str], title: str) -> Table:
    columns = {
        "RMSE": ("rmse", _PLAIN),
        "MAE": ("mae", _PLAIN),
        "bias": ("bias", _SIGNED),
        "limits": ("limits", _SIGNED),
        "less bias": ("rmse_without_bias", _PLAIN),
        "r": ("correlation", ".2f"),
        "range": ("range_error", _SIGNED),
        "coverage": ("coverage", ".1%"),
    }
    rows = [angles[name] for name in names]
    kept = {t: own for t, own in columns.items() if any(row[own[0]] is not None for row in rows)}
    short = shorten_all(names, _LONGEST_NAME)

    def cell(row: Row, key: str, spec: str) -> str:
        if row[key] is None:
            return "-"
        return interval_text(row[key], spec) if key == "limits" else number(row[key], spec)

    return Table(
        ["angle", *kept],
        [[short[name], *(cell(angles[name], *own) for own in kept.values())] for name in names],
        title=title,
        note="In degrees. The bias is the estimate less the reference, and 95% of the differences "
        "lie within the limits of agreement. 'less bias' is the RMSE without the bias, r the "
        "correlation, and 'range' the error in the range of motion.",
    )


def interval_table(angles: Mapping[str, Row]) -> Table:
    specs = {"rmse": _PLAIN, "bias": _SIGNED, "low_limit": _SIGNED, "high_limit": _SIGNED}
    rows = [
        [name, *(interval_text(row["intervals"][key], spec) for key, spec in specs.items())]
        for name, row in angles.items()
        if row["intervals"]["rmse"]
    ]
    return Table(
        ["angle", "RMSE", "bias", "lower limit", "upper limit"], rows, title="95% intervals"
    )


def part_table(field: str, parts: Mapping[str, Row]) -> Table:
    """Give a row for each trial, or for each value of a field."""
    rows = []
    for value, row in parts.items():
        worst = next(iter(by_error(row["angles"])), "-")
        ends = [interval_text(row["intervals"]["rmse"], _PLAIN)] if "intervals" in row else []
        figures = [number(row["rmse"], _PLAIN), *ends, number(row["mae"], _PLAIN)]
        rows.append([value, f"{row['frames']:,}", *figures, number(row["coverage"], ".1%"), worst])
    ends = ["95% interval"] if any("intervals" in row for row in parts.values()) else []
    header = [field, "frames", "RMSE", *ends, "MAE", "coverage", "worst angle"]
    return Table(header, rows, prose=True, title=f"By {field}")


def notes(dataset: Dataset, units: Units) -> list[str]:
    """State the method."""
    wrapping = "Differences are wrapped to ±180°. " if dataset.dimensions == 1 else ""
    return [
        f"{wrapping}The limits of agreement are the bias ± {DEVIATIONS} standard deviations of "
        "the differences of all frames. The error in the range of motion is the mean over trials.",
        f"The capped error counts an angle that is missing, or further off, as {ERROR_CAP:g}° off. "
        "It decides between estimates, since leaving out hard frames cannot improve it.",
        units.claim().replace("That rests", "Each interval rests"),
    ]


def basis(dataset: Dataset) -> str:
    kinds = {
        1: "",
        2: "These are angles between segments as the camera sees them, and no inverse kinematics.",
        3: "These are angles between segments, and no inverse kinematics.",
    }
    return " ".join(filter(None, [dataset.timing.sentence(), kinds[dataset.dimensions]]))
