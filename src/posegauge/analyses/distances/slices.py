"""The pixel error of each slice, from the pairs of the whole."""

from __future__ import annotations

from posegauge._utils.arrays import Flags, Row, defined_mean, plain
from posegauge.analyses.distances.intervals import mean_interval
from posegauge.analyses.distances.result import Distances
from posegauge.analyses.evaluate.resampling import image_groups
from posegauge.analyses.evaluate.slices import SliceRows, count_instances
from posegauge.dataset.slicing import Slice, Slices, find_slices


def measured_slices(distances: Distances, wanted: Slices) -> SliceRows:
    dataset, points = distances.dataset, distances.measured.labelled
    groups = image_groups(dataset, distances.settings["group_by"])[points.images]

    def row(part: Slice) -> Row:
        chosen = points_in(distances, part)
        return {
            **count_instances(part.of(dataset)),
            "pixel_error": plain(defined_mean(points.errors[chosen])),
            "intervals": {"pixel_error": mean_interval(points.errors[chosen], groups[chosen])},
            "coverage": plain(defined_mean(points.covered[chosen].astype(float))),
        }

    return {
        field: {value: row(part) for value, part in parts.items()}
        for field, parts in find_slices(dataset, wanted).items()
    }


def points_in(distances: Distances, part: Slice) -> Flags:
    points = distances.measured.labelled
    chosen: Flags = part.images[points.images]
    if part.truths is not None:
        chosen &= distances.measured.on_instances
        chosen[chosen] = part.truths[points.truths[chosen]]
    return chosen
