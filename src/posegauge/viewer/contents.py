"""All that one viewer shows. What stands behind a tab is computed when that is first opened."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TypeVar

import msgspec
import numpy as np

from posegauge._utils.arrays import Row
from posegauge._utils.text import printable
from posegauge.analyses.audit.api import audit
from posegauge.analyses.diagnose.errors import KINDS, STEPS
from posegauge.model.keywords import for_the_reader
from posegauge.model.problems import Problem
from posegauge.viewer import records
from posegauge.viewer.address import one_of
from posegauge.viewer.findings import SuspectLabels
from posegauge.viewer.gallery import Gallery
from posegauge.viewer.marks.storage import digest
from posegauge.viewer.pairing import OUTCOMES
from posegauge.viewer.timelines import VideoTimelines

Computed = TypeVar("Computed")
_PHOTO_ADVICE = "Say where to look with --image-dir."


def once(compute: Callable[[], Computed]) -> Callable[[], Computed]:
    """Compute on first use only. Requests that come meanwhile wait for the same result."""
    lock, cached = threading.Lock(), cache(compute)

    def result() -> Computed:
        with lock:
            return cached()

    return result


@dataclass
class PageContents:
    """``sources`` give the timelines, by tab and then by the model's letter."""

    title: str
    gallery: Gallery | None
    warnings: Sequence[Problem]
    sources: Mapping[str, Mapping[str, Callable[[], VideoTimelines]]] = field(default_factory=dict)
    first_tab: str = "instances"
    has_image_dir: bool = False

    def __post_init__(self) -> None:
        self.findings = once(self._findings)

    def timelines(self, tab: str, model: str) -> VideoTimelines:
        one_of("tab", tab, self.sources)
        one_of("model", model, self.sources[tab])
        return self.sources[tab][model]()

    def overview(self) -> Row:
        """Give what never changes while the page is open."""
        models = list(self.gallery.models.values()) if self.gallery else []
        tabs = [*(["instances", "findings"] if models else []), *self.sources]
        occurring = {place for model in models for place in np.unique(model.cases.outcomes)}
        diagnosed = any(model.cases.diagnosed for model in models)
        notes = [note for model in models for note in model.notes]
        if self.gallery and self.gallery.dataset.truth.landmarks is not None:
            notes.append("Unique bodyparts, which belong to no animal, are not shown.")
        skeletons = records.skeletons(models[0].cases) if models else []
        if self.gallery and self.gallery.models.lack_keypoints:
            skeletons += records.skeletons(self.gallery.models.all_labels)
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
            "skeletons": skeletons,
            "warnings": [printable(warning.message) for warning in self.warnings],
            "photo_advice": "" if self.has_image_dir else for_the_reader(_PHOTO_ADVICE),
            "notes": list(dict.fromkeys(map(printable, notes))),
            "settings": list(dict.fromkeys(printable(line) for m in models for line in m.settings)),
        }

    @cached_property
    def fingerprint(self) -> str:
        """Tells a page that outlasted its viewer whether the next one shows the same files."""
        datasets = [m.cases.dataset for m in self.gallery.models.values()] if self.gallery else []
        poses = (d.predictions.keypoints.values for d in datasets if d.predictions is not None)
        labels = datasets[0].truth_hash() if datasets else secrets.token_hex()
        stated = msgspec.json.encode([labels, self.overview()])
        return digest(stated, *(points.tobytes() for points in poses))

    def _findings(self) -> SuspectLabels:
        assert self.gallery is not None
        datasets = [model.cases.dataset for model in self.gallery.models.values()]
        return SuspectLabels(audit(*datasets), self.gallery)
