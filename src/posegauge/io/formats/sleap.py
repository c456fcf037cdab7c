"""SLEAP's .slp, which may hold labels, predictions or both."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints, ranges
from posegauge.io.formats import hdf5, sleap_videos
from posegauge.io.formats.pose_table import PoseTable
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.inputs import Category
from posegauge.model.skeleton import Skeleton

_LIMB, _SYMMETRY = 1, 2


def takes(source: Source) -> bool:
    return source.suffix == ".slp" or hdf5.holds(source, "videos_json", "instances")


def read(source: Source, request: Request) -> PoseTable:
    """Read the labels or the predictions, as asked; the other kind if there are none."""
    with hdf5.opened(source, "SLEAP file") as store:
        if "instances" not in store and "node_names" in store:
            raise source.refusal(
                "structure-invalid", "this is an analysis file. Its format is sleap-analysis."
            )
        return _pose_table(store, request.predictions, source)


def _pose_table(store: Any, predicted: bool, source: Source) -> PoseTable:
    frames, instances = (_columns(store[name]) for name in ("frames", "instances"))
    first, end = (frames[f"instance_id_{side}"].astype(np.int64) for side in ("start", "end"))
    if not (end - first).sum():
        raise source.refusal("no-instances", "has no instances.")
    if np.any((first < 0) | (first > end) | (end > len(instances["skeleton"]))):
        raise ValueError("a frame has instances that it does not hold")
    rows, frame_of_row = ranges(first, end - first), np.repeat(np.arange(len(first)), end - first)
    kinds = instances["instance_type"][rows] == 1
    predicted = predicted if (kinds == predicted).any() else not predicted
    rows, frame_of_row = rows[kinds == predicted], frame_of_row[kinds == predicted]
    chosen = {name: column[rows] for name, column in instances.items()}

    # A frame that holds predictions alone has not been labelled.
    listed = _are_negative(store, frames) | predicted
    listed[frame_of_row] = True
    videos = sleap_videos.videos_in(store, source)
    video = sleap_videos.positions_of(frames["video"].astype(np.int64), videos)
    numbers = frames["frame_idx"].astype(np.int64)
    order = np.argsort(np.argsort(video, kind="stable"))
    kept, picture_of_frame = _distinct(video, numbers, listed)

    category = _category(store, chosen["skeleton"], source)
    scores = chosen["score"].astype(np.float64)
    names = [json.loads(entry)[1] for entry in hdf5.texts(store, "tracks_json")]
    tracks = np.array([*names, None], object)[np.maximum(chosen["track"].astype(np.int64), -1)]
    return PoseTable(
        source.name,
        sleap_videos.pictures_of(videos, video[kept], numbers[kept], order[kept], source),
        picture_of_frame[frame_of_row],
        _points(store, chosen, len(category.skeleton.keypoints), predicted),
        category.skeleton,
        predicted,
        scores=scores if predicted and not np.isnan(scores).all() else None,
        tracks=tracks if (chosen["track"] >= 0).any() else None,
        categories=(category,),
        picture_folders=(source.path.absolute().parent,),
    )


def _columns(table: Any, block: slice = slice(None)) -> Mapping[str, Any]:
    rows = hdf5.checked(table)[block]
    if rows.dtype.names:
        return {name: rows[name] for name in rows.dtype.names}
    # SLEAP's web tools write plain matrices, and name the columns beside them.
    return dict(zip(json.loads(hdf5.text(table.attrs["field_names"])), rows.T, strict=True))


def _are_negative(store: Any, frames: Mapping[str, Any]) -> Flags:
    """Frames that were labelled as showing no animal."""
    if "negative_frames" not in store:
        return np.zeros(len(frames["video"]), bool)
    marked = _columns(store["negative_frames"])
    pairs = set(zip(marked["video_id"].tolist(), marked["frame_idx"].tolist(), strict=True))
    every = zip(frames["video"].tolist(), frames["frame_idx"].tolist(), strict=True)
    return np.array([pair in pairs for pair in every], bool)


def _distinct(video: Ints, numbers: Ints, listed: Flags) -> tuple[Ints, Ints]:
    """One listed entry for each frame, as merged files repeat some, and every entry's frame."""
    entries = np.flatnonzero(listed)
    ranks = np.unique(numbers[entries], return_inverse=True)[1]
    keys = video[entries] * len(entries) + ranks
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    frame_of_entry = np.full(len(listed), -1, np.int64)
    frame_of_entry[entries] = which
    return entries[first], frame_of_entry


def _points(store: Any, instances: Mapping[str, Any], count: int, predicted: bool) -> Floats:
    table = hdf5.checked(store["pred_points" if predicted else "points"])
    first, end = (instances[f"point_id_{side}"].astype(np.int64) for side in ("start", "end"))
    if np.any((end - first != count) | (first < 0) | (end > len(table))):
        raise ValueError("an instance does not have the points of its skeleton")
    points = np.empty((len(table), 3))
    for block in hdf5.blocks(table):
        columns = _columns(table, block)
        for axis, name in enumerate("xy"):
            points[block, axis] = np.where(columns["visible"], columns[name], np.nan)
        points[block, 2] = columns["score"] if predicted else 2
    # The first versions put a pixel's corner, not its centre, at whole numbers.
    if float(store["metadata"].attrs["format_id"]) < 1.1:
        points[:, :2] -= 0.5
    if np.array_equal(first, np.arange(0, len(table), count)):
        return points.reshape(-1, count, 3)
    return np.asarray(points[first[:, None] + np.arange(count)])


def _category(store: Any, used: Any, source: Source) -> Category:
    metadata = json.loads(hdf5.text(store["metadata"].attrs["json"]))
    graphs = [metadata["skeletons"][int(index)] for index in np.unique(used)]
    graphs = [graph.get("nx_graph", graph) for graph in graphs]
    nodes = [[node["id"] for node in graph["nodes"]] for graph in graphs]
    names = {tuple(metadata["nodes"][node]["name"] for node in ids) for ids in nodes}
    if len(names) != 1:
        raise source.refusal("structure-invalid", "has several skeletons; save a file for each.")
    links = _links(graphs[0], nodes[0])
    pairs = tuple(dict.fromkeys((min(pair), max(pair)) for pair in links[_SYMMETRY]))
    skeleton = Skeleton(names.pop(), flip_pairs=pairs, limbs=tuple(links[_LIMB]))
    return Category(1, str(graphs[0]["graph"].get("name") or "instance"), skeleton)


def _links(graph: Mapping[str, Any], nodes: list[int]) -> dict[int, list[tuple[int, int]]]:
    """A link's kind is spelled out where it first occurs, and referred to by number after that."""
    links: dict[int, list[tuple[int, int]]] = {_LIMB: [], _SYMMETRY: []}
    spelled: dict[int, int] = {}
    for link in graph["links"]:
        if "py/reduce" in link["type"]:
            kind = spelled[len(spelled) + 1] = link["type"]["py/reduce"][1]["py/tuple"][0]
        else:
            kind = spelled.get(link["type"]["py/id"], link["type"]["py/id"])
        links.setdefault(kind, []).append(
            (nodes.index(link["source"]), nodes.index(link["target"]))
        )
    return links
