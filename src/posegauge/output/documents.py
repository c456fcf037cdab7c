"""One result as a file to read or to send on, by the ending of its name."""

from __future__ import annotations

from collections.abc import Sequence

from posegauge.model.problems import Problem, require
from posegauge.model.warnings import singles
from posegauge.output.blocks import Block, Report, Section, laid_out, warning_lines
from posegauge.output.html import render_page
from posegauge.output.latex import render_latex
from posegauge.output.markdown import render_markdown
from posegauge.output.paths import ShortPaths
from posegauge.output.pictures import check_renderer


def render_document(
    title: str,
    sources: Sequence[str],
    blocks: Sequence[Block],
    warnings: Sequence[Problem],
    suffix: str,
) -> bytes:
    """The files in ``sources`` are named without their folders."""
    short = ShortPaths(sources)
    every = warning_lines(singles(warnings))
    blocks = [short.block(block) for block in laid_out([*blocks, every])]
    if suffix == ".md":
        return f"{render_markdown(blocks)}\n".encode()
    if suffix == ".tex":
        return f"{render_latex(blocks)}\n".encode()
    section = Section("summary", title, blocks)
    report = Report(title, ", ".join(map(short, sources)), [section], warnings)
    if suffix == ".html":
        return render_page(report)
    require("report", "vl_convert", "typst")
    check_renderer("Save it as .html, and print that to PDF in a browser.")
    from posegauge.output.pdf import render_pdf

    return render_pdf(report)[0]
