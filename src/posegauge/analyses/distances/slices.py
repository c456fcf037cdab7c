"""The errors of each slice, from the pairs of the whole."""

from __future__ import annotations

from posegauge._utils.arrays import Row, plain
from posegauge.analyses.distances.result import Distances
from posegauge.dataset.slicing import Slice, Slices, find_slices, find_units
from posegauge.engine.alignment import ALIGNMENTS
from posegauge.engine.chance import Estimate


def measured_slices(distances: Distances, wanted: Slices) -> dict[str, dict[str, Row]]:
    """Give a row for each value of each field."""
    dataset, error = distances.dataset, distances.error_name

    def row(part: Slice) -> Row:
        chosen = distances.instances_in(part)
        figures = distances.figures.of(chosen)
        units = find_units(part.of(dataset), distances.settings["group_by"])

        def mean(name: str) -> float | None:
            value: float | None = plain(figures.totals(name).take(chosen).mean)
            return value

        found: Row = {
            "images": int((part.images & dataset.included).sum()),
            "instances": int((chosen & distances.measured.are_annotations).sum()),
            error: mean("error"),
            "intervals": {error: Estimate(figures[error], units).interval()},
            "coverage": mean("coverage"),
            "capped_error": mean("capped_error"),
        }
        if dataset.dimensions == 3:
            found |= {"errors": {name: mean(name) for name in ALIGNMENTS}}
        return found

    return {
        field: {value: row(part) for value, part in parts.items()}
        for field, parts in find_slices(dataset, wanted).items()
    }
