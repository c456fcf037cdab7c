"""The shared options, once they are validated."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.ragged import Ragged
from posegauge._utils.text import quoted
from posegauge._utils.threads import default_threads
from posegauge.dataset.options import OPTIONS, Options, stated_options
from posegauge.io.keypoint_map import as_name, read_keypoint_map
from posegauge.io.skeleton_file import ANY_CATEGORY, read_skeletons
from posegauge.io.source import Source, files_opened
from posegauge.model.arguments import choice, invalid, number_within, switch, whole_number
from posegauge.model.problems import refusal
from posegauge.model.protocol import AREA_RANGES, PROTOCOLS, Protocol, ScoreRule
from posegauge.model.skeleton import AreaRule, Skeleton, preset_named
from posegauge.model.units import DEGREES, MILLIMETRES, unit_named


@dataclass(frozen=True)
class Settings:
    """Options once validated. Skeletons and sigmas are by category name, or for any category."""

    protocol: Protocol
    skeletons: Mapping[str, Skeleton]
    skeleton_source: str
    sigmas: Mapping[str, tuple[float, ...]]
    area: AreaRule | None
    score: ScoreRule | None
    only_predicted_images: bool
    ignore_unknown_images: bool
    gt_format: str | None
    pred_format: str | None
    threads: int
    # The confidence from which a point counts as confident, if one was given.
    cutoff: float | None = None
    # The same by keypoint name, for those that have their own.
    cutoffs: Mapping[str, float] = field(default_factory=dict)
    min_score: float | None = None
    oks_nms: float | None = None
    # Pairs of a predicted and a labelled keypoint's names.
    keypoint_map: tuple[tuple[str, str], ...] = ()
    # Of recordings. A unit or a rate is for the files that state none, or there is one per side.
    units: tuple[str, ...] = ()
    rates: tuple[float, ...] = ()
    lag: float | None = None
    image_size: tuple[float, ...] = ()
    # The angles that were asked for, each with its three keypoints unless it is a known one.
    angles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    align: str | None = None
    root: str | int | Sequence[str | int] | None = None
    # Turns (frames, people, K, D) points and their names into what the lag is to be found by.
    lag_signal: Callable[[Floats, Sequence[str]], Floats] | None = None
    area_ranges_chosen: bool = False
    # Refuse predictions that lack a keypoint, where a model must not choose what is scored.
    every_keypoint: bool = False
    # Join categories by id alone and leave out all others, as the reference does.
    strict_categories: bool = False
    # The options as they were given, to which a later call may add; and the files that they name.
    given: Options = field(default_factory=Options, compare=False)
    files: frozenset[Path] = field(default=frozenset(), compare=False)


def resolve_options(options: Options) -> Settings:
    if unknown := sorted(set(options) - set(OPTIONS)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    given = stated_options(options)
    if "run" in given or "split" in given:
        raise refusal(
            "option-invalid",
            "--run is for a project, and --split for a project or a YOLO data.yaml. "
            "This is neither.",
        )
    with files_opened() as files:
        skeletons, skeleton_source = _skeletons(options.get("skeleton"))
        keypoint_map = _keypoint_map(options.get("keypoint_map"))
    sigmas, cutoff, nms = options.get("sigmas"), options.get("cutoff"), options.get("oks_nms")
    cutoffs, cutoff = (cutoff, None) if isinstance(cutoff, Mapping) else ({}, cutoff)
    least, lag = options.get("min_score"), options.get("lag")
    by_category = sigmas if isinstance(sigmas, Mapping) else {ANY_CATEGORY: sigmas}
    return Settings(
        protocol=_protocol(options),
        skeletons=skeletons,
        skeleton_source=skeleton_source,
        sigmas={str(k): _numbers("sigmas", v) for k, v in by_category.items() if v is not None},
        area=choice("area", options.get("area"), get_args(AreaRule)),
        score=choice("score", options.get("score"), get_args(ScoreRule)),
        only_predicted_images=switch("only_predicted_images", options.get("only_predicted_images")),
        ignore_unknown_images=switch("ignore_unknown_images", options.get("ignore_unknown_images")),
        gt_format=options.get("gt_format"),
        pred_format=options.get("pred_format"),
        threads=whole_number("threads", options.get("threads"), default_threads()),
        cutoff=None if cutoff is None else number_within("cutoff", cutoff, 0, np.inf),
        cutoffs={str(k): number_within("cutoff", v, 0, np.inf) for k, v in cutoffs.items()},
        min_score=None if least is None else number_within("min_score", least, -np.inf, np.inf),
        oks_nms=None if nms is None else number_within("oks_nms", nms, 0, 1),
        keypoint_map=keypoint_map,
        units=_units(options.get("unit")),
        rates=_positive("rate", options.get("rate"), (1, 2), "frames per second, or one per file"),
        lag=None if lag is None else number_within("lag", lag, -1e12, 1e12),
        image_size=_positive("image_size", options.get("image_size"), (2,), "a width and a height"),
        angles=_angles(given.get("angle")),
        align=choice("align", options.get("align"), OPTIONS["align"].choices),
        root=options.get("root"),
        given=given,
        files=frozenset(files),
        area_ranges_chosen=options.get("area_ranges") is not None,
    )


def _keypoint_map(given: object) -> tuple[tuple[str, str], ...]:
    if isinstance(given, str | os.PathLike):
        return read_keypoint_map(Source(given))
    if given is not None and not isinstance(given, Mapping):
        raise invalid("keypoint_map", given, "a path, or a dict from predicted to labelled names")
    return tuple((as_name(a), as_name(b)) for a, b in (given or {}).items())


def _numbers(name: str, values: Any) -> tuple[float, ...]:
    numbers = Ragged.of_cells([values]).values
    if not len(numbers) or not np.isfinite(numbers).all():
        raise invalid(name, values, "one or more finite numbers")
    return tuple(numbers.tolist())


def _units(given: str | Sequence[str] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    words = given if isinstance(given, list | tuple) else re.split(r"[,;\s]+", str(given).strip())
    units = tuple(filter(None, (unit_named(str(word)) for word in words)))
    if len(units) != len(words) or len(units) not in (1, 2):
        known = ", ".join([*MILLIMETRES, *DEGREES])
        raise invalid("unit", given, f"one of {known}, or one for each file, as in mm,m")
    return units


def _angles(given: Any) -> dict[str, tuple[str, ...]]:
    """Read "NAME=A,B,C", "A,B,C", which is named after B, or "NAME"; several; or a dict."""
    entries = [given] if isinstance(given, str) else given or ()
    if isinstance(given, Mapping):
        entries = [f"{name}={_points_text(points)}" for name, points in given.items()]
    angles: dict[str, tuple[str, ...]] = {}
    for entry in map(_points_text, entries):
        name, equals, text = (part.strip() for part in entry.rpartition("="))
        points = tuple(point.strip() for point in re.split("[,;]", text))
        if not equals:
            name, points = (text, ()) if len(points) == 1 else (points[1], points)
        if not name or name in angles or (points and len({*points} - {""}) != 3) or points[3:]:
            wanted = "a name of its own and three keypoints, as in knee=hip,knee,ankle"
            raise invalid("angle", entry, wanted)
        angles[name] = points
    return angles


def _points_text(points: Any) -> str:
    return ",".join(map(as_name, points)) if isinstance(points, list | tuple) else str(points)


def _positive(name: str, given: Any, counts: tuple[int, ...], wanted: str) -> tuple[float, ...]:
    """Read numbers that may be typed as 100,30 or 1920x1080. A comma in 29,97 is a decimal mark."""
    if given is None:
        return ()
    cells = given
    if isinstance(given, str):
        text = re.sub(r"\s*(hz|fps)", "", given.strip().lower())
        cells = re.split(r"[,;x×\s]+", re.sub(r"^(23|29|59|119),(9[0-9]*|88)$", r"\1.\2", text))
    numbers = Ragged.of_cells([cells]).values
    if len(numbers) not in counts or not ((numbers > 0) & np.isfinite(numbers)).all():
        raise invalid(name, given, f"positive numbers: {wanted}")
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
