"""The result of ``table``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, get_args

from posegauge._utils.arrays import Row
from posegauge.model.arguments import choice
from posegauge.model.document import Document
from posegauge.model.problems import Problem

TableFormat = Literal["markdown", "latex", "csv"]


class ResultsTable(Document):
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

    def __init__(
        self,
        rows: list[Row],
        columns: list[str],
        settings: dict[str, Any],
        warnings: Iterable[Problem],
    ) -> None:
        super().__init__(settings, warnings)
        self.rows, self.columns = rows, columns

    def text(self, format: TableFormat = "markdown", *, percent: bool = False) -> str:
        """The table to paste. LaTeX needs the booktabs package.

        Args:
            format: "markdown", "latex", or "csv", which is always in fractions at full precision.
            percent: show 30.5 in place of 0.3049, as most papers do.
        """
        from posegauge.comparison.tables import layouts

        chosen = choice("format", format, get_args(TableFormat))
        if chosen == "csv":
            return layouts.as_csv(self)
        return (layouts.as_latex if chosen == "latex" else layouts.as_markdown)(self, percent)

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        return self._document(rows=self.rows, columns=self.columns)

    def __str__(self) -> str:
        return self.text()
