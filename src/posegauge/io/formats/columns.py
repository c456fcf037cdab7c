"""Text tables of motion: a header row somewhere near the top, and a row of numbers per frame."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posegauge._utils.arrays import Floats, Ints, objects
from posegauge.io.source import Source
from posegauge.io.tables import BLANKS, Rows, find_separator, is_total, numbers_in, read_table
from posegauge.model.names import fold

_LINES_AT_TOP, _ROWS_OF_EVIDENCE, _TELLING_DECIMALS = 60, 5, 6
# The general reader is done with a shorter text before pandas is imported.
_LONG = 2**21
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d\s.,'’]*([eE][-+]?\d+)?")
# A spreadsheet's errors, such as #DIV/0!, begin like a comment.
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")
_NO_NUMBER = [spelling for word in BLANKS for spelling in (word, word.upper())] + ["NaN", "None"]
_LINE = re.compile(r"(.*)\n?")
_WITHOUT_DIGITS = re.compile(r"\n([^\d\n]+)(?![^\n])")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


@dataclass(frozen=True)
class Columns:
    """A table whose header was found. Its rows are read when they are asked for.

    ``above`` and ``below`` are the rows of text over and under the header, such as units.
    ``first`` is the first row of data, ``start`` its line, and ``body`` the text from there on.
    ``vacant`` are the lines with cells but no value, which ``body`` has as empty lines.
    """

    source: Source
    separator: str
    above: list[list[str]]
    header: list[str]
    below: list[list[str]]
    first: list[str]
    start: int
    body: str
    vacant: list[int]

    @staticmethod
    def find(
        source: Source, text: str, word: str, is_header: Callable[[list[str]], bool]
    ) -> Columns | None:
        """Find the first row that passes for the header. ``word`` is a pattern that it holds."""
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        for number, line in enumerate(islice(_LINE.finditer(text), _LINES_AT_TOP), 1):
            if not re.search(word, line[1]):
                continue
            separator = find_separator(line[1])
            if separator not in line[1]:
                separator = " "
            (header,) = _cells(source, line[1], separator) or [[]]
            if is_header(header):
                above = _cells(source, text[: line.start()], separator)
                rest, vacant = _without_vacant_rows(text[line.end(1) :], separator, number)
                below, first, offset = _top_of(source, rest, separator)
                start = number + rest.count("\n", 0, offset)
                body = rest[offset:]
                return Columns(source, separator, above, header, below, first, start, body, vacant)
        return None

    def read(
        self, numeric: Sequence[int], textual: Sequence[int] = (), *, ragged: bool = False
    ) -> tuple[Floats, list[NDArray[Any]]]:
        """Give the numbers of some columns, NaN where blank, and the cells of others.

        ``ragged`` allows cells beyond the header's last column.
        """
        self._refuse_cut_short(max(numeric) + 1)
        if len(self.body) > _LONG and (found := self._by_pandas(numeric, textual)):
            return found
        if not (rows := self._rows):
            raise self.source.refusal("no-instances", "there are no rows under its header.")
        width = max(len(self.header), *(len(row) for row in self.below), max(numeric) + 1)
        if not ragged and (wide := next((own for own in rows if any(own[1][width:])), None)):
            raise self.source.refusal(
                "structure-invalid",
                f"line {wide[0]} has more cells than the header has columns ({width}). With "
                "decimal commas, save the file with semicolons or tabs between the cells.",
            )
        texts = [objects(["".join(row[at : at + 1]) for _, row in rows]) for at in textual]
        return numbers_in(rows, list(numeric), self.source), texts

    def row_places(self, count: int) -> Ints:
        """Give the place under the header of each of the rows read, counting vacant rows too."""
        lines = [at for at, line in enumerate(self.body.split("\n"), self.start) if line]
        # Only where some are notes must the rows be split, which takes longer than reading them.
        lines = lines if len(lines) == count else [line for line, _ in self._rows]
        return np.arange(count) + np.searchsorted(self.vacant, lines)

    def holds_text(self, column: int) -> bool:
        """Tell whether a column has words and no numbers, in the first rows."""
        cells = ["".join(row[column : column + 1]) for row in self._top]
        return not any(map(is_number, cells)) and not {*map(str.lower, cells)} <= BLANKS

    @cached_property
    def _top(self) -> list[list[str]]:
        lines = self.body.split("\n", _LINES_AT_TOP)[:_LINES_AT_TOP]
        rows = _cells(self.source, "\n".join(lines), self.separator)
        return [row for row in rows if row != self.header and any(map(is_number, row))]

    @property
    def ends_line(self) -> bool:
        return self.body.rstrip(" ").endswith("\n")

    @cached_property
    def _rows(self) -> Rows:
        table = read_table(self.source, text=self.body, separator=self.separator)
        repeated = [self.header, *self.below[:_LINES_AT_TOP]]
        rows = [
            (line + self.start - 1, row)
            for line, row in table.rows
            if not _COMMENT.match(row[0]) and row not in repeated
        ]
        # A note or a row of totals under the table is no frame.
        while rows and not self._is_data(rows[-1][1]):
            rows.pop()
        return rows

    def _is_data(self, row: list[str]) -> bool:
        if is_total(row[0]) or fold(row[0]) == "sd":
            return False
        lead = next(at for at, cell in enumerate(self.first) if is_number(cell))
        cell = "".join(row[lead : lead + 1])
        return any(map(is_number, row)) and (is_number(cell) or cell.lower() in BLANKS)

    def _refuse_cut_short(self, width: int) -> None:
        """A last row without its line break is cut if it is shorter than all those before it."""
        if self.ends_line:
            return
        lines = self.body[-(2**20) :].split("\n")[len(self.body) > 2**20 :][-20:]
        *others, last = _cells(self.source, "\n".join(lines), self.separator) or [[]]
        if not others or not any(map(is_number, last)):
            return
        if len(last) < min(width, *map(len, others)) or _ends_in_cut_number(last, others):
            raise self.source.refusal(
                "file-truncated",
                f"its last row, on line {self.start + self.body.count(chr(10))}, ends too early: "
                "the file is truncated. Write or copy it again, or remove that row.",
            )

    def _by_pandas(
        self, numeric: Sequence[int], textual: Sequence[int]
    ) -> tuple[Floats, list[NDArray[Any]]] | None:
        """Read a long table that holds nothing unusual. It explains nothing."""
        import pandas

        commas = self.separator != "," and any("," in "".join(self.first[n:][:1]) for n in numeric)
        width = max(len(self.header), len(self.first), max(numeric) + 1) + 1
        try:
            table = pandas.read_csv(
                io.BytesIO(self.body.encode()),
                sep=r"\s+" if self.separator == " " else self.separator,
                decimal="," if commas else ".",
                header=None,
                names=range(width),
                dtype=dict.fromkeys(numeric, float) | dict.fromkeys(textual, str),
                # An animal or a trial may be called "NA" or "None".
                keep_default_na=False,
                na_values={at: [""] if at in textual else _NO_NUMBER for at in range(width)},
                skipinitialspace=True,
                low_memory=False,
            ).dropna(how="all")
        except ValueError:
            return None
        if not isinstance(table.index[0], int | np.integer) or table.iloc[:, -1].notna().any():
            return None
        texts = [table[at].fillna("").str.strip().to_numpy(object) for at in textual]
        return table[list(numeric)].to_numpy(np.float64, copy=True), texts


def _without_vacant_rows(text: str, separator: str, line: int) -> tuple[str, list[int]]:
    """Empty the rows such as ",,," and "nan,nan", and list their lines. The text starts on one."""
    vacant, done = [], 0

    def emptied(row: re.Match[str]) -> str:
        nonlocal line, done
        cells = row[1].split(None if separator == " " else separator)
        words = {cell.strip(' "').lower() for cell in cells}
        # Dashes right under the header are a row of units.
        if len(cells) < 2 or not words <= BLANKS or (row.start() == 0 and "-" in words):
            return row[0]
        line, done = line + text.count("\n", done, row.end()), row.end()
        vacant.append(line)
        return "\n"

    return _WITHOUT_DIGITS.sub(emptied, text), vacant


def _top_of(source: Source, text: str, separator: str) -> tuple[list[list[str]], list[str], int]:
    """Give the rows of text at the top, the first row with a number, and where the data begins."""
    top: list[tuple[int, list[str]]] = []
    for line in re.finditer(".+", text):
        (row,) = _cells(source, line[0], separator) or [[]]
        if any(map(is_number, row)):
            start = line.start()
            while top and _is_frame_like(top[-1][1], row):
                start = top.pop()[0]
            return [words for _, words in top], row, start
        top += [(line.start(), row)] if row else []
    return [words for _, words in top], [], len(text)


def _is_frame_like(row: list[str], first: list[str]) -> bool:
    """Tell a frame without points, as in "walk,,,": its only words are those of the first frame."""
    alike = [a == b for a, b in zip(row, first, strict=False) if a.lower() not in BLANKS]
    return len(row) == len(first) and bool(alike) and all(alike)


def _ends_in_cut_number(last: list[str], others: list[list[str]]) -> bool:
    """Tell whether a row's last number has lost digits that all those above it have."""

    def decimals(cell: str) -> int:
        return len(found[1]) if (found := re.fullmatch(r"-?\d+[.,](\d+)", cell)) else 0

    cells = [row[-1] for row in others if len(row) == len(last) and is_number(row[-1])]
    whole_point_absent = not any(last[-2:])
    if len(cells) < _ROWS_OF_EVIDENCE or whole_point_absent:
        return False
    if last[-1] == "0" or not re.fullmatch(r"-?\d*[.,]?\d*", last[-1]):
        return False
    if last[-1] and not last[-1][-1].isdigit():
        return last[-1] != "-" or all(row[-1] != "-" for row in others)
    if not last[-1] and len(cells) < len(others):
        return False
    above = list(map(decimals, cells))
    if min(above) < 2:
        return _lost_digits(last[-1], cells)
    if len(set(above)) == 1 and {decimals(cell) for cell in last[-2:-1]} <= set(above):
        return decimals(last[-1]) < above[0]
    # A number at full precision is short only by chance, or where it is whole, as a score of 1.0.
    is_round = last[-1].endswith((".0", ",0"))
    return decimals(last[-1]) < (_TELLING_DECIMALS if min(above) > 9 and not is_round else 1)


def _lost_digits(cell: str, above: list[str]) -> bool:
    """Tell whether a whole number has fallen out of a steady column, as 31 after 309 and 312."""
    plain = all(re.fullmatch(r"-?\d+([.,]\d+)?", own) for own in above)
    if not plain or not re.fullmatch(r"-?\d+", cell):
        return False
    sizes = np.abs([float(own.replace(",", ".")) for own in above])
    least = min(sizes.min() / 5, sizes[-1] - 3 * np.ptp(sizes))
    return bool(sizes.min() >= 10 and abs(int(cell)) < least)


def _cells(source: Source, text: str, separator: str) -> list[list[str]]:
    return [row for _, row in read_table(source, text=text, separator=separator).rows]
