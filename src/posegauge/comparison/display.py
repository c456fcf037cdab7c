"""A comparison in words and as text tables."""

from __future__ import annotations

from collections.abc import Mapping

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, counted, number, shorten_all, table, wrapped
from posegauge.comparison.result import Comparison
from posegauge.diagnosis.errors import KINDS
from posegauge.evaluation.display import settings_lines

HeaderAndRows = tuple[list[str], list[list[str]]]
_MOST, _LONGEST = 5, 40


def verdict_text(comparison: Comparison) -> str:
    ap = comparison.metrics["AP"]
    if comparison.verdict == "undefined":
        return "No verdict: AP is undefined on this ground truth."
    if comparison.settings["units"] < 2:
        return "No verdict: one image, or one group of images, gives no interval."
    lead = {
        "better": "B is better than A",
        "worse": "B is worse than A",
        "inconclusive": "These images do not show that either model is better",
    }[comparison.verdict]
    if not (missing := comparison.missing_images):
        return f"{lead}: {_change_text(ap)}."
    lacks = " and ".join(
        f"{model.upper()} has no predictions for {missing[model]:,}"
        for model in "ab"
        if missing[model]
    )
    shared = "They have no image in common."
    if missing["on_shared"]["low"] is not None:
        images = counted(missing["shared"], "annotated image")
        shared = f"On the {images} that both have, {_change_text(missing['on_shared'])}."
    return (
        f"{lead}. The models may not have been run on the same images: of the "
        f"{missing['annotated']:,} annotated ones, {lacks} that the other has. On all images, "
        f"{_change_text(ap)}. {shared}"
    )


def _change_text(ap: Row) -> str:
    difference, low, high = (ap_text(ap[key], signed=True) for key in ("difference", "low", "high"))
    return f"AP changes by {difference}, with a 95% interval from {low} to {high}"


def method_text(comparison: Comparison) -> str:
    settings = comparison.settings
    units = counted(settings["units"], "image")
    if settings["group_by"] is not None:
        units = f"{counted(settings['units'], 'group')} of images by {settings['group_by']}"
    undefined = [
        f"{name} {row['undefined']}"
        for name, row in comparison.metrics.items()
        if row["undefined"] and row["a"] is not None
    ]
    return (
        f"{comparison.resamples:,} paired resamples of {units}, seed "
        f"{comparison.seed}. The intervals cover the choice of test images, not of training seeds."
        + (f" Resamples left out as undefined: {', '.join(undefined)}." if undefined else "")
        + " Both models are scored on the images for which either has predictions."
        * bool(settings["only_predicted_images"])
    )


def metric_table(title: str, metrics: Mapping[str, Row]) -> HeaderAndRows:
    short = shorten_all(metrics, _LONGEST)
    rows = [
        [
            short[name],
            *(ap_text(row[key]) for key in "ab"),
            ap_text(row["difference"], signed=True),
            " to ".join(ap_text(row[end], signed=True) for end in ("low", "high")),
        ]
        for name, row in metrics.items()
    ]
    return [title, "A", "B", "B - A", "95% interval"], rows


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
    blocks = [wrapped(verdict_text(comparison)), table(*metric_table("metric", comparison.metrics))]
    categories = comparison.per_category
    if len(categories) > 1:
        blocks.append(
            table(*metric_table("AP of", {n: c["metrics"]["AP"] for n, c in categories.items()}))
        )
    lost = {KINDS[kind].title.lower(): row for kind, row in comparison.ap_lost.items()}
    blocks.append(_loss_table("AP lost to", lost))
    blocks.append(_loss_table("AP lost at", keypoint_changes(comparison, _MOST)))
    if comparison.images:
        blocks.append(table(*image_table(comparison)))
    notes = (method_text(comparison), " ".join(settings_lines(comparison.settings)))
    return "\n\n".join([*blocks, "\n".join(map(wrapped, notes))])
