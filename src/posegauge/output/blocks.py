"""What results and reports are made of. Each medium has one renderer for these blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from posegauge.model.problems import Problem

Spec = dict[str, Any]
LineKind = Literal["verdict", "findings", "caveats", "warnings", "notes"]


@dataclass(frozen=True)
class Figure:
    """A chart. ``caption`` says how to read it, and a ``wide`` one takes a whole row."""

    name: str
    title: str
    caption: str
    spec: Spec
    wide: bool = False


@dataclass(frozen=True)
class Text:
    text: str


class Marked(NamedTuple):
    """A table's figure that is the best of its column, or tied with it; ``rest`` follows it."""

    text: str
    mark: Literal["best", "tied"]
    rest: str = ""

    def __str__(self) -> str:
        return self.text + self.rest


@dataclass(frozen=True)
class Table:
    """The first ``left`` columns hold words, and the others numbers.

    With ``prose`` the last column holds sentences. A ``note`` says how to read the table.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | Marked]]
    left: int = 1
    prose: bool = False
    title: str = ""
    note: str = ""

    def is_left(self, column: int) -> bool:
        return column < self.left or (self.prose and column == len(self.header) - 1)


@dataclass(frozen=True)
class Tiles:
    values: Mapping[str, str]


@dataclass(frozen=True)
class Lines:
    """Sentences that belong together, each on a line of its own."""

    kind: LineKind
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
class Abreast:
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


@dataclass(frozen=True)
class Details:
    """What the terminal shows only with --verbose. Pages and files have it all."""

    blocks: Sequence[Block]


Block = Text | Table | Tiles | Lines | Menus | Abreast | Gallery | Details


class Section(NamedTuple):
    id: str
    title: str
    blocks: Sequence[Block]


class Report(NamedTuple):
    title: str
    subtitle: str
    sections: Sequence[Section]
    warnings: Sequence[Problem]


def laid_out(blocks: Iterable[Block], *, details: bool = True) -> list[Block]:
    """Open or drop the details, and leave out what is empty."""
    flat: list[Block] = []
    for block in blocks:
        if isinstance(block, Details):
            flat += laid_out(block.blocks) if details else []
        elif isinstance(block, Lines):
            flat += [Lines(block.kind, lines)] if (lines := [*filter(None, block.lines)]) else []
        elif not isinstance(block, Text) or block.text:
            flat.append(block)
    return flat


def reworded(blocks: Iterable[Block], reword: Callable[[str], str]) -> list[Block]:
    """Pass every sentence through ``reword``. Names and figures in tables stay as they are."""

    def changed(block: Block) -> Block:
        match block:
            case Text(text):
                return Text(reword(text))
            case Lines(kind, lines):
                return Lines(kind, [reword(line) for line in lines if line])
            case Table():
                return replace(block, note=reword(block.note))
            case Details(inner):
                return Details(reworded(inner, reword))
        return block

    return [changed(block) for block in blocks]


def warning_lines(warnings: Iterable[Problem]) -> Lines:
    return Lines("warnings", [f"{warning.message} [{warning.code}]" for warning in warnings])


def figures_in(sections: Sequence[Section]) -> list[Figure]:
    rows = [
        block
        for section in sections
        for block in laid_out(section.blocks)
        if isinstance(block, Abreast)
    ]
    return [item for row in rows for item in row.items if isinstance(item, Figure)]
