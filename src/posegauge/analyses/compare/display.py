"""The tables of a comparison."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, number, shorten, shorten_all
from posegauge.engine.chance import Quantity
from posegauge.output.blocks import Table

MOST_ROWS = 5
_LONGEST = 40
_COLUMNS = ("A", "B", "B - A", "95% interval")
_AS_AP = Quantity.share("AP")


def label(quantity: Quantity) -> str:
    """Name a figure for a row or a heading, with its unit."""
    return f"{quantity.heading}, {quantity.unit}" if quantity.unit else quantity.heading


def difference_table(
    title: str, rows: Mapping[str, Row], quantities: Mapping[str, Quantity] | None = None
) -> Table:
    """Give a row for each figure that is defined. One without a quantity is shown as AP is."""
    known, short = quantities or {}, shorten_all(rows, _LONGEST)
    body = [
        [
            label(known[name]) if name in known else short[name],
            *_cells(row, known.get(name, _AS_AP)),
        ]
        for name, row in rows.items()
        if row["a"] is not None or row["b"] is not None
    ]
    return _without_empty_intervals(Table([title, *_COLUMNS], body))


def slice_table(
    field: str, slices: Mapping[str, Row], figure: str, quantity: Quantity, noun: str, note: str
) -> Table:
    """Give the figure that the verdict rests on, for each value of a field."""
    short = shorten_all(slices, _LONGEST // 2)
    rows = [
        [
            short[value],
            f"{row['images']:,}",
            *_cells((row["metrics"] | row["pixels"])[figure], quantity),
            row["verdict"] + (", images lacking" if row["missing_images"] else ""),
        ]
        for value, row in slices.items()
    ]
    title = f"{quantity.heading} by {shorten(field, _LONGEST // 2)}"
    return Table([title, f"{noun}s", *_COLUMNS, "verdict"], rows, note=note)


def distance_changes(title: str, changes: Mapping[str, Row], capped: Quantity, most: int) -> Table:
    """Give the keypoints or categories whose capped error changed most."""
    names = sorted(changes, key=lambda n: -abs(changes[n]["capped_error"]["difference"] or 0))
    short = shorten_all(names[:most], _LONGEST)
    rows = []
    for name in names[:most]:
        row = changes[name]
        errors = row.get("pixel_error") or row["error"]
        rows.append(
            [
                short[name],
                *(capped.text(errors[model], unit=False) for model in "ab"),
                *(number(row["coverage"][model], ".1%") for model in "ab"),
                capped.text(row["capped_error"]["difference"], signed=True, unit=False),
            ]
        )
    unit = capped.unit or "error"
    return Table([title, f"{unit} A", f"{unit} B", "covered A", "covered B", "capped B - A"], rows)


def image_table(images: Sequence[Row]) -> Table:
    keys = ("matched_a", "matched_b", "false_positives_a", "false_positives_b")
    names = [str(row["file_name"] or row["image_id"]) for row in images[:MOST_ROWS]]
    short = shorten_all(names, _LONGEST)
    rows = [
        [short[name], *(number(row[key], ".1f") for key in keys)]
        for name, row in zip(names, images, strict=False)
    ]
    header = ["image that changed most", "matched A", "matched B", "false pos. A", "false pos. B"]
    return Table(header, rows, note="Counts per image are means over the thresholds.")


def loss_table(title: str, changes: Mapping[str, Row]) -> Table:
    short = shorten_all(changes, _LONGEST)
    rows = [
        (short[n], ap_text(c["a"]), ap_text(c["b"]), ap_text(c["difference"], signed=True))
        for n, c in changes.items()
    ]
    return Table((title, "A", "B", "B - A"), rows)


def largest_changes(lead: str, changes: Mapping[str, Row], quantity: Quantity = _AS_AP) -> str:
    """Name the three largest changes in a sentence, if any is large enough to print."""
    sizes = {name: row["difference"] or 0 for name, row in changes.items()}
    names = sorted(sizes, key=lambda name: -abs(sizes[name]))[:3]
    short = shorten_all(names, _LONGEST // 2)
    parts = [
        f"{short[name]} {quantity.text(sizes[name], signed=True)}"
        for name in names
        if not quantity.prints_as_zero(sizes[name])
    ]
    return f"{lead}: {', '.join(parts)}." if parts else ""


def _cells(row: Row, quantity: Quantity) -> list[str]:
    a, b = (quantity.text(row[key], unit=False) for key in "ab")
    change, low, high = (
        quantity.text(row[key], signed=True, unit=False) for key in ("difference", "low", "high")
    )
    return [a, b, change, "" if row["low"] is None else f"{low} to {high}"]


def _without_empty_intervals(table: Table) -> Table:
    if any(row[-1] for row in table.rows):
        return table
    return Table(table.header[:-1], [row[:-1] for row in table.rows])
