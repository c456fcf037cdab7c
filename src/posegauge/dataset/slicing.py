"""Parts of a dataset: slices by a field of its images or annotations, and independent units."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.arrays import Flags, Floats, Ints
from posegauge._utils.ragged import Ragged, as_number
from posegauge._utils.text import listed, quoted
from posegauge.dataset.dataset import Dataset
from posegauge.engine.chance import Units
from posegauge.model.arguments import invalid
from posegauge.model.ids import as_id, id_order
from posegauge.model.names import fold
from posegauge.model.problems import refusal

# A field's name, perhaps as "area=1024,9216" with the edges of its bins; several; or edges by name.
Slices = str | Iterable[str] | Mapping[str, Sequence[float] | None]
MOST_SLICES = 200
NO_VALUE = "(none)"
_MOST_FRACTIONS = 10


class Slice(NamedTuple):
    """Its images; and for a field of the annotations, the rows of the source that count."""

    images: Flags
    truths: Flags | None = None

    def of(self, dataset: Dataset) -> Dataset:
        """Cut a dataset to this slice.

        Other annotations in its images are ignored, with the predictions that match them.
        """
        dataset = dataset.within(self.images & dataset.included)
        if (rows := self.truths) is None:
            return dataset
        categories = (
            replace(c, truths=replace(c.truths, ignored=c.truths.ignored | ~rows[c.truths.rows]))
            for c in dataset.categories
        )
        return replace(dataset, categories=tuple(categories))


def find_slices(dataset: Dataset, wanted: Slices | None) -> dict[str, dict[str, Slice]]:
    """Give the slices by field, and then by value."""
    texts = [wanted] if isinstance(wanted, str) else wanted or ()
    fields: Any = wanted.items() if isinstance(wanted, Mapping) else map(_name_and_edges, texts)
    return {name: _by_field(dataset, name, edges) for name, edges in fields}


def _name_and_edges(text: str) -> tuple[str, list[str] | None]:
    name, _, edges = text.partition("=")
    return name.strip(), edges.strip("[]() ").replace(",", " ").split() or None


def image_values(dataset: Dataset, name: str) -> list[Any]:
    """Give a value per image, or None. "folder" and "video" also follow from the file names."""
    if name == "video":
        names = [*(video or None for video in dataset.frames.videos), None]
        return [names[video] for video in dataset.frames.video.tolist()]
    values = [record.get(name) for record in dataset.images.records]
    if name == "folder" and not _filled(values):
        paths = ((path or "").replace("\\", "/") for path in dataset.images.file_names())
        return [path.rpartition("/")[0] or None for path in paths]
    return values


def find_units(dataset: Dataset, group_by: str | None = None, noun: str | None = None) -> Units:
    """Group the scored images into independent units: by their videos, unless a field is given.

    The field "image" takes each image alone. ``noun`` is what a video is called.
    """
    included, labelled = dataset.included, dataset.annotated()
    if group_by is None:
        noun = noun or ("video" if dataset.dimensions == 2 else "trial")
        return Units.of_frames(dataset.frames, included, labelled, noun)
    if fold(group_by) in ("image", "images"):
        return Units.single(included, labelled)
    columns = (image_values(dataset, name) for name in _spellings(dataset, group_by))
    values = next(filter(_filled, columns), [None] * len(included))
    groups = np.full(len(included), -1)
    numbers: dict[object, int] = {}
    for image in np.flatnonzero(included).tolist():
        if (value := values[image]) is None:
            raise refusal(
                "group-field-missing",
                f"{dataset.truth.source}: image {quoted(dataset.images.id(image))} has no field "
                f"{quoted(group_by)} to group by; it has "
                f"{listed(dataset.images.records[image], 12)}.",
            )
        groups[image] = numbers.setdefault(as_id(value), len(numbers))
    return Units.of_groups(groups, labelled, noun=group_by)


def _by_field(dataset: Dataset, asked: str, edges: Any) -> dict[str, Slice]:
    for name in _spellings(dataset, asked):
        if _filled(values := image_values(dataset, name)):
            labels, groups = _grouped(name, values, dataset.included, edges)
            return {label: Slice(groups == group) for group, label in enumerate(labels)}
        if _filled(values := _truth_values(dataset, name)):
            return _by_truths(dataset, name, values, edges)
    raise refusal(
        "slice-field-missing",
        f"{dataset.truth.source}: neither images nor annotations have a field {quoted(asked)} to "
        f"slice by. They have {listed(_field_names(dataset), 20)}.",
    )


def _filled(values: Sequence[Any]) -> bool:
    return any(value is not None for value in values)


def _spellings(dataset: Dataset, name: str) -> Iterable[str]:
    yield name
    yield from (
        other for other in (*_field_names(dataset), "video", "folder") if fold(other) == fold(name)
    )


def _field_names(dataset: Dataset) -> list[str]:
    of_images = (name for record in dataset.images.records for name in record)
    individual = ["individual"] if dataset.truth.tracks is not None else []
    return list(dict.fromkeys([*of_images, *dataset.truth.fields.names(), *individual, "area"]))


def _truth_values(dataset: Dataset, name: str) -> list[Any]:
    truth = dataset.truth
    if name == "area":
        areas = np.full(len(truth), np.nan)
        for category in dataset.categories:
            areas[category.truths.rows] = category.truths.areas
        return list(areas.tolist())
    if (values := truth.fields.column(name)) is not None:
        return values
    tracked = name in ("individual", "track", "track_id") and truth.tracks is not None
    return list(np.asarray(truth.tracks).tolist()) if tracked else []


def _by_truths(dataset: Dataset, name: str, values: list[Any], edges: Any) -> dict[str, Slice]:
    if (tool := dataset.protocol.tool) is not None:
        raise refusal(
            "protocol-unsupported",
            f"{quoted(name)} is a field of the annotations, and {tool.title} cannot ignore some "
            "annotations of an image. Slice by a field of the images, or use --protocol coco.",
        )
    images = np.full(len(values), -1)
    for truths in (category.truths for category in dataset.categories):
        images[truths.rows[~truths.ignored]] = truths.images[~truths.ignored]
    labels, groups = _grouped(name, values, images >= 0, edges)
    return {
        label: Slice(
            np.bincount(images[groups == group], minlength=len(dataset.images)) > 0, groups == group
        )
        for group, label in enumerate(labels)
    }


def _grouped(
    name: str, values: Sequence[Any], counted: Flags, edges: Any
) -> tuple[list[str], Ints]:
    """The slices' labels, and the slice of each value; -1 for one that does not count."""
    rows = np.flatnonzero(counted)
    keys = [_key(values[row]) for row in rows.tolist()]
    distinct = set(keys) - {None}
    numbers = np.array([as_number(key) for key in keys], np.float64)
    numeric = bool(distinct) and not np.isinf(numbers).any()
    if edges is not None and not numeric:
        raise invalid(
            f"The slice {quoted(name)}", edges, "without edges: its values are not numbers"
        )
    fractional = numeric and bool((np.nan_to_num(numbers) % 1).any())
    most = _MOST_FRACTIONS if fractional or name == "area" else MOST_SLICES
    if numeric and (edges is not None or len(distinct) > most):
        order, keys = _binned(name, numbers, edges)
    else:
        by_number = numeric and (lambda key: (False, as_number(key)))
        order = sorted(distinct, key=by_number or id_order)
    if len(order) > MOST_SLICES:
        raise refusal(
            "limit-slices",
            f"The field {quoted(name)} has {len(order):,} different values, past the limit of "
            f"{MOST_SLICES}. Slice by a field that groups them.",
        )
    present = set(keys)
    places = {key: place for place, key in enumerate(k for k in (*order, None) if k in present)}
    groups = np.full(len(values), -1, np.int64)
    groups[rows] = [places[key] for key in keys]
    return [NO_VALUE if key is None else str(key) for key in places], groups


def _key(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return (
        None
        if (isinstance(value, str) and value in ("", NO_VALUE)) or value != value
        else as_id(value)
    )


def _binned(name: str, numbers: Floats, given: Any) -> tuple[list[Any], list[Any]]:
    """Give the bins' labels, and the label of each number.

    Each bin has its lower edge. Without edges, the bins are quarters at rounded edges.
    """
    if given is None:
        edges = np.unique([float(f"{q:.3g}") for q in np.nanquantile(numbers, [0.25, 0.5, 0.75])])
    elif (
        not len(edges := np.unique(Ragged.of_cells([given]).values)) or not np.isfinite(edges).all()
    ):
        raise invalid(f"The slice {quoted(name)}", given, "edges such as area=1024,9216")
    texts = [f"{edge:.12g}" for edge in edges]
    labels = [
        f"under {texts[0]}",
        *(f"{a} to {b}" for a, b in pairwise(texts)),
        f"from {texts[-1]}",
    ]
    bins = np.searchsorted(edges, numbers, side="right")
    return labels, [None if np.isnan(n) else labels[b] for n, b in zip(numbers, bins, strict=True)]
