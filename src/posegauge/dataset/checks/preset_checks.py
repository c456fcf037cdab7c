"""What to know of a preset's sigmas. That matters only once there are predictions to score."""

from __future__ import annotations

import re

from posegauge._utils.text import quoted
from posegauge.dataset.checks.registry import Checks
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.model.names import fold
from posegauge.model.problems import Scope
from posegauge.model.skeleton import SIGMA_DOUBTS, stated_presets

_checks = Checks(lambda dataset: dataset.truth, lambda category: category.truths.rows)
run = _checks.run
_ANIMAL = re.compile(
    r"(?i)(?<![a-z])(animal|mouse|mice|rat|dog|cat|horse|cow|cattle|sheep|goat|pig|monkey|macaque"
    r"|ape|chimpanzee|tiger|bird|fish|fly)s?(?![a-z])"
)


@_checks.file("sigmas-doubtful", Scope.SIGMAS)
def _sigmas_doubtful(dataset: Dataset) -> str | None:
    for category in (c for c in dataset.categories if len(c.truths)):
        name = _preset_in_use(category)
        if name in SIGMA_DOUBTS:
            return (
                f"the published sigmas of the {name} preset {SIGMA_DOUBTS[name]}. They are used as "
                "they are, for figures like the published ones. To measure better ones, use "
                "'posegauge calibrate'."
            )
    return None


@_checks.file("sigmas-for-people", Scope.SIGMAS)
def _sigmas_for_people(dataset: Dataset) -> str | None:
    for category in (c for c in dataset.categories if len(c.truths)):
        # Sigmas that were assumed have a warning of their own.
        if category.sigma_origin == "the coco preset" and _ANIMAL.search(category.name):
            return (
                f"{quoted(category.name)} looks like an animal, but is scored with COCO's sigmas "
                "for people. Use --skeleton ap10k if the keypoints are its, or measure sigmas with "
                "'posegauge calibrate'."
            )
    return None


def _preset_in_use(category: JoinedCategory) -> str | None:
    if not category.skeleton.sigmas or not category.sigma_origin.endswith(" preset"):
        return None
    return next(
        (n for n in stated_presets() if fold(category.sigma_origin) == fold(f"the {n} preset")),
        None,
    )
