"""A chart as a file of its own."""

from __future__ import annotations

import sys

from posegauge.model.problems import refusal, require
from posegauge.output.blocks import Figure

# vl-convert's JavaScript engine reserves 64 GB of addresses, and ends the process if it cannot.
_ADDRESSES = 68 * 2**30


def check_renderer(remedy: str) -> None:
    """Refuse, before any work, where charts cannot be drawn outside a browser."""
    require("report", "vl_convert")
    if sys.platform == "win32":
        return
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit != resource.RLIM_INFINITY and limit < _ADDRESSES:
        raise refusal(
            "address-limit",
            f"Charts cannot be drawn under this shell's limit of {limit / 2**30:.1f} GB of virtual "
            f"memory (ulimit -v): the library that draws them reserves up to {_ADDRESSES // 2**30} "
            f"GB of addresses, though it uses little memory. {remedy}",
        )


def render_picture(figure: Figure, suffix: str) -> bytes:
    """Draw a chart as ".svg" or ".png"."""
    check_renderer("Run this where there is no such limit.")
    import vl_convert

    if suffix == ".svg":
        return vl_convert.vegalite_to_svg(figure.spec).encode()
    return vl_convert.vegalite_to_png(figure.spec, scale=2)
