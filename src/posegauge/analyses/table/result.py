"""The result of ``table``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

from posegauge._utils.arrays import Row
from posegauge.analyses.result import Result
from posegauge.analyses.table.display import Layout, answer, model_table
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.wording import departure_note
from posegauge.engine.chance import Quantity, Units
from posegauge.model.arguments import choice
from posegauge.model.keywords import for_the_reader
from posegauge.model.problems import Problem
from posegauge.output.blocks import Block, Lines, Text
from posegauge.output.latex import render_latex
from posegauge.output.markdown import render_markdown
from posegauge.output.spreadsheet import render_csv
from posegauge.output.terminal import render_text

TableFormat = Literal["markdown", "latex", "csv"]
_BY_SUFFIX: dict[str, TableFormat] = {".md": "markdown", ".tex": "latex", ".csv": "csv"}


class ResultsTable(Result):
    """A row per model.

    Attributes:
        rows: each has the ``name``, the number of ``seeds``, and by metric the mean in
            ``metrics``, the standard deviation in ``spread`` (None for one seed) and the
            ``marks``: "best", "tied" with the best, or None. ``withheld`` lists the metrics in
            which it is not shown to be worse, but has no mark as it finds fewer points. ``runs``
            has each file's metrics, and ``images`` the number of images. With a baseline,
            ``differences`` has by metric the ``difference`` from it, its 95% interval from ``low``
            to ``high``, and a ``verdict`` that allows for the number of rows; the baseline's own
            row has None.
        columns: the metrics that ``text`` shows.

    Example:
        >>> import posegauge
        >>> result = posegauge.table("gt.json", ["model_a.json"], metrics="AP,AR", resamples=200)
        >>> result.text("csv").splitlines()[0]
        'model,seeds,AP,AP sd,AP mark,AR,AR sd,AR mark,protocol'
    """

    title = "Results"
    usual_suffix = ".md"

    def __init__(
        self,
        datasets: Sequence[Dataset],
        rows: list[Row],
        columns: Mapping[str, Quantity],
        leading: str,
        compared: Sequence[str],
        units: Sequence[Units],
        settings: dict[str, Any],
        warnings: Iterable[Problem],
    ) -> None:
        super().__init__(datasets, settings, warnings)
        # How it is shown and saved unasked, as the command has it with --format and --percent.
        self.format: TableFormat | None = None
        self.percent = False
        self.rows, self.columns = rows, list(columns)
        self._layout = Layout(rows, columns, leading, compared, units, settings)

    def text(self, format: TableFormat = "markdown", *, percent: bool = False) -> str:
        """Give the table to paste. LaTeX needs the booktabs package.

        Args:
            format: "markdown", "latex", or "csv", which is always in fractions at full precision.
            percent: show 30.5 in place of 0.3049, as most papers do.
        """
        chosen = choice("format", format, get_args(TableFormat))
        if chosen == "csv":
            return render_csv(self.records())
        if chosen == "latex":
            return render_latex([model_table(self._layout, percent, "Underlined")])
        return render_markdown([model_table(self._layout, percent, "In italics")])

    def to_dict(self) -> dict[str, Any]:
        """Give the document that ``--json`` prints."""
        return self._document(rows=self.rows, columns=self.columns)

    def __str__(self) -> str:
        if self.format is not None:
            return "\n".join(self.text(self.format, percent=self.percent).splitlines())
        table = model_table(self._layout, self.percent, "In italics")
        parts = (
            render_text([Text(answer(self._layout, self.percent))]),
            render_markdown([replace(table, note="")]),
            render_text(
                [Lines("notes", [table.note, for_the_reader(f"Next: {self.next_step()}")])]
            ),
        )
        return "\n\n".join(filter(None, parts))

    def blocks(self) -> list[Block]:
        return [
            Lines("verdict", [answer(self._layout, self.percent)]),
            model_table(self._layout, self.percent, "In italics"),
        ]

    def records(self) -> list[Row]:
        departures = departure_note(self.settings) if "departures" in self.settings else ""
        protocol = f"{self.settings.get('protocol', '')} {departures}".strip()
        return [
            {"model": row["name"], "seeds": row["seeds"], **self._cells(row), "protocol": protocol}
            for row in self.rows
        ]

    def rendered(self, suffix: str) -> bytes:
        if (format := self.format or _BY_SUFFIX.get(suffix)) is None:
            return super().rendered(suffix)
        text = self.text(format, percent=self.percent)
        return text.encode("utf-8-sig") if format == "csv" else f"{text}\n".encode()

    def _cells(self, row: Row) -> Row:
        cells = {}
        for name in self.columns:
            for part, ending in (("metrics", ""), ("spread", " sd"), ("marks", " mark")):
                cells[name + ending] = row[part][name]
            if "differences" in row:
                change = row["differences"][name] if row["differences"] else {}
                for part in ("difference", "low", "high", "verdict"):
                    cells[f"{name} {part}"] = change.get(part)
        return cells

    def next_step(self) -> str:
        return "choose the columns with --metrics, and keep it with -o table.tex."
