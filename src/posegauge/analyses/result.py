"""What every result can do: be shown in any medium, tabulated, saved and pickled."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from posegauge._utils.arrays import Row
from posegauge._utils.files import PathLike
from posegauge._utils.hints import DataFrame
from posegauge._utils.version import SCHEMA_VERSION, VERSION
from posegauge.dataset.dataset import Dataset
from posegauge.io.destination import guard_output, write_output
from posegauge.model.arguments import invalid
from posegauge.model.keywords import for_the_reader
from posegauge.model.problems import Problem
from posegauge.model.warnings import merged
from posegauge.output.blocks import Block, Figure, Text, reworded, warning_lines
from posegauge.output.spreadsheet import render_csv
from posegauge.output.terminal import render_text

# The endings that every result can be saved under, and those of a result that has a chart.
SUFFIXES = (".csv", ".json", ".md", ".tex", ".html", ".pdf")
PICTURES = (".svg", ".png")


class Result:
    """The base of every result.

    A subclass gives its figures three ways: ``to_dict``, ``blocks`` to read, and ``records`` for
    a table. Each medium has one renderer for those.

    Attributes:
        dataset: the ``Dataset`` that it was made from; of several models, the last one's.
        settings: those that it depends on, as resolved.
        warnings: a ``Problem`` for each kind of doubt about the input, the most harmful first.
    """

    # The heading of a page or PDF that shows it alone.
    title: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = SUFFIXES
    # What a name with an unknown ending is saved as. Without it such a name is refused.
    usual_suffix: ClassVar[str | None] = None

    def __init__(
        self,
        datasets: Sequence[Dataset],
        settings: dict[str, Any],
        warnings: Iterable[Problem],
        files: Iterable[Path] = (),
    ) -> None:
        """``files`` are those that were read beside the datasets' own."""
        self._other_files = frozenset(files)
        self._datasets, self.settings = tuple(datasets), settings
        self._warnings = merged(warnings)

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return self._warnings

    @warnings.setter
    def warnings(self, warnings: Iterable[Problem]) -> None:
        self._warnings = merged(warnings)

    @property
    def datasets(self) -> tuple[Dataset, ...]:
        return self._datasets

    @property
    def dataset(self) -> Dataset:
        if not (datasets := self.datasets):
            raise AttributeError("this result was joined from parts, and keeps no dataset")
        return datasets[-1]

    def to_dict(self) -> dict[str, Any]:
        """Give the document that ``--json`` prints."""
        raise NotImplementedError

    def to_frame(self) -> DataFrame:
        """Give its main table for pandas, with the rows that ``save`` writes to a CSV file."""
        import pandas

        return pandas.DataFrame(self.records(), columns=list(self.record_columns()) or None)

    def save(self, path: PathLike) -> None:
        """Write it to a file whose name ends in .csv, .json, .md, .tex, .html or .pdf.

        Raises:
            InputError: if the file is one that was read, or holds labels.
        """
        suffix = self.check_output(path)
        write_output(path, self.rendered(suffix), self.input_files())

    def __str__(self) -> str:
        return render_text(reworded(self.screenful(), for_the_reader))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from posegauge.output.html import render_for_notebook

        blocks = reworded(self.blocks(), for_the_reader)
        return render_for_notebook([*blocks, warning_lines(self.warnings)])

    # What follows is for subclasses and the layers above, and is not in the manual.

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def next_step(self) -> str:
        """Say what to do next. That is for the terminal, and stays out of pages and files."""
        return ""

    def brief_blocks(self) -> list[Block]:
        """Give at least the blocks outside the details. It spares computing those, if costly."""
        return self.blocks()

    def screenful(self, *, verbose: bool = False) -> list[Block]:
        step = self.next_step()
        blocks = self.blocks() if verbose else self.brief_blocks()
        return [*blocks, Text(step and f"Next: {step}")]

    def records(self) -> list[Row]:
        raise NotImplementedError

    def record_columns(self) -> Sequence[str]:
        # Needed only where there may be no records to tell them.
        return ()

    def chart(self) -> Figure:
        raise NotImplementedError

    def input_files(self) -> frozenset[Path]:
        return self._other_files.union(*(dataset.files for dataset in self.datasets))

    @classmethod
    def suffix_for(cls, path: PathLike) -> str:
        suffix = Path(path).suffix.lower()
        suffix = ".html" if suffix == ".htm" else suffix
        if cls.usual_suffix and suffix not in (*SUFFIXES, *PICTURES):
            return cls.usual_suffix
        if suffix not in cls.suffixes:
            wanted = f"one that ends in {', '.join(cls.suffixes[:-1])} or {cls.suffixes[-1]}"
            raise invalid("The output's name", os.fspath(path), wanted)
        return suffix

    def check_output(self, path: PathLike) -> str:
        guard_output(path, self.input_files())
        return self.suffix_for(path)

    def rendered(self, suffix: str) -> bytes:
        if suffix == ".json":
            return json.dumps(self.to_dict(), allow_nan=False).encode() + b"\n"
        if suffix == ".csv":
            return render_csv(self.records(), self.record_columns()).encode("utf-8-sig")
        from posegauge.output.documents import render_document
        from posegauge.output.pictures import render_picture

        if suffix in PICTURES:
            return render_picture(self.chart(), suffix)
        sides = [side for d in self.datasets for side in (d.truth, d.predictions) if side]
        sources = list(dict.fromkeys(side.source for side in sides))
        return render_document(self.title, sources, self.blocks(), self.warnings, suffix)

    def _document(self, **figures: Any) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "posegauge_version": VERSION,
            **copy.deepcopy(figures),
            "settings": copy.deepcopy(self.settings),
            "warnings": [warning.to_dict() for warning in self.warnings],
        }
