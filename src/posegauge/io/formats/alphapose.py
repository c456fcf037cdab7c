"""AlphaPose: COCO results that name images by file, or its "open" and "cmu" forms."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from posegauge.io.formats import coco, openpose
from posegauge.io.formats.json_poses import files_in, heads, person_skeleton, tracks_of
from posegauge.io.formats.pose_table import PoseTable, picture
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.images import Images
from posegauge.model.inputs import Category, GroundTruth, Predictions

_BY_IMAGE_NAME = re.compile(r'\{\s*"[^"]*"\s*:\s*\{')
_FRAME = re.compile(r"(0|[1-9][0-9]{0,8})(\.jpg)?")


def takes(source: Source) -> bool:
    return any(
        (head[0] == "[" and '"box"' in head and '"idx"' in head and not source.path.is_dir())
        or (openpose.PEOPLE.search(head) and (_BY_IMAGE_NAME.match(head) or "AlphaPose" in head))
        for head in heads(source)
    )


def read(source: Source, request: Request) -> PoseTable | GroundTruth | Predictions:
    if not source.path.is_dir() and source.head.lstrip().startswith("["):
        if not request.predictions:
            return coco.read_ground_truth(source, request.threads)
        return _named(coco.read_predictions(source, request.threads), source)
    documents: dict[str, tuple[Any, Source]] = {}
    files = list(files_in(source, ".json"))
    # Its output folder has all images in one file, and again a file for each in sep-json.
    for file in [f for f in files if f.path.name == "alphapose-results.json"] or files:
        content = file.json()
        if not isinstance(content, dict):
            raise file.refusal("structure-invalid", "expected people, or people by image name.")
        if "people" in content or "bodies" in content:
            content = {re.sub(r"(?i)\.json(\.gz)?$", "", file.path.name): content}
        documents |= {name: (document, file) for name, document in content.items()}
    names = list(documents)
    pictures = [picture(n, **frame) for n, frame in zip(names, _frames(names), strict=True)]
    entries = ((entry, *found) for entry, found in zip(pictures, documents.values(), strict=True))
    return openpose.pose_table_of(entries, source, request)


def _frames(names: Sequence[str]) -> list[dict[str, Any]]:
    """Give the video and frame that each name may stand for.

    It calls a video's frames 0.jpg, 1.jpg and so on. So may images be called.
    """
    numbers = [found[1] for name in names if (found := _FRAME.fullmatch(name))]
    if len(numbers) < len(names):
        return [{}] * len(names)
    return [{"video": "", "frame": int(number), "frame_in_doubt": True} for number in numbers]


def _named(results: Predictions, source: Source) -> Predictions:
    """Give a list of results its keypoints' names, its frames and its tracks.

    Its list is read as COCO results, whose number of points tells their names.
    """
    skeleton = person_skeleton(int(results.keypoints.counts.max(initial=0)) // 3)
    results = replace(results, categories=(Category(1, "person", skeleton),))
    ids = list(dict.fromkeys(results.image_ids.tolist()))
    names = [name for name in ids if isinstance(name, str)]
    if results.images is None and len(names) == len(ids) and any(frames := _frames(names)):
        named = zip(names, frames, strict=True)
        results = replace(results, images=Images.of({n: {"file_name": n, **f} for n, f in named}))
    # Without its tracker it writes 0 for everybody.
    if re.search(r'"idx"\s*:\s*[1-9]', source.head):
        return replace(results, tracks=tracks_of(results.fields.column("idx") or ()))
    return results
