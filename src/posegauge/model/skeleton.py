"""A skeleton, and the published ones."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from posegauge._utils.arrays import Ints
from posegauge._utils.text import quoted
from posegauge.model.names import fold, positions
from posegauge.model.problems import refusal

IndexPairs = tuple[tuple[int, int], ...]
AreaRule = Literal["annotation", "box", "keypoints"]
AREA_RULES = {
    "annotation": "the area field",
    "box": "0.53 of the box",
    "keypoints": "the extent of the labelled keypoints",
}


_ADAPTED = "were adapted from COCO's, and not measured"
# What is doubtful about published sigmas; each follows the words "The sigmas of this preset".
SIGMA_DOUBTS = {
    **dict.fromkeys(
        ("mpii", "mhp"), f"{_ADAPTED}; the shoulders' 0.179 looks like a slip for 0.079"
    ),
    "animalpose": f"{_ADAPTED}; they differ for the two ear bases",
    "jhmdb": _ADAPTED,
    "openpose18": "are COCO's in COCO's order, which does not fit these keypoints",
    "posetrack18": "are COCO's by position, so the head's top and bottom have those of the eyes",
    "animal-kingdom": "are one guess for all keypoints",
    "atrw": "differ between left and right",
}

# What other tools call the presets.
_OTHER_NAMES = {
    "coco": ("movenet", "coco17", "rtmlib", "rtmpose"),
    "coco-wholebody": ("coco133", "rtmw"),
    "mediapipe33": ("mediapipe", "blazepose"),
}
_ROOTS = (("root",), ("pelvis",), ("mid_hip",), ("hip",), ("left_hip", "right_hip"))


@dataclass(frozen=True)
class Skeleton:
    """The keypoints of one category.

    Attributes:
        keypoints: their names, in order.
        sigmas: one σ per keypoint (OKS falls off with k = 2σ); empty if unknown.
        flip_pairs: index pairs of left and right partners.
        limbs: index pairs that drawings join.
        area: the area rule that the sigmas were measured with, if known.
        root: the indices of the keypoints whose mean is the centre of a 3D pose, if known.

    Example:
        >>> from posegauge import Skeleton
        >>> Skeleton(("nose", "left_ear", "right_ear"), (0.03, 0.04, 0.04)).limbs
        ()
    """

    keypoints: tuple[str, ...]
    sigmas: tuple[float, ...] = ()
    flip_pairs: IndexPairs = ()
    limbs: IndexPairs = ()
    area: str | None = None
    root: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "keypoints", tuple(map(str, self.keypoints)))
        object.__setattr__(self, "sigmas", tuple(map(float, self.sigmas)))
        for name in ("flip_pairs", "limbs"):
            pairs, ends = _pairs_and_ends(tuple(map(tuple, getattr(self, name))))
            if ends and not 0 <= ends[0] <= ends[-1] < len(self.keypoints):
                raise refusal("skeleton-invalid", f"{name} refers to a keypoint that is not there.")
            object.__setattr__(self, name, pairs)
        object.__setattr__(self, "root", tuple(map(int, self.root)))
        if not all(0 <= index < len(self.keypoints) for index in self.root):
            raise refusal("skeleton-invalid", "root refers to a keypoint that is not there.")
        paired = [index for pair in self.flip_pairs for index in pair]
        if len(set(paired)) < len(paired):
            raise refusal("skeleton-invalid", "A keypoint may stand in flip_pairs only once.")
        if self.area not in (None, *AREA_RULES):
            raise refusal(
                "skeleton-invalid",
                f"The area rule {quoted(self.area)} is not one of {', '.join(AREA_RULES)}.",
            )

    @staticmethod
    def preset(name: str) -> Skeleton:
        """Give a published skeleton.

        Args:
            name: for people coco, crowdpose, coco-wholebody, aic, halpe26, halpe136, mpii, mhp,
                jhmdb, posetrack18 or openpose18; hand21 or face68 (which has no sigmas); for
                animals ap10k, animalpose, animal-kingdom or atrw. Without sigmas: mediapipe33
                and mediapipe-hand21; for 3D h36m17, h36m17_spin, mpi_inf_3dhp17, lsp14, smpl24,
                freihand21 or dannce_mouse22. movenet is coco, and so is rtmlib's coco17.

        Example:
            >>> from posegauge import Skeleton
            >>> Skeleton.preset("coco").sigmas[:2]
            (0.026, 0.025)
        """
        if (found := preset_named(name)) is None:
            raise refusal(
                "skeleton-unknown",
                f"{quoted(name)} is neither a file nor a preset ({', '.join(presets())}).",
            )
        return found


def root_of(skeleton: Skeleton) -> tuple[int, ...]:
    """Give the keypoints whose mean is the root: those stated, else the pelvis or both hips."""
    named = (positions(names, skeleton.keypoints) for names in _ROOTS)
    return skeleton.root or tuple(next(filter(None, named), ()))


def mirror_order(skeleton: Skeleton) -> Ints:
    """Give each keypoint's left or right partner, or itself."""
    mirror = np.arange(len(skeleton.keypoints))
    for left, right in skeleton.flip_pairs:
        mirror[left], mirror[right] = right, left
    return mirror


@lru_cache(maxsize=256)
def _pairs_and_ends(stated: tuple[tuple[Any, ...], ...]) -> tuple[IndexPairs, list[int]]:
    """Give the pairs as whole numbers, and the sorted indices in them.

    Cached, as a thousand categories may share their limbs.
    """
    pairs = tuple((int(a), int(b)) for a, b in stated)
    return pairs, sorted({index for pair in pairs for index in pair})


def arranged(skeleton: Skeleton, names: Sequence[str]) -> Skeleton | None:
    """Cut and order the skeleton to fit the names; None if it lacks one of them."""
    if (order := positions(names, skeleton.keypoints)) is None:
        return None
    return replace(selected(skeleton, order), keypoints=tuple(names))


def selected(skeleton: Skeleton, order: Sequence[int]) -> Skeleton:
    """Give the skeleton with these of its keypoints, in this order."""
    moved = {old: new for new, old in enumerate(order)}

    def kept(pairs: IndexPairs) -> IndexPairs:
        return tuple((moved[a], moved[b]) for a, b in pairs if a in moved and b in moved)

    return replace(
        skeleton,
        keypoints=tuple(skeleton.keypoints[old] for old in order),
        sigmas=tuple(skeleton.sigmas[old] for old in order) if skeleton.sigmas else (),
        flip_pairs=kept(skeleton.flip_pairs),
        limbs=kept(skeleton.limbs),
        root=tuple(moved[old] for old in skeleton.root) if moved.keys() >= {*skeleton.root} else (),
    )


@cache
def stated_presets() -> dict[str, dict[str, Any]]:
    """Read the presets. Their sigmas are the data sets' authors', as mmpose 1.3.2 lists them."""
    return dict(json.loads(Path(__file__).with_name("presets.json").read_bytes()))


@cache
def presets() -> dict[str, Skeleton]:
    """Build all presets. That takes a few percent of an evaluation, which needs one at most."""
    return {name: Skeleton(**fields) for name, fields in stated_presets().items()}


def preset_named(name: str) -> Skeleton | None:
    named = (
        stated
        for key, stated in stated_presets().items()
        if fold(name) in (fold(key), *_OTHER_NAMES.get(key, ()))
    )
    return next((Skeleton(**stated) for stated in named), None)


def preset_for(names: Sequence[str]) -> tuple[str, Skeleton] | None:
    """Find the preset with just these keypoints, in any order or spelling, and arrange it so."""
    return _preset_for(tuple(names))


@lru_cache(maxsize=256)
def _preset_for(names: tuple[str, ...]) -> tuple[str, Skeleton] | None:
    # mmpose calls CrowdPose's "head" top_head.
    usual = ["head" if fold(name) == "tophead" else name for name in names]
    for key, stated in stated_presets().items():
        if len(stated["keypoints"]) == len(names) and (
            found := arranged(Skeleton(**stated), usual)
        ):
            return key, replace(found, keypoints=tuple(names))
    return None
