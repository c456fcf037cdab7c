"""What every tool's folder is read into."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict, get_args

from posegauge._utils.arrays import Floats
from posegauge._utils.text import listed, quoted
from posegauge.io.projects.sides import Sides, pooled
from posegauge.model.arguments import choice
from posegauge.model.ids import Id, Ids
from posegauge.model.inputs import GroundTruth
from posegauge.model.problems import Problem, refusal
from posegauge.model.protocol import ProtocolName
from posegauge.model.selection import in_split

Split = Literal["train", "val", "test", "all"]
SPLITS: tuple[Split, ...] = get_args(Split)
# From the one that a model has seen least of.
HELD_OUT: tuple[Split, ...] = ("test", "val")
_MOST_NAMES = 12


class RunOptions(TypedDict, total=False):
    """The options that a project implies."""

    protocol: ProtocolName | None
    cutoff: float | Mapping[str, float] | None


class SavedDistances(NamedTuple):
    """An entry for each labelled point that has a predicted one; ``images`` are ids."""

    images: Ids
    keypoints: Ids
    distances: Floats
    confidences: Floats


@dataclass(frozen=True)
class Stored:
    """The figures that the tool saved, by split and by our name for them."""

    path: Path
    figures: Mapping[Split, Mapping[str, float]]
    # The cut-off that it used, or that of each bodypart.
    cutoffs: tuple[float, ...] = ()
    # Why ours may differ, as clauses, the likeliest first.
    causes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Contents:
    """A run, read. Where the split is lost, its only split is "all"."""

    splits: Mapping[Split, Sides]
    warnings: tuple[Problem, ...] = ()
    stored: Callable[[], Stored | None] = lambda: None
    # Only of a run that left distances in place of poses.
    errors: SavedDistances | None = None
    # Where the splits are cut from one pair of files: all that those hold.
    whole: Sides | None = None
    # The splits that are not scored on the tool's frames, so that its figures are not ours.
    amended: frozenset[Split] = frozenset()
    # A top-down model that was shown where the labelled animals are.
    given_animals: bool = False

    def masked(self, split: Split, run: str, frames: Collection[Id] | None = None) -> Sides:
        """Give all labels and predictions, with the split, or these frames of it, marked."""
        chosen = self.sides(split, run)
        # A frame that two splits have is taken from the chosen one's file.
        truth, predictions = self.whole or pooled([chosen, *self.splits.values()])
        return Sides(in_split(truth, chosen.images if frames is None else frames), predictions)

    @property
    def held_out(self) -> Split:
        """The split that the model has seen least of; "all" if it has no held-out frames."""
        return next((split for split in HELD_OUT if split in self.splits), "all")

    def sides(self, split: Split, run: str) -> Sides:
        if split in self.splits:
            return self.splits[split]
        if split == "all":
            return pooled(list(self.splits.values()))
        raise refusal(
            "split-unknown",
            f"The run {quoted(run)} has no {split} frames. Choose one of "
            f"{listed(dict.fromkeys([*self.splits, 'all']))} with --split.",
        )


@dataclass(frozen=True)
class Listing:
    """A run that has been found, and is read on demand."""

    # Ever longer names, of which the first that tells the run from the others is used.
    names: tuple[str, ...]
    path: Path
    options: RunOptions
    read: Callable[[], Contents]
    # Today's labels for what it shows, whole.
    labels: Callable[[], GroundTruth]
    # Runs are rivals only if they show the same camera's view or set of labels.
    view: str = ""
    has_poses: bool = True

    @property
    def name(self) -> str:
        return self.names[0]


@dataclass(frozen=True)
class Project:
    """``runs`` are in the order in which they were made, as far as their names tell."""

    tool: str
    folder: Path
    runs: Sequence[Listing]
    options: RunOptions
    # Today's labels, whole.
    labels: Callable[[], GroundTruth]
    # Why there is no run, and what to do about it.
    remedy: str
    # Says what was passed over.
    warnings: tuple[Problem, ...] = ()
    # The labels of each person, where the tool keeps them apart.
    annotations: Callable[[], list[GroundTruth]] = list
    files: Sequence[Path] = field(default=(), repr=False)

    def evaluated(self) -> Sequence[Listing]:
        if not self.runs:
            raise refusal("project-not-evaluated", f"{self.folder}: {self.remedy}")
        return self.runs

    def usual_runs(self) -> list[Listing]:
        """Those that a command takes from if none is named: rivals, with poses if any has."""
        runs = [run for run in self.runs if run.has_poses] or self.evaluated()
        return [run for run in runs if run.view == runs[0].view]

    def matching(self, wanted: str) -> list[Listing]:
        """The runs with this in their name. "shuffle1" is not in "shuffle10" if it need not be."""
        runs, wanted = self.evaluated(), str(wanted).replace("\\", "/").removesuffix(".h5")
        part = re.escape(wanted)
        before = r"(?<!\d)" if wanted[:1].isdigit() else ""
        after = r"(?!\d)" if wanted[-1:].isdigit() else ""
        for pattern in (f"^{part}$", f"(?i){before}{part}{after}", f"(?i){part}"):
            for depth in (1, None):
                if found := [
                    r for r in runs if any(re.search(pattern, n) for n in r.names[:depth])
                ]:
                    return found
        raise refusal(
            "run-unknown",
            f"{self.folder} has no run with {quoted(wanted)} in its name. Its runs are "
            f"{run_names(runs)}.",
        )

    def run(self, wanted: str | None) -> Listing:
        if wanted is None:
            return self.usual_runs()[-1]
        found = self.matching(wanted)
        if len(found) > 1:
            raise refusal(
                "run-ambiguous",
                f"{quoted(wanted)} fits several runs: {run_names(found)}. Give more of the name.",
            )
        return found[0]


def run_names(runs: Sequence[Listing]) -> str:
    """Whole, unlike other names in messages, as any part may be what tells them apart."""
    rest = f" and {len(runs) - _MOST_NAMES:,} more" if len(runs) > _MOST_NAMES else ""
    return ", ".join(repr(run.name) for run in runs[:_MOST_NAMES]) + rest


def named_apart(runs: Sequence[Listing]) -> list[Listing]:
    uses = Counter(name for run in runs for name in set(run.names))
    named = []
    for run in runs:
        name = next((name for name in run.names if uses[name] == 1), run.path.as_posix())
        named.append(replace(run, names=(name, *run.names)))
    return named


def split_named(split: str | None) -> Split | None:
    return choice("split", "val" if str(split).lower() == "validation" else split, SPLITS)


def split_lost(run: str, cause: str) -> Problem:
    message = (
        f"{quoted(run)}: this run has lost its split: {cause}. All frames are scored together, and "
        "the training frames among them flatter the model. Restore that file to tell them apart."
    )
    return Problem("split-lost", message)
