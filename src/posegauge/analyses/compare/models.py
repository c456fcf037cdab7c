"""The two models of a comparison, with all that is known of each."""

from __future__ import annotations

from typing import NamedTuple

from posegauge.analyses.angles.api import measure_dataset_angles
from posegauge.analyses.angles.result import Angles
from posegauge.analyses.diagnose.result import Diagnosis
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.figures import Figures, Measuring, on_all_frames
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.sources import datasets_in
from posegauge.engine.chance import Resampling
from posegauge.model.inputs import model_name
from posegauge.model.problems import Problem

Finished = Evaluation | Diagnosis | Distances | Angles


class Model(NamedTuple):
    """One side's results. An evaluation needs sigmas; a diagnosis is here only if it was given."""

    figures: Figures
    measured: Distances | Angles
    evaluation: Evaluation | None
    diagnosis: Diagnosis | None

    @property
    def dataset(self) -> Dataset:
        return self.figures.dataset

    @property
    def name(self) -> str:
        predictions = self.dataset.predictions
        assert predictions is not None
        return model_name(predictions)

    def warnings(self, deciding: str) -> list[Problem]:
        results = (self.evaluation, self.measured, self.figures.result(deciding))
        return [warning for result in filter(None, results) for warning in result.warnings]


def build_model(
    side: Dataset | Finished, resampling: Resampling, measuring: Measuring, *, with_ap: bool
) -> Model:
    """Compute what a comparison needs of one side, and keep what that has already."""
    given = datasets_in(side)[-1]
    dataset, evaluation, diagnosis, evidence = on_all_frames(given), None, None, None
    known = side if dataset is given else None
    if with_ap:
        if isinstance(known, Diagnosis):
            evaluation, diagnosis = known.evaluation, known
        else:
            evaluation = known if isinstance(known, Evaluation) else None
            evaluation = evaluation or Evaluation(dataset, in_full=True)
        evidence = {matching.category.name: matching.evidence for matching in evaluation.matchings}
    kept = side if isinstance(side, Distances | Angles) else None
    if isinstance(side, Distances) and measuring.given():
        # The options that are not given anew stay as the result has them.
        kept, measuring = None, _measuring(side)._replace(**measuring.given())
    figures = Figures(dataset, resampling, kept, evidence, measuring)
    return Model(figures, figures.measured, evaluation, diagnosis)


def measured_like(
    given: Distances | Angles, side: Dataset | Finished, group_by: str | None
) -> Finished:
    """Measure a side as a given result was, where it had to be joined anew with the other."""
    if not isinstance(side, Dataset):
        return side
    if isinstance(given, Angles):
        return measure_dataset_angles(side, group_by)
    return Figures(side, Resampling(group_by=group_by), measuring=_measuring(given)).distances


def _measuring(distances: Distances) -> Measuring:
    return Measuring(*(distances.settings[name] for name in Measuring._fields))
