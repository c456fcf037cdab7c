"""What a report is made of. The page and the PDF each lay out the same blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from posegauge.drawing.charts.style import Figure
from posegauge.model.problems import Problem


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Table:
    """The first ``left`` columns hold words, and the others numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1


@dataclass(frozen=True)
class Tiles:
    values: Mapping[str, str]


@dataclass(frozen=True)
class Points:
    """A list: ``kind`` is verdict, findings, caveats, warnings or notes."""

    kind: str
    lines: Sequence[str]


class Menu(NamedTuple):
    """Sets the parameter ``chosen_<field>`` of every chart that has it."""

    field: str
    title: str
    options: Sequence[tuple[object, str]]
    chosen: object


@dataclass(frozen=True)
class Menus:
    menus: Sequence[Menu]


@dataclass(frozen=True)
class Row:
    """Charts and tables, two abreast where there is room."""

    items: Sequence[Figure | Table]


class Case(NamedTuple):
    svg: str
    name: str
    caption: str


@dataclass(frozen=True)
class Gallery:
    title: str
    cases: Sequence[Case]


Block = Text | Table | Tiles | Points | Menus | Row | Gallery


class Section(NamedTuple):
    id: str
    title: str
    blocks: Sequence[Block]


class Report(NamedTuple):
    title: str
    subtitle: str
    sections: Sequence[Section]
    warnings: Sequence[Problem]


def figures_in(sections: Sequence[Section]) -> list[Figure]:
    rows = [block for section in sections for block in section.blocks if isinstance(block, Row)]
    return [item for row in rows for item in row.items if isinstance(item, Figure)]
