"""A chart as a file of its own."""

from __future__ import annotations

import sys
from pathlib import Path

from posegauge._utils.output import PathLike, write_whole
from posegauge.drawing.charts.style import Figure
from posegauge.model.arguments import invalid
from posegauge.model.problems import refusal, require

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


def write_chart(figure: Figure, path: PathLike) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".svg", ".png"):
        raise invalid("The picture's name", str(path), "one that ends in .svg or .png")
    check_renderer("Run this where there is no such limit.")
    import vl_convert

    if suffix == ".svg":
        write_whole(path, vl_convert.vegalite_to_svg(figure.spec).encode())
    else:
        write_whole(path, vl_convert.vegalite_to_png(figure.spec, scale=2))
