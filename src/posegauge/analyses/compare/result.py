"""The result of ``compare``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, counted, number, shorten, shorten_all
from posegauge.analyses.compare import changes
from posegauge.analyses.compare.judging import Judgement
from posegauge.analyses.compare.models import Model
from posegauge.analyses.diagnose.errors import KINDS
from posegauge.analyses.distances.display import PIXELS, SHARE, pairing_text
from posegauge.analyses.evaluate.resampling import FEWEST_UNITS, Resampling
from posegauge.analyses.result import Result
from posegauge.dataset.options import PAIRING
from posegauge.dataset.stating import stated_settings
from posegauge.dataset.wording import settings_lines
from posegauge.model.problems import Problem
from posegauge.model.protocol import PROTOCOLS
from posegauge.output.blocks import Block, Lines, Table, Text

CONFIDENCE = 0.95


class Comparison(Result):
    """Model B against model A; every difference is B minus A.

    What needs sigmas is empty without them, and what needs a diagnosis is empty under another
    tool's protocol too.

    Attributes:
        verdict: "better", "worse", "inconclusive" or "undefined". It takes six labelled images, or
            groups of them, to be better or worse.
        leaning: the verdict without that condition. A gate should fail if this is "worse".
        verdict_on: "AP", or else "capped_error" of ``pixels``.
        metrics: by name: ``a``, ``b``, ``difference``, its interval ``low`` and ``high``, each
            model's own interval, and how many resamples left the metric ``undefined``.
        pixels: the same for ``pixel_error``, ``coverage``, ``pixel_error_confident``, ``kept`` and
            ``capped_error`` (see ``Distances``), and for ``pixel_error_shared``, the mean on the
            points that both models cover.
        missing_images: None, unless one model lacks images beyond chance. Then: how many of the
            ``annotated`` images ``a`` and ``b`` alone lack, how many are ``shared``, and the
            change ``on_shared`` images with its ``verdict_on_shared``. ``verdict`` is then the one
            of the two that favours B less.
        ap_lost: the change in what each kind of error costs.
        per_keypoint: the change in each keypoint's cost and share of good labels.
        images: those whose matches changed most.
        per_category: ``metrics``, ``ap_lost`` and ``per_keypoint`` for each category.
        pixels_per_keypoint, pixels_per_category: by name, the changes in ``pixel_error``,
            ``coverage`` and ``capped_error``.
        slices: if asked for, by field and value: the numbers of ``images`` and ``instances``, and
            ``metrics``, ``pixels``, ``verdict`` and ``missing_images`` as above.
        a, b: the ``Diagnosis`` of each model, or None.
        evaluations, distances: the ``Evaluation`` of both, or None, and the ``Distances`` of both.

    Example:
        >>> import posegauge
        >>> comparison = posegauge.compare("gt.json", "model_a.json", "model_a.json", resamples=200)
        >>> comparison.verdict, comparison.pixels["pixel_error"]["difference"]
        ('inconclusive', 0.0)
    """

    title = "Comparison of two models"

    def __init__(
        self,
        a: Model,
        b: Model,
        judgement: Judgement,
        slices: dict[str, dict[str, Row]],
        resampling: Resampling,
        warnings: Iterable[Problem],
    ) -> None:
        scored, pixels = judgement.scored, judgement.pixels
        deciding, measured = scored or pixels, b.distances.settings
        settings = {
            **(b.evaluation.settings if b.evaluation else stated_settings(b.dataset, PAIRING)),
            **{name: measured[name] for name in ("cutoff", "error_cap")},
            "seed": resampling.seed,
            "group_by": resampling.group_by,
            "units": deciding.units,
            "labelled_units": deciding.labelled_units,
        }
        super().__init__(
            [a.dataset, b.dataset], settings, (*a.warnings(), *b.warnings(), *warnings)
        )
        self.a, self.b = a.diagnosis, b.diagnosis
        self.evaluations = (a.evaluation, b.evaluation) if a.evaluation and b.evaluation else None
        self.distances = first, second = a.distances, b.distances
        self.confidence, self.resamples, self.seed = CONFIDENCE, *resampling[:2]
        self.verdict, self.verdict_on = judgement.verdict, deciding.decisive
        self.leaning = judgement.leaning
        self.missing_images, self.slices = judgement.missing_images, slices
        self.metrics, self.pixels = scored.rows if scored else {}, pixels.rows
        self.pixels_per_keypoint = changes.in_pixels(first.per_keypoint, second.per_keypoint)
        self.pixels_per_category = changes.in_pixels(first.per_category, second.per_category)
        self.images = changes.by_image(*self.evaluations) if self.evaluations else []
        self.ap_lost = changes.by_error(self.a, self.b)
        self.per_keypoint = changes.by_keypoint(self.a, self.b)
        self.per_category: dict[str, Row] = {}
        for name, metrics in scored.per_category.items() if scored else ():
            if name in self.a.per_category if self.a else metrics["AP"]["a"] is not None:
                one, other = (model and model.per_category[name] for model in (self.a, self.b))
                self.per_category[name] = {
                    "metrics": metrics,
                    "ap_lost": changes.by_error(one, other),
                    "per_keypoint": changes.by_keypoint(one, other),
                }

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        names = (
            *("metrics", "verdict", "leaning", "verdict_on", "missing_images", "confidence"),
            *("resamples", "seed", "ap_lost", "per_keypoint", "images", "per_category"),
            *("pixels", "pixels_per_keypoint", "pixels_per_category"),
            *(["slices"] if self.slices else []),
        )
        return self._document(**{name: getattr(self, name) for name in names})

    def blocks(self) -> list[Block]:
        notes = [method_text(self)]
        if self.metrics:
            notes.append(" ".join(settings_lines(self.settings)))
        if self.metrics and not self.ap_lost:
            notes.append("The kinds of error are left out: they are defined for --protocol coco.")
        blocks: list[Block] = [Text(verdict_text(self))]
        blocks += [difference_table("metric", self.metrics)] if self.metrics else []
        losses = []
        if self.ap_lost:
            lost = {KINDS[kind].title.lower(): row for kind, row in self.ap_lost.items()}
            losses.append(_loss_table("AP lost to", lost))
            losses.append(_loss_table("AP lost at", keypoint_changes(self, _MOST)))
        return [*blocks, *self.further_tables(), *losses, Lines("notes", notes)]

    def further_tables(self, keypoints: int = 5) -> list[Block]:
        blocks: list[Block] = []
        if len(categories := self.per_category) > 1:
            each = {name: figures["metrics"]["AP"] for name, figures in categories.items()}
            blocks.append(difference_table("AP of", each))
        blocks.append(pixel_table(self))
        if not categories and len(self.pixels_per_category) > 1:
            blocks.append(pixel_changes("category", self.pixels_per_category))
        if not self.ap_lost:
            changes = self.pixels_per_keypoint
            blocks.append(pixel_changes("keypoint that changed most", changes, keypoints))
        blocks += [compared_slices(self, field) for field in self.slices]
        blocks.append(Lines("notes", [SLICE_NOTE] if self.slices else []))
        return [*blocks, image_table(self)] if self.images else blocks

    def records(self) -> list[Row]:
        return [{"metric": name, **row} for name, row in (self.metrics | self.pixels).items()]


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
    ends = f", with a 95% interval from {low} to {high}" if row["low"] is not None else ""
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
        + (
            " Both models are scored on the images for which either has predictions."
            if comparison.settings["only_predicted_images"]
            else ""
        )
    )


def difference_table(title: str, metrics: Mapping[str, Row]) -> Table:
    short = shorten_all(metrics, _LONGEST)
    rows = [
        [f"{name}, px", *_cells(row, PIXELS)] if name in _IN_PIXELS else [short[name], *_cells(row)]
        for name, row in metrics.items()
    ]
    return Table([title, "A", "B", "B - A", "95% interval"], rows)


def _cells(row: Row, spec: str | None = None) -> list[str]:
    """Without a format, the figure is shown as AP is."""

    def text(key: str, sign: str = "") -> str:
        return number(row[key], sign + spec) if spec else ap_text(row[key], signed=bool(sign))

    ends = "n/a" if row["low"] is None else f"{text('low', '+')} to {text('high', '+')}"
    return [text("a"), text("b"), text("difference", "+"), ends]


def pixel_table(comparison: Comparison) -> Table:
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
    header = ["in pixels", "A", "B", "B - A", "95% interval"]
    return Table(header, rows, note=pixel_text(comparison))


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


def pixel_changes(title: str, changes: Mapping[str, Row], most: int | None = None) -> Table:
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
    return Table([title, "px A", "px B", "covered A", "covered B", "capped B - A"], rows)


def compared_slices(comparison: Comparison, field: str) -> Table:
    """The figure that the verdict rests on, for each value of a field of ``comparison.slices``."""
    slices, figure = comparison.slices[field], comparison.verdict_on
    short = shorten_all(slices, _LONGEST // 2)
    rows = [
        [
            short[value],
            f"{row['images']:,}",
            *_cells((row["metrics"] | row["pixels"])[figure], None if figure == "AP" else PIXELS),
            row["verdict"] + (", images lacking" if row["missing_images"] else ""),
        ]
        for value, row in slices.items()
    ]
    title = f"{'AP' if figure == 'AP' else 'capped px'} by {shorten(field, _LONGEST // 2)}"
    return Table([title, "images", "A", "B", "B - A", "95% interval", "verdict"], rows)


def image_table(comparison: Comparison) -> Table:
    keys = ("matched_a", "matched_b", "false_positives_a", "false_positives_b")
    images = comparison.images[:_MOST]
    names = [str(row["file_name"] or row["image_id"]) for row in images]
    short = shorten_all(names, _LONGEST)
    rows = [
        [short[name], *(number(row[key], ".1f") for key in keys)]
        for name, row in zip(names, images, strict=True)
    ]
    header = ["image that changed most", "matched A", "matched B", "false pos. A", "false pos. B"]
    return Table(header, rows, note="Counts per image are means over the thresholds.")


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


def _loss_table(title: str, changes: Mapping[str, Row]) -> Table:
    short = shorten_all(changes, _LONGEST)
    rows = [
        (short[n], ap_text(c["a"]), ap_text(c["b"]), ap_text(c["difference"], signed=True))
        for n, c in changes.items()
    ]
    return Table((title, "A", "B", "B - A"), rows)
