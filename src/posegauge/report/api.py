"""``write_report`` and ``charts``."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posegauge._utils.hints import Unpack
from posegauge._utils.output import PathLike, write_whole
from posegauge.calibration.calibrate import calibrate
from posegauge.calibration.result import Calibration
from posegauge.comparison.compare import RESAMPLES, comparison_of, diagnose_both
from posegauge.comparison.result import Comparison
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import prepare_truth
from posegauge.diagnosis.errors import STEPS
from posegauge.diagnosis.result import Diagnosis, diagnose
from posegauge.drawing.charts.curves import ALL_ERRORS, Choice
from posegauge.evaluation.evaluate import as_evaluation
from posegauge.evaluation.result import dataset_of
from posegauge.formats.destination import protect_inputs
from posegauge.model.arguments import choice, invalid, number_within
from posegauge.model.problems import Problem, require
from posegauge.report.blocks import figures_in
from posegauge.report.content import Results, report_of
from posegauge.report.sections import OPENING_THRESHOLD, level_near

if TYPE_CHECKING:
    import altair


def write_report(
    gt: Any,
    predictions: Any = None,
    *,
    path: PathLike,
    image_dir: PathLike | None = None,
    baseline: Any = None,
    annotators: Iterable[Any] = (),
    title: str | None = None,
    appendix: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> list[Problem]:
    """Write one HTML or PDF file that needs nothing else; returns the warnings.

    Args:
        gt, predictions, options: as for ``evaluate``. In their place may stand the result of
            ``evaluate``, ``diagnose``, ``compare`` or ``calibrate``.
        path: ending in .html or .pdf.
        image_dir: the folder with the photos to draw the worst cases on.
        baseline: other predictions, to compare with; see ``compare`` for the three options of that.
        annotators: further annotations of the same images, for sigmas and agreement.
        title: the heading.
        appendix: add the error figure for every threshold and area range to a PDF.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".pdf"):
        raise invalid("The report's name", str(path), "one that ends in .html or .pdf")
    if image_dir is not None and not Path(image_dir).is_dir():
        raise invalid("image_dir", str(image_dir), "a folder")
    require("report", "vl_convert", "jinja2", "PIL", *["typst"] * (suffix == ".pdf"))
    from posegauge.drawing.photos import Photos
    from posegauge.report.galleries import worst_cases

    annotators = [annotators] if isinstance(annotators, str | Path | dict) else list(annotators)
    protect_inputs(path, [gt, predictions, baseline, *annotators])
    results = _results(gt, predictions, options)
    diagnosis, comparison, calibration = results.diagnosis, results.comparison, results.calibration
    if diagnosis is None and (baseline is not None or annotators):
        raise TypeError("a calibration takes no baseline and no further annotators")
    cases = opening = None
    if diagnosis is not None:
        dataset = dataset_of(diagnosis.evaluation)
        settings = dataset.settings
        if baseline is not None:
            both = diagnose_both(
                prepare_truth(dataset.truth, settings), baseline, dataset.predictions
            )
            comparison = comparison_of(*both, resamples, seed, group_by)
        if annotators:
            calibration = calibrate(
                [dataset.truth, *annotators],
                area=settings.area,
                skeleton={n: replace(s, sigmas=()) for n, s in settings.skeletons.items()},
                gt_format=settings.gt_format,
                protocol=dataset.protocol.name,
                seed=seed,
            )
        cases = worst_cases(
            diagnosis, None if image_dir is None else Photos(dataset.truth, image_dir)
        )
        opening = Choice(level_near(diagnosis, OPENING_THRESHOLD), selectable=True)
    results = Results(diagnosis, comparison, calibration)
    if suffix == ".pdf":
        from posegauge.report.pdf import pdf_of

        content, problems = pdf_of(report_of(results, title, None, cases, appendix))
    else:
        from posegauge.report.html import html_of

        content, problems = html_of(report_of(results, title, opening, cases)), []
    write_whole(path, content)
    return results.warnings() + problems


def charts(
    result: Any,
    *,
    threshold: float = OPENING_THRESHOLD,
    area: str = "all",
    error: str | None = None,
) -> dict[str, altair.Chart]:
    """The report's charts by name, for a notebook or, with ``.save("chart.svg")``, for a paper.

    Args:
        result: of ``evaluate``, ``diagnose``, ``compare`` or ``calibrate``.
        threshold, area: of the chart "errors"; the nearest OKS threshold is taken.
        error: show this error alone there, in place of all, one on another.
    """
    require("report", "altair")
    import altair

    results, chosen = _results(result, None, {}), None
    if (diagnosis := results.diagnosis) is not None:
        view = choice("error", error, STEPS) or ALL_ERRORS
        chosen = Choice(
            level_near(diagnosis, number_within("threshold", threshold, 0, 1)),
            choice("area", area, diagnosis.area_ranges) or "all",
            view,
        )
    figures = figures_in(report_of(results, None, chosen).sections)
    return {figure.name: altair.Chart.from_dict(figure.spec) for figure in figures}


def _results(gt: Any, predictions: Any, options: Options) -> Results:
    if isinstance(gt, Calibration):
        if predictions is not None or any(value is not None for value in options.values()):
            raise TypeError("a calibration takes no predictions and no options")
        return Results(calibration=gt)
    if isinstance(gt, Diagnosis | Comparison):
        diagnosis = gt if isinstance(gt, Diagnosis) else gt.b
        as_evaluation(diagnosis.evaluation, predictions, options)
        return Results(diagnosis, gt if isinstance(gt, Comparison) else None)
    return Results(diagnose(gt, predictions, **options))
