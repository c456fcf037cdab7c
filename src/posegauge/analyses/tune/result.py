"""The result of ``tune``."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from posegauge._utils.arrays import Row, as_rows
from posegauge._utils.files import PathLike
from posegauge._utils.text import counted
from posegauge.analyses.figures import Figures
from posegauge.analyses.result import PICTURES, SUFFIXES, Result
from posegauge.analyses.scoring.matching import match_categories
from posegauge.analyses.scoring.operating_point import ScoreCuts
from posegauge.analyses.scoring.tool_notes import split_hint
from posegauge.analyses.tune import charts
from posegauge.analyses.tune.fitting import FOLDS
from posegauge.analyses.tune.recipe import Recipe
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import PAIRING, SCORING
from posegauge.dataset.stating import stated_settings
from posegauge.dataset.wording import departure_note, settings_lines
from posegauge.engine.chance import Difference, Units, rounded_down
from posegauge.engine.matching import HIT, IGNORED
from posegauge.model.problems import Problem, refusal
from posegauge.output.blocks import Abreast, Block, Details, Figure, Lines, Table, Text

FEWEST_IMAGES, FEWEST_UNITS = 20, 3
_BINS, _FEWEST_IN_A_BIN = 10, 10


class Finding(NamedTuple):
    """What one step found, and where such a fault usually comes from."""

    name: str
    description: str
    advice: str
    gain: float | None
    kept: bool


class Trial(NamedTuple):
    """The cross-validation. ``without_ap`` says why the capped error decides, if it does."""

    change: Difference
    findings: Sequence[Finding]
    without_ap: str | None
    # The predictions of each fold after the steps that the other folds gave.
    held_out: Figures | None = None

    def estimate(self) -> Row:
        change, sign = self.change, -1 if self.without_ap else 1
        ends = [None, None] if self.held_out is None else [change.low, change.high]
        gain, low, high = (v and sign * v for v in (change.value, *ends[::sign]))
        figures = {"before": change.a.value, "after": change.b.value}
        return {"figure": change.a.quantity.name, **figures, "gain": gain, "low": low, "high": high}


def has_enough(dataset: Dataset, units: Units) -> bool:
    return bool(dataset.annotated().sum() >= FEWEST_IMAGES and units.labelled >= FEWEST_UNITS)


class Tuning(Result):
    """What can be won back without training, as ``tune`` returns it.

    Attributes:
        figure: "AP", or "capped_error" without sigmas.
        before, after: that figure as given, and on images that the fit did not see.
        gain, low, high: by how much it gets better, with the 95% interval.
        verdict: "better", or "inconclusive" if there is nothing to win.
        steps: a dict for each step: its name, description, advice, gain, and whether it is kept.
        recipe: a ``Recipe``, or None if there is nothing to win. ``save("x.json")`` writes it.
        images_needed: how many labelled images it would take, if too few are the reason.
        score_threshold: the new ``score`` from which the target precision holds, or None.
        reliability: how often each score matches, before and after rescoring; the chart's rows.

    Example:
        >>> import posegauge
        >>> tuning = posegauge.tune("gt.json", "model_a.json", steps=["rescore"])
        >>> [step["name"] for step in tuning.steps], tuning.figure
        (['rescore'], 'AP')
    """

    title = "What can be won back without training"
    suffixes = (*SUFFIXES, *PICTURES)

    def __init__(
        self,
        given: Figures,
        trial: Trial,
        recipe: Recipe | None,
        precision: float,
        warnings: Iterable[Problem],
    ) -> None:
        dataset, resampling, self._units = given.dataset, given.resampling, given.units
        settings = stated_settings(dataset, PAIRING if trial.without_ap else SCORING)
        settings |= {**resampling._asdict(), **given.units.to_dict(), "target_precision": precision}
        super().__init__([dataset], settings | {"folds": min(FOLDS, given.units.count)}, warnings)
        estimate, self.recipe = trial.estimate(), recipe
        self.figure: str = estimate["figure"]
        self.before, self.after, self.gain, self.low, self.high = (
            estimate[name] for name in ("before", "after", "gain", "low", "high")
        )
        self.verdict = "better" if recipe else "inconclusive"
        self.steps: list[Row] = [finding._asdict() for finding in trial.findings]
        self._quantity, self._without_ap = trial.change.a.quantity, trial.without_ap
        self._tried, self._recipe_saved = trial.held_out is not None, False
        self.images_needed = self._needed()
        self.reliability: list[Row] = []
        self.score_threshold: Row | None = None
        if recipe and trial.held_out and "rescore" in recipe.steps:
            tuned = trial.held_out.dataset
            cuts = ScoreCuts(tuned, match_categories(tuned), 0, resampling.group_by)
            self.score_threshold = cuts.point(precision)
            self.reliability = [*_binned(given, "before"), *_binned(trial.held_out, "after")]

    def to_dict(self) -> dict[str, object]:
        """Give the document that ``--json`` prints."""
        names = ("figure", "before", "after", "gain", "low", "high", "verdict", "steps")
        more = ("images_needed", "score_threshold", "reliability")
        return self._document(**{name: getattr(self, name) for name in (*names, *more)})

    def blocks(self) -> list[Block]:
        if not self._tried:
            return [Text(self._too_few())]
        rows = [
            (
                step["name"],
                self._quantity.text(step["gain"], signed=True),
                "yes" if step["kept"] else "no",
                f"{step['description']} {step['advice']}".strip(),
            )
            for step in self.steps
        ]
        changed = any(step["gain"] for step in self.steps)
        figures = [self.chart(False), self.score_chart()] if changed else []
        return [
            Text(self._answer()),
            Table(("step", "gain", "kept", "what it found"), rows, prose=True),
            *([Abreast(list(filter(None, figures)))] if figures else []),
            Text(" ".join(filter(None, self._notes()))),
            Details([Lines("notes", [self._method(), *settings_lines(self.settings)])]),
        ]

    def next_step(self) -> str:
        if not self._tried:
            return ""
        if self.recipe and self._recipe_saved:
            return "'posegauge convert' applies the recipe to the model's output, with --recipe."
        if self.recipe:
            return (
                "save the recipe with -o recipe.json; 'posegauge convert' applies it with --recipe."
            )
        if self.images_needed:
            return f"label more; such a gain would show on about {self.images_needed:,} images."
        command = "distances" if self._without_ap else "diagnose"
        return f"'posegauge {command}' shows where the model itself has to get better."

    def records(self) -> list[Row]:
        return self.steps

    def chart(self, titled: bool = True) -> Figure:
        return charts.gains(self._quantity, self.before, self.after, self.steps, titled=titled)

    def score_chart(self) -> Figure | None:
        return charts.reliability(self.reliability) if self.reliability else None

    def save(self, path: PathLike) -> None:
        """Write the recipe (.json), the waterfall (.svg, .png) or the table of steps.

        Raises:
            InputError: if the file is one that was read, or there is no recipe to write.
        """
        super().save(path)
        self._recipe_saved |= self.suffix_for(path) == ".json"

    def check_output(self, path: PathLike) -> str:
        if (suffix := super().check_output(path)) == ".json" and self.recipe is None:
            message = f"There is nothing to win, so there is no recipe to write to {path}."
            raise refusal("nothing-to-win", message)
        return suffix

    def rendered(self, suffix: str) -> bytes:
        return (
            self.recipe.rendered()
            if suffix == ".json" and self.recipe
            else super().rendered(suffix)
        )

    def _needed(self) -> int | None:
        images = int(self.dataset.annotated().sum())
        if not self._tried:
            return FEWEST_IMAGES if images < FEWEST_IMAGES else None
        if self.recipe or self.low is None or not self.low < 0 < self.gain:
            return None
        # The interval narrows with the root of the number, and should end well above 0.
        needed = 2 * images * ((self.gain - self.low) / self.gain) ** 2
        return int(round(needed, 1 - int(math.log10(needed)))) if needed < 100 * images else None

    def _too_few(self) -> str:
        images = int(self.dataset.annotated().sum())
        if images < FEWEST_IMAGES:
            has = f"{counted(images, 'labelled image')} {'is' if images == 1 else 'are'} too few"
            held_out = " that the model was not trained on" if self.dataset.truth.origin else ""
            needs = f"{FEWEST_IMAGES} labelled images{held_out}, and small gains need hundreds"
        else:
            has = f"{self._units.text()} cannot be dealt into folds"
            needs = f"{FEWEST_UNITS} that are independent, or --group-by image if the images are"
        return f"Nothing to win: {has}. Tuning needs at least {needs}."

    def _answer(self) -> str:
        quantity = self._quantity
        before, after = quantity.text(self.before, unit=False), quantity.text(self.after)
        gain, low, high = (
            quantity.text(value, signed=True, unit=False)
            for value in (self.gain, self.low, self.high)
        )
        if not any(step["gain"] for step in self.steps):
            figure = f"{quantity.title} stays at {after}"
            return f"Nothing to win: no step finds anything to mend, so {figure}."
        change = (
            f"{quantity.title} from {before} to {after} on images that the fit did not see (gain "
            f"{gain}, 95% interval {low} to {high}). {self._units.claim()}"
        )
        if self.recipe:
            return f"Tuning takes {change}"
        return f"Nothing to win beyond chance: the steps take {change}"

    def _notes(self) -> Iterable[str]:
        if self._without_ap:
            yield f"The capped error decides, since {self._without_ap}."
        yield departure_note(self.settings)
        yield split_hint(self.dataset) or ""
        if not self.recipe:
            return
        if fill := next((s for s in self.steps if s["name"] == "fill" and s["kept"]), None):
            share, title = self._quantity.text(fill["gain"]), self._quantity.title
            yield f"Guesses give {share} of the gain; {title} does not charge for them."
        target = f"a precision of {self.settings['target_precision']:g}"
        if point := self.score_threshold:
            start = f"from {rounded_down(point['score'])} up (recall {point['recall']:.2f})"
            yield f"The new score is a probability, and {target} holds {start}."
        elif self.reliability:
            yield f"The new score is a probability; no threshold is sure to give {target}."
        yield (
            "A paper must report this post-processing, and the recipe's gain on the images that it "
            "was fitted on is no test figure."
        )

    def _method(self) -> str:
        return (
            f"Each of {self.settings['folds']} folds is mended by steps that were chosen and "
            "fitted on the others. A step's gain is on top of those above it, and counts in the "
            "total even if the step is not kept."
        )


def _binned(figures: Figures, stage: str) -> list[Row]:
    """Give how often the predictions of each score match, as a mean over the thresholds."""
    ranked = [evidence.ranked for evidence in figures.evidence.values()]
    scores = np.concatenate([own.scores for own in ranked])
    outcomes = np.concatenate([own.outcomes[0] for own in ranked], axis=1)
    hits, weights = (outcomes == HIT).mean(axis=0), (outcomes != IGNORED).mean(axis=0)
    low, high = scores.min(initial=0), scores.max(initial=1)
    scores = (scores - low) / (high - low)
    bins = np.minimum((scores * _BINS).astype(np.int64), _BINS - 1)
    counts = np.bincount(bins, weights, _BINS)
    full = counts >= min(_FEWEST_IN_A_BIN, counts.max())
    return as_rows(
        stage=[stage] * int(full.sum()),
        score=np.bincount(bins, scores * weights, _BINS)[full] / counts[full],
        matched=np.bincount(bins, hits, _BINS)[full] / counts[full],
        count=counts[full].round().astype(np.int64),
        scaled=[bool(high - low > 1)] * int(full.sum()),
    )
