"""AlphaPose: COCO results that name images by file, or its "open" and "cmu" forms."""

from __future__ import annotations

from dataclasses import replace

from posegauge.formats import openpose
from posegauge.formats.json_poses import person_skeleton
from posegauge.formats.pose_table import PoseTable, picture
from posegauge.formats.source import Source
from posegauge.model.inputs import Category, Predictions


def named(results: Predictions) -> Predictions:
    """Its list is read as COCO results, whose 17 points are known to be in COCO's order."""
    skeleton = person_skeleton(int(results.keypoints.counts.max(initial=0)) // 3)
    return replace(results, categories=(Category(1, "person", skeleton),))


def read(source: Source) -> PoseTable:
    """The forms that map image names to OpenPose's documents."""
    content = source.json()
    if not isinstance(content, dict):
        raise source.refusal("structure-invalid", "expected results, or people by image name.")
    documents = [(picture(name), document, source) for name, document in content.items()]
    return openpose.pose_table_of(documents, source)
