"""A table of models in cells and sentences."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from posegauge._utils.arrays import Row
from posegauge._utils.text import counted, in_words, number
from posegauge.dataset.wording import departure_note, ranking_note
from posegauge.engine.chance import Quantity, Units
from posegauge.output.blocks import Marked, Table

_MOST_NAMED, _LONGEST_HEADING = 4, 18
_OF_ANGLES = " of the angles"


class Layout(NamedTuple):
    """All that the table is made of. ``compared`` are the columns that get a difference."""

    rows: Sequence[Row]
    columns: Mapping[str, Quantity]
    leading: str
    compared: Sequence[str]
    units: Sequence[Units]
    settings: Mapping[str, Any]

    @property
    def seeded(self) -> bool:
        return any(row["seeds"] > 1 for row in self.rows)

    @property
    def paired(self) -> bool:
        return len({units.key for units in self.units}) == 1


def model_table(layout: Layout, percent: bool, tied: str) -> Table:
    """Lay the table out. ``tied`` says how the medium marks what is tied with the best."""
    columns: list[tuple[str, Sequence[str | Marked]]] = []
    rows = layout.rows
    columns.append(("Model", [row["name"] for row in rows]))
    if layout.seeded:
        columns.append(("Seeds", [str(row["seeds"]) for row in rows]))
    if not layout.paired:
        columns.append(("Images", [f"{row['images']:,}" for row in rows]))
    for name, quantity in layout.columns.items():
        title, unit = _heading(name, layout), quantity.unit.replace("degrees", "°")
        heading = f"{title} ({unit})" if unit and quantity.title != name else title
        columns.append((heading, [_cell(row, name, quantity, percent) for row in rows]))
        if layout.settings["baseline"] is not None and name in layout.compared:
            columns.append((f"Δ {title}", [_change(row, name, quantity, percent) for row in rows]))
    header, cells = zip(*columns, strict=True)
    return Table(header, list(zip(*cells, strict=True)), note=_caption(layout, percent, tied))


def answer(layout: Layout, percent: bool) -> str:
    """Say who leads in the leading figure, or who differs from the baseline."""
    name, rows = layout.leading, layout.rows
    if (quantity := layout.columns.get(name)) is None:
        return ""

    def figure(row: Row) -> str:
        text = _figure(row["metrics"][name], quantity, percent)
        return f"{quantity.title} is {text} {quantity.unit}".strip()

    if len(rows) == 1:
        return f"For {rows[0]['name']}, {figure(rows[0])}."
    if (baseline := layout.settings["baseline"]) is not None:
        verdicts = [
            (r["name"], r["differences"][name]["verdict"]) for r in rows if r["differences"]
        ]
        sentences = [
            _said([name for name, verdict in verdicts if verdict in kinds], words)
            for kinds, words in (
                (["better"], "better"),
                (["worse"], "worse"),
                (["inconclusive", "undefined"], "not shown to differ"),
            )
        ]
        return f"Against {baseline} in {quantity.title}, {'; '.join(filter(None, sentences))}."
    best, tied, worse = ([r for r in rows if r["marks"][name] == m] for m in ("best", "tied", None))
    if not best:
        return f"No ranking: {quantity.title} is undefined for all models, or for all but one."
    withheld = _said([r["name"] for r in worse if name in r["withheld"]], "unmarked")
    withheld = withheld and f" {withheld} for finding fewer points, but not shown to be worse."
    worse = [row for row in worse if name not in row["withheld"]]
    if len(best) == 1 and not tied:
        surely = "" if withheld else ", beyond chance"
        return f"{best[0]['name']} is the best{surely}: {figure(best[0])}.{withheld}"
    close = [row["name"] for row in (*best[1:], *tied)]
    behind = _said([row["name"] for row in worse], "behind")
    return (
        f"{best[0]['name']} leads: {figure(best[0])}. But {_said(close, 'not shown to be worse')}"
        f"{f'; {behind}' if behind else ''}.{withheld}"
    )


def _heading(name: str, layout: Layout) -> str:
    """Give a column's title without the words that all have, or its name if that is long."""
    titles = [quantity.title for quantity in layout.columns.values()]
    title = layout.columns[name].title.removeprefix("the ")
    if all(own.endswith(_OF_ANGLES) for own in titles):
        title = title.removesuffix(_OF_ANGLES)
    return title if len(title) <= _LONGEST_HEADING else re.sub(r"\bmae$", "MAE", name)


def _said(names: Sequence[str], words: str) -> str:
    if not names:
        return ""
    who = in_words(names) if len(names) <= _MOST_NAMED else counted(len(names), "model")
    return f"{who} {'is' if len(names) == 1 else 'are'} {words}"


def _cell(row: Row, name: str, quantity: Quantity, percent: bool) -> str | Marked:
    text, spread = (_figure(row[part][name], quantity, percent) for part in ("metrics", "spread"))
    rest = "" if row["spread"][name] is None else f" ± {spread}"
    return Marked(text, row["marks"][name], rest) if row["marks"][name] else text + rest


def _change(row: Row, name: str, quantity: Quantity, percent: bool) -> str:
    if row["differences"] is None:
        return ""
    change = row["differences"][name]
    value, low, high = (
        _figure(change[part], quantity, percent, "+") for part in ("difference", "low", "high")
    )
    sign = "†" if change["verdict"] in ("better", "worse") else ""
    return value if change["low"] is None else f"{value} ({low}, {high}){sign}"


def _figure(value: float | None, quantity: Quantity, percent: bool, sign: str = "") -> str:
    if percent and quantity.kind == "share" and value is not None:
        return number(100 * value, f"{sign}.1f")
    return number(value, sign + quantity.spec)


def _caption(layout: Layout, percent: bool, tied: str) -> str:
    settings, columns = layout.settings, layout.columns
    noun = "image" if layout.units[0].kind in ("image", "group") else "frame"
    images = counted(layout.rows[0]["images"], noun) if layout.paired else "each run's own frames"
    split = f" of the split '{settings['project']['split']}'" if "project" in settings else ""
    opening = f"By the {settings['protocol']} protocol on" if "thresholds" in settings else "On"
    bare = [name for name, q in columns.items() if q.unit == "px" and q.title == name]
    lower = [_heading(n, layout) for n, q in columns.items() if q.lower_is_better and n not in bare]
    shares = [q for q in columns.values() if q.kind == "share"] if percent else []
    in_percent = ", in percent" if len(shares) == len(columns) else ", with shares in percent"
    sentences = [
        f"{opening} {images}{split}{ranking_note(settings)}{in_percent if shares else ''}.",
        departure_note(settings) if "departures" in settings else "",
        f"In pixels, where lower is better: {', '.join(bare)}." if bare else "",
        f"Lower is better for {in_words(lower)}." if lower else "",
        "DeepLabCut's rmse is the mean distance." if "rmse" in bare else "",
        _thresholds(layout),
        "Means and standard deviations are over training seeds." if layout.seeded else "",
    ]
    if len(layout.rows) > 1:
        sentences += _method(layout, tied)
    return " ".join(filter(None, sentences))


def _thresholds(layout: Layout) -> str:
    """State what the figures of ``distances`` in the table are measured against."""
    settings, parts = layout.settings, []
    if {"pck", "nme"} & set(layout.columns) and (normalizer := settings.get("normalizer")):
        parts.append(f"the normalizer is {normalizer}")
    if "pck" in layout.columns and (threshold := settings["pck_threshold"]) is None:
        parts.append("PCK is undefined for points without a unit")
    elif "pck" in layout.columns:
        unit = "" if settings["normalizer"] else " mm"
        parts.append(f"PCK's threshold is {threshold:g}{unit}")
    if capped := layout.columns.get("capped_error"):
        parts.append(f"what is missed costs the cap of {capped.text(settings['error_cap'])}")
    text = in_words(parts) if parts else ""
    return text and f"{text[0].upper()}{text[1:]}."


def _method(layout: Layout, tied: str) -> list[str]:
    units = layout.units[0]
    fewer = units.kind == "image" and units.labelled < layout.rows[0]["images"]
    among = f"the {units.text()} with labels" if fewer else units.text()
    test = f"a paired test on {among}" if layout.paired else "an unpaired test"
    seeds = "also counts" if layout.seeded else "leaves out"
    sentences = [
        f"In bold: the best. {tied}: not told from the best at 95% by {test}, which allows for "
        f"the number of rows and {seeds} how training seeds differ."
    ]
    if unmarked := [r["name"] for r in layout.rows if set(r["withheld"]) & set(layout.columns)]:
        sentences.append(
            f"Leaving out points earns no mark, so {_said(unmarked, 'unmarked')} also where not "
            "shown to be worse."
        )
    elif {"coverage", "kept"} & set(layout.columns):
        sentences.append("Leaving out points earns no mark.")
    if (baseline := layout.settings["baseline"]) is not None:
        sentences.append(
            f"Δ: the difference from {baseline}, with its 95% interval; † if that test confirms it."
        )
    return sentences
