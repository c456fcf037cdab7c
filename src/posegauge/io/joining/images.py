"""Which image of the ground truth each record belongs to."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Ints, defined_mean, pairs_by_image, typical_least
from posegauge._utils.text import quoted
from posegauge.io.joining.frames import as_video
from posegauge.io.joining.names import AMBIGUOUS, UNKNOWN, by_name
from posegauge.model.faults import Fault
from posegauge.model.ids import Ids, as_ids, find_ids
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.poses import are_found
from posegauge.model.problems import Problem

_SAMPLE, _MOST_PAIRS = 500, 50_000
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
    "--ignore-unknown-images. If the numbers stand for file names, add a file_name to each.",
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
    "Use the image's id, or its file_name with the folders, and give the output of one run only. "
    "Ultralytics' predictions.json has no folders; its text files (save_txt, save_conf) do.",
)


class Join(NamedTuple):
    """An index per record, negative for one that is left out."""

    indices: Ints
    problems: list[Problem]


def truth_images(truth: GroundTruth) -> Join:
    indices = find_ids(truth.image_ids, truth.images.ids)
    return Join(indices, _UNLISTED.at(truth, np.flatnonzero(indices < 0)))


def predicted_images(
    predictions: Predictions, truth: GroundTruth, ignore_unknown: bool
) -> tuple[Join, Ints]:
    """Find the labelled image of each prediction, and of each image that the model saw."""
    images, from_video = truth.images, False
    if predictions.images is None:
        indices, problems = _by_ids_or_stems(predictions, truth)
        seen = indices
    else:
        same = _same_images(predictions.images, images) if predictions.aligned else None
        seen, from_video, problems = (
            _by_records(predictions.images, images, predictions.source)
            if same is None
            else (same, False, [])
        )
        indices = seen[find_ids(predictions.image_ids, predictions.images.ids)]
    problems += _AMBIGUOUS.at(predictions, np.flatnonzero(indices == AMBIGUOUS))
    # Of a video, only the labelled frames are scored.
    if not from_video or (seen < 0).all():
        fault = _LEFT_OUT if ignore_unknown else _UNKNOWN
        problems += fault.at(predictions, np.flatnonzero(indices == UNKNOWN))
    return Join(indices, problems), seen


def _same_images(aligned: Images, images: Images) -> Ints | None:
    """Find the images by id, unless they were aligned with other labels than these."""
    if aligned is images:
        return np.arange(len(images))
    found, names = find_ids(aligned.ids, images.ids), images.file_names()
    alike = (found >= 0).all() and [names[at] for at in found.tolist()] == aligned.file_names()
    return found if alike else None


def images_by_id(ids: Ids, images: Images) -> Ints:
    """Find the image of each id.

    What is no id may be a file name or a stem; numbers are stems only if few are ids.
    """
    by_id, by_stem = _readings(ids, images)
    return by_id if by_stem is None or _contested(ids, images) else by_stem


def _readings(ids: Ids, images: Images) -> tuple[Ints, Ints | None]:
    """Find the images with numbers as ids, and as stems if all are stems and not all ids."""
    indices = find_ids(ids, images.ids)
    if (indices >= 0).all():
        return indices, None
    distinct = Images.bare(ids.tolist()).ids
    listed = find_ids(distinct, images.ids)
    named = np.array(by_name([str(value) for value in distinct.tolist()], images), np.int64)
    # Numbers are all ids or all stems: deciding one by one would mix two numberings.
    number = np.array([isinstance(value, int) for value in distinct.tolist()], bool)
    by_id, places = np.where(number | (listed >= 0), listed, named), find_ids(ids, distinct)
    stems = (named[number] >= 0).all() and (listed[number] < 0).any()
    by_stem = np.append(np.where(number, named, by_id), UNKNOWN)[places] if stems else None
    return np.append(by_id, UNKNOWN)[places], by_stem


def _contested(ids: Ids, images: Images) -> bool:
    return bool((find_ids(Images.bare(ids.tolist()).ids, images.ids) >= 0).mean() >= 0.5)


def _by_ids_or_stems(predictions: Predictions, truth: GroundTruth) -> Join:
    """Find each prediction's image by its image_id.

    Where both readings fit most numbers, only the poses themselves can tell.
    """
    ids, images = predictions.image_ids, truth.images
    by_id, by_stem = _readings(ids, images)
    if by_stem is None:
        return Join(by_id, [])
    if not (moved := np.flatnonzero((by_id >= 0) & (by_id != by_stem))).size:
        return Join(by_stem, [])
    if _contested(ids, images):
        gaps = [_typical_gap(truth, predictions, reading) for reading in (by_id, by_stem)]
        if not gaps[1] < gaps[0] / 2:
            return Join(by_id, [])
    message = (
        f"{predictions.source}: every image_id is the stem of a file name, and some are no id of "
        f"the ground truth, so all are read as stems: {quoted(ids.item(moved[0]))} stands for "
        f"{quoted(images.file_name(by_stem[moved[0]]))}. To leave no doubt, write the ground "
        "truth's ids, or give each prediction a file_name."
    )
    return Join(by_stem, [Problem("ids-read-as-names", message)])


def _typical_gap(truth: GroundTruth, predictions: Predictions, images: Ints) -> float:
    """Give the usual pixels from a truth to the nearest prediction in its image.

    ``images`` is the index of each prediction's image. Infinite where nothing can be compared.
    """
    width = int(truth.keypoints.counts.max(initial=0))
    truth_images = find_ids(truth.image_ids, truth.images.ids)
    rows = np.flatnonzero((predictions.keypoints.counts == width) & (images >= 0))
    labelled = np.flatnonzero(
        (truth.keypoints.counts == width) & np.isin(truth_images, images[rows])
    )
    if not width or width % 3 or not len(labelled):
        return np.inf
    labelled = labelled[:: len(labelled) // _SAMPLE + 1]
    order = np.argsort(images[rows], kind="stable")
    one, other = (
        s[:_MOST_PAIRS] for s in pairs_by_image(truth_images[labelled], images[rows][order])
    )
    labels = truth.keypoints.block(labelled, width).reshape(len(labelled), -1, 3)[one]
    points = predictions.keypoints.block(rows, width).reshape(len(rows), -1, 3)[order[other]]
    with np.errstate(all="ignore"):
        distances = np.hypot(*np.moveaxis(points[..., :2] - labels[..., :2], -1, 0))
        means = defined_mean(
            np.where((labels[..., 2] > 0) & are_found(points), distances, np.nan), 1
        )
    return typical_least(means, one, len(labelled))


def _by_records(
    named_images: Images, images: Images, source: str
) -> tuple[Ints, bool, list[Problem]]:
    if (frames := as_video(named_images, images, source)) is not None:
        return frames[0], True, frames[1]
    names = named_images.file_names()
    found = np.array(by_name(names, images), np.int64)
    if (found >= 0).all():
        return found, False, []
    ids = named_images.values("id")
    stated = [index for index, given in enumerate(ids) if given is not None]
    by_id = np.full(len(named_images), UNKNOWN, np.int64)
    by_id[stated] = images_by_id(as_ids(ids[stated]), images)
    if any(names) and (found == UNKNOWN).all() and (by_id >= 0).all():
        message = (
            f"{source}: no file_name, such as {quoted(next(filter(None, names)))}, is in the "
            "ground truth, so images are joined by image_id. Correct the names, or remove them."
        )
        nameless = not any(images.file_names())
        return by_id, False, [] if nameless else [Problem("file-names-unknown", message)]
    # A name that fits several images is settled by the id, if that is one of them.
    for index in np.flatnonzero((found == AMBIGUOUS) & (by_id >= 0)):
        only = Images.of({0: images.records[by_id[index]]})
        found[index] = by_id[index] if by_name([names[index]], only) == [0] else AMBIGUOUS
    return np.where([name is None for name in names], by_id, found), False, []
