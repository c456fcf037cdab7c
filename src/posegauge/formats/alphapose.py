"""AlphaPose: COCO results that name images by file, or its "open" and "cmu" forms."""

from __future__ import annotations

from posegauge.core.ragged import Ragged
from posegauge.formats import openpose
from posegauge.formats.json_poses import objects, person_skeleton, points_of
from posegauge.formats.sheet import Sheet, picture
from posegauge.formats.source import Source


def read(source: Source) -> Sheet:
    content = source.json()
    if isinstance(content, dict):
        documents = [(picture(name), document, source) for name, document in content.items()]
        return openpose.sheet_of(documents, source)
    records = objects(content, source, "results")
    names = [str(record.get("image_id")) for record in records]
    index = {name: position for position, name in enumerate(dict.fromkeys(names))}
    points = points_of([record.get("keypoints") for record in records], source)
    # Its "box" is the detector's, which pycocotools does not see either.
    return Sheet(
        source.name,
        [picture(name) for name in index],
        [index[name] for name in names],
        points,
        person_skeleton(points.shape[1]),
        predicted=True,
        scores=Ragged.of_cells([record.get("score") for record in records]).scalars(),
    )
