"""The two curves of each angle over time, and its Bland–Altman plot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from posegauge._utils.arrays import Ints, Row, as_rows, defined_mean, run_starts
from posegauge._utils.text import shorten_all
from posegauge.analyses.angles.display import by_error
from posegauge.analyses.angles.series import Series
from posegauge.dataset.dataset import Dataset
from posegauge.output.blocks import Figure, Spec
from posegauge.output.charts import ACCENT, COLOURS, LONGEST_NAME, MUTED, amount, grid_of, named

_MOST_ANGLES, _MOST_POINTS, _MOST_DOTS, _ABREAST = 12, 600, 400, 3
_LONGEST_CURVE, _PANELS_WIDTH, _PANEL_HEIGHT = 2400, 690, 140


def of_angles(dataset: Dataset, series: Series, angles: Mapping[str, Row]) -> list[Figure]:
    """Draw the worst angles. Single images have no curves."""
    ranked = [name for name in by_error(angles) if angles[name]["rmse"] is not None]
    shown = [name for name in angles if name in ranked[:_MOST_ANGLES]]
    cut = f" These are the {len(shown)} worst of {len(ranked)}." if ranked[len(shown) :] else ""
    figures = [_curves(dataset, series, shown, cut)] if (series.curves >= 0).any() else []
    return [*figures, _bland_altman(series, angles, shown, cut)]


def _curves(dataset: Dataset, series: Series, names: Sequence[str], cut: str) -> Figure:
    rows, of_several = _worst_curve(series)
    frames, short = dataset.frames, shorten_all(names, LONGEST_NAME)
    trial = frames.videos[frames.video[series.images[rows[0]]]]
    if excerpt := len(rows) > _LONGEST_CURVE:
        rows = rows[_worst_start(series, rows, _LONGEST_CURVE) :][:_LONGEST_CURVE]
    rows = rows[:: -(-len(rows) // _MOST_POINTS)]
    clock = frames.numbers if frames.times is None else frames.times
    data = [
        row
        for name in names
        for side, values in (("reference", series.reference), ("estimate", series.estimate))
        for row in as_rows(
            angle=[short[name]] * len(rows),
            side=[side] * len(rows),
            time=clock[series.images[rows]],
            degrees=values[rows, series.names.index(name)],
        )
    ]
    sides = {"domain": ["reference", "estimate"]}
    panel = {
        "mark": {"type": "line", "strokeWidth": 1.5, "invalid": "break-paths-filter-domains"},
        "encoding": {
            "x": _axis("time", "Frame" if frames.times is None else "Time in s", nice=False),
            "y": _axis("degrees", "Degrees"),
            "color": named(
                "side",
                None,
                scale={**sides, "range": [ACCENT, COLOURS["miss"]]},
                legend={"orient": "top"},
            ),
        },
    }
    which = f" This is {trial}, the trial with the largest error." if of_several else ""
    part = " It shows the stretch with the largest error." if excerpt else ""
    return Figure(
        "angle_curves",
        "Each angle over time",
        "A steady gap is a bias, which often comes from where the joints are defined. A gap that "
        f"opens where the curves are steep is a lag.{which}{part}{cut}",
        _panels(data, panel, len(names)),
        wide=True,
    )


def _worst_curve(series: Series) -> tuple[Ints, bool]:
    """Give the rows of the curve with the largest error, and whether there are others."""
    parts = np.split(np.arange(len(series.curves)), run_starts(series.curves)[1:])
    parts = [rows for rows in parts if series.curves[rows[0]] >= 0]
    errors = [np.nan_to_num(defined_mean(series.differences[rows] ** 2)) for rows in parts]
    return parts[int(np.argmax(errors))], len(parts) > 1


def _worst_start(series: Series, rows: Ints, length: int) -> int:
    totals = np.cumsum(np.r_[0, np.nansum(np.abs(series.differences[rows]), axis=1)])
    return int(np.argmax(totals[length:] - totals[:-length]))


def _bland_altman(
    series: Series, angles: Mapping[str, Row], names: Sequence[str], cut: str
) -> Figure:
    data, short = [], shorten_all(names, LONGEST_NAME)
    for name in names:
        column, row = series.names.index(name), angles[name]
        rows = np.flatnonzero(~np.isnan(series.differences[:, column]))
        rows = rows[:: -(-len(rows) // _MOST_DOTS)]
        differences = series.differences[rows, column]
        means = series.reference[rows, column] + differences / 2
        data += as_rows(angle=[short[name]] * len(rows), mean=means, difference=differences)
        data.append({"angle": short[name], "bias": row["bias"]})
        data += [{"angle": short[name], "limit": end} for end in row["limits"] or ()]
    title = "Estimate less reference"

    def rule(field: str, **style: object) -> Spec:
        mark = {"type": "rule", "color": COLOURS["miss"], "strokeWidth": 1.5, **style}
        return {"mark": mark, "encoding": {"y": amount(field, title)}}

    dots = {
        "mark": {"type": "circle", "size": 12, "color": ACCENT, "opacity": 0.45},
        "encoding": {
            "x": _axis("mean", "Mean of both, in degrees"),
            "y": _axis("difference", title),
        },
    }
    zero = {
        "mark": {"type": "rule", "color": MUTED},
        "encoding": {"y": {"datum": 0, "type": "quantitative"}},
        "transform": [{"filter": "isValid(datum.bias)"}],
    }
    return Figure(
        "bland_altman",
        "Bland–Altman plot of each angle",
        "A dot is a frame. The solid orange line is the bias, and the dashed ones are the limits "
        f"of agreement. A slope means that the error depends on the angle.{cut}",
        _panels(
            data,
            {"layer": [zero, dots, rule("bias"), rule("limit", strokeDash=[5, 4])]},
            len(names),
        ),
        wide=True,
    )


def _axis(field: str, title: str, *, nice: bool = True) -> Spec:
    return amount(field, title, scale={"zero": False, "nice": nice}, axis={"tickCount": 4})


def _panels(data: Sequence[Row], panel: Spec, count: int) -> Spec:
    places = {name: at for at, name in enumerate(dict.fromkeys(row["angle"] for row in data))}
    header = {"labelFontWeight": "bold", "labelPadding": 4}
    abreast = 2 if count == 4 else min(max(count, 1), _ABREAST)
    return grid_of(
        [{**row, "place": places[row["angle"]]} for row in data],
        facet=named("angle", None, header=header, sort={"field": "place", "op": "min"}),
        columns=abreast,
        spec={"width": _PANELS_WIDTH // abreast, "height": _PANEL_HEIGHT, **panel},
        resolve={"scale": {"x": "independent", "y": "independent"}},
    )
