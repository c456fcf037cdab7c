"""The reference's ``COCO``. It holds columns, and builds dictionaries only when asked for them."""

from __future__ import annotations

import copy
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from posegauge._utils.arrays import Floats
from posegauge._utils.text import quoted
from posegauge._utils.threads import default_threads
from posegauge.compat._reference import reference
from posegauge.dataset.shaping.poses import sized_by_boxes
from posegauge.engine.similarity import extents
from posegauge.io.formats import coco
from posegauge.io.source import Source
from posegauge.model.ids import as_ids, find_ids
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import InputError, Problem

_INDEXES = ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs")


class UnknownImageError(InputError, AssertionError):
    """The reference asserts this, and callers catch that."""


def _listed(value: Any) -> list[Any]:
    return list(value) if hasattr(value, "__len__") and not isinstance(value, str) else [value]


class COCO:
    """A COCO file. Its dictionaries, such as ``anns``, are built when first used.

    Args:
        annotation_file: a path. Without one, set ``dataset`` and call ``createIndex``.

    Example:
        >>> from posegauge.compat.pycocotools import COCO
        >>> COCO("gt.json").getCatIds()
        [1]
    """

    dataset: dict[str, Any]
    anns: dict[Any, Any]
    imgs: dict[Any, Any]
    cats: dict[Any, Any]
    imgToAnns: dict[Any, list[Any]]
    catToImgs: dict[Any, list[Any]]
    # Both are dropped once a dictionary has been handed out, as the caller may then change it.
    _columns: GroundTruth | Predictions | None = None
    _build: Callable[[], dict[str, Any]] | None = None

    def __init__(self, annotation_file: Any = None) -> None:
        if annotation_file is None:
            self.dataset = {}
            self.createIndex()
            return
        # Read now: callers delete their temporary files.
        source = Source(annotation_file, Source(annotation_file).content)
        self._columns, self._build = coco.read_ground_truth(source, default_threads()), source.json

    def __getattr__(self, name: str) -> Any:
        if name not in _INDEXES or self._build is None:
            raise AttributeError(name)
        self._unfold()
        return getattr(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _INDEXES:
            self._unfold()
        super().__setattr__(name, value)

    def _unfold(self) -> None:
        if (build := self._build) is not None:
            self._columns = self._build = None
            self.dataset = build()
            self.createIndex()

    def createIndex(self) -> None:
        if self._build is not None:
            return
        annotations = self.dataset.get("annotations", [])
        self.anns = {annotation["id"]: annotation for annotation in annotations}
        self.imgs = {image["id"]: image for image in self.dataset.get("images", [])}
        self.cats = {category["id"]: category for category in self.dataset.get("categories", [])}
        self.imgToAnns, self.catToImgs = defaultdict(list), defaultdict(list)
        for annotation in annotations:
            self.imgToAnns[annotation["image_id"]].append(annotation)
            if "categories" in self.dataset:
                self.catToImgs[annotation["category_id"]].append(annotation["image_id"])

    def info(self) -> None:
        for key, value in self.dataset["info"].items():
            print(f"{key}: {value}")

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        images, categories = _listed(imgIds), _listed(catIds)
        found = self._in_images(images) if images else self.dataset["annotations"]
        return [
            annotation["id"]
            for annotation in found
            if (not categories or annotation["category_id"] in categories)
            and (not len(areaRng) or areaRng[0] < annotation["area"] < areaRng[1])
            and (iscrowd is None or annotation["iscrowd"] == iscrowd)
        ]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        wanted = {"name": _listed(catNms), "supercategory": _listed(supNms), "id": _listed(catIds)}
        return [
            category["id"]
            for category in self.dataset["categories"]
            if all(not values or category[key] in values for key, values in wanted.items())
        ]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        groups = ([_listed(imgIds)] if _listed(imgIds) else []) + [
            self.catToImgs[c] for c in _listed(catIds)
        ]
        if not groups:
            return list(self.imgs)
        found = set(groups[0])
        for group in groups[1:]:
            found &= set(group)
        return list(found)

    def loadAnns(self, ids: Any = ()) -> list[Any]:
        return [self.anns[key] for key in _listed(ids)]

    def loadCats(self, ids: Any = ()) -> list[Any]:
        return [self.cats[key] for key in _listed(ids)]

    def loadImgs(self, ids: Any = ()) -> list[Any]:
        return [self.imgs[key] for key in _listed(ids)]

    def loadRes(self, resFile: Any = None, resData: Any = None) -> COCO:
        """Unlike the reference, this takes an empty list, and does not change the given dicts.

        ``resData``, the results themselves, stands in for the file.
        """
        given = resFile if resData is None else resData
        records: Callable[[], Any]
        if isinstance(given, np.ndarray):
            return _loaded_by_reference(self, given)
        if isinstance(given, str | os.PathLike):
            source = Source(given, Source(given).content)
            columns, records = coco.read_predictions(source, default_threads()), source.json
        else:
            copies = [dict(record) for record in given]
            columns, records = coco.predictions_from(copies, "results"), partial(list, copies)
        if len(columns) and not columns.keypoints.counts.any():
            return _loaded_by_reference(self, records())
        columns = coco.by_id_alone(columns)
        # torchvision calls this unbound, perhaps on an object of pycocotools.
        COCO._refuse_unknown_images(self, columns)
        results = _blank_like(self)
        results._columns = columns
        results._build = partial(_results_dataset, self, records, columns)
        return results

    def annToRLE(self, ann: Any) -> Any:
        return reference("COCO", "masks").annToRLE(self, ann)

    def annToMask(self, ann: Any) -> Any:
        return reference("COCO", "masks").annToMask(self, ann)

    def showAnns(self, *arguments: Any, **options: Any) -> Any:
        return reference("COCO", "drawing").showAnns(self, *arguments, **options)

    def loadNumpyAnnotations(self, data: Any) -> Any:
        return reference("COCO", "boxes").loadNumpyAnnotations(self, data)

    def _in_images(self, images: Iterable[Any]) -> list[Any]:
        return [annotation for image in images for annotation in self.imgToAnns.get(image, ())]

    def _ids(self) -> tuple[list[Any], list[Any]]:
        """All image and category ids, as the file spells them."""
        truth = self._columns
        if isinstance(truth, GroundTruth) and all(isinstance(c.id, int) for c in truth.categories):
            spelled = zip(
                truth.images.ids.tolist(), truth.images.values("id").tolist(), strict=True
            )
            ids = [key if given is None else given for key, given in spelled]
            return ids, [c.id for c in truth.categories]
        return list(self.imgs), list(self.cats)

    def _refuse_unknown_images(self, results: Predictions) -> None:
        truth = getattr(self, "_columns", None)
        if isinstance(truth, GroundTruth):
            unknown = results.image_ids[find_ids(results.image_ids, truth.images.ids) < 0].tolist()
        else:
            unknown = [key for key in set(results.image_ids.tolist()) if key not in self.imgs]
            if unknown:
                known = Images.bare(as_ids(self.imgs).tolist()).ids
                unknown = as_ids(unknown)[find_ids(as_ids(unknown), known) < 0].tolist()
        if unknown:
            message = (
                "Results do not correspond to current coco set: it has no image "
                f"{quoted(unknown[0])}."
            )
            raise UnknownImageError(Problem("image-unknown", message, "error"))


def _blank_like(truth: Any) -> COCO:
    return COCO.__new__(type(truth) if isinstance(truth, COCO) else COCO)


def _loaded_by_reference(truth: Any, records: Any) -> COCO:
    results = _blank_like(truth)
    results.dataset = reference("COCO", "results without keypoints").loadRes(truth, records).dataset
    COCO.createIndex(results)
    return results


def result_boxes(results: Predictions) -> tuple[Floats, Floats]:
    """The box and the area that the reference gives each result."""
    keypoints = results.keypoints
    boxes: Floats = np.zeros((len(results), 4))
    for length in np.flatnonzero(np.bincount(keypoints.counts)).tolist():
        if length and length % 3 == 0:
            rows = np.flatnonzero(keypoints.counts == length)
            boxes[rows] = np.nan_to_num(
                extents(keypoints.block(rows, length).reshape(len(rows), -1, 3)).boxes
            )
    if sized_by_boxes(results):
        boxes = np.where(np.isnan(results.boxes), boxes, results.boxes)
    areas = boxes[:, 2] * boxes[:, 3]
    masks = results.mask_areas
    return boxes, areas if masks is None else np.where(np.isnan(masks), areas, masks)


def _results_dataset(
    truth: COCO, records: Callable[[], Any], columns: Predictions
) -> dict[str, Any]:
    found = records()
    found = found["annotations"] if isinstance(found, dict) else found
    boxes, areas = result_boxes(columns)
    given = sized_by_boxes(columns)
    annotations = []
    for number, (record, box, area) in enumerate(
        zip(found, boxes.tolist(), areas.tolist(), strict=True), 1
    ):
        extra = {"bbox": record.get("bbox", box), "iscrowd": 0} if given else {"bbox": box}
        annotations.append({**record, **extra, "area": area, "id": number})
    return {
        "info": copy.deepcopy(truth.dataset.get("info", {})),
        "images": list(truth.dataset.get("images", [])),
        "categories": copy.deepcopy(truth.dataset.get("categories", [])),
        "annotations": annotations,
    }
