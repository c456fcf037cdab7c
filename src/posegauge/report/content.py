"""Which sections a report has, and in what order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from posegauge._utils.text import counted
from posegauge.calibration.result import Calibration
from posegauge.comparison.result import Comparison
from posegauge.diagnosis.result import Diagnosis
from posegauge.drawing.charts.curves import Choice
from posegauge.evaluation.display import settings_lines
from posegauge.evaluation.result import dataset_of
from posegauge.model.problems import Problem
from posegauge.report import sections
from posegauge.report.blocks import Block, Points, Report, Section


@dataclass(frozen=True)
class Results:
    diagnosis: Diagnosis | None = None
    comparison: Comparison | None = None
    calibration: Calibration | None = None

    def warnings(self) -> list[Problem]:
        results = (self.diagnosis, self.comparison, self.calibration)
        return list(dict.fromkeys(w for result in results if result for w in result.warnings))

    def paths(self) -> set[str]:
        """Of the files that were read, as messages spell them."""
        pairs = self.calibration.annotator_pairs if self.calibration else []
        paths = {name for row in pairs for name in row["annotators"]}
        baseline = self.comparison.a if self.comparison else None
        for diagnosis in filter(None, (self.diagnosis, baseline)):
            dataset = dataset_of(diagnosis.evaluation)
            paths |= {
                side.source for side in (dataset.truth, dataset.predictions) if side is not None
            }
        return paths


def _notices(results: Results, settings: Mapping[str, Any]) -> list[Block]:
    """The warnings, if any, and the settings; without folders, as a report is sent to others."""
    paths = results.paths() | {
        category["sigmas_from"] for category in settings["per_category"].values()
    }

    def private(text: str) -> str:
        for path in sorted(paths, key=len, reverse=True):
            text = text.replace(path, PurePath(path).name or path)
        return text

    warnings = [private(f"{w.message} [{w.code}]") for w in results.warnings()]
    notes = private(" ".join(settings_lines(settings)))
    if not warnings:
        return [Points("notes", [f"{notes} No warnings."])]
    return [Points("warnings", warnings), Points("notes", [notes])]


def _name(diagnosis: Diagnosis) -> str:
    predictions = dataset_of(diagnosis.evaluation).predictions
    return "" if predictions is None else PurePath(predictions.source).name


def report_of(
    results: Results,
    title: str | None,
    choice: Choice | None,
    cases: Section | None = None,
    appendix: bool = False,
) -> Report:
    diagnosis, comparison, calibration = results.diagnosis, results.comparison, results.calibration
    warnings = results.warnings()
    if diagnosis is None:
        assert calibration is not None
        section = sections.calibration_section(calibration, _notices(results, calibration.settings))
        subtitle = f"{counted(calibration.pairs, 'pair')} of instances"
        return Report(title or section.title, subtitle, [section], warnings)
    parts = [sections.summary(diagnosis, _notices(results, diagnosis.settings))]
    if diagnosis.ap is not None:
        parts += [
            sections.curve_section(diagnosis, choice),
            *sections.breakdown_sections(diagnosis),
        ]
        parts += [cases] if cases else []
    if comparison is not None:
        parts.append(
            sections.comparison_section(comparison, (_name(comparison.a), _name(comparison.b)))
        )
    if calibration is not None:
        parts.append(sections.calibration_section(calibration))
    if appendix and diagnosis.ap is not None:
        parts.append(sections.appendix(diagnosis))
    dataset = dataset_of(diagnosis.evaluation)
    truths = sum(int((~category.truths.ignored).sum()) for category in dataset.categories)
    predictions = sum(len(category.poses) for category in dataset.categories)
    subtitle = (
        f"{_name(diagnosis)} against {PurePath(dataset.truth.source).name}: "
        f"{counted(predictions, 'prediction')} and {counted(truths, 'labelled instance')} in "
        f"{counted(int(dataset.included.sum()), 'image')}"
    )
    return Report(title or "Pose estimation report", subtitle, parts, warnings)
