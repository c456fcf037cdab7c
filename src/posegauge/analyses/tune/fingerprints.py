"""Recognising the images that a recipe was fitted on, without storing their names."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import numpy as np

from posegauge._utils.text import counted
from posegauge.dataset.dataset import Dataset
from posegauge.model.problems import Problem

_MOST_STORED = 600
# Ids that fill more than this share of their range only count the images of any data set.
_DENSE = 0.05


def fingerprints(dataset: Dataset) -> tuple[str, ...]:
    """Give a sample of the hashes that tell this dataset's images."""
    return tuple(sorted({digest for _, digest in _hashes(dataset)})[:_MOST_STORED])


def about_reuse(dataset: Dataset, fitted_on: tuple[str, ...]) -> list[Problem]:
    """Warn if the predictions are for images that the recipe was fitted on."""
    known = set(fitted_on)
    images = {image for image, digest in _hashes(dataset) if digest in known}
    if not images or dataset.predictions is None:
        return []
    message = (
        f"{dataset.predictions.source}: the recipe was fitted on at least "
        f"{counted(len(images), 'image')} of these. A figure on them flatters it, and is no test "
        "figure. Report the cross-validated one of 'posegauge tune', or score other images."
    )
    return [Problem("recipe-fitted-here", message, count=len(images))]


def _hashes(dataset: Dataset) -> Iterator[tuple[int, str]]:
    """Hash each predicted image's name, its id if that is telling, and its first pose."""
    ids, names = dataset.images.ids.tolist(), dataset.images.file_names()
    numbers = [image for image in ids if isinstance(image, int)]
    telling = len(numbers) <= _DENSE * (max(numbers, default=0) - min(numbers, default=0))
    for category in dataset.categories:
        images, firsts = np.unique(category.poses.images, return_index=True)
        points = np.nan_to_num(category.poses.xy(firsts)).clip(-1e9, 1e9).round(1)
        for image, pose in zip(images.tolist(), points, strict=True):
            # Sorted, so that the order of the keypoints plays no part.
            coordinates = np.sort(pose[pose > 0])
            keys = [
                coordinates.astype("<f8").tobytes() if len(coordinates) >= 6 else b"",
                ascii(names[image]).encode() if names[image] else b"",
                ascii(ids[image]).encode() if telling else b"",
            ]
            yield from ((image, hashlib.sha256(key).hexdigest()[:12]) for key in keys if key)
