"""Blocks as LaTeX to paste into a paper. Users' text stays text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby

from posegauge._utils.text import printable
from posegauge.output.blocks import Abreast, Block, Lines, Marked, Table, Text, Tiles, laid_out

_MARKS = {"best": r"\textbf{{{}}}", "tied": r"\underline{{{}}}"}
_SIGNS = {
    **dict(
        zip("±×≥≤≠≈∞µ", ("pm", "times", "geq", "leq", "neq", "approx", "infty", "mu"), strict=True)
    ),
    **dict(zip("→←↑↓", ("rightarrow", "leftarrow", "uparrow", "downarrow"), strict=True)),
    **{
        letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{
        letter: unicodedata.name(letter).split()[-1].title().replace("Lamda", "Lambda")
        for letter in "ΓΔΘΛΞΠΣΦΨΩ"
    },
}
_WORDS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # pdflatex knows none of these as text.
    **{sign: rf"$\{name}$" for sign, name in _SIGNS.items()},
    "−": "$-$",
    "²": "$^2$",
    "³": "$^3$",
    "†": r"$^\dagger$",
    "°": r"$^\circ$",
}
# Without a package, pdflatex can also set these signs, and Latin letters with these accents.
_KNOWN = "ßæÆœŒøØłŁı–—‘’“”…§©£"
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
# A table with more characters in a line is set tighter, and shrunk to fit where graphicx is loaded.
_WIDEST = 60
_TIGHTER = (
    r"  \footnotesize\setlength{\tabcolsep}{3pt}\providecommand{\resizebox}[3]{#3}%",
    r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)
_MINUS = re.compile(r"(?<![^\s(])-(?=\d)")


def render_latex(blocks: Iterable[Block]) -> str:
    """Write the blocks as LaTeX, without charts and drawings."""
    pieces = filter(None, map(_latex, laid_out(blocks)))
    return "% Needs \\usepackage{booktabs}\n" + "\n\n".join(pieces)


def _latex(block: Block) -> str:
    match block:
        case Text(text):
            return _escaped(text)
        case Lines(_, lines):
            return "\n".join(map(_escaped, lines))
        case Tiles(values):
            return _table(Table(list(values), [list(values.values())], left=0))
        case Table():
            return _table(block)
        case Abreast(items):
            return "\n\n".join(_table(item) for item in items if isinstance(item, Table))
    return ""


def _table(table: Table) -> str:
    header, *rows = (
        "    " + " & ".join(map(_cell, row)) + r" \\" for row in (table.header, *table.rows)
    )
    columns = ["l" if table.is_left(column) else "r" for column in range(len(table.header))]
    if table.prose:
        columns[-1] = r"p{0.45\linewidth}"
    widths = (max(len(str(c)) for c in own) for own in zip(table.header, *table.rows, strict=True))
    wide = sum(width + 2 for width in widths) > _WIDEST
    caption = _escaped(f"{table.title} {table.note}".strip())
    return "\n".join(
        [
            r"\begin{table}",
            r"  \centering",
            *([rf"  \caption{{{caption}}}", r"  \smallskip"] if caption else []),
            *(_TIGHTER if wide else ()),
            rf"  \begin{{tabular}}{{{''.join(columns)}}}",
            r"    \toprule",
            header,
            r"    \midrule",
            *rows,
            r"    \bottomrule",
            r"  \end{tabular}}" if wide else r"  \end{tabular}",
            r"\end{table}",
        ]
    )


def _cell(cell: str | Marked) -> str:
    if isinstance(cell, Marked):
        return _MARKS[cell.mark].format(_escaped(cell.text)) + _escaped(cell.rest)
    return _escaped(cell)


def _escaped(text: str) -> str:
    letters = unicodedata.normalize("NFC", printable(text))
    pieces = []
    for known, run in groupby(letters, lambda letter: _spelled(letter) is not None):
        word = "".join(run)
        pieces.append(
            "".join(_spelled(letter) or "" for letter in word) if known else _foreign(word)
        )
    # Two hyphens would become a dash, and one before a number is a minus.
    return _MINUS.sub("$-$", "".join(pieces).replace("--", "-{}-"))


def _spelled(letter: str) -> str | None:
    if letter in _WORDS or letter.isascii() or letter in _KNOWN:
        return _WORDS.get(letter, letter)
    parts = unicodedata.normalize("NFD", letter)
    base, accent = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{base}}}"
    return None


def _foreign(word: str) -> str:
    """Keep other scripts for XeLaTeX and LuaLaTeX. pdflatex would stop, so it gets their codes."""
    codes = " ".join(f"U+{ord(letter):04X}" for letter in word)
    return rf"\ifdefined\Umathcode{{{word}}}\else{{[{codes}]}}\fi{{}}"
