"""COCO's entry in the list of readers. It also gets the files that no reader takes."""

from __future__ import annotations

import re

from posegauge.io.formats import coco
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.inputs import GroundTruth, Predictions

_KEYS = re.compile(r'"image_id"\s*:|"images"\s*:\s*\[')
# AlphaPose's results have an image_id too, and so may the data of a Label Studio task.
_OTHER_TOOLS = (('"box"', '"idx"'), ('"result"', '"from_name"'))


def takes(source: Source) -> bool:
    if source.path.is_dir() or not (head := source.head.lstrip()).startswith(("[", "{")):
        return False
    foreign = head[0] == "[" and any(all(key in head for key in keys) for keys in _OTHER_TOOLS)
    return bool(_KEYS.search(head)) and not foreign


def read(source: Source, request: Request) -> GroundTruth | Predictions:
    if request.predictions:
        return coco.read_predictions(source, request.threads)
    return coco.read_ground_truth(source, request.threads)
