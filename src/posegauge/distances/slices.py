"""The pixel error of each slice, from the pairs of the whole."""

from __future__ import annotations

from posegauge._utils.arrays import Flags, Row, defined_mean, plain
from posegauge.dataset.slicing import Slice, Slices, slices_of
from posegauge.distances.intervals import mean_interval
from posegauge.distances.result import Distances, measured_dataset, measured_of, points_of
from posegauge.evaluation.resampling import image_groups
from posegauge.evaluation.slices import SliceRows, counts_of


def measured_slices(distances: Distances, wanted: Slices) -> SliceRows:
    dataset, points = measured_dataset(distances), points_of(distances)
    groups = image_groups(dataset, distances.settings["group_by"])[points.images]

    def row(part: Slice) -> Row:
        chosen = points_in(distances, part)
        return {
            **counts_of(part.of(dataset)),
            "pixel_error": plain(defined_mean(points.errors[chosen])),
            "intervals": {"pixel_error": mean_interval(points.errors[chosen], groups[chosen])},
            "coverage": plain(defined_mean(points.covered[chosen].astype(float))),
        }

    return {
        field: {value: row(part) for value, part in parts.items()}
        for field, parts in slices_of(dataset, wanted).items()
    }


def points_in(distances: Distances, part: Slice) -> Flags:
    points = points_of(distances)
    chosen: Flags = part.images[points.images]
    if part.truths is not None:
        chosen &= measured_of(distances).on_instances
        chosen[chosen] = part.truths[points.truths[chosen]]
    return chosen
