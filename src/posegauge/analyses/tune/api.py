"""``tune``: choosing the figure, cross-validating the steps, and making the recipe."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from posegauge._utils.hints import Unpack
from posegauge._utils.text import quoted
from posegauge.analyses.figures import Figures, why_not_ap
from posegauge.analyses.tune.batch import Batch
from posegauge.analyses.tune.datasets import Mended, ranking_scores, with_mended, written_points
from posegauge.analyses.tune.examples import Examples
from posegauge.analyses.tune.fingerprints import fingerprints
from posegauge.analyses.tune.fitting import Sample, cross_validate, fit_for_good
from posegauge.analyses.tune.recipe import CategoryRecipe, Recipe, predicted_id
from posegauge.analyses.tune.result import Finding, Trial, Tuning, has_enough
from posegauge.analyses.tune.steps import STEPS, Rescore, Step
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.dataset.loading import load_model
from posegauge.dataset.options import Options
from posegauge.dataset.other_rules import by_coco_rules
from posegauge.engine.chance import RESAMPLES, Estimate, Resampling, difference
from posegauge.model.arguments import choice, invalid, number_within
from posegauge.model.problems import Problem, Scope, raise_errors, refusal
from posegauge.model.protocol import ScoreRule

PRECISION = 0.9


def tune(
    gt: Any,
    predictions: Any = None,
    *,
    steps: str | Sequence[str] | None = None,
    target_precision: float = PRECISION,
    resamples: int = RESAMPLES,
    seed: int = 0,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> Tuning:
    """Fit the remedies that need no training, and say what they gain on images not fitted on.

    The figure is AP, or the capped error without sigmas. If the gain is beyond chance, the result
    has a ``recipe`` for any later output of the model.

    Args:
        gt, predictions, options: as for ``load``. A project gives its held-out frames.
        steps: which to try, of "shift", "join", "fill", "suppress" and "rescore"; by default all.
        target_precision: the result gives the new score from which this precision holds.
        resamples, seed, group_by: as for ``compare``. The seed also deals the folds.

    Raises:
        InputError: if the input cannot be scored, or is 3D.

    Example:
        >>> import posegauge
        >>> tuning = posegauge.tune("gt.json", "model_a.json")
        >>> tuning.verdict, tuning.after > tuning.before
        ('better', True)
    """
    kinds, resampling = _kinds(steps), Resampling.of(resamples, seed, group_by)
    precision = number_within("The target precision", target_precision, 0.01, 1)
    given, without_ap = _figures(load_model(gt, predictions, options), resampling)
    dataset, name = given.dataset, "capped_error" if without_ap else "AP"
    if without_ap:
        kinds = _without_sigmas(kinds, without_ap)
    warnings = [*(given.distances.warnings if without_ap else dataset.problems), *_cuts(dataset)]
    before = _estimate(given, name)
    if before.value is None or not has_enough(dataset, given.units):
        findings = [Finding(kind.name, "It was not tried.", "", None, False) for kind in kinds]
        trial = Trial(difference(before, before), findings, without_ap)
        return Tuning(given, trial, None, precision, warnings)

    samples = [_sample(given, category, bool(without_ap)) for category in dataset.categories]
    stages = cross_validate(samples, kinds, resampling.seed)
    figures = [given]
    for kind, earlier, batches in zip(kinds, stages, stages[1:], strict=False):
        if batches is earlier:
            figures.append(figures[-1])
            continue
        mended = {
            category.name: Mended.of(batch, written_points(category))
            for category, batch in zip(dataset.categories, batches, strict=True)
        }
        figures.append(Figures(with_mended(dataset, mended, rescored=kind is Rescore), resampling))
    estimates = [before, *(_estimate(own, name) for own in figures[1:])]
    change = difference(before, estimates[-1])
    fits = (
        fit_for_good(samples, kinds, stages, resampling.seed) if change.verdict == "better" else []
    )
    findings = []
    for place, kind in enumerate(kinds):
        gain = (estimates[place + 1].value or 0) - (estimates[place].value or 0)
        found = [
            (category.name, step, stages[place][index])
            for index, category in enumerate(dataset.categories if fits else ())
            if (step := fits[index][place]) is not None and not step.is_stand_in
        ]
        findings.append(_finding(kind, -gain if without_ap else gain, found, len(samples) > 1))
    trial = Trial(change, findings, without_ap, figures[-1])
    recipe = _recipe(dataset, fits, trial) if any(finding.kept for finding in findings) else None
    return Tuning(given, trial, recipe, precision, warnings)


def _estimate(figures: Figures, name: str) -> Estimate:
    # Removing duplicates is a gain here, so the guard against predicting less is off.
    statistic = replace(figures.statistic(name), placing=None)
    return Estimate(statistic, figures.units, figures.resampling)


def _kinds(steps: str | Sequence[str] | None) -> list[type[Step]]:
    if steps is None:
        return list(STEPS.values())
    texts = [steps] if isinstance(steps, str) else steps
    names = [name for text in texts for name in re.split(r"[,;+\s]+", str(text)) if name]
    if not (chosen := {choice("A step of --steps", name, STEPS) for name in names}):
        raise invalid("--steps", steps, f"some of {', '.join(STEPS)}")
    return [kind for name, kind in STEPS.items() if name in chosen]


def _without_sigmas(kinds: Sequence[type[Step]], reason: str) -> list[type[Step]]:
    if usable := [kind for kind in kinds if not kind.needs_sigmas]:
        return usable
    raise refusal(
        "sigmas-missing",
        f"The step {kinds[0].name} bears on AP alone, which cannot decide here, since {reason}. "
        "Give --sigmas or --skeleton, or use --steps shift,fill.",
    )


def _figures(dataset: Dataset, resampling: Resampling) -> tuple[Figures, str | None]:
    """Put the dataset under the rules that judge the steps; also say why not by AP, if so."""
    dataset.checked(Scope.PIXELS)
    _require_held_out(dataset)
    figures, protocol = Figures(dataset, resampling), dataset.protocol
    if protocol.tool is None:
        reason = why_not_ap([figures])
    else:
        figures = Figures(
            by_coco_rules(
                dataset,
                f"Tuning is judged by COCO's rules, so it starts from COCO's AP and not from "
                f"{protocol.tool.title}'s. 'posegauge explain' shows how the two differ.",
            ),
            resampling,
        )
        reason = why_not_ap([figures])
        origins = {category.sigma_origin for category in figures.dataset.categories}
        if protocol.pixel_pairs and protocol.sigmas and protocol.sigmas.origin in origins:
            reason = f"the sigmas are only {protocol.sigmas.origin}"
    if reason:
        return Figures(dataset, resampling), reason
    raise_errors(figures.dataset.problems)
    return figures, None


def _require_held_out(dataset: Dataset) -> None:
    origin = dataset.truth.origin
    if origin.get("split") in ("train", "all"):
        raise refusal(
            "split-not-held-out",
            f"{dataset.truth.source}: the split {quoted(origin['split'])} has frames that the "
            "model was trained on, and its errors there are unlike those on new ones. Tune a run "
            "that has held-out frames, with --split test or --split val.",
        )


def _cuts(dataset: Dataset) -> list[Problem]:
    settings = dataset.settings
    cuts = {"--min-score": settings.min_score, "--oks-nms": settings.oks_nms}
    if not (flags := [f"{flag} {value:g}" for flag, value in cuts.items() if value is not None]):
        return []
    message = (
        f"The steps are fitted on what {' and '.join(flags)} leaves, and a recipe does not make "
        "that cut. Make it too wherever the recipe is applied."
    )
    return [Problem("recipe-after-cut", message)]


def _sample(given: Figures, category: JoinedCategory, by_error: bool) -> Sample:
    """Gather a category's predictions and labels, paired as ``distances`` pairs them."""
    dataset, distances, truths = given.dataset, given.distances, category.truths
    points = distances.measured.labelled.take(distances.measured.on_instances)
    rows = np.full(len(dataset.truth), -1)
    rows[points.truths] = points.predictions
    own = rows[truths.rows]
    partners = np.where(own >= 0, np.searchsorted(category.poses.rows, own), -1)
    skeleton = replace(category.skeleton, sigmas=()) if by_error else category.skeleton
    cap = distances.limits.error_cap if by_error else None
    scores, images = ranking_scores(dataset, category), category.poses.images
    batch = Batch.of(written_points(category), scores, images)
    examples = Examples(skeleton, dataset.protocol, truths, partners, cap)
    return Sample(batch, examples, given.units.of_images)


def _finding(
    kind: type[Step], gain: float, found: Sequence[tuple[str, Step, Batch]], named: bool
) -> Finding:
    if not found:
        unsure = "It may gain, but that is not shown beyond chance."
        return Finding(kind.name, unsure if gain >= 0.001 else kind.nothing, "", gain, False)
    name, step, batch = max(found, key=lambda own: len(own[2]))
    text = step.describe(batch)
    if named:
        more = f" It also mends {len(found) - 1} more of the categories." if found[1:] else ""
        text = f"{name}: {text}{more}"
    return Finding(kind.name, text, step.remedy(), gain, True)


def _recipe(dataset: Dataset, fits: Sequence[Sequence[Step | None]], trial: Trial) -> Recipe:
    categories = [
        CategoryRecipe(
            predicted_id(dataset, category),
            category.name,
            replace(category.skeleton, sigmas=()) if trial.without_ap else category.skeleton,
            [step for step in steps if step is not None],
        )
        for category, steps in zip(dataset.categories, fits, strict=True)
    ]
    protocol, rule = dataset.protocol.name, cast(ScoreRule, dataset.score_rule)
    return Recipe(
        categories, protocol, rule, fingerprints(dataset), trial.estimate(), dataset.files
    )
