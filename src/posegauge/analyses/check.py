"""``check``: every problem in the input at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.hints import Unpack
from posegauge._utils.text import counted, listed
from posegauge.analyses.angles.api import measure_angles
from posegauge.analyses.distances.api import measure_distances
from posegauge.analyses.result import Result
from posegauge.analyses.scoring.api import score
from posegauge.dataset.dataset import Dataset, has_sigmas, lacks_sigmas, sigma_warnings
from posegauge.dataset.loading import with_folders_read
from posegauge.dataset.options import Options
from posegauge.dataset.preparation import narrowed, prepare_truth, with_predictions
from posegauge.dataset.sources import find_sources
from posegauge.dataset.stating import stated_settings
from posegauge.io.reading import read_predictions
from posegauge.io.source import files_opened
from posegauge.model.faults import noting
from posegauge.model.needs import Needs
from posegauge.model.problems import Problem, Scope, declared, within
from posegauge.model.warnings import by_harm, singles
from posegauge.output.blocks import Block, Lines, Text

_MOST_NAMES = 30
_OF_FRACTIONS = ("image-size-missing", "coordinates-normalized")


def check(gt: Any, predictions: Any = None, **options: Unpack[Options]) -> list[Problem]:
    """List every problem in the input, errors first. It takes what ``load`` takes.

    Nothing is raised for bad input. It needs no sigmas.

    Example:
        >>> import posegauge
        >>> posegauge.check("gt.json", "model_a.json")
        []
        >>> posegauge.check("gt.json", [{"image_id": 999, "keypoints": [0] * 51}])[0].code
        'image-unknown'
    """
    return inspect(gt, predictions, options).problems


class Inspection(Result):
    """What the command ``check`` prints."""

    title = "Problems in the input"

    def __init__(
        self, dataset: Dataset | None, problems: Iterable[Problem], files: Iterable[Path]
    ) -> None:
        self.problems = by_harm(dict.fromkeys(singles(problems)))
        settings = stated_settings(dataset) if dataset else {}
        super().__init__([dataset] if dataset else [], settings, (), files)

    def to_dict(self) -> dict[str, Any]:
        errors, warnings = ([p.to_dict() for p in self._of(kind)] for kind in ("error", "warning"))
        document = self._document(errors=errors)
        return document | {"warnings": warnings, "settings": self.settings or None}

    def blocks(self) -> list[Block]:
        errors, warnings = (counted(len(self._of(kind)), kind) for kind in ("error", "warning"))
        total = f"{errors} and {warnings}." if self.problems else "No problems found."
        contents = [line for dataset in self.datasets for line in _contents(dataset)]
        return [Text(total), *map(_listing, self.problems), Lines("notes", contents)]

    def next_step(self) -> str:
        if self._of("error") or not self.datasets:
            return "mend the errors, and check again."
        dataset = self.dataset
        if dataset.predictions is None:
            if dataset.dimensions == 2:
                return "'posegauge audit' finds the labels that are probably wrong."
            return "give an estimate too, to check how the two are paired."
        command = {1: "angles", 2: "evaluate", 3: "distances"}[dataset.dimensions]
        return f"'posegauge {command}' gives the figures."

    def records(self) -> list[Row]:
        return [{**p.to_dict(), "examples": "; ".join(p.examples)} for p in self.problems]

    def record_columns(self) -> Sequence[str]:
        return "severity", "code", "count", "message", "examples"

    def _of(self, severity: str) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == severity]


def inspect(gt: Any, predictions: Any, options: Options) -> Inspection:
    """Read as far as each side can be read, so that one side's fault hides none of the other's."""
    problems: list[Problem] = []
    dataset = loaded = None
    with files_opened() as files:
        sources = find_sources(gt, [predictions], options, Needs(0, 1, all_labels=True))
        labels, models, settings = sources
        models = [m.predictions if isinstance(m, Dataset) else m for m in models]
        with noting(problems):
            labels, models = with_folders_read(labels, models, settings)
            dataset = prepare_truth(labels, settings)
        for model in models:
            with noting(problems):
                truth = dataset.truth if dataset else None
                loaded = read_predictions(model, settings.pred_format, settings.threads, truth)
    if dataset is not None and loaded is not None:
        with noting(problems):
            dataset = with_predictions(dataset, loaded)
    if dataset is not None:
        problems += _problems(dataset, has_model=bool(models))
    return Inspection(dataset, problems, files)


def _problems(dataset: Dataset, *, has_model: bool) -> list[Problem]:
    """List the input's problems, and if it can be scored, those that only scoring shows."""
    if dataset.dimensions != 2:
        problems = within(dataset.problems, Scope.COMPLETENESS | Scope.LABELS)
    elif lacks_sigmas(dataset):
        # Labels alone are fine without sigmas, and errors in pixels need no scores.
        problems = within(dataset.problems, Scope.COMPLETENESS | Scope.LABELS | Scope.PIXELS)
        problems += sigma_warnings(dataset) if has_model else []
        areas = declared(dataset.problems, Scope.AREAS | Scope.MATCHING | Scope.PARITY)
        problems += [] if has_model else areas
    else:
        problems = list(dataset.problems)
    if not has_model and dataset.truth.normalized:
        # Alone, a table of fractions is in order: the labels may bring the images' sizes.
        problems = [p for p in problems if p.code not in _OF_FRACTIONS]
    if dataset.predictions is None or any(problem.severity == "error" for problem in problems):
        return problems
    with noting(problems):
        if dataset.dimensions == 2 and has_sigmas(dataset):
            return list(score(dataset).warnings)
        measure = measure_angles if dataset.dimensions == 1 else measure_distances
        problems += measure(narrowed(dataset, dataset.seen)).warnings
    return problems


def _listing(problem: Problem) -> Lines:
    examples = list(problem.examples if problem.count > 1 else ())
    if 0 < len(examples) < problem.count:
        examples.append(f"and {problem.count - len(examples):,} more")
    return Lines("warnings", [str(problem), *(f"    {example}" for example in examples)])


def _contents(dataset: Dataset) -> list[str]:
    if dataset.dimensions != 2:
        return _recordings(dataset)
    truth, predictions = dataset.truth, dataset.predictions
    lines = [
        f"{truth.source}: {counted(len(truth), 'annotation')} in "
        f"{counted(len(truth.images), 'image')}"
    ]
    for category in dataset.categories:
        if len(category.truths):
            skeleton = category.skeleton
            sigmas = f"sigmas from {category.sigma_origin}" if skeleton.sigmas else "no sigmas"
            lines.append(
                f"  {category.name}: {counted(len(skeleton.keypoints), 'keypoint')}, "
                f"{counted(len(skeleton.flip_pairs), 'left/right pair')}, {sigmas}"
            )
    if predictions is not None:
        lines.append(f"{predictions.source}: {counted(len(predictions), 'prediction')}")
    return lines


def _recordings(dataset: Dataset) -> list[str]:
    truth, predictions = dataset.truth, dataset.predictions
    names = [name for own in dataset.keypoints.values() for name in own]
    what = counted(len(names), "angle" if dataset.dimensions == 1 else "3D keypoint")
    unit = f"in {dataset.unit}" if dataset.unit else "without a unit"
    if predictions is None:
        frames = counted(len(truth.images), "frame")
        unit = f"in {stated}" if truth.conversion and (stated := truth.conversion[0]) else unit
        return [f"{truth.source}: {frames} of {what}, {unit}: {listed(names, _MOST_NAMES)}."]
    frames = counted(int(dataset.included.sum()), "frame")
    return [
        f"{predictions.source} is measured against {truth.source} in {frames} of {what}, {unit}: "
        f"{listed(names, _MOST_NAMES)}.",
        dataset.timing.sentence(),
    ]
