"""From a dataset to its cases, with as much as its sigmas and its protocol allow."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from posegauge._utils.text import ap_text
from posegauge.analyses.distances.pairing import RULES, pair_all
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import without_split
from posegauge.dataset.wording import departure_note, settings_lines
from posegauge.model.keywords import for_the_reader
from posegauge.model.problems import Problem, Scope
from posegauge.viewer.cases import Cases
from posegauge.viewer.pairing import CategoryCases, diagnosed_pairs, plain_pairs


@dataclass(frozen=True)
class Model:
    """``notes`` say what is left out and why, and ``settings`` how the cases were made."""

    name: str
    cases: Cases
    warnings: list[Problem]
    figure: str = ""
    notes: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()


class Models(dict[str, Model]):
    """Those that are shown, by letter: one or two, or for labels alone one without predictions."""

    @property
    def dataset(self) -> Dataset:
        return self["a"].cases.dataset

    @property
    def with_predictions(self) -> list[Model]:
        return [model for model in self.values() if model.cases.dataset.predictions is not None]

    @cached_property
    def all_labels(self) -> Cases:
        """The labels alone, whatever the split and the keypoints that the models have."""
        if self.dataset.predictions is None and self.dataset.included.all():
            return self["a"].cases
        labels = without_split(replace(self.dataset, predictions=None))
        return _label_cases(labels, len(labels.categories) if self.lack_keypoints else 0)

    @property
    def lack_keypoints(self) -> bool:
        """Whether the models are shown on fewer keypoints than the labels have."""
        return any(category.left_out for category in self.dataset.categories)

    def cases_named(self, name: str) -> dict[str, tuple[Cases, int]]:
        """Find a case in each model that has it. Both may have made the same lone prediction."""
        found = {key: model.cases.find(name) for key, model in self.items()}
        if (case := found.get(name[:1])) is not None:
            own = self[name[0]].cases
            if own.name(case) != name:
                return self.cases_named(own.name(case))
            found |= {key: own.twin(case, m.cases) for key, m in self.items() if key != name[0]}
        return {key: (self[key].cases, case) for key, case in found.items() if case is not None}


def labels_alone(dataset: Dataset) -> Model:
    warnings = dataset.checked(Scope.LABELS | Scope.PIXELS)
    note = (
        "This file holds predictions, which are shown as if they were labels."
        if dataset.truth.recast
        else "These are labels alone. Name a model's predictions too, to see its errors."
    )
    if dataset.truth.format.holds_both_sides and not dataset.truth.recast:
        note += " If this file holds them as well, name it twice."
    return Model("", _label_cases(dataset), warnings, notes=(note,))


def _label_cases(dataset: Dataset, first_skeleton: int = 0) -> Cases:
    pairs = [plain_pairs(category, None, predicted=False) for category in dataset.categories]
    return Cases(dataset, pairs, first_skeleton=first_skeleton)


def build_model(dataset: Dataset, name: str, letter: str) -> Model:
    warnings = dataset.checked(Scope.COMPLETENESS)
    if obstacle := next((p for p in dataset.problems if p.severity == "error"), None):
        note = f"OKS and the kinds of error are left out. {obstacle.message}"
        pairs, rules = _paired_by_distance(dataset, warnings)
        return Model(name, Cases(dataset, pairs, letter), warnings, notes=(note,), settings=rules)
    evaluation = Evaluation(dataset)
    warnings, figure = list(evaluation.warnings), f"AP {ap_text(evaluation.metrics['AP'])}"
    notes, settings = [departure_note(evaluation.settings)], settings_lines(evaluation.settings)
    if dataset.protocol.diagnosable:
        matchings = {matching.category: matching for matching in evaluation.matchings}
        pairs = [
            diagnosed_pairs(dataset, matchings[category])
            if category in matchings
            else plain_pairs(category, None)
            for category in dataset.categories
        ]
    else:
        pairs, rules = _paired_by_distance(dataset, warnings)
        settings += rules
        figure += f" ({dataset.protocol.name})"
        notes.append(
            f"Errors are in pixels, as the {dataset.protocol.name} protocol has no kinds of "
            "error. To see those and OKS, add --protocol coco, and --sigmas if the skeleton has "
            "none."
        )
    cases, said = Cases(dataset, pairs, letter), tuple(map(for_the_reader, filter(None, notes)))
    return Model(name, cases, warnings, figure, said, tuple(settings))


def _paired_by_distance(
    dataset: Dataset, warnings: list[Problem]
) -> tuple[list[CategoryCases], tuple[str, ...]]:
    """As ``distances`` pairs them, and its rules in words."""
    pairs, rules = [], []
    for category, pairing in zip(dataset.categories, pair_all(dataset), strict=True):
        pairs.append(plain_pairs(category, pairing.pairs))
        warnings += pairing.problems
        rules += [f"Pairs: {RULES[rule]}." for rule in pairing.rules]
    return pairs, tuple(rules)
