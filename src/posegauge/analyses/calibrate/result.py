"""The result of ``calibrate``."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posegauge._utils.arrays import Row, as_rows, defined_mean, plain
from posegauge._utils.files import PathLike
from posegauge._utils.text import ap_text, counted, number, quoted, shorten, threshold_text
from posegauge.analyses.calibrate import slips
from posegauge.analyses.calibrate.agreement import Observed, agreement, observe
from posegauge.analyses.calibrate.fit import Fit
from posegauge.analyses.calibrate.sigmas import intervals, sigmas_of
from posegauge.analyses.result import Result
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.stating import stated_settings
from posegauge.engine.chance import Units
from posegauge.io.skeleton_file import skeleton_file
from posegauge.model.problems import Problem
from posegauge.model.skeleton import AREA_RULES, Skeleton, mirror_order
from posegauge.output.blocks import Block, Details, Lines, Table
from posegauge.output.paths import distinct_names

_PER_KEYPOINT = ("keypoints", "sigmas", "intervals", "counts", "untrimmed_sigmas", "pooled_sigmas")
CALIBRATING = ("area", "skeleton", "sigmas", "protocol", "thresholds", "gt_format", "threads")
_LISTS = ("annotator_pairs", "exchanged", "outliers", "unpaired")


class Calibration(Result):
    """Measured sigmas, and how well the annotators agree.

    Attributes:
        keypoints, sigmas, intervals, counts, untrimmed_sigmas: per keypoint, each side on its own.
            They are None with several categories; see ``per_category``.
        pooled_sigmas: with left and right together, as the skeletons have them.
        skeletons: by category name, ready for ``evaluate(..., skeleton=...)``.
        pairs: the number of paired instances, summed over the pairs of annotators.
        agreement: median_oks, AR, pass_rate, within_sigmas, histogram, and what COCO predicts.
        annotator_pairs: a row for each pair of annotators.
        exchanged: the instances whose left and right look exchanged.
        outliers: the single labels that look like slips, and were left out of the sigmas.
        unpaired: the instances that found no partner.
        per_category: all these figures for each category, as dicts.

    Example:
        >>> import posegauge
        >>> measured = posegauge.calibrate(["gt.json", "second_annotation.json"])
        >>> measured.keypoints[0], len(measured.sigmas)
        ('nose', 17)
    """

    title = "Sigmas and annotator agreement"
    usual_suffix = ".json"

    def __init__(
        self,
        datasets: Sequence[Dataset],
        fits: Sequence[Fit],
        units: Units,
        seed: int,
        warnings: Iterable[Problem],
    ) -> None:
        dataset = datasets[0]
        self.skeletons: dict[str, Skeleton] = {
            fitted.category.name: fitted.skeleton() for fitted in fits
        }
        settings = dataset.settings
        categories = [
            fitted.category
            if fitted.category.skeleton.sigmas and (settings.skeletons or settings.sigmas)
            else replace(
                fitted.category,
                skeleton=self.skeletons[fitted.category.name],
                sigma_origin="this calibration",
            )
            for fitted in fits
        ]
        stated = stated_settings(replace(dataset, categories=tuple(categories)), CALIBRATING)
        # The first annotation stands for the labels, so it is the result's dataset.
        super().__init__(
            datasets[::-1],
            {**stated, "seed": seed, "unit_kind": units.to_dict()["unit_kind"]},
            warnings,
        )
        thresholds = dataset.protocol.thresholds
        observed = [
            [observe(pairing, np.array(category.skeleton.sigmas)) for pairing in fitted.pairings]
            for fitted, category in zip(fits, categories, strict=True)
        ]
        self.per_category = {
            fitted.category.name: _figures(fitted, seen, thresholds, units)
            for fitted, seen in zip(fits, observed, strict=True)
        }
        all_figures = list(self.per_category.values())
        only = all_figures[0] if len(all_figures) == 1 else dict.fromkeys(_PER_KEYPOINT)
        self.keypoints: list[str] | None = only["keypoints"]
        self.sigmas: list[float | None] | None = only["sigmas"]
        self.intervals: list[list[float | None]] | None = only["intervals"]
        self.counts: list[int] | None = only["counts"]
        self.untrimmed_sigmas: list[float | None] | None = only["untrimmed_sigmas"]
        self.pooled_sigmas: list[float] | None = only["pooled_sigmas"]
        self.pairs: int = sum(figures["pairs"] for figures in all_figures)
        self.agreement = agreement(
            [seen for per_pairing in observed for seen in per_pairing], thresholds
        )
        joined: list[list[Row]] = [
            [row for figures in all_figures for row in figures[key]] for key in _LISTS
        ]
        self.annotator_pairs, self.exchanged, self.outliers, self.unpaired = joined

    def save(self, path: PathLike) -> None:
        """Write the skeleton file, which every command takes with ``--skeleton``.

        A name that ends in .csv, .md, .tex, .html or .pdf gets the tables instead.
        """
        super().save(path)

    def rendered(self, suffix: str) -> bytes:
        return skeleton_file(self.skeletons) if suffix == ".json" else super().rendered(suffix)

    def to_dict(self) -> dict[str, Any]:
        """Give the document that ``--json`` prints."""
        names = (*_PER_KEYPOINT, "pairs", "agreement", *_LISTS, "per_category")
        return self._document(**{name: getattr(self, name) for name in names})

    def next_step(self) -> str:
        count = len(self.outliers) + len(self.exchanged)
        rest = counted(count, "likely slip") if count else "how the labels agree"
        return f"save them with -o skeleton.json, for --skeleton. --verbose shows {rest}."

    def blocks(self) -> list[Block]:
        tables = [sigma_table(self, name) for name in self.per_category]
        fits = sum(len(table.rows) for table in tables) <= _ROOM
        details: list[Block] = [
            *([] if fits else tables),
            Lines("findings", agreement_lines(self)),
            threshold_table(self),
            annotator_table(self),
            Lines("findings", slip_lines(self)),
        ]
        return [
            Lines("verdict", [_answer(self)]),
            *(
                [replace(t, title=t.title if len(tables) > 1 else "") for t in tables]
                if fits
                else []
            ),
            Details(details),
        ]

    def records(self) -> list[Row]:
        return [
            row
            for name, figures in self.per_category.items()
            for row in as_rows(
                category=[name] * len(figures["keypoints"]),
                keypoint=figures["keypoints"],
                sigma=figures["sigmas"],
                low=[low for low, _ in figures["intervals"]],
                high=[high for _, high in figures["intervals"]],
                count=figures["counts"],
                untrimmed_sigma=figures["untrimmed_sigmas"],
                pooled_sigma=figures["pooled_sigmas"],
            )
        ]


def _figures(
    fitted: Fit, observed: list[Observed], thresholds: Sequence[float], units: Units
) -> Row:
    skeleton, pairings = fitted.skeleton(), fitted.pairings
    annotator_pairs = []
    for pairing, seen in zip(pairings, observed, strict=True):
        figures = agreement([seen], thresholds)
        annotator_pairs.append(
            {
                "annotators": [pairing.a.annotator.name, pairing.b.annotator.name],
                "pairs": len(pairing.first),
                "unpaired": seen.unpaired,
                "median_oks": figures["median_oks"],
                "AR": figures["AR"],
                "sigmas": plain(sigmas_of(pairing.q)),
            }
        )
    unpaired = [
        {
            **side.describe(index),
            "missing_in": (pairing.b if side is pairing.a else pairing.a).annotator.name,
        }
        for pairing in pairings
        for side, lonely in pairing.unpaired()
        for index in lonely
    ]
    outliers = slips.outliers(pairings, fitted.sigmas, mirror_order(skeleton), skeleton.keypoints)
    lists = zip(
        _LISTS, (annotator_pairs, slips.exchanged(pairings), outliers, unpaired), strict=True
    )
    return {
        "keypoints": list(skeleton.keypoints),
        "sigmas": plain(fitted.sigmas),
        "intervals": intervals(fitted.q, np.concatenate([p.images for p in pairings]), units),
        "counts": fitted.counts,
        "untrimmed_sigmas": plain(np.sqrt(defined_mean(fitted.q, axis=0))),
        "pooled_sigmas": list(skeleton.sigmas),
        "pairs": len(fitted.q),
        "agreement": agreement(observed, thresholds),
        **{key: [{"category": fitted.category.name, **row} for row in rows] for key, rows in lists},
    }


_MOST_SLIPS = 5
# So many keypoints fit on a screen.
_ROOM = 17
_SLIP_KINDS = {
    "left_right": "left for right",
    "wrong_instance": "on another instance",
    "other": "far apart",
}
NO_CEILING = (
    "This is no ceiling for models: measured sigmas put the median near 0.89 by construction, "
    "and a model that hits the true positions scores about 0.94."
)


def _answer(calibration: Calibration) -> str:
    sigmas = [
        (sigma, keypoint)
        for figures in calibration.per_category.values()
        for keypoint, sigma in zip(figures["keypoints"], figures["sigmas"], strict=True)
        if sigma is not None
    ]
    low, high = (
        f"{number(sigma)} ({shorten(name, 30)})" for sigma, name in (min(sigmas), max(sigmas))
    )
    spread = f"The sigmas run from {low} to {high}" if low != high else f"The sigma is {low}"
    return f"{spread}, measured on {counted(calibration.pairs, 'pair')} of instances."


def sigma_table(calibration: Calibration, name: str) -> Table:
    figures = calibration.per_category[name]
    rule = AREA_RULES[calibration.settings["per_category"][name]["area"]]
    pairs = counted(figures["pairs"], "pair")
    title = f"Sigmas of {quoted(name)} from {pairs} of instances; the area is {rule}."
    rows = [
        [
            keypoint,
            number(sigma),
            f"{number(low)} to {number(high)}",
            str(n),
            number(raw),
            number(pooled),
        ]
        for keypoint, sigma, (low, high), n, raw, pooled in zip(
            *(figures[key] for key in _PER_KEYPOINT), strict=True
        )
    ]
    header = ["keypoint", "sigma", "95% interval", "n", "untrimmed", "both sides"]
    return Table(header, rows, title=title)


def threshold_table(calibration: Calibration) -> Table:
    agreement = calibration.agreement
    rates = {
        "observed": agreement["pass_rate"],
        "COCO predicts": agreement["predicted"]["pass_rate"],
    }
    rows = [[name, *(number(rate, ".0%") for rate in values)] for name, values in rates.items()]
    return Table(["pairs that pass OKS", *map(threshold_text, agreement["thresholds"])], rows)


def annotator_table(calibration: Calibration) -> Table:
    names = _short_names(calibration)
    rows = [
        [
            row["category"],
            *(names[name] for name in row["annotators"]),
            *(str(row[key]) for key in ("pairs", "unpaired")),
            number(row["median_oks"], ".3f"),
            ap_text(row["AR"]),
        ]
        for row in calibration.annotator_pairs
    ]
    header = ["category", "annotator", "against", "pairs", "unpaired", "median OKS", "AR"]
    return Table(header, rows, left=3)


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
    names = _short_names(calibration)
    lines = []
    for row in calibration.exchanged:
        if row["suspect"]:
            truth_id = row["truth_ids"][row["annotators"].index(row["suspect"])]
            who = f"in {names[row['suspect']]}, {_place(row)}, annotation id {truth_id}"
        else:
            both = " and ".join(names[name] for name in row["annotators"])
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


def _short_names(calibration: Calibration) -> dict[str, str]:
    return distinct_names(name for row in calibration.annotator_pairs for name in row["annotators"])
