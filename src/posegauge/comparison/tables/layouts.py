"""A table as Markdown, LaTeX or CSV. Names stay text in each."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from posegauge._utils.arrays import Row
from posegauge._utils.spreadsheet import csv_text
from posegauge._utils.text import ap_text, counted, number, printable
from posegauge.comparison.tables.result import ResultsTable
from posegauge.evaluation.display import departure_note, ranking_note
from posegauge.model.protocol import PROTOCOLS

_MARKDOWN_MARKS = {"best": "**{}**", "tied": "*{}*"}
_LATEX_MARKS = {"best": r"\textbf{{{}}}", "tied": r"\underline{{{}}}"}
_LATEX_WORDS = {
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
}


def as_markdown(table: ResultsTable, percent: bool) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))

    cells = _cells(table, percent, escaped, " ± ", _MARKDOWN_MARKS)
    widths = [max(4, *map(len, column)) for column in zip(*cells, strict=True)]
    rule = [":" + "-" * (widths[0] - 1), *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        "| " + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + " |"
        for row in (cells[0], rule, *cells[1:])
    ]
    return "\n".join([*lines, "", escaped(_caption(table, percent, "In italics"))])


def as_latex(table: ResultsTable, percent: bool) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX_WORDS.get(character, character) for character in printable(text))

    header, *rows = (
        "    " + " & ".join(row) + r" \\"
        for row in _cells(table, percent, escaped, r" $\pm$ ", _LATEX_MARKS)
    )
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table}",
            r"  \centering",
            rf"  \caption{{{escaped(_caption(table, percent, 'Underlined'))}}}",
            rf"  \begin{{tabular}}{{l{'r' * (header.count(' & '))}}}",
            r"    \toprule",
            header,
            r"    \midrule",
            *rows,
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table}",
        ]
    )


def as_csv(table: ResultsTable) -> str:
    parts = {"metrics": "", "spread": " sd", "marks": " mark"}
    header = [name + suffix for name in table.columns for suffix in parts.values()]
    protocol = " ".join(filter(None, [table.settings["protocol"], departure_note(table.settings)]))
    rows = [
        [
            row["name"],
            row["seeds"],
            *(row[part][name] for name in table.columns for part in parts),
            protocol,
        ]
        for row in table.rows
    ]
    return csv_text(["model", "seeds", *header, "protocol"], rows)


def _cells(
    table: ResultsTable,
    percent: bool,
    escaped: Callable[[str], str],
    plus_minus: str,
    marks: Mapping[str, str],
) -> list[list[str]]:
    in_pixels, seeded = _in_pixels(table), _has_seeds(table)

    def cell(row: Row, name: str) -> str:
        figures = [row["metrics"][name], *filter(lambda sd: sd is not None, [row["spread"][name]])]
        texts = [_figure(value, name in in_pixels, percent) for value in figures]
        return plus_minus.join([marks.get(row["marks"][name], "{}").format(texts[0]), *texts[1:]])

    return [
        ["Model", *["Seeds"] * seeded, *map(escaped, table.columns)],
        *(
            [
                escaped(row["name"]),
                *[str(row["seeds"])] * seeded,
                *(cell(row, n) for n in table.columns),
            ]
            for row in table.rows
        ),
    ]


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
        f"In pixels, where lower is better: {', '.join(_in_pixels(table))}."
        * bool(_in_pixels(table)),
        "DeepLabCut's rmse is the mean distance." * ("rmse" in _in_pixels(table)),
        "Means and standard deviations are over training seeds." * seeded,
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
