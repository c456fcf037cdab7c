"""From a dataset to its cases, with as much as its sigmas and its protocol allow."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from posegauge._utils.text import ap_text, counted
from posegauge.dataset.dataset import Dataset
from posegauge.distances.pairing import RULES, pair_all
from posegauge.evaluation.display import departure_note, settings_lines
from posegauge.evaluation.result import Evaluation, matchings_of
from posegauge.model.problems import Problem, Scope
from posegauge.viewer.cases import Cases
from posegauge.viewer.pairing import OUTCOMES, Pairs, diagnosed_pairs, plain_pairs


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
    if dataset.truth.format in ("sleap", "nwb") and not dataset.truth.recast:
        note += " If this file holds them as well, name it twice."
    cases = Cases(dataset, [plain_pairs(category, None) for category in dataset.categories])
    return Model("", cases, warnings, notes=(note,))


def model_of(dataset: Dataset, name: str, letter: str) -> Model:
    warnings = dataset.checked(Scope.COMPLETENESS)
    if obstacle := next((p for p in dataset.problems if p.severity == "error"), None):
        note = f"OKS and the kinds of error are left out. {obstacle.message}"
        pairs, rules = _paired_by_distance(dataset, warnings)
        return Model(name, Cases(dataset, pairs, letter), warnings, notes=(note,), settings=rules)
    evaluation = Evaluation(dataset)
    warnings, figure = list(evaluation.warnings), f"AP {ap_text(evaluation.metrics['AP'])}"
    notes, settings = [departure_note(evaluation.settings)], settings_lines(evaluation.settings)
    if dataset.protocol.diagnosable:
        matchings = {matching.category: matching for matching in matchings_of(evaluation)}
        pairs = [
            diagnosed_pairs(dataset, matchings[category])
            if category in matchings
            else plain_pairs(category, np.full(len(category.poses), -1))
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
) -> tuple[list[Pairs], tuple[str, ...]]:
    """As ``distances`` pairs them, and its rules in words."""
    pairs, rules = [], []
    for category, pairing in zip(dataset.categories, pair_all(dataset), strict=True):
        owners, paired = np.full(len(category.poses), -1), pairing.partners >= 0
        truths = np.searchsorted(category.truths.rows, pairing.truths.rows)
        owners[pairing.partners[paired]] = truths[paired]
        pairs.append(plain_pairs(category, owners))
        warnings += pairing.problems
        rules += [f"Pairs: {RULES[rule]}." for rule in pairing.rules]
    return pairs, tuple(rules)


def _floor_lines(pairs: list[Pairs]) -> list[str]:
    ignored = list(OUTCOMES).index("ignored")
    small = sum(
        int(((p.outcomes[: len(p.category.truths)] == ignored) & ~p.category.truths.ignored).sum())
        for p in pairs
    )
    line = f"As in diagnose, {counted(small, 'labelled instance')} count as ignored for their size."
    return [line] if small else []
