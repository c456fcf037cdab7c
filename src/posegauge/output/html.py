"""Blocks as HTML: a page that needs no network, or a piece for a notebook."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from posegauge._utils.files import write_whole
from posegauge.model.problems import require
from posegauge.output.blocks import Abreast, Block, Details, Report, figures_in, laid_out
from posegauge.output.pages import environment

_GLOBALS = "window.vegaEmbed = vegaEmbed;"


def render_page(report: Report) -> bytes:
    jinja = environment()
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    specs = {figure.name: figure.spec for figure in figures_in(report.sections)}
    page = jinja.get_template("report.html")
    return page.render(report=report, specs=specs, vega=_vega() if specs else "").encode()


def render_for_notebook(blocks: Sequence[Block]) -> str:
    """Leave out the charts, which need scripts, and fold the details away."""
    folded = [block for block in blocks if isinstance(block, Details)]
    answer, details = (
        [block for block in chosen if not isinstance(block, Abreast)]
        for chosen in (laid_out(blocks, details=False), laid_out(folded))
    )
    return environment().get_template("notebook.html").render(answer=answer, details=details)


def _vega() -> str:
    """Give the script that draws the charts. Bundling it takes seconds, so it is kept on disk."""
    require("report", "vl_convert")
    import vl_convert

    version = vars(vl_convert)["__version__"]  # Its stubs do not list this.
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    kept = Path(caches, "posegauge", f"vega-{version}.js")
    try:
        script = kept.read_text("utf-8")
    except OSError:
        script = vl_convert.javascript_bundle(_GLOBALS)
        with suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            write_whole(kept, script.encode())
    # Inside a script element, these two would end it or hide its end.
    return re.sub(r"(?i)<(?=/script|!--)", r"\\x3C", script)
