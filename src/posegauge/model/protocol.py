"""The rules of a benchmark, as data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from posegauge._utils.arrays import plain

# Made by linspace because the reference's grids are: 0.9 is really 0.8999999999999999.
THRESHOLDS: tuple[float, ...] = tuple(np.linspace(0.5, 0.95, 10).tolist())
RECALLS = np.linspace(0.0, 1.0, 101, dtype=np.float64)
LARGEST_AREA = 1e10
AREA_RANGES = {
    "all": (0.0, LARGEST_AREA),
    "medium": (32.0**2, 96.0**2),
    "large": (96.0**2, LARGEST_AREA),
}
_AREA_SUFFIXES = {"small": "s", "medium": "m", "large": "l"}


ProtocolName = Literal["coco", "crowdpose", "wholebody"]


ScoreRule = Literal["instance", "keypoint-mean"]


class Metric(NamedTuple):
    name: str
    kind: Literal["AP", "AR"]
    threshold: float | None = None
    area: str = "all"
    subset: str | None = None


class Part(NamedTuple):
    """Keypoints ``start`` to ``stop``, which files hold in ``field`` and rank by ``score``."""

    name: str
    start: int
    stop: int | None
    field: str
    score: str


class Subset(NamedTuple):
    """The images whose ``field`` is at least ``low`` and under ``high``."""

    name: str
    field: str
    low: float
    high: float


@dataclass(frozen=True)
class Protocol:
    name: ProtocolName
    preset: str | None = None
    area: str | None = None
    score: ScoreRule | None = None
    thresholds: tuple[float, ...] = THRESHOLDS
    area_ranges: Mapping[str, tuple[float, float]] = field(default_factory=AREA_RANGES.copy)
    max_detections: int = 20
    ignores_by_stated_count: bool = True
    drops_unseen_predictions: bool = False
    whole: Part = Part("all", 0, None, "keypoints", "score")  # noqa: RUF009 (a tuple)
    parts: tuple[Part, ...] = ()
    subsets: tuple[Subset, ...] = ()

    @property
    def metrics(self) -> list[Metric]:
        rows = []
        kinds: tuple[Literal["AP", "AR"], ...] = ("AP", "AR")
        for kind in kinds:
            rows += [Metric(kind, kind), Metric(f"{kind}50", kind, 0.5)]
            rows += [Metric(f"{kind}75", kind, 0.75)]
            rows += [
                Metric(kind + _AREA_SUFFIXES.get(area, f"_{area}"), kind, area=area)
                for area in self.area_ranges
                if area != "all"
            ]
        return rows + [Metric(f"AP_{s.name}", "AP", subset=s.name) for s in self.subsets]

    def stated(self) -> dict[str, Any]:
        """Its part of a result's settings."""
        return {
            "protocol": self.name,
            "max_detections": self.max_detections,
            "thresholds": list(self.thresholds),
            "area_ranges": {name: plain(np.array(r)) for name, r in self.area_ranges.items()},
        }

    def threshold_index(self, threshold: float) -> int | None:
        close = (i for i, value in enumerate(self.thresholds) if math.isclose(value, threshold))
        return next(close, None)


WHOLEBODY = Protocol(
    "wholebody",
    preset="coco-wholebody",
    ignores_by_stated_count=False,
    drops_unseen_predictions=True,
    whole=Part("wholebody", 0, 133, "keypoints", "wholebody_score"),
    parts=(
        Part("body", 0, 17, "keypoints", "score"),
        Part("foot", 17, 23, "foot_kpts", "foot_score"),
        Part("face", 23, 91, "face_kpts", "face_score"),
        Part("lefthand", 91, 112, "lefthand_kpts", "lefthand_score"),
        Part("righthand", 112, 133, "righthand_kpts", "righthand_score"),
    ),
)
CROWDPOSE = Protocol(
    "crowdpose",
    preset="crowdpose",
    area="box",
    area_ranges={"all": AREA_RANGES["all"]},
    drops_unseen_predictions=True,
    subsets=(
        Subset("easy", "crowdIndex", -math.inf, 0.2),
        Subset("medium", "crowdIndex", 0.2, 0.8),
        Subset("hard", "crowdIndex", 0.8, math.inf),
    ),
)
PROTOCOLS = {protocol.name: protocol for protocol in (Protocol("coco"), CROWDPOSE, WHOLEBODY)}
