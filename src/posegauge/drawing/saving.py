"""A chart as a file of its own."""

from __future__ import annotations

from pathlib import Path

from posegauge._utils.output import PathLike, write_whole
from posegauge.drawing.charts.style import Figure
from posegauge.model.arguments import invalid
from posegauge.model.problems import require


def write_chart(figure: Figure, path: PathLike) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".svg", ".png"):
        raise invalid("The picture's name", str(path), "one that ends in .svg or .png")
    require("report", "vl_convert")
    import vl_convert

    if suffix == ".svg":
        write_whole(path, vl_convert.vegalite_to_svg(figure.spec).encode())
    else:
        write_whole(path, vl_convert.vegalite_to_png(figure.spec, scale=2))
