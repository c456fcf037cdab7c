"""A comparison in words and as text tables."""

from __future__ import annotations

from collections.abc import Mapping

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, counted, number, shorten, table, wrapped
from posegauge.comparison.result import Comparison
from posegauge.diagnosis.errors import KINDS
from posegauge.evaluation.display import settings_lines

HeaderAndRows = tuple[list[str], list[list[str]]]
_MOST = 5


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
    difference, low, high = (ap_text(ap[key], signed=True) for key in ("difference", "low", "high"))
    return f"{lead}: AP changes by {difference}, with a 95% interval from {low} to {high}."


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
    rows = [
        [
            name,
            *(number(row[key]) for key in "ab"),
            number(row["difference"], "+.4f"),
            f"{number(row['low'], '+.4f')} to {number(row['high'], '+.4f')}",
        ]
        for name, row in metrics.items()
    ]
    return [title, "A", "B", "B - A", "95% interval"], rows


def image_table(comparison: Comparison) -> HeaderAndRows:
    keys = ("matched_a", "matched_b", "false_positives_a", "false_positives_b")
    rows = [
        [
            shorten(str(row["file_name"] or row["image_id"]), 40),
            *(number(row[k], ".1f") for k in keys),
        ]
        for row in comparison.images[:_MOST]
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


def _point_table(title: str, changes: Mapping[str, Row]) -> str:
    rows = [
        (n, ap_text(c["a"]), ap_text(c["b"]), ap_text(c["difference"], signed=True))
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
    blocks.append(_point_table("AP lost to", lost))
    blocks.append(_point_table("AP lost at", keypoint_changes(comparison, _MOST)))
    if comparison.images:
        blocks.append(table(*image_table(comparison)))
    notes = (method_text(comparison), " ".join(settings_lines(comparison.settings)))
    return "\n\n".join([*blocks, "\n".join(map(wrapped, notes))])
