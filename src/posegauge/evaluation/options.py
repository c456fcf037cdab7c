"""The options that every call shares, and their validation."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from posegauge.core.ids import as_id
from posegauge.core.names import fold
from posegauge.core.output import PathLike
from posegauge.core.problems import InputError, refusal
from posegauge.core.protocol import AREA_RANGES, PROTOCOLS, Protocol
from posegauge.core.ragged import Ragged, as_number
from posegauge.core.skeleton import AREA_RULES, Skeleton, preset_named
from posegauge.core.text import quoted
from posegauge.core.threads import default_threads
from posegauge.formats.skeleton_file import ANY_CATEGORY, read_skeletons
from posegauge.formats.source import Source

SCORE_RULES = ("instance", "keypoint-mean")


class Options(TypedDict, total=False):
    """Keyword options of ``evaluate`` and its kin; None means the default."""

    protocol: str | None
    skeleton: PathLike | Skeleton | Mapping[str, Skeleton] | None
    sigmas: ArrayLike | Mapping[str, ArrayLike] | None
    area: str | None
    score: str | None
    max_detections: int | None
    thresholds: ArrayLike | None
    area_ranges: Mapping[str, Sequence[float]] | None
    only_predicted_images: bool | None
    ignore_unknown_images: bool | None
    gt_format: str | None
    pred_format: str | None
    threads: int | None


@dataclass(frozen=True)
class Settings:
    """Options once validated. Skeletons and sigmas are by category name, or for any category."""

    protocol: Protocol
    skeletons: Mapping[str, Skeleton]
    skeleton_source: str
    sigmas: Mapping[str, tuple[float, ...]]
    area: str | None
    score: str | None
    only_predicted_images: bool
    ignore_unknown_images: bool
    gt_format: str | None
    pred_format: str | None
    threads: int
    # Join categories by id alone and leave out all others, as the reference does.
    strict_categories: bool = False


def settle(options: Options) -> Settings:
    if unknown := sorted(set(options) - set(Options.__annotations__)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    skeletons, skeleton_source = _skeletons(options.get("skeleton"))
    sigmas = options.get("sigmas")
    by_category = sigmas if isinstance(sigmas, Mapping) else {ANY_CATEGORY: sigmas}
    return Settings(
        protocol=_protocol(options),
        skeletons=skeletons,
        skeleton_source=skeleton_source,
        sigmas={str(k): _numbers("sigmas", v) for k, v in by_category.items() if v is not None},
        area=choice("area", options.get("area"), AREA_RULES),
        score=choice("score", options.get("score"), SCORE_RULES),
        only_predicted_images=bool(options.get("only_predicted_images")),
        ignore_unknown_images=bool(options.get("ignore_unknown_images")),
        gt_format=options.get("gt_format"),
        pred_format=options.get("pred_format"),
        threads=whole_number("threads", options.get("threads"), default_threads()),
    )


def invalid(name: str, value: object, wanted: str) -> InputError:
    return refusal("option-invalid", f"{name} is {quoted(value)}, but must be {wanted}.")


def choice(name: str, value: object, choices: Iterable[str]) -> str | None:
    found = {fold(option): option for option in choices}
    if value is not None and fold(str(value)) not in found:
        raise invalid(name, value, f"one of {', '.join(found.values())}")
    return None if value is None else found[fold(str(value))]


def whole_number(name: str, value: object, default: int, least: int = 1) -> int:
    number = default if value is None else as_id(value)
    if not isinstance(number, int) or number < least:
        raise invalid(name, value, f"a whole number, at least {least}")
    return number


def number_within(name: str, value: object, low: float, high: float) -> float:
    if not low <= (number := as_number(value)) <= high:
        raise invalid(name, value, f"a number from {low:g} to {high:g}")
    return number


def _numbers(name: str, values: Any) -> tuple[float, ...]:
    numbers = Ragged.of_cells([values]).values
    if not len(numbers) or not np.isfinite(numbers).all():
        raise invalid(name, values, "one or more finite numbers")
    return tuple(numbers.tolist())


def _protocol(options: Options) -> Protocol:
    protocol = PROTOCOLS[choice("protocol", options.get("protocol"), PROTOCOLS) or "coco"]
    cap = whole_number("max_detections", options.get("max_detections"), protocol.max_detections)
    protocol = replace(protocol, max_detections=cap)
    if (given := options.get("thresholds")) is not None:
        thresholds = tuple(sorted(set(_numbers("thresholds", given))))
        if not 0 <= thresholds[0] <= thresholds[-1] <= 1:
            raise invalid("thresholds", given, "OKS values from 0 to 1")
        protocol = replace(protocol, thresholds=thresholds)
    if (named := options.get("area_ranges")) is not None:
        if not isinstance(named, Mapping):
            raise invalid("area_ranges", named, "a mapping from names to (low, high)")
        ranges = {"all": AREA_RANGES["all"]}
        for name, bounds in named.items():
            ends = Ragged.of_cells([bounds]).values
            if len(ends) != 2 or not 0 <= ends[0] <= ends[1] or np.isinf(ends[0]):
                raise invalid(f"The area range {quoted(name)}", bounds, "a low and a high area")
            ranges[str(name)] = (float(ends[0]), float(ends[1]))
        protocol = replace(protocol, area_ranges=ranges)
    return protocol


def _skeletons(given: object) -> tuple[dict[str, Skeleton], str]:
    if given is None:
        return {}, ""
    if isinstance(given, Skeleton):
        return {ANY_CATEGORY: given}, "the given skeleton"
    if isinstance(given, Mapping) and all(isinstance(s, Skeleton) for s in given.values()):
        return {str(name): skeleton for name, skeleton in given.items()}, "the given skeleton"
    if not isinstance(given, str | os.PathLike):
        raise invalid("skeleton", given, "a preset's name, a path, a Skeleton or a dict of them")
    name = os.fspath(given)
    if os.path.isfile(name) or (os.path.exists(name) and not preset_named(name)):
        return read_skeletons(Source(name)), name
    return {ANY_CATEGORY: Skeleton.preset(name)}, f"the {name} preset"
