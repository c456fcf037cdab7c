"""The rules of a benchmark or of another tool, as data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from posegauge._utils.arrays import plain
from posegauge.model.problems import refusal

# Made by linspace because the reference's grids are: 0.9 is really 0.8999999999999999.
THRESHOLDS: tuple[float, ...] = tuple(np.linspace(0.5, 0.95, 10).tolist())
RECALLS = np.linspace(0.0, 1.0, 101, dtype=np.float64)
LARGEST_AREA = 1e10
AREA_RANGES = {
    "all": (0.0, LARGEST_AREA),
    "medium": (32.0**2, 96.0**2),
    "large": (96.0**2, LARGEST_AREA),
}
_ANY_AREA = {"all": AREA_RANGES["all"]}
_AREA_SUFFIXES = {"small": "s", "medium": "m", "large": "l"}
NO_CAP = 2**31 - 1

ProtocolName = Literal["coco", "crowdpose", "wholebody", "ultralytics", "deeplabcut", "sleap"]
ToolName = Literal["ultralytics", "deeplabcut", "sleap"]
ScoreRule = Literal["instance", "keypoint-mean", "box-keypoint-mean"]
# Of a truth whose area is next to nothing: OKS as ever, which only an exact hit passes; no match
# at all; or a similarity that falls with the distance in pixels.
FlatTruths = Literal["exact", "unmatched", "by-pixels"]
# Where a point that the model did not find lies: as the file has it, at (0, 0), or nowhere.
MissingPoints = Literal["as-written", "origin", "absent"]
# In order of score, a prediction takes: at each threshold the best free truth, the last of equals
# ("coco") or the first ("best-free"); at each threshold the best truth, if that is free
# ("best-only"); or for all thresholds the best free truth with an OKS above 0 ("once").
Matcher = Literal["coco", "best-free", "best-only", "once"]
Integration = Literal["steps", "trapezoids"]


class Metric(NamedTuple):
    """AP and AR come from the curves. Of the "pixels" kind, and no other, lower is better."""

    name: str
    kind: Literal["AP", "AR", "share", "pixels"]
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


class ToolSigmas(NamedTuple):
    """A ``value`` of "by-count" is the data set's own, else COCO's for 17 × 3 values, else 1/K."""

    value: float | Literal["by-count"]
    origin: str
    # They serve only the skeletons that would have none.
    last_resort: bool = False


class Tool(NamedTuple):
    """A program whose figures a protocol reproduces."""

    title: str
    release: str
    metrics: tuple[Metric, ...]


@dataclass(frozen=True)
class Protocol:
    """The defaults are COCO's rules."""

    name: ProtocolName
    tool: Tool | None = None
    thresholds: tuple[float, ...] = THRESHOLDS

    # Ignoring. Without it, crowds and unlabelled truths are left out and excuse no prediction.
    ignores: bool = True
    ignores_by_stated_count: bool = True
    # In YOLO's own labels, a box without a labelled point is a truth that nothing can match.
    counts_bare_boxes: bool = False
    area_ranges: Mapping[str, tuple[float, float]] = field(default_factory=AREA_RANGES.copy)

    # Sigmas, unless the user gives some.
    preset: str | None = None
    sigmas: ToolSigmas | None = None

    # Area.
    area: str | None = None
    area_overrules_skeleton: bool = False
    boxes_from_extents: bool = False
    area_padding: float = 0.0
    flat_truths: FlatTruths = "exact"

    missing_points: MissingPoints = "as-written"

    # What is left out. The cap is per image and category, unless it spans the categories.
    max_detections: int = 20
    cap_spans_categories: bool = False
    score_floor: float | None = None
    fewest_points: int = 0
    drops_unseen_predictions: bool = False
    skips_unlisted_frames: bool = False

    # Score. Ties go by the images' ids or their order in the label file, and within an image by
    # the order in the source or the instances' own scores.
    score: ScoreRule | None = None
    ties_by_instance_score: bool = False
    ties_by_label_order: bool = False

    matcher: Matcher = "coco"
    drops_unmatched_predictions: bool = False
    integration: Integration = "steps"

    # The pairs of the figures in pixels: the matcher's own, or those of a second, lenient round.
    pixel_pairs: Literal["matched", "lenient"] | None = None
    # The confidence from which a point counts as confident, unless the user gives one.
    cutoff: float | None = None

    whole: Part = Part("all", 0, None, "keypoints", "score")  # noqa: RUF009 (a tuple)
    parts: tuple[Part, ...] = ()
    subsets: tuple[Subset, ...] = ()

    def __post_init__(self) -> None:
        if self.tool and not self.ignores and self.area_ranges != _ANY_AREA:
            raise refusal(
                "protocol-unsupported",
                f"{self.tool.title} has no area ranges, so the {self.name} protocol has none. "
                "Leave them out, or use --protocol coco for AP by size.",
            )

    @property
    def diagnosable(self) -> bool:
        """The diagnosis is defined on COCO's way of matching, and on no tool's."""
        return self.tool is None

    @property
    def cap(self) -> int | None:
        return None if self.max_detections == NO_CAP else self.max_detections

    @property
    def metrics(self) -> list[Metric]:
        if self.tool:
            return list(self.tool.metrics)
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
            **({"reproduces": self.tool.release} if self.tool else {}),
            "max_detections": self.cap,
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
    area_ranges=_ANY_AREA,
    drops_unseen_predictions=True,
    subsets=(
        Subset("easy", "crowdIndex", -math.inf, 0.2),
        Subset("medium", "crowdIndex", 0.2, 0.8),
        Subset("hard", "crowdIndex", 0.8, math.inf),
    ),
)
_AS_EVERY_TOOL: dict[str, Any] = {
    "ignores": False,
    "ignores_by_stated_count": False,
    "area_ranges": _ANY_AREA,
    "area_overrules_skeleton": True,
}
_AP, _AR = Metric("AP", "AP"), Metric("AR", "AR")
ULTRALYTICS = Protocol(
    "ultralytics",
    Tool(
        "Ultralytics",
        "Ultralytics 8.4.190",
        (
            *(_AP, Metric("AP50", "AP", 0.5), Metric("AP75", "AP", 0.75)),
            *(Metric(name, "share", 0.5) for name in ("precision", "recall")),
        ),
    ),
    **_AS_EVERY_TOOL,
    counts_bare_boxes=True,
    sigmas=ToolSigmas("by-count", "Ultralytics' defaults"),
    area="box",
    boxes_from_extents=True,
    area_padding=1e-7,
    missing_points="origin",
    max_detections=300,
    cap_spans_categories=True,
    score_floor=0.001,
    matcher="best-free",
    integration="trapezoids",
)
DEEPLABCUT = Protocol(
    "deeplabcut",
    Tool(
        "DeepLabCut",
        "DeepLabCut 3.0.2",
        (_AP, _AR, Metric("rmse", "pixels"), Metric("rmse_pcutoff", "pixels")),
    ),
    **_AS_EVERY_TOOL,
    sigmas=ToolSigmas(0.1, "DeepLabCut's defaults"),
    area="keypoints",
    flat_truths="unmatched",
    missing_points="absent",
    max_detections=NO_CAP,
    fewest_points=2,
    score="keypoint-mean",
    ties_by_instance_score=True,
    matcher="best-only",
    pixel_pairs="lenient",
    cutoff=0.6,
)
SLEAP = Protocol(
    "sleap",
    Tool(
        "SLEAP",
        "sleap-nn 0.3.5",
        (
            *(_AP, _AR, Metric("mOKS", "share"), Metric("mPCK", "share")),
            *(Metric(f"distance_{name}", "pixels") for name in ("mean", "p50", "p90", "p95")),
            *(Metric(f"visibility_{name}", "share") for name in ("precision", "recall")),
        ),
    ),
    **_AS_EVERY_TOOL,
    sigmas=ToolSigmas(0.025, "SLEAP's defaults"),
    area="keypoints",
    flat_truths="by-pixels",
    missing_points="absent",
    max_detections=NO_CAP,
    skips_unlisted_frames=True,
    ties_by_label_order=True,
    matcher="once",
    drops_unmatched_predictions=True,
    pixel_pairs="matched",
)
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (Protocol("coco"), CROWDPOSE, WHOLEBODY, ULTRALYTICS, DEEPLABCUT, SLEAP)
}
