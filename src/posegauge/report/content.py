"""Which sections a report has, and in what order."""

from __future__ import annotations

from posegauge._utils.text import counted
from posegauge.analyses.diagnose.charts.curves import Choice
from posegauge.analyses.result import Result
from posegauge.dataset.wording import settings_lines
from posegauge.output.blocks import Lines, Report, Section
from posegauge.output.paths import ShortPaths
from posegauge.report.gathering import Results
from posegauge.report.illustrator import Illustrator
from posegauge.report.sections import diagnosis as diagnosis_sections
from posegauge.report.sections.calibration import calibration_section
from posegauge.report.sections.cases import cases_section
from posegauge.report.sections.comparison import comparison_section
from posegauge.report.sections.distances import distances_section, largest_errors_section
from posegauge.report.sections.explanation import explanation_section
from posegauge.report.sections.labels import labels_section
from posegauge.report.sections.slices import slices_section
from posegauge.report.sections.summary import subtitle, summary_section, warning_blocks


def compose_report(
    results: Results,
    title: str | None,
    choice: Choice | None,
    illustrator: Illustrator | None = None,
    appendix: bool = False,
) -> Report:
    """Without an ``illustrator``, no cases are drawn."""
    dataset, diagnosis, distances = results.dataset, results.diagnosis, results.distances
    short, warnings = ShortPaths(results.paths()), results.warnings()
    if dataset is None or distances is None:
        return _calibration_report(results, title, short)
    stated = set(warnings)

    def warned(section: Section, result: Result) -> Section:
        """With those of its result's warnings that do not stand further up."""
        further = [warning for warning in result.warnings if warning not in stated]
        stated.update(further)
        return section._replace(blocks=[*section.blocks, *warning_blocks(further, short)])

    sections = [summary_section(results, short)]
    if results.comparison is not None:
        sections.append(comparison_section(results.comparison))
    if results.slices or results.pixel_slices:
        sections.append(slices_section(results.slices, results.pixel_slices))
    in_pixels = results.headline_diagnosis is None
    pixels = warned(distances_section(distances, opens=in_pixels), distances)
    if in_pixels:
        sections.append(pixels)
        sections += [largest_errors_section(distances, illustrator)] if illustrator else []
    if results.explanation is not None:
        sections.append(explanation_section(results.explanation, short))
    if diagnosis is not None and diagnosis.ap is not None:
        if in_pixels:
            sections.append(
                warned(diagnosis_sections.overview_section(diagnosis, short), diagnosis)
            )
        sections.append(diagnosis_sections.curve_section(diagnosis, choice))
        sections += diagnosis_sections.breakdown_sections(diagnosis)
        sections += [cases_section(diagnosis, illustrator)] if illustrator else []
    if not in_pixels:
        sections.append(pixels)
    if illustrator is not None and results.audit is not None:
        labels = labels_section(results.audit, dataset, illustrator, short)
        sections.append(warned(labels, results.audit))
    if results.calibration is not None:
        sections.append(calibration_section(results.calibration, short))
    if appendix and diagnosis is not None and diagnosis.ap is not None:
        sections.append(diagnosis_sections.appendix(diagnosis))
    return Report(title or "Pose estimation report", subtitle(results, short), sections, warnings)


def _calibration_report(results: Results, title: str | None, short: ShortPaths) -> Report:
    calibration, warnings = results.calibration, results.warnings()
    assert calibration is not None
    notes = " ".join(
        settings_lines(calibration.settings) + (["No warnings."] if not warnings else [])
    )
    lead = [*warning_blocks(warnings, short), Lines("notes", [short(notes)])]
    section = calibration_section(calibration, short, lead)
    pairs = f"{counted(calibration.pairs, 'pair')} of instances"
    return Report(title or section.title, pairs, [section], warnings)
