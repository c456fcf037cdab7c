"""``write_report`` and ``charts``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from posegauge._utils.files import PathLike, write_whole
from posegauge._utils.hints import Unpack
from posegauge.analyses.calibrate.result import Calibration
from posegauge.analyses.diagnose.charts.curves import ALL_ERRORS, Choice
from posegauge.analyses.diagnose.errors import STEPS
from posegauge.dataset.options import Options
from posegauge.dataset.slicing import Slices
from posegauge.engine.chance import RESAMPLES, Resampling
from posegauge.io.destination import guard_output
from posegauge.model.arguments import choice, invalid, number_within, switch
from posegauge.model.problems import Problem, Scope, require
from posegauge.output.blocks import figures_in
from posegauge.output.pictures import check_renderer
from posegauge.report.gathering import Results, gather, with_audit, with_calibration, with_tuning
from posegauge.report.sections.diagnosis import OPENING_THRESHOLD, level_near

if TYPE_CHECKING:
    from altair import Chart
else:
    # Altair is an extra, and slow to import.
    Chart = Any

ErrorName = Literal[
    "miss", "swap", "inversion", "jitter", "score", "false_positive", "false_negative"
]
_PDF_REMEDY = (
    "Write the report as .html, which needs no such library, and print that to PDF in a browser."
)


def write_report(
    gt: Any,
    predictions: Any = None,
    *,
    path: PathLike,
    image_dir: PathLike | None = None,
    baseline: Any = None,
    annotators: Iterable[Any] = (),
    slices: Slices | None = None,
    title: str | None = None,
    appendix: bool = False,
    audit: bool = True,
    tune: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> list[Problem]:
    """Write one HTML or PDF file that needs nothing else; returns the warnings.

    It takes 2D points, 3D points or tables of angles. Without sigmas it has the errors in pixels
    and no AP. Under a tool's protocol the diagnosis is by COCO's rules. Crops of the photos become
    part of the file.

    Args:
        gt, predictions, options: as for ``load``. What a given result has computed is kept; that of
            ``calibrate`` gives a report of its own.
        path: ending in .html or .pdf.
        image_dir: the folder with the photos or videos to draw the cases on, or one video. Those
            of a project, a YOLO data set or a SLEAP package are found without it.
        baseline: other predictions to compare with, or the name of another run of the project.
        annotators: further annotations of the same images, for sigmas and agreement.
        slices: fields of the images or annotations to score by as well, as for ``evaluate``.
        title: the heading.
        appendix: add the error figure for every threshold and area range to a PDF.
        audit: look for faults in 2D labels, which on a large set takes as long as all the rest.
        tune: add what ``tune`` wins back without training, and how far the scores can be trusted.
        resamples, seed, group_by: how the images are drawn anew for intervals; see ``compare``.

    Raises:
        InputError: if the input cannot be used, or ``path`` is one of the inputs.

    Example:
        >>> import posegauge
        >>> posegauge.write_report("gt.json", "model_b.json", path="model_b.html")
        []
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".pdf"):
        raise invalid("The report's name", str(path), "one that ends in .html or .pdf")
    require("report", "vl_convert", "PIL", *(["typst"] if suffix == ".pdf" else []))
    from posegauge.io.photos.footage import check_folder
    from posegauge.report.content import compose_report
    from posegauge.report.illustrator import Illustrator

    check_folder(image_dir)
    if suffix == ".pdf":
        check_renderer(_PDF_REMEDY)
    annotators = [annotators] if isinstance(annotators, str | Path | dict) else list(annotators)
    if isinstance(gt, Calibration) and (baseline is not None or annotators):
        raise TypeError("a calibration takes no baseline and no further annotators")
    guard_output(path)
    slices = list(slices) if isinstance(slices, Iterator) else slices
    resampling = Resampling.of(resamples, seed, group_by)
    results = gather(gt, predictions, options, resampling, baseline, slices)
    if results.dataset is not None and (annotators or image_dir is not None):
        results.dataset.checked(Scope.PIXELS)
    if switch("tune", tune):
        results = with_tuning(results, resampling)
    results = with_calibration(results, annotators)
    if switch("audit", audit):
        results = with_audit(results)
    guard_output(path, results.files())
    illustrator, problems = None, []
    if results.dataset is not None and results.dataset.dimensions == 2:
        illustrator = Illustrator(results.dataset, image_dir)
        if image_dir is not None and not illustrator.photographed.any():
            problems.append(Problem("photos-missing", illustrator.photo_note(short=False)))
    if suffix == ".pdf":
        from posegauge.output.pdf import render_pdf

        content, found = render_pdf(compose_report(results, title, None, illustrator, appendix))
        problems += found
    else:
        from posegauge.output.html import render_page

        content = render_page(compose_report(results, title, _opening(results), illustrator))
    write_whole(path, content)
    return problems + results.warnings()


def charts(
    result: Any,
    *,
    threshold: float = OPENING_THRESHOLD,
    area: str = "all",
    error: ErrorName | None = None,
) -> dict[str, Chart]:
    """Give the report's charts by name, for a notebook or, with ``.save("x.svg")``, a paper.

    Args:
        result: any result, a dataset or a project.
        threshold, area: of the chart "errors"; the nearest OKS threshold is taken.
        error: show this error alone there, in place of all, one on another.

    Example:
        >>> import posegauge
        >>> charts = posegauge.charts(posegauge.diagnose("gt.json", "model_b.json"))
        >>> list(charts)[:2]
        ['ap_lost', 'skeleton']
    """
    require("report", "altair", "PIL")
    import altair

    from posegauge.report.content import compose_report

    results, chosen = gather(result, None, {}, Resampling.of(RESAMPLES, 0, None)), None
    if (diagnosis := results.diagnosis) is not None:
        view = choice("error", error, STEPS) or ALL_ERRORS
        chosen = Choice(
            level_near(diagnosis, number_within("threshold", threshold, 0, 1)),
            choice("area", area, diagnosis.area_ranges) or "all",
            view,
        )
    figures = figures_in(compose_report(results, None, chosen).sections)
    return {figure.name: altair.Chart.from_dict(figure.spec) for figure in figures}


def _opening(results: Results) -> Choice | None:
    """Choose what the page's menus are set to at first."""
    if results.diagnosis is None:
        return None
    return Choice(level_near(results.diagnosis, OPENING_THRESHOLD), selectable=True)
