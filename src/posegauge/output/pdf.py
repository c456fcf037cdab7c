"""The report as a PDF. Users' text reaches Typst as JSON data, never as markup."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import typst
import vl_convert

from posegauge._utils.progress import track
from posegauge._utils.text import printable
from posegauge._utils.version import VERSION
from posegauge.model.problems import Problem
from posegauge.output.blocks import (
    Block,
    Figure,
    Lines,
    Report,
    Section,
    Table,
    figures_in,
    laid_out,
)

_TEMPLATE = Path(__file__).with_name("templates") / "report.typ"


def render_pdf(report: Report) -> tuple[bytes, list[Problem]]:
    figures = figures_in(report.sections)
    svgs = {
        id(f): vl_convert.vegalite_to_svg(f.spec) for f in track(figures, "Drawing", len(figures))
    }
    content = json.dumps(
        {**_plain(report._replace(warnings=()), svgs), "version": VERSION}, ensure_ascii=False
    )
    return _compiled(_TEMPLATE.read_text("utf-8"), content), _missing_fonts(content)


def _plain(value: Any, svgs: Mapping[int, str]) -> Any:
    if isinstance(value, Figure):
        texts = {"title": value.title, "caption": value.caption, "wide": value.wide}
        return {"type": "Figure", **_plain(texts, svgs), "svg": svgs[id(value)]}
    if isinstance(value, Section):
        value = value._replace(
            blocks=[b for block in laid_out(value.blocks) for b in _apart(block)]
        )
    if is_dataclass(value):
        return {"type": type(value).__name__, **_plain(vars(value), svgs)}
    if hasattr(value, "_asdict"):
        return _plain(value._asdict(), svgs)
    if isinstance(value, Mapping):
        return {
            printable(key): item if key == "svg" else _plain(item, svgs)
            for key, item in value.items()
        }
    if isinstance(value, str):
        return printable(value)
    return [_plain(item, svgs) for item in value] if isinstance(value, Sequence) else value


def _apart(block: Block) -> list[Block]:
    """Give a table's note as a block of its own."""
    if not isinstance(block, Table):
        return [block]
    return laid_out([block, Lines("notes", [block.note])])


def _compiled(source: str, content: str, **options: Any) -> bytes:
    # A root of its own, so that Typst can read no other file.
    with tempfile.TemporaryDirectory() as root:
        main = Path(root, "report.typ")
        main.write_text(source, "utf-8")
        document = typst.compile(main, root=Path(root), sys_inputs={"content": content}, **options)
    assert isinstance(document, bytes)
    return document


def _missing_fonts(content: str) -> list[Problem]:
    """Warn of characters that no font has. PDF/A refuses them, where plain PDF draws boxes."""
    unusual = "".join(sorted(c for c in set(content) if c.isalpha() and c > "\u052f"))
    try:
        if unusual:
            _compiled("#sys.inputs.content", unusual, pdf_standards="a-2b")
    except RuntimeError:
        message = (
            f"No installed font has all of the characters {unusual[:20]}, so the PDF shows boxes "
            "for them. Install one, such as Noto Sans CJK, or write HTML."
        )
        return [Problem("font-missing", message)]
    return []
