"""A result's warnings: one for each code, and the most harmful first."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from posegauge._utils.text import counted, quoted
from posegauge.model.problems import Problem

# The figures probably do not measure what the user thinks. The earlier, the worse.
_GRAVE = (
    *("labels-as-predictions", "predictions-as-truth", "predictions-empty"),
    *("left-right-exchanged", "x-y-exchanged", "scale-differs", "letterboxed"),
    *("keypoint-order-differs", "area-differs", "coordinates-normalized"),
    *("mirror-image", "unit-differs", "axes-differ", "angles-opposite", "unit-assumed"),
    *("lag-ambiguous", "lag-applied", "frames-shifted", "trial-without-estimate"),
    *("held-out-trained-on", "training-frames", "top-down-flattered", "split-lost"),
    *("split-in-doubt", "frames-not-listed", "poses-absent", "crop-assumed", "video-stands-out"),
    *("images-without-predictions", "video-without-predictions", "frames-skipped"),
    *("only-predicted-images", "images-differ", "errors-large", "instances-unpaired"),
    *("keypoint-never-placed", "keypoint-order-mixed", "keypoint-order-unknown"),
    *("image-not-labelled", "cutoff-lowered", "keypoints-lacking", "frames-unlisted"),
    *("recipe-fitted-here", "overlap-partial", "time-unit-assumed", "points-taken-as-2d"),
    *("sigmas-missing", "sigmas-large", "sigmas-for-people", "stored-figure-differs"),
)
# The figures are what they say; this is only good to know.
_SLIGHT = frozenset(
    {
        *("category-assumed", "coco-rules", "ids-read-as-names", "image-unknown-ignored"),
        *("labels-changed", "labels-copy-skipped", "point-not-found", "run-labels-missing"),
        *("run-skipped", "skeleton-unused", "split-outdated", "split-skipped", "zeros-unlabelled"),
        *("label-flag-invalid", "label-off-image", "label-outside-box", "frames-empty"),
        *("video-not-listed", "labels-beyond-image", "frames-not-evaluated"),
        *("clocks-differ", "diagnosis-floor", "mirror-undone", "whole-image-poses"),
    }
)
_MOST_NAMES = 3


def merged(warnings: Iterable[Problem]) -> tuple[Problem, ...]:
    """Give one warning for each code, ordered by harm. The others of a code are its ``alike``."""
    by_code: dict[str, dict[str, Problem]] = {}
    for single in singles(warnings):
        by_code.setdefault(single.code, {}).setdefault(single.text, single)
    return tuple(by_harm(_as_one(list(same.values())) for same in by_code.values()))


def singles(warnings: Iterable[Problem]) -> list[Problem]:
    """Undo the merging: give each warning as it was raised."""
    return [single for warning in warnings for single in warning.alike or (warning,)]


def by_harm(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (problem.severity, _rank(problem.code)))


def is_grave(warning: Problem) -> bool:
    return warning.code in _GRAVE


def of_run(warnings: Iterable[Problem], run: str) -> list[Problem]:
    """Make each warning name the run or model that it is about."""
    name = quoted(run)
    return [
        w if name in w.text else replace(w, text=f"{name}: {w.text}") for w in singles(warnings)
    ]


def _rank(code: str) -> int:
    return _GRAVE.index(code) if code in _GRAVE else len(_GRAVE) + (code in _SLIGHT)


def _as_one(same: list[Problem]) -> Problem:
    first, *others = same
    if not others:
        return first
    # A message starts with the file or run that it is about, if any.
    split = [warning.text.partition(": ") for warning in others]
    subjects = dict.fromkeys(head for head, colon, _ in split if colon and ". " not in head)
    subjects.pop(first.text.partition(": ")[0], None)
    if len(subjects) == len(others) <= _MOST_NAMES:
        more = f"Likewise for {', '.join(subjects)}."
    else:
        more = f"--verbose lists {counted(len(others), 'more warning')} of this kind."
    count = sum(warning.count for warning in same)
    return replace(first, text=f"{first.text} {more}", count=count, alike=tuple(same))
