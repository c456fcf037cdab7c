"""All that one viewer shows. What stands behind a tab is computed when that is first opened."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

import numpy as np

from posegauge._utils.arrays import Row
from posegauge._utils.text import printable
from posegauge.analyses.audit.api import audit
from posegauge.analyses.diagnose.errors import KINDS, STEPS
from posegauge.model.arguments import invalid
from posegauge.model.problems import Problem
from posegauge.viewer.findings import Findings
from posegauge.viewer.gallery import Gallery
from posegauge.viewer.pairing import OUTCOMES
from posegauge.viewer.timelines import Source

Result = TypeVar("Result")


def once(compute: Callable[[], Result]) -> Callable[[], Result]:
    """Requests that come while it is computed wait for the same result."""
    lock, cached = threading.Lock(), cache(compute)

    def result() -> Result:
        with lock:
            return cached()

    return result


@dataclass
class Contents:
    """``sources`` give the timelines, by tab and then by the model's letter."""

    title: str
    gallery: Gallery | None
    warnings: Sequence[Problem]
    sources: Mapping[str, Mapping[str, Callable[[], Source]]] = field(default_factory=dict)
    first_tab: str = "instances"

    def __post_init__(self) -> None:
        self.findings = once(self._findings)

    def timelines(self, tab: str, model: str) -> Source:
        if model not in self.sources.get(tab, {}):
            raise invalid("The timeline", f"{tab}/{model}", "one that these files have")
        return self.sources[tab][model]()

    def overview(self) -> Row:
        """What never changes while the page is open."""
        models = list(self.gallery.models.values()) if self.gallery else []
        tabs = [*(["instances", "findings"] if models else []), *self.sources]
        occurring = {place for model in models for place in np.unique(model.cases.outcomes)}
        diagnosed = any(model.cases.diagnosed for model in models)
        notes = [note for model in models for note in model.notes]
        if self.gallery and self.gallery.dataset.truth.landmarks is not None:
            notes.append("Unique bodyparts, which belong to no animal, are not shown.")
        return {
            "truth": printable(self.title),
            "split": self.gallery and self.gallery.split,
            "tabs": tabs,
            "first_tab": self.first_tab,
            "models": [
                {"letter": m.cases.letter, "name": printable(m.name), "figure": m.figure}
                for m in models
                if m.cases.dataset.predictions is not None
            ],
            "outcomes": {
                name: outcome._asdict()
                for place, (name, outcome) in enumerate(OUTCOMES.items())
                if place in occurring
            },
            "kinds": {kind: KINDS[kind]._asdict() for kind in STEPS if diagnosed},
            "sorts": {n: s.title for n, s in self.gallery.sorts.items()} if self.gallery else {},
            "keypoints": [printable(name) for m in models[:1] for name in m.cases.keypoints],
            "skeletons": [
                {
                    "category": printable(category.name),
                    "keypoints": list(map(printable, category.skeleton.keypoints)),
                    "limbs": category.skeleton.limbs,
                    "sigmas": category.skeleton.sigmas if diagnosed else (),
                }
                for category in (self.gallery.dataset.categories if self.gallery else ())
            ],
            "warnings": [printable(warning.message) for warning in self.warnings],
            "notes": list(dict.fromkeys(map(printable, notes))),
            "settings": list(dict.fromkeys(printable(line) for m in models for line in m.settings)),
        }

    def _findings(self) -> Findings:
        assert self.gallery is not None
        datasets = [model.cases.dataset for model in self.gallery.models.values()]
        return Findings(audit(*datasets), self.gallery)
