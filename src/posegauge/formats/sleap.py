"""SLEAP's .slp, which may hold labels, predictions or both."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

import numpy as np

from posegauge.formats.pose_table import Picture, PoseTable, frame, picture
from posegauge.formats.source import Source
from posegauge.model.inputs import Category
from posegauge.model.problems import require
from posegauge.model.skeleton import Skeleton


def read(source: Source, predicted: bool) -> PoseTable:
    """The instances of the kind asked for; those of the other kind if there are none."""
    labels = _load(source)
    by_kind = {
        kind: [f.predicted_instances if kind else f.user_instances for f in labels.labeled_frames]
        for kind in (False, True)
    }
    if not any(by_kind[predicted]) and any(by_kind[not predicted]):
        predicted = not predicted
    videos = _video_names(labels.videos)
    pictures: list[Picture] = []
    rows, instances = [], []
    place = {id(video): index for index, video in enumerate(labels.videos)}
    ordered = sorted(labels.labeled_frames, key=lambda shown: place[id(shown.video)])
    order = {id(shown): position for position, shown in enumerate(ordered)}
    for shown, found in zip(labels.labeled_frames, by_kind[predicted], strict=True):
        # A frame that holds predictions alone has not been labelled.
        if found or predicted or getattr(shown, "is_negative", False):
            rows += [len(pictures)] * len(found)
            instances += found
            pictures.append(_picture(shown, videos[id(shown.video)], source))
            pictures[-1][1]["label_order"] = order[id(shown)]
    used = {id(instance.skeleton): instance.skeleton for instance in instances}
    if len({tuple(skeleton.node_names) for skeleton in used.values()}) != 1:
        found_text = "several skeletons; save a file for each" if used else "no instances"
        raise source.refusal("structure-invalid" if used else "no-instances", f"has {found_text}.")
    stated = instances[0].skeleton
    skeleton = Skeleton(stated.node_names, flip_pairs=stated.symmetry_inds, limbs=stated.edge_inds)
    points = np.full((len(instances), len(skeleton.keypoints), 3), 2.0)
    for row, instance in enumerate(instances):
        points[row, :, :2] = instance.numpy()
        if predicted:
            points[row, :, 2] = instance.points["score"]
    scores = np.array([instance.score for instance in instances], float) if predicted else None
    tracks = [instance.track and instance.track.name for instance in instances]
    return PoseTable(
        source.name,
        pictures,
        rows,
        points,
        skeleton,
        predicted,
        scores=None if scores is None or np.isnan(scores).all() else scores,
        tracks=np.array(tracks, object) if set(tracks) != {None} else None,
        picture_folders=(source.path.absolute().parent,),
        categories=(Category(1, stated.name or "instance", skeleton),),
    )


def _load(source: Source) -> Any:
    require("sleap", "sleap_io")
    import sleap_io

    try:
        # An absolute path, so that no name can be taken for an address to download.
        return sleap_io.load_slp(str(source.path.resolve()), open_videos=False)
    except Exception as error:  # sleap-io raises whatever its parts do
        raise source.refusal("file-unreadable", f"not a readable SLEAP file ({error}).") from None


def _original(video: Any) -> Any:
    """The file name from before the frames were packed into a project."""
    return _original(video.source_video) if video.source_video else video.filename


def _video_names(videos: list[Any]) -> dict[int, str]:
    """The shortest names that tell the videos apart: stems, else paths, else numbers."""
    paths = [PurePosixPath(str(_original(video)).replace("\\", "/")) for video in videos]
    spellings = (
        [path.stem for path in paths],
        [f"{path.parent.name}/{path.stem}" for path in paths],
        [str(path) for path in paths],
        [f"{path.stem} {index}" for index, path in enumerate(paths)],
    )
    names = next(names for names in spellings if len(set(names)) == len(videos))
    return {id(video): name for video, name in zip(videos, names, strict=True)}


def _picture(shown: Any, video: str, source: Source) -> Picture:
    files, number = _original(shown.video), int(shown.frame_idx)
    backend, fields = shown.video.backend_metadata, {}
    if backend.get("filename") == ".":
        fields = {
            "embedded_in": str(source.path.absolute()),
            "embedded_dataset": backend["dataset"],
        }
        fields["embedded_frame"] = number
    elif backend.get("dataset"):
        fields = {"video_dataset": backend["dataset"]}
    if isinstance(files, list) and number < len(files):
        return picture(files[number], **fields)
    return frame(video, number, video_file=str(files), **fields)
