"""Which sections a report has, and in what order."""

from __future__ import annotations

from collections.abc import Iterator

from posegauge._utils.text import counted
from posegauge.analyses.diagnose.charts.curves import Choice
from posegauge.analyses.result import Result
from posegauge.dataset.wording import settings_lines
from posegauge.model.warnings import merged, singles
from posegauge.output.blocks import Lines, Report, Section, laid_out, warning_lines
from posegauge.output.paths import ShortPaths
from posegauge.report.gathering import Results
from posegauge.report.illustrator import Illustrator
from posegauge.report.sections import diagnosis as diagnosis_sections
from posegauge.report.sections.angles import angles_section
from posegauge.report.sections.calibration import calibration_section
from posegauge.report.sections.cases import cases_section
from posegauge.report.sections.comparison import comparison_section
from posegauge.report.sections.distances import distances_section, largest_errors_section
from posegauge.report.sections.explanation import explanation_section
from posegauge.report.sections.labels import labels_section
from posegauge.report.sections.slices import slices_section, videos_section
from posegauge.report.sections.summary import subtitle, summary_section
from posegauge.report.sections.tuning import tuning_section
from posegauge.report.sections.warnings import first_of_each_kind, further_warnings

# A section, and the result whose further warnings end it.
Warned = tuple[Section, Result | None]


def compose_report(
    results: Results,
    title: str | None,
    choice: Choice | None,
    illustrator: Illustrator | None = None,
    appendix: bool = False,
) -> Report:
    """Put the sections in order. Without an ``illustrator``, no cases are drawn."""
    short, warnings = ShortPaths(results.paths()), results.warnings()
    if results.dataset is None:
        return _calibration_report(results, title, short)
    shown, sections = list(warnings), []
    for section, result in _sections(results, choice, illustrator, appendix):
        stated = {warning.text for warning in singles(shown)}
        own = singles(result.warnings if result else ())
        shown += (further := merged(warning for warning in own if warning.text not in stated))
        sections.append(section._replace(blocks=[*section.blocks, first_of_each_kind(further)]))
    sections = [_shortened(section, short) for section in (*sections, *further_warnings(shown))]
    return Report(title or "Pose estimation report", short(subtitle(results)), sections, warnings)


def _sections(
    results: Results, choice: Choice | None, illustrator: Illustrator | None, appendix: bool
) -> Iterator[Warned]:
    distances, diagnosis = results.distances, results.diagnosis
    if diagnosis is not None and diagnosis.ap is None:
        diagnosis = None
    opens_with_ap = results.headline_diagnosis is not None
    yield summary_section(results), None
    if results.comparison:
        yield comparison_section(results.comparison), None
    if results.tuning:
        yield tuning_section(results.tuning), results.tuning
    if distances and distances.per_video and "video" not in results.error_slices:
        yield videos_section(distances), None
    if distances and (results.slices or results.error_slices):
        yield slices_section(results.slices, results.error_slices, distances.style), None
    if distances and not opens_with_ap:
        yield distances_section(distances, opens=True), None
        if illustrator:
            yield largest_errors_section(distances, illustrator), None
    if results.explanation:
        yield explanation_section(results.explanation), None
    if diagnosis:
        if not opens_with_ap:
            yield diagnosis_sections.overview_section(diagnosis), diagnosis
        yield diagnosis_sections.curve_section(diagnosis, choice), None
        yield from ((section, None) for section in diagnosis_sections.breakdown_sections(diagnosis))
        if illustrator:
            yield cases_section(diagnosis, illustrator), None
    if distances and opens_with_ap:
        yield distances_section(distances, opens=False), None
    if angles := results.angles:
        yield angles_section(angles, results.angle_comparison, opens=not distances), angles
    if illustrator and results.audit and results.dataset:
        yield labels_section(results.audit, results.dataset, illustrator), results.audit
    if results.calibration:
        yield calibration_section(results.calibration), None
    if diagnosis and appendix:
        yield diagnosis_sections.appendix(diagnosis), None


def _shortened(section: Section, short: ShortPaths) -> Section:
    return section._replace(blocks=[short.block(block) for block in laid_out(section.blocks)])


def _calibration_report(results: Results, title: str | None, short: ShortPaths) -> Report:
    calibration, warnings = results.calibration, results.warnings()
    assert calibration is not None
    notes = " ".join(settings_lines(calibration.settings) + ([] if warnings else ["No warnings."]))
    lead = [warning_lines(singles(warnings)), Lines("notes", [notes])]
    section = calibration_section(calibration, lead)
    pairs = f"{counted(calibration.pairs, 'pair')} of instances"
    return Report(title or section.title, pairs, [_shortened(section, short)], warnings)
