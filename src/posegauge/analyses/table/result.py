"""The result of ``table``."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

from posegauge._utils.arrays import Row
from posegauge._utils.files import PathLike
from posegauge._utils.text import ap_text, counted, number
from posegauge.analyses.result import SUFFIXES, Result
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.wording import departure_note, ranking_note
from posegauge.model.arguments import choice
from posegauge.model.problems import Problem
from posegauge.model.protocol import PROTOCOLS
from posegauge.output.blocks import Block, Marked, Table
from posegauge.output.latex import render_latex
from posegauge.output.markdown import render_markdown
from posegauge.output.spreadsheet import render_csv

TableFormat = Literal["markdown", "latex", "csv"]
_BY_SUFFIX: dict[str, TableFormat] = {".md": "markdown", ".tex": "latex", ".csv": "csv"}


class ResultsTable(Result):
    """A row per model.

    Attributes:
        rows: each has the ``name``, the number of ``seeds``, and by metric the mean in
            ``metrics``, the standard deviation in ``spread`` (None for one seed) and the
            ``marks``: "best", "tied" with the best, or None. ``runs`` has each file's metrics.
        columns: the metrics that ``text`` shows.

    Example:
        >>> import posegauge
        >>> result = posegauge.table("gt.json", ["model_a.json"], metrics="AP,AR", resamples=200)
        >>> result.text("csv").splitlines()[0]
        'model,seeds,AP,AP sd,AP mark,AR,AR sd,AR mark,protocol'
    """

    title = "Results"

    def __init__(
        self,
        datasets: Sequence[Dataset],
        rows: list[Row],
        columns: list[str],
        settings: dict[str, Any],
        warnings: Iterable[Problem],
    ) -> None:
        super().__init__(datasets, settings, warnings)
        # How it is shown and saved unasked, as the command has it with --format and --percent.
        self.format: TableFormat | None = None
        self.percent = False
        self.rows, self.columns = rows, columns

    def text(self, format: TableFormat = "markdown", *, percent: bool = False) -> str:
        """The table to paste. LaTeX needs the booktabs package.

        Args:
            format: "markdown", "latex", or "csv", which is always in fractions at full precision.
            percent: show 30.5 in place of 0.3049, as most papers do.
        """
        chosen = choice("format", format, get_args(TableFormat))
        if chosen == "csv":
            return render_csv(self.records())
        if chosen == "latex":
            return render_latex([_table(self, percent, "Underlined")])
        return render_markdown([_table(self, percent, "In italics")])

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        return self._document(rows=self.rows, columns=self.columns)

    def __str__(self) -> str:
        return "\n".join(self.text(self.format or "markdown", percent=self.percent).splitlines())

    def blocks(self) -> list[Block]:
        return [_table(self, self.percent, "In italics")]

    def records(self) -> list[Row]:
        parts = {"metrics": "", "spread": " sd", "marks": " mark"}
        protocol = f"{self.settings['protocol']} {departure_note(self.settings)}".strip()
        return [
            {
                "model": row["name"],
                "seeds": row["seeds"],
                **{
                    name + end: row[part][name]
                    for name in self.columns
                    for part, end in parts.items()
                },
                "protocol": protocol,
            }
            for row in self.rows
        ]

    @classmethod
    def suffix_for(cls, path: PathLike) -> str:
        known = Path(path).suffix.lower() in (*SUFFIXES, ".htm")
        return super().suffix_for(path) if known else ".md"

    def rendered(self, suffix: str) -> bytes:
        if (format := self.format or _BY_SUFFIX.get(suffix)) is None:
            return super().rendered(suffix)
        text = self.text(format, percent=self.percent)
        return text.encode("utf-8-sig") if format == "csv" else f"{text}\n".encode()


def _table(table: ResultsTable, percent: bool, tied: str) -> Table:
    """``tied`` says how the medium marks what is tied with the best."""
    in_pixels, seeded = _in_pixels(table), _has_seeds(table)

    def cell(row: Row, name: str) -> str | Marked:
        text, spread = (
            _figure(row[part][name], name in in_pixels, percent) for part in ("metrics", "spread")
        )
        rest = "" if row["spread"][name] is None else f" ± {spread}"
        return Marked(text, row["marks"][name], rest) if row["marks"][name] else text + rest

    rows = [
        [
            row["name"],
            *([str(row["seeds"])] if seeded else []),
            *(cell(row, n) for n in table.columns),
        ]
        for row in table.rows
    ]
    header = ["Model", *(["Seeds"] if seeded else []), *table.columns]
    return Table(header, rows, note=_caption(table, percent, tied))


def _figure(value: float | None, in_pixels: bool, percent: bool) -> str:
    if in_pixels or value is None:
        return number(value, ".2f")
    return number(100 * value, ".1f") if percent else ap_text(value)


def _in_pixels(table: ResultsTable) -> list[str]:
    metrics = PROTOCOLS[table.settings["protocol"]].metrics
    return [m.name for m in metrics if m.kind == "pixels" and m.name in table.columns]


def _has_seeds(table: ResultsTable) -> bool:
    return any(row["seeds"] > 1 for row in table.rows)


def _caption(table: ResultsTable, percent: bool, tied: str) -> str:
    settings, seeded = table.settings, _has_seeds(table)
    units = counted(settings["units"], "group" if settings["group_by"] else "image")
    split = f" of the split '{settings['project']['split']}'" if "project" in settings else ""
    sentences = [
        f"By the {settings['protocol']} protocol on {units}{split}{ranking_note(settings)}"
        f"{', in percent' * percent}.",
        departure_note(settings),
        (
            f"In pixels, where lower is better: {', '.join(_in_pixels(table))}."
            if _in_pixels(table)
            else ""
        ),
        ("DeepLabCut's rmse is the mean distance." if "rmse" in _in_pixels(table) else ""),
        ("Means and standard deviations are over training seeds." if seeded else ""),
        (
            f"In bold: the best. {tied}: not told from the best by a paired bootstrap at 95%, "
            + (
                "which also counts the spread over seeds."
                if seeded
                else "which leaves out how training seeds differ."
            )
        )
        * (len(table.rows) > 1),
    ]
    return " ".join(filter(None, sentences))
