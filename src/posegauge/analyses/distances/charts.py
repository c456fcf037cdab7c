"""The error by keypoint; and for 3D points the error over time, and the worst poses."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Protocol

import numpy as np

from posegauge._utils.arrays import Floats, Row, defined_mean, lengths, ratio
from posegauge._utils.text import number, shorten, shorten_all
from posegauge.analyses.distances.aligning import WorstPose
from posegauge.analyses.distances.display import SHARE, Style
from posegauge.analyses.distances.points import Measured
from posegauge.dataset.dataset import Dataset
from posegauge.model.poses import Truths
from posegauge.model.skeleton import IndexPairs, Skeleton
from posegauge.output.blocks import Figure, Spec
from posegauge.output.charts import (
    ACCENT,
    COLOURS,
    LONGEST_NAME,
    MOST_ROWS,
    amount,
    grid_of,
    labelled_bars,
    named,
    tip,
)
from posegauge.output.mean_pose import cheapest_limbs
from posegauge.output.poses import MANY_KEYPOINTS

_MOST_STRETCHES, _MOST_TRIALS, _WIDE, _PANEL = 400, 6, 800, 190
_POSES_FOR_LIMBS = 100
_UPPER = re.compile(r"(?i)head|nose|neck|eye|shoulder|humerus|thorax|torso")
_LOWER = re.compile(r"(?i)foot|ankle|toe|heel|knee|talus|calcn|tibia|paw")
_SIDES = {"reference": COLOURS["residual"], "estimate": ACCENT}


class Charted(Protocol):
    """What the charts need of a ``Distances``, which itself shows them."""

    measured: Measured
    per_keypoint: dict[str, Row]
    error_name: str
    style: Style

    @property
    def dataset(self) -> Dataset: ...


def by_keypoint(distances: Charted) -> list[Figure]:
    """Draw each keypoint's error and its coverage; of a large skeleton, the worst keypoints'."""
    error, style = distances.error_name, distances.style
    labelled = [(name, row) for name, row in distances.per_keypoint.items() if row["points"]]
    # A keypoint that is never found has no error, and is the worst of all.
    labelled.sort(key=lambda item: (item[1][error] is not None, -(item[1][error] or 0)))
    shown, cut = labelled[:MOST_ROWS], ""
    if len(shown) < len(labelled):
        cut = f" These are the {len(shown)} worst of {len(labelled)}."
    errors, coverage = (
        [{"name": name, "value": row[key], "label": number(row[key], spec)} for name, row in shown]
        for key, spec in ((error, style.spec), ("coverage", SHARE))
    )
    percent = [{**row, "value": 100 * row["value"]} for row in coverage]
    found = {"value": COLOURS["undetected"]}
    return [
        Figure(
            error,
            "Mean error of each keypoint",
            f"The distance from label to prediction, where the model found the point.{cut}",
            labelled_bars(errors, _axis_title(distances), "Keypoint", {"value": ACCENT}),
        ),
        Figure(
            "coverage",
            "How often each keypoint was found",
            f"A small error says little where this bar is short: the rest is in no mean.{cut}",
            labelled_bars(percent, "Labels covered, in %", "Keypoint", found, most=100),
        ),
    ]


def _axis_title(distances: Charted) -> str:
    unit, spatial = distances.style.unit, distances.measured.spatial
    if spatial is None:
        return "Mean error in pixels"
    return f"Mean error{f' in {unit}' if unit else ''} ({spatial.align})"


def over_time(distances: Charted) -> list[Figure]:
    """Draw the mean error of each frame of 3D points, with a panel for each of the worst trials."""
    if (spatial := distances.measured.spatial) is None:
        return []
    frames, images = distances.dataset.frames, distances.measured.labelled.instances.images
    errors = ratio(*spatial.means[spatial.align].found.pooled(images, len(frames)))
    labelled = np.flatnonzero(np.bincount(images, minlength=len(frames)))
    if len(labelled) < 2:
        return []
    labelled = labelled[np.argsort(frames.video[labelled], kind="stable")]
    videos, starts = np.unique(frames.video[labelled], return_index=True)
    trials = dict(zip(videos.tolist(), np.split(labelled, starts[1:]), strict=True))
    shown = sorted(
        trials, key=lambda v: -np.nan_to_num(defined_mean(errors[trials[v]]), nan=np.inf)
    )
    short, rows = shorten_all(frames.videos, 2 * LONGEST_NAME), []
    for video in shown[:_MOST_TRIALS]:
        own = trials[video]
        at = (
            (own if video < 0 else frames.numbers[own])
            if frames.times is None
            else frames.times[own]
        )
        trial = short[frames.videos[video]] if video >= 0 else ""
        rows += [{"trial": trial, **row} for row in _stretches(at.astype(np.float64), errors[own])]
    caption = "The mean over the keypoints of each frame. A gap is a frame without an estimate."
    if any(len(trials[video]) > _MOST_STRETCHES for video in shown[:_MOST_TRIALS]):
        caption = "The line is the mean of each stretch of frames, and the band its worst frame."
    if len(trials) > _MOST_TRIALS:
        caption += f" These are the {_MOST_TRIALS} worst of {len(trials):,} trials."
    x_title = "Frame" if frames.times is None else "Time in seconds"
    spec = _time_panels(rows, x_title, _axis_title(distances), several=len(trials) > 1)
    return [Figure("error_over_time", "Error over time", caption, spec, wide=True)]


def _stretches(times: Floats, errors: Floats) -> Iterator[Row]:
    order = np.argsort(times, kind="stable")
    for own in np.array_split(order, min(len(order), _MOST_STRETCHES)):
        mean, most = float(defined_mean(errors[own])), float(np.fmax.reduce(errors[own]))
        yield {"at": float(times[own].mean()), "mean": mean, "most": most}


def _time_panels(rows: list[Row], x_title: str, y_title: str, *, several: bool) -> Spec:
    x = amount("at", x_title, scale={"zero": False, "nice": False}, axis={"grid": False})
    y = amount("mean", None if several else y_title, axis={"tickCount": 4})
    panel = {
        "width": _WIDE,
        "height": 110 if several else 200,
        "layer": [
            {
                "mark": {"type": "area", "opacity": 0.15, "color": ACCENT},
                "encoding": {"x": x, "y": y, "y2": {"field": "most"}},
            },
            {
                "mark": {"type": "line", "strokeWidth": 1.5, "color": ACCENT},
                "encoding": {"x": x, "y": y},
            },
        ],
    }
    if not several:
        return grid_of(rows, **panel)
    facet = named("trial", y_title, header={"labelOrient": "top", "labelAnchor": "start"})
    return grid_of(rows, facet={"row": facet}, spec=panel, resolve={"scale": {"x": "independent"}})


def worst(distances: Charted) -> list[Figure]:
    """Draw the 3D poses with the largest errors, from the front and from the side."""
    if (spatial := distances.measured.spatial) is None or not spatial.worst:
        return []
    skeleton, references = spatial.skeleton, np.array([pose.reference for pose in spatial.worst])
    up = _up_axis(references, skeleton)
    views = [_in_view(pose, _body_axes(pose.reference, up, skeleton)) for pose in spatial.worst]
    limbs = skeleton.limbs or _steadiest_limbs(spatial.pairs[0].truths)
    reach = 1.1 * float(np.nanmax(np.abs([list(view.values()) for view in views]))) or 1.0
    rows = [
        {"pose": f"{rank}) {_pose_title(distances, pose)}", **row}
        for rank, (pose, view) in enumerate(zip(spatial.worst, views, strict=True), 1)
        for row in _pose_rows(view, limbs, skeleton)
    ]
    caption = (
        f"The reference is grey and the estimate dark blue, under the alignment '{spatial.align}'. "
        "An orange line ties each estimated point to its reference."
    )
    return [Figure("worst_poses", "The worst poses", caption, _pose_panels(rows, reach), wide=True)]


def _steadiest_limbs(truths: Truths) -> IndexPairs:
    """Join the keypoints into one figure by the lines whose length changes least, as bones do."""
    poses = truths.positions(slice(None, None, len(truths) // _POSES_FOR_LIMBS + 1))
    if poses.shape[1] > MANY_KEYPOINTS:
        return ()
    gaps = lengths(poses[:, :, None] - poses[:, None])
    usual = defined_mean(gaps, axis=0)
    return cheapest_limbs(defined_mean(np.abs(gaps - usual), axis=0) + usual / 100)


def _up_axis(poses: Floats, skeleton: Skeleton) -> Floats:
    """Give the axis that runs from the feet to the head, or else the poses' longest."""
    upper, lower = (
        defined_mean(poses[:, [bool(part.search(name)) for name in skeleton.keypoints]], axis=1)
        for part in (_UPPER, _LOWER)
    )
    if np.isnan(rise := defined_mean(upper - lower, axis=0)).any():
        rise = defined_mean(np.fmax.reduce(poses, axis=1) - np.fmin.reduce(poses, axis=1), axis=0)
    axis = int(np.abs(rise).argmax())
    return np.asarray(np.eye(3)[axis] * (-1 if rise[axis] < 0 else 1))


def _body_axes(pose: Floats, up: Floats, skeleton: Skeleton) -> Floats:
    """Give the directions to the subject's left, up and forward."""
    left = np.roll(np.abs(up), 1)
    if skeleton.flip_pairs:
        lefts, rights = np.transpose(skeleton.flip_pairs)
        gaps = pose[lefts] - pose[rights]
        # Hips and shoulders are the pairs that stay side by side.
        steady = np.nan_to_num(np.abs(gaps @ up), nan=np.inf) <= 0.25 * np.linalg.norm(gaps, axis=1)
        level = gaps[steady] - np.outer(gaps[steady] @ up, up)
        directions = level / np.maximum((level**2).sum(axis=1, keepdims=True), 1e-18)
        if (length := np.linalg.norm(across := directions.sum(axis=0))) > 0:
            left = across / length
    return np.array([left, up, np.cross(left, up)])


def _in_view(pose: WorstPose, axes: Floats) -> dict[str, Floats]:
    sides = {"reference": pose.reference @ axes.T, "estimate": pose.estimate @ axes.T}
    both = np.concatenate(list(sides.values()))
    middle = (np.fmin.reduce(both) + np.fmax.reduce(both)) / 2
    return {side: points - middle for side, points in sides.items()}


def _pose_title(distances: Charted, pose: WorstPose) -> str:
    frames, error = distances.dataset.frames, distances.style.length(pose.error)
    if (place := frames.place(pose.image)) is None:
        return f"{shorten(str(distances.dataset.images.id(pose.image)), 16)}: {error}"
    when = f"frame {place[1]}" if frames.times is None else f"{frames.times[pose.image]:.2f} s"
    trial = f"{shorten(place[0], 12)}, " if len(frames.videos) > 1 else ""
    return f"{trial}{when}: {error}"


def _pose_rows(view: Mapping[str, Floats], limbs: IndexPairs, skeleton: Skeleton) -> Iterator[Row]:
    """Give the lines of both views; a point is a line of no length."""
    ends = zip(skeleton.keypoints, view["reference"], view["estimate"], strict=True)
    lines = [("error", name, start, end) for name, start, end in ends]
    for side, points in view.items():
        lines += [(side, "", points[a], points[b]) for a, b in limbs]
        lines += [(side, name, p, p) for name, p in zip(skeleton.keypoints, points, strict=True)]
    for kind, name, start, end in lines:
        for title, axis in () if np.isnan([start, end]).any() else (("front", 0), ("side", 2)):
            place = {"x": start[axis], "y": start[1], "x2": end[axis], "y2": end[1]}
            yield {"view": title, "kind": kind, "keypoint": name, **place}


def _pose_panels(rows: list[Row], reach: float) -> Spec:
    scale = {"domain": [-reach, reach], "nice": False}
    colours = {**_SIDES, "error": COLOURS["miss"]}
    place = {
        **{axis: amount(axis, None, scale=scale, axis=None) for axis in "xy"},
        "color": {
            **named("kind", None, legend={"orient": "bottom"}),
            "scale": {"domain": list(colours), "range": list(colours.values())},
        },
    }
    lines = {
        "mark": {"type": "rule", "strokeWidth": 1.8},
        "encoding": {**place, "x2": {"field": "x2"}, "y2": {"field": "y2"}},
    }
    points = {
        "transform": [{"filter": "datum.kind != 'error' && datum.keypoint != ''"}],
        "mark": {"type": "circle", "size": 22, "opacity": 1},
        "encoding": {**place, "tooltip": [tip("keypoint", "Keypoint"), tip("kind", "Side")]},
    }
    panel = {"width": _PANEL, "height": _PANEL, "view": {"stroke": "#dde1e7"}}
    facet = {"column": named("pose", None), "row": named("view", None)}
    return grid_of(rows, facet=facet, spec={**panel, "layer": [lines, points]}, spacing=8)
