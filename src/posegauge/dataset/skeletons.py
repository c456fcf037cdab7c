"""Settling each category's skeleton: its sigmas, left/right pairs and area rule."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from posegauge._utils.text import listed, quoted
from posegauge.dataset.settings import Settings
from posegauge.io.keypoint_map import partner_names
from posegauge.io.skeleton_file import ANY_CATEGORY
from posegauge.model.inputs import Category
from posegauge.model.names import are_numbers, clash, fold, mirror_pairs
from posegauge.model.problems import Problem, Scope, refusal, scoped
from posegauge.model.protocol import ToolSigmas
from posegauge.model.skeleton import Skeleton, arranged, preset_for, presets, root_of

Entry = TypeVar("Entry")
FROM_THE_CATEGORY = "the category's sigmas field"
SIGMA_REMEDY = (
    "Name a preset or file with --skeleton, give --sigmas, or measure them with "
    "'posegauge calibrate'."
)


class ResolvedSkeleton(NamedTuple):
    """``skeleton`` has no sigmas if none were found. ``origin`` says where they came from."""

    skeleton: Skeleton
    origin: str
    problems: list[Problem]


def resolve_skeleton(category: Category, settings: Settings, source: str) -> ResolvedSkeleton:
    stated, where = category.skeleton, f"{source}: category {quoted(category.name)}"
    problems: list[Problem] = []
    given, origin = _entry(settings.skeletons, category), settings.skeleton_source
    if given is None and (name := settings.protocol.preset):
        given, origin = presets()[name], f"the {name} protocol"
    tool = settings.protocol.sigmas
    overruling = tool is not None and not tool.last_resort
    preset = preset_for(stated.keypoints)
    sigmas = _entry(settings.sigmas, category)
    if given is not None:
        base = _fitted(given, stated, f"{where} and {origin}", problems)
        # A skeleton such as MediaPipe's only names the predictions' points.
        if preset and not base.sigmas:
            base, origin = replace(base, sigmas=preset[1].sigmas), f"the {preset[0]} preset"
    elif preset:
        base, origin = preset[1], f"the {preset[0]} preset"
    elif len(stated.keypoints) == 17 and not stated.sigmas and sigmas is None and not overruling:
        base, origin = _assumed_coco(stated), "the coco preset, assumed"
        message = (
            f"{where} has 17 keypoints whose names are absent or not known, so COCO's sigmas for "
            f"people are assumed, in COCO's order. {SIGMA_REMEDY}"
        )
        problems += scoped([Problem("sigmas-assumed", message)], Scope.SIGMAS)
    else:
        base = stated
    if sigmas is not None:
        origin = "the sigmas option"
    elif tool and not (given and given.sigmas) and (overruling or not base.sigmas + stated.sigmas):
        sigmas, origin = tool_sigmas(stated, tool, category.flagless)
    elif stated.sigmas and not (given and given.sigmas):
        sigmas, origin = stated.sigmas, FROM_THE_CATEGORY
    else:
        sigmas = base.sigmas
    skeleton = replace(
        base,
        sigmas=valid_sigmas(sigmas, len(base.keypoints), f"{where}, from {origin}"),
        flip_pairs=base.flip_pairs or stated.flip_pairs or mirror_pairs(base.keypoints),
        limbs=base.limbs or stated.limbs,
        area=None if settings.protocol.area_overrules_skeleton else base.area,
    )
    return ResolvedSkeleton(skeleton, origin, problems)


def skeleton_of_motion(category: Category, settings: Settings, source: str) -> ResolvedSkeleton:
    """Settle the skeleton of 3D points or angles, which have no use for sigmas.

    A given skeleton may be meant for the estimate alone. A count of keypoints names no preset.
    """
    stated, given = category.skeleton, _entry(settings.skeletons, category)
    names, preset = stated.keypoints, preset_for(category.skeleton.keypoints)
    if given is not None and are_numbers(names) and len(given.keypoints) != len(names):
        raise refusal(
            "skeleton-mismatch",
            f"{source} has {len(names)} keypoints, and {settings.skeleton_source} has "
            f"{len(given.keypoints)}. Give the skeleton that it was saved with.",
        )
    if given is not None:
        given = given if are_numbers(names) else arranged(given, names)
    base = given or (preset[1] if preset else stated)
    pairs = base.flip_pairs or mirror_pairs(base.keypoints)
    skeleton = replace(base, sigmas=(), flip_pairs=pairs, limbs=base.limbs or stated.limbs)
    if settings.keypoint_map and not root_of(skeleton):
        mapped = Skeleton(tuple(partner_names(skeleton.keypoints, settings.keypoint_map)))
        skeleton = replace(skeleton, root=root_of(mapped))
    return ResolvedSkeleton(skeleton, "", [])


def tool_sigmas(
    stated: Skeleton, tool: ToolSigmas, flagless: bool = False
) -> tuple[tuple[float, ...], str]:
    """Give a tool's sigmas for this skeleton, one each or one for all, and their origin."""
    count, coco = len(stated.keypoints), presets()["coco"].sigmas
    if tool.value != "by-count":
        return (tool.value,), tool.origin
    if stated.sigmas:
        return stated.sigmas, FROM_THE_CATEGORY
    return coco if count == len(coco) and not flagless else (1 / max(count, 1),), tool.origin


def valid_sigmas(sigmas: tuple[float, ...], count: int, where: str) -> tuple[float, ...]:
    if len(sigmas) not in (0, 1, count):
        raise refusal(
            "sigmas-count",
            f"{where}: {len(sigmas)} sigmas for {count} keypoints. Give one for each keypoint or "
            "one for all; for categories that differ, use a skeleton file.",
        )
    if wrong := [sigma for sigma in sigmas if not 0 < sigma < np.inf]:
        raise refusal(
            "sigmas-invalid", f"{where}: sigmas must be positive numbers, not {listed(wrong)}."
        )
    return sigmas * count if len(sigmas) == 1 else sigmas


def _entry(entries: Mapping[str, Entry], category: Category) -> Entry | None:
    """By the category's name or id; a lone entry serves every category."""
    folded = {fold(name): entry for name, entry in entries.items()}
    for key in (category.name, str(category.id), ANY_CATEGORY):
        if (found := entries.get(key, folded.get(fold(key)))) is not None:
            return found
    return None


def unused_entries(settings: Settings, kinds: list[Category]) -> list[Problem]:
    """Warn of an entry that serves no category while one has none, which looks misspelt."""
    problems = []
    for entries in (settings.skeletons, settings.sigmas):
        names = {name: name for name in entries}
        served = {kind.name: _entry(names, kind) for kind in kinds}
        unused = [name for name in names if name not in served.values()]
        if unused and (bare := [kind for kind, name in served.items() if name is None]):
            message = (
                f"The skeleton or sigmas for {listed(unused)} fit no category, and none were given "
                f"for {listed(bare)}. Use the ground truth's category names."
            )
            problems.append(Problem("skeleton-unused", message))
    return problems


def for_any_category(entries: Mapping[str, Entry], kinds: list[Category]) -> Mapping[str, Entry]:
    """Let a lone entry that names no category serve all of them, and refuse several."""
    if not entries or any(_entry(entries, kind) is not None for kind in kinds):
        return entries
    if len(entries) > 1:
        raise refusal(
            "skeleton-mismatch",
            f"The skeletons or sigmas are for {listed(entries)}, but the ground truth has "
            f"{listed(kind.name for kind in kinds)}. Use the same category names.",
        )
    return {ANY_CATEGORY: next(iter(entries.values()))}


def _fitted(given: Skeleton, stated: Skeleton, both: str, problems: list[Problem]) -> Skeleton:
    if given.sigmas:
        given = replace(given, sigmas=valid_sigmas(given.sigmas, len(given.keypoints), both))
    same_count = len(given.keypoints) == len(stated.keypoints)
    unnamed = are_numbers(stated.keypoints) or are_numbers(given.keypoints)
    if (same_count or not unnamed) and (found := arranged(given, stated.keypoints)):
        return found
    if not same_count or (not unnamed and clash(stated.keypoints, given.keypoints)):
        lacking = [name for name in stated.keypoints if name not in given.keypoints]
        raise refusal(
            "skeleton-mismatch",
            f"{both} do not fit: {len(stated.keypoints)} keypoints against {len(given.keypoints)}, "
            f"and no sigmas for {listed(lacking)}. {SIGMA_REMEDY}",
        )
    known = preset_for(stated.keypoints)
    if not unnamed and not (known and known[1].sigmas == given.sigmas):
        message = f"{both} name their keypoints differently, so they are taken in order. "
        problems.append(Problem("keypoint-names-differ", message + "Name them alike."))
    return given if are_numbers(stated.keypoints) else replace(given, keypoints=stated.keypoints)


def _assumed_coco(stated: Skeleton) -> Skeleton:
    coco = Skeleton.preset("coco")
    return coco if are_numbers(stated.keypoints) else replace(stated, sigmas=coco.sigmas)
