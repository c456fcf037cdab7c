"""The report as one page that needs no network."""

from __future__ import annotations

import re

import vl_convert

from posegauge.report.blocks import Report, figures_in
from posegauge.report.pages import environment

_GLOBALS = "window.vegaEmbed = vegaEmbed;"


def html_of(report: Report) -> bytes:
    # Inside a script element, these two would end it or hide its end.
    vega = re.sub(r"(?i)<(?=/script|!--)", r"\\x3C", vl_convert.javascript_bundle(_GLOBALS))
    jinja = environment()
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    specs = {figure.name: figure.spec for figure in figures_in(report.sections)}
    page = jinja.get_template("report.html")
    return page.render(
        report=report, specs=specs, vega=vega, kind=lambda b: type(b).__name__
    ).encode()
