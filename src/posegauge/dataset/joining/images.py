"""Which image of the ground truth each record belongs to."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Ints
from posegauge._utils.text import quoted
from posegauge.dataset.joining.frames import by_frame
from posegauge.dataset.joining.names import AMBIGUOUS, UNKNOWN, by_name
from posegauge.model.faults import Fault
from posegauge.model.ids import Ids, as_ids, find_ids
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem

_UNLISTED = Fault(
    "image-unlisted",
    "warning",
    "an image_id that is not under 'images'",
    "They are left out, as the reference does. List those images to have them scored.",
)
_UNKNOWN = Fault(
    "image-unknown",
    "error",
    "an image that the ground truth lacks",
    "Check that both files are of the same split and use the same ids, or leave these out with "
    "--ignore-unknown-images.",
)
_LEFT_OUT = Fault(
    "image-unknown-ignored",
    "warning",
    "an image that the ground truth lacks",
    "They are left out, as asked. Remove them from the file to end this warning.",
)
_AMBIGUOUS = Fault(
    "image-ambiguous",
    "error",
    "a name that fits several images of the ground truth, or the same image as another name,",
    "Use the image's id, or its file_name with the folders, and give the output of one run only.",
)


class Join(NamedTuple):
    """An index per record, negative for one that is left out."""

    indices: Ints
    problems: list[Problem]


def truth_images(truth: GroundTruth) -> Join:
    indices = find_ids(truth.image_ids, truth.images.ids)
    return Join(indices, _UNLISTED.at(truth, np.flatnonzero(indices < 0)))


def predicted_images(
    predictions: Predictions, images: Images, ignore_unknown: bool
) -> tuple[Join, Ints]:
    """Also gives the images that the model is known to have seen."""
    problems: list[Problem] = []
    from_video = False
    if predictions.images is None:
        seen = indices = images_by_id(predictions.image_ids, images)
    else:
        seen, from_video, problems = _by_records(predictions.images, images, predictions.source)
        indices = seen[find_ids(predictions.image_ids, predictions.images.ids)]
    problems += _AMBIGUOUS.at(predictions, np.flatnonzero(indices == AMBIGUOUS))
    # Of a video, only the labelled frames are scored.
    if not from_video or (seen < 0).all():
        fault = _LEFT_OUT if ignore_unknown else _UNKNOWN
        problems += fault.at(predictions, np.flatnonzero(indices == UNKNOWN))
    return Join(indices, problems), seen if seen.min(initial=0) >= 0 else seen[seen >= 0]


def images_by_id(ids: Ids, images: Images) -> Ints:
    """What is no id may be a file name or a stem."""
    indices = find_ids(ids, images.ids)
    if (indices >= 0).all():
        return indices
    distinct = Images.bare(ids.tolist()).ids
    as_id_of = find_ids(distinct, images.ids)
    named = np.array(by_name([str(value) for value in distinct.tolist()], images), np.int64)
    # Numbers are all ids or all stems: deciding one by one would mix two numberings.
    number = np.array([isinstance(value, int) for value in distinct.tolist()], bool)
    stems = (named[number] >= 0).all() and (as_id_of[number] < 0).any()
    chosen = np.where(
        number, named if stems else as_id_of, np.where(as_id_of >= 0, as_id_of, named)
    )
    return np.append(chosen, UNKNOWN)[find_ids(ids, distinct)]


def _by_records(
    named_images: Images, images: Images, source: str
) -> tuple[Ints, bool, list[Problem]]:
    names = [named_images.file_name(index) for index in range(len(named_images))]
    frames = [i for i, record in enumerate(named_images.records) if "frame" in record]
    found = np.array(by_name(names, images), np.int64)
    if frames:
        records = [named_images.records[i] for i in frames]
        # A frame's made-up name could fit a frame of another video; a real file's name is trusted.
        if any("/" in r["file_name"] for r in records) or (found[frames] < 0).all():
            found[frames], problems = by_frame(records, images, source)
            return found, True, problems
        # Images may be numbered like frames, but only a video has every number.
        numbers = {(r["video"], r["frame"]) for r in records}
        starts = [video for video, number in numbers if (video, number - 1) not in numbers]
        if len(set(starts)) == len(starts):
            return found, True, []
    stated = [i for i, record in enumerate(named_images.records) if record.get("id") is not None]
    by_id = np.full(len(named_images), UNKNOWN)
    by_id[stated] = images_by_id(as_ids([named_images.records[i]["id"] for i in stated]), images)
    if any(names) and (found == UNKNOWN).all() and (by_id >= 0).all():
        message = (
            f"{source}: no file_name, such as {quoted(next(filter(None, names)))}, is in the "
            "ground truth, so images are joined by image_id. Correct the names, or remove them."
        )
        nameless = not any(images.file_name(index) for index in range(len(images)))
        return by_id, False, [] if nameless else [Problem("file-names-unknown", message)]
    # A name that fits several images is settled by the id, if that is one of them.
    for index in np.flatnonzero((found == AMBIGUOUS) & (by_id >= 0)):
        only = Images.of({0: images.records[by_id[index]]})
        found[index] = by_id[index] if by_name([names[index]], only) == [0] else AMBIGUOUS
    return np.where([name is None for name in names], by_id, found), False, []
