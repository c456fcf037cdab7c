"""A calibration in words and as text tables."""

from __future__ import annotations

from collections import Counter

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, counted, number, quoted, table, threshold_text, wrapped
from posegauge.calibration.result import Calibration
from posegauge.model.skeleton import AREA_RULES

_MOST_SLIPS = 5
_SLIP_KINDS = {
    "left_right": "left for right",
    "wrong_instance": "on another instance",
    "other": "far apart",
}
NO_CEILING = (
    "This is no ceiling for models: measured sigmas put the median near 0.89 by construction, "
    "and a model that hits the true positions scores about 0.94."
)


def summary(calibration: Calibration) -> str:
    blocks = []
    for name, figures in calibration.per_category.items():
        rule = AREA_RULES[calibration.settings["per_category"][name]["area"]]
        title = (
            f"Sigmas of {quoted(name)} from {figures['pairs']:,} pairs of instances; the area is "
            f"{rule}."
        )
        blocks.append(f"{wrapped(title)}\n{table(*sigma_table(figures))}")
    blocks.append("\n".join(map(wrapped, agreement_lines(calibration))))
    blocks.append(table(*threshold_table(calibration)))
    blocks.append(table(*annotator_table(calibration), left=3))
    if lines := slip_lines(calibration):
        blocks.append("\n".join(wrapped(line, "  ") for line in lines))
    return "\n\n".join(blocks)


def sigma_table(figures: Row) -> tuple[list[str], list[list[str]]]:
    keys = ("keypoints", "sigmas", "intervals", "counts", "untrimmed_sigmas", "pooled_sigmas")
    rows = [
        [
            name,
            number(sigma),
            f"{number(low)} to {number(high)}",
            str(n),
            number(raw),
            number(pooled),
        ]
        for name, sigma, (low, high), n, raw, pooled in zip(
            *(figures[key] for key in keys), strict=True
        )
    ]
    return ["keypoint", "sigma", "95% interval", "n", "untrimmed", "both sides"], rows


def threshold_table(calibration: Calibration) -> tuple[list[str], list[list[str]]]:
    agreement = calibration.agreement
    rates = {
        "observed": agreement["pass_rate"],
        "COCO predicts": agreement["predicted"]["pass_rate"],
    }
    rows = [[name, *(number(rate, ".0%") for rate in values)] for name, values in rates.items()]
    return ["pairs that pass OKS", *(threshold_text(t) for t in agreement["thresholds"])], rows


def annotator_table(calibration: Calibration) -> tuple[list[str], list[list[str]]]:
    names = {name for row in calibration.annotator_pairs for name in row["annotators"]}
    rows = [
        [
            row["category"],
            *(_short(name, names) for name in row["annotators"]),
            *(str(row[key]) for key in ("pairs", "unpaired")),
            number(row["median_oks"], ".3f"),
            ap_text(row["AR"]),
        ]
        for row in calibration.annotator_pairs
    ]
    return ["category", "annotator", "against", "pairs", "unpaired", "median OKS", "AR"], rows


def agreement_lines(calibration: Calibration) -> list[str]:
    agreement, origin = calibration.agreement, calibration.settings["sigmas_from"]
    within = ", ".join(number(share, ".1%") for share in agreement["within_sigmas"].values())
    return [
        f"Annotators agree with a median OKS of {number(agreement['median_oks'], '.3f')} (COCO "
        f"predicts {agreement['predicted']['median_oks']:.3f}) and an AR of "
        f"{ap_text(agreement['AR'])}" + (f", under the sigmas from {origin}." if origin else "."),
        f"Labels within 1, 2 and 3 sigma: {within} (a normal error gives 68%, 95% and 99.7%).",
        *([NO_CEILING] if origin == "this calibration" else []),
    ]


def slip_lines(calibration: Calibration) -> list[str]:
    names = {name for row in calibration.annotator_pairs for name in row["annotators"]}
    lines = []
    for row in calibration.exchanged:
        if row["suspect"]:
            truth_id = row["truth_ids"][row["annotators"].index(row["suspect"])]
            who = f"in {_short(row['suspect'], names)}, {_place(row)}, annotation id {truth_id}"
        else:
            both = " and ".join(_short(name, names) for name in row["annotators"])
            who = (
                f"between {both}, {_place(row)}, annotation ids {row['truth_ids'][0]} and "
                f"{row['truth_ids'][1]}"
            )
        lines.append(f"Left and right look exchanged {who}.")
    lines = list(dict.fromkeys(lines))
    if len(lines) > _MOST_SLIPS:
        lines[_MOST_SLIPS:] = [f"The same holds for {len(lines) - _MOST_SLIPS:,} more instances."]
    if outliers := calibration.outliers:
        kinds = Counter(_SLIP_KINDS[row["kind"]] for row in outliers)
        worst = "; ".join(
            dict.fromkeys(f"{row['keypoint']} in {_place(row)}" for row in outliers[:3])
        )
        lines.append(
            f"Left out as slips: {counted(len(outliers), 'label pair')} "
            f"({', '.join(f'{n:,} {kind}' for kind, n in kinds.most_common())}). The largest: "
            f"{worst}. The JSON lists all, with their ids."
        )
    return lines


def _place(row: Row) -> str:
    image_id, name = row["image_id"], row["file_name"]
    if name and isinstance(image_id, str) and image_id in name:
        return f"image {name}"
    return f"image {image_id}" + (f" ({name})" if name else "")


def _short(name: str, names: set[str]) -> str:
    """A file's name without its folders, if that tells it from the others."""
    last = {other: other.replace("\\", "/").rpartition("/")[2] for other in names}
    return last[name] if len(set(last.values())) == len(names) else name
