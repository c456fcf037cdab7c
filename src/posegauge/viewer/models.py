"""From a dataset to its cases, with as much as its sigmas and its protocol allow."""

from __future__ import annotations

from dataclasses import dataclass

from posegauge._utils.text import ap_text, counted
from posegauge.analyses.distances.pairing import RULES, pair_all
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.wording import departure_note, settings_lines
from posegauge.model.problems import Problem, Scope
from posegauge.viewer.cases import Cases
from posegauge.viewer.pairing import OUTCOMES, Outcomes, diagnosed_pairs, plain_pairs


@dataclass(frozen=True)
class Model:
    """``notes`` say what is left out and why, and ``settings`` how the cases were made."""

    name: str
    cases: Cases
    warnings: list[Problem]
    figure: str = ""
    notes: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()


def labels_alone(dataset: Dataset) -> Model:
    warnings = dataset.checked(Scope.LABELS)
    note = (
        "This file holds predictions, which are shown as if they were labels."
        if dataset.truth.recast
        else "These are labels alone. Name a model's predictions too, to see its errors."
    )
    if dataset.truth.format.holds_both_sides and not dataset.truth.recast:
        note += " If this file holds them as well, name it twice."
    cases = Cases(
        dataset, [plain_pairs(category, None, predicted=False) for category in dataset.categories]
    )
    return Model("", cases, warnings, notes=(note,))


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
        settings += _floor_lines(pairs)
    else:
        pairs, rules = _paired_by_distance(dataset, warnings)
        settings += rules
        figure += f" ({dataset.protocol.name})"
        notes.append(
            f"Errors are in pixels, as the {dataset.protocol.name} protocol has no kinds of "
            "error. To see those and OKS, add --protocol coco, and --sigmas if the skeleton has "
            "none."
        )
    cases, said = Cases(dataset, pairs, letter), tuple(filter(None, notes))
    return Model(name, cases, warnings, figure, said, tuple(settings))


def _paired_by_distance(
    dataset: Dataset, warnings: list[Problem]
) -> tuple[list[Outcomes], tuple[str, ...]]:
    """As ``distances`` pairs them, and its rules in words."""
    pairs, rules = [], []
    for category, pairing in zip(dataset.categories, pair_all(dataset), strict=True):
        pairs.append(plain_pairs(category, pairing.pairs))
        warnings += pairing.problems
        rules += [f"Pairs: {RULES[rule]}." for rule in pairing.rules]
    return pairs, tuple(rules)


def _floor_lines(pairs: list[Outcomes]) -> list[str]:
    ignored = list(OUTCOMES).index("ignored")
    small = sum(
        int(((p.outcomes[: len(p.category.truths)] == ignored) & ~p.category.truths.ignored).sum())
        for p in pairs
    )
    line = f"As in diagnose, {counted(small, 'labelled instance')} count as ignored for their size."
    return [line] if small else []
