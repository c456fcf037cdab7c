"""A comparison in words and as text tables."""

from __future__ import annotations

from collections.abc import Mapping

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, counted, number, shorten, shorten_all, table, wrapped
from posegauge.comparison.result import Comparison
from posegauge.diagnosis.errors import KINDS
from posegauge.distances.display import PIXELS, SHARE, HeaderAndRows, pairing_text
from posegauge.evaluation.display import settings_lines
from posegauge.evaluation.resampling import FEWEST_UNITS
from posegauge.model.protocol import PROTOCOLS

_MOST, _LONGEST = 5, 40
_TELLING_UNITS = 20
_IN_PIXELS = {m.name for p in PROTOCOLS.values() for m in p.metrics if m.kind == "pixels"}
SLICE_NOTE = "Of many slices, about one in twenty comes out better or worse by chance."
_LEADS = {
    "better": "B is better than A",
    "worse": "B is worse than A",
    "inconclusive": "These images do not show that either model is better",
}


def verdict_text(comparison: Comparison) -> str:
    row = (comparison.metrics | comparison.pixels)[comparison.verdict_on]
    if comparison.verdict == "undefined":
        return f"No verdict: {_decisive_name(comparison)} is undefined on this ground truth."
    labelled = comparison.settings["labelled_units"]
    if labelled < FEWEST_UNITS:
        change = _change_text(comparison, row | {"low": None})
        return (
            f"No verdict: {change}, but {_units_text(comparison, labelled, 'labelled image')} "
            f"cannot tell that from chance. It takes at least {FEWEST_UNITS}."
        )
    lead, change = _LEADS[comparison.verdict], _change_text(comparison, row)
    text = f"{lead}: {change}."
    if missing := comparison.missing_images:
        text = f"{lead}. {_lacking_text(missing)} On all images, {change}. "
        if missing["shared"]:
            images = counted(missing["shared"], "annotated image")
            text += (
                f"On the {images} that both have, {_change_text(comparison, missing['on_shared'])}."
            )
        else:
            text += "They have no image in common."
    if comparison.verdict != "inconclusive" and labelled < _TELLING_UNITS:
        few = _units_text(comparison, labelled, "labelled image")
        text += f" With only {few}, that may still be chance."
    return text


def _lacking_text(missing: Row) -> str:
    lacks = " and ".join(
        f"{model.upper()} has no predictions for {missing[model]:,}"
        for model in "ab"
        if missing[model]
    )
    return (
        "The models may not have been run on the same images: of the "
        f"{missing['annotated']:,} annotated ones, {lacks} that the other has."
    )


def _units_text(comparison: Comparison, units: int, noun: str) -> str:
    if (field := comparison.settings["group_by"]) is None:
        return counted(units, noun)
    return f"{counted(units, 'group')} of {noun}s by {field}"


def _decisive_name(comparison: Comparison) -> str:
    return "AP" if comparison.verdict_on == "AP" else "the capped error"


def _change_text(comparison: Comparison, row: Row) -> str:
    difference, low, high = (
        ap_text(row[key], signed=True)
        if comparison.verdict_on == "AP"
        else f"{number(row[key], f'+{PIXELS}')} px"
        for key in ("difference", "low", "high")
    )
    ends = f", with a 95% interval from {low} to {high}" * (row["low"] is not None)
    return f"{_decisive_name(comparison)} changes by {difference}{ends}"


def method_text(comparison: Comparison) -> str:
    undefined = [
        f"{name} {row['undefined']}"
        for name, row in (comparison.metrics | comparison.pixels).items()
        if row["undefined"] and row["low"] is not None
    ]
    drawn = _units_text(comparison, comparison.settings["units"], "image")
    return (
        f"{comparison.resamples:,} paired resamples of {drawn}, seed "
        f"{comparison.seed}. The intervals cover the choice of test images, not of training seeds."
        + (f" Resamples left out as undefined: {', '.join(undefined)}." if undefined else "")
        + " Both models are scored on the images for which either has predictions."
        * bool(comparison.settings["only_predicted_images"])
    )


def metric_table(title: str, metrics: Mapping[str, Row]) -> HeaderAndRows:
    short = shorten_all(metrics, _LONGEST)
    rows = [
        [f"{name}, px", *_cells(row, PIXELS)] if name in _IN_PIXELS else [short[name], *_cells(row)]
        for name, row in metrics.items()
    ]
    return [title, "A", "B", "B - A", "95% interval"], rows


def _cells(row: Row, spec: str | None = None) -> list[str]:
    """Without a format, the figure is shown as AP is."""

    def text(key: str, sign: str = "") -> str:
        return number(row[key], sign + spec) if spec else ap_text(row[key], signed=bool(sign))

    ends = "n/a" if row["low"] is None else f"{text('low', '+')} to {text('high', '+')}"
    return [text("a"), text("b"), text("difference", "+"), ends]


def pixel_table(comparison: Comparison) -> HeaderAndRows:
    cutoff = comparison.settings["cutoff"]
    titles = {
        "pixel_error": ("mean error, px", PIXELS),
        "coverage": ("labelled points covered", SHARE),
        "pixel_error_confident": (f"mean error at confidence {cutoff:g} or more, px", PIXELS),
        "kept": ("labelled points kept at that confidence", SHARE),
        "pixel_error_shared": ("mean error on the points that both cover, px", PIXELS),
        "capped_error": ("capped error, px", PIXELS),
    }
    rows = [[title, *_cells(comparison.pixels[n], spec)] for n, (title, spec) in titles.items()]
    return ["in pixels", "A", "B", "B - A", "95% interval"], rows


def pixel_text(comparison: Comparison) -> str:
    """What belongs under ``pixel_table``."""
    first, second = comparison.distances
    a, b = (model.instances["unpaired_predictions"] for model in comparison.distances)
    return (
        "A mean error is over the points that the model found, so it falls when hard points are "
        "left out. The capped error does not: it is the mean over all labelled points, where one "
        f"that is missing or further off counts as {comparison.settings['error_cap']:.4g} px. "
        f"Predictions without a labelled instance are in none of these figures: A has {a:,} and B "
        f"has {b:,}. {pairing_text(first.settings, second.settings)}"
    )


def pixel_changes(title: str, changes: Mapping[str, Row], most: int | None = None) -> HeaderAndRows:
    """Of ``pixels_per_keypoint`` or ``pixels_per_category``, by the change in the capped error."""
    names = sorted(changes, key=lambda n: -abs(changes[n]["capped_error"]["difference"] or 0))[
        :most
    ]
    short = shorten_all(names, _LONGEST)
    rows = [
        [
            short[name],
            *(number(changes[name]["pixel_error"][model], PIXELS) for model in "ab"),
            *(number(changes[name]["coverage"][model], SHARE) for model in "ab"),
            number(changes[name]["capped_error"]["difference"], f"+{PIXELS}"),
        ]
        for name in names
    ]
    return [title, "px A", "px B", "covered A", "covered B", "capped B - A"], rows


def slice_table(comparison: Comparison, field: str) -> HeaderAndRows:
    """The figure that the verdict rests on, for each value of a field of ``comparison.slices``."""
    slices, figure = comparison.slices[field], comparison.verdict_on
    short = shorten_all(slices, _LONGEST // 2)
    rows = [
        [
            short[value],
            f"{row['images']:,}",
            *_cells((row["metrics"] | row["pixels"])[figure], None if figure == "AP" else PIXELS),
            row["verdict"] + ", images lacking" * bool(row["missing_images"]),
        ]
        for value, row in slices.items()
    ]
    title = f"{'AP' if figure == 'AP' else 'capped px'} by {shorten(field, _LONGEST // 2)}"
    return [title, "images", "A", "B", "B - A", "95% interval", "verdict"], rows


def image_table(comparison: Comparison) -> HeaderAndRows:
    keys = ("matched_a", "matched_b", "false_positives_a", "false_positives_b")
    images = comparison.images[:_MOST]
    names = [str(row["file_name"] or row["image_id"]) for row in images]
    short = shorten_all(names, _LONGEST)
    rows = [
        [short[name], *(number(row[key], ".1f") for key in keys)]
        for name, row in zip(names, images, strict=True)
    ]
    return [
        "image that changed most",
        "matched A",
        "matched B",
        "false pos. A",
        "false pos. B",
    ], rows


def keypoint_changes(comparison: Comparison, most: int) -> dict[str, Row]:
    """The largest changes in what a keypoint costs of the overall AP."""
    if not comparison.ap_lost:
        return {}
    share = 1 / len(comparison.per_category)
    gains = {row["keypoint"]: row["gain"] for row in comparison.per_keypoint or ()} or {
        f"{name}: {row['keypoint']}": {k: v and v * share for k, v in row["gain"].items()}
        for name, figures in comparison.per_category.items()
        for row in figures["per_keypoint"]
    }
    return dict(sorted(gains.items(), key=lambda item: -abs(item[1]["difference"] or 0))[:most])


def _loss_table(title: str, changes: Mapping[str, Row]) -> str:
    short = shorten_all(changes, _LONGEST)
    rows = [
        (short[n], ap_text(c["a"]), ap_text(c["b"]), ap_text(c["difference"], signed=True))
        for n, c in changes.items()
    ]
    return table((title, "A", "B", "B - A"), rows)


def summary(comparison: Comparison) -> str:
    blocks, notes = [wrapped(verdict_text(comparison))], [method_text(comparison)]
    if comparison.metrics:
        blocks.append(table(*metric_table("metric", comparison.metrics)))
        notes.append(" ".join(settings_lines(comparison.settings)))
    if len(categories := comparison.per_category) > 1:
        each = {name: figures["metrics"]["AP"] for name, figures in categories.items()}
        blocks.append(table(*metric_table("AP of", each)))
    blocks.append(f"{table(*pixel_table(comparison))}\n{wrapped(pixel_text(comparison))}")
    if not categories and len(comparison.pixels_per_category) > 1:
        blocks.append(table(*pixel_changes("category", comparison.pixels_per_category)))
    blocks += [table(*slice_table(comparison, field)) for field in comparison.slices]
    if comparison.slices:
        notes.append(SLICE_NOTE)
    if comparison.ap_lost:
        lost = {KINDS[kind].title.lower(): row for kind, row in comparison.ap_lost.items()}
        blocks.append(_loss_table("AP lost to", lost))
        blocks.append(_loss_table("AP lost at", keypoint_changes(comparison, _MOST)))
    else:
        changed = pixel_changes("keypoint that changed most", comparison.pixels_per_keypoint, _MOST)
        blocks.append(table(*changed))
    if comparison.metrics and not comparison.ap_lost:
        notes.append("The kinds of error are left out: they are defined for --protocol coco.")
    if comparison.images:
        blocks.append(table(*image_table(comparison)))
    return "\n\n".join([*blocks, "\n".join(map(wrapped, notes))])
