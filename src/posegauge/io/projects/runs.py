"""A run's labels and predictions, cut to a split, to stand in for two files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from posegauge._utils.files import PathLike
from posegauge._utils.text import counted, quoted
from posegauge.io.projects.opening import open_project
from posegauge.io.projects.project import (
    HELD_OUT,
    Contents,
    Listing,
    Project,
    RunOptions,
    Split,
    run_names,
    split_named,
)
from posegauge.io.projects.sides import Sides, aligned
from posegauge.io.source import files_opened
from posegauge.model.ids import Id
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem, refusal
from posegauge.model.selection import image_records, in_split, joined, on_images

_HELD_OUT = {"test": "has test frames", "val": "has val frames", "all": "has no held-out frames"}


@dataclass(frozen=True)
class Run:
    """One evaluated model of a project, on the frames of one split.

    Attributes:
        name: the run's whole name.
        split: "train", "val", "test" or "all".
        ground_truth: the labels that the run saw, on those frames. What is doubtful about the
            run comes with them, and is among the warnings of any result made from them.
        predictions: its poses on those frames.
        options: what the project implies: the tool's ``protocol`` and, if it has one, ``cutoff``.

    Example:
        >>> import posegauge
        >>> posegauge.load_run("project", "shuffle1", "train").options
        {'protocol': 'deeplabcut', 'cutoff': 0.6}
    """

    name: str
    split: Split
    ground_truth: GroundTruth
    predictions: Predictions
    options: RunOptions


def load_run(project: PathLike, run: str | None = None, split: Split | None = None) -> Run:
    """Read one run of a project, with its labels and predictions apart.

    Every function takes the ``Run`` whole, as it takes what ``load`` gives for a project.

    Args:
        project: a DeepLabCut project (its folder or config.yaml), a model folder of SLEAP or
            Lightning Pose, or a folder of such model folders.
        run: any part of the run's name that no other has. By default the last run: the highest
            iteration, shuffle and snapshot, or the last model folder by name.
        split: by default "test", else "val", else "all".

    Raises:
        InputError: if the project was never evaluated, or has no such run or split.

    Example:
        >>> import posegauge
        >>> run = posegauge.load_run("project", "shuffle2")
        >>> run.split, len(run.ground_truth.images)
        ('test', 20)
        >>> result = posegauge.evaluate(run.ground_truth, run.predictions, **run.options)
        >>> result.settings["protocol"]
        'deeplabcut'
    """
    with files_opened() as files:
        opened = open_project(project)
        listing = opened.run(run)
        truth, (predictions,), chosen, _ = read_runs(opened, [listing], split_named(split))
    alone = Sides(with_files(truth, opened, files), predictions).alone()
    assert alone.predictions is not None
    return Run(listing.name, chosen, alone.truth, alone.predictions, listing.options.copy())


def with_files(truth: GroundTruth, project: Project, opened: Iterable[Path]) -> GroundTruth:
    """Note the project's files on its labels, so that no output replaces one."""
    return replace(truth, files=frozenset((*opened, *map(Path.absolute, project.files))))


class RunsRead(NamedTuple):
    """``own_frames`` has each run's frames, if they differ and may stay so."""

    truth: GroundTruth
    predictions: list[Predictions]
    split: Split
    own_frames: list[set[Id]] | None = None


def read_runs(
    project: Project, listings: Sequence[Listing], split: Split | None, *, own_frames: bool = False
) -> RunsRead:
    """Read runs with one ground truth, the newest's labels, and mark the frames of the split.

    Where the runs differ in those, it marks the shared ones, or with ``own_frames`` the newest's.
    """
    contents = [listing.read() for listing in listings]
    held_out = {content.held_out for content in contents}
    split = split or (held_out.pop() if len(held_out) == 1 else _shared_split(listings, contents))
    runs = list(zip(listings, contents, strict=True))
    each = [content.sides(split, listing.name).images for listing, content in runs]
    shared = set.intersection(*each)
    warnings = [w for run, c in runs for w in (*c.warnings, *flattery(run.name, c, split))]
    differ = any(frames != shared for frames in each)
    if differ and not own_frames:
        warnings.append(_splits_differ(listings, split, list(map(len, each)), len(shared)))
    masked = [
        c.masked(split, run.name).presented(project.folder, run.name, split) for run, c in runs
    ]
    newest = max(range(len(listings)), key=lambda index: project.runs.index(listings[index]))
    truth, apart = masked[newest][0], differ and own_frames
    if apart and not set.union(*each) <= image_records(truth).keys():
        truth = joined([truth, *(labels for labels, _ in masked)])
    truth = in_split(truth, each[newest] if apart else shared)
    truth = replace(truth, warnings=tuple(dict.fromkeys((*truth.warnings, *warnings))))
    predictions = [on_images(found, image_records(truth).keys()) for _, found in masked]
    return RunsRead(truth, predictions, split, each if apart else None)


def load_labels(
    project: Project, run: str | None, split: Split | None
) -> tuple[GroundTruth, Split]:
    """The labels of a run's split alone, which a run without poses has too."""
    if split == "all" and not project.runs:
        return project.labels(), split
    listing = project.run(run)
    contents = listing.read()
    split = split or contents.held_out
    return contents.masked(split, listing.name).truth, split


def on_todays_labels(
    project: Project, listings: Sequence[Listing]
) -> tuple[GroundTruth, list[Predictions]]:
    """All the labels as they are now, and what each run predicted for any of their frames."""
    truth, found = (listings[-1].labels if listings else project.labels)(), []
    for listing in listings:
        sides = listing.read().masked("all", listing.name)
        _, predictions = sides.presented(project.folder, listing.name, "all")
        found.append(aligned(predictions, truth))
    return truth, found


def flattery(run: str, contents: Contents, split: Split) -> list[Problem]:
    """Warn if the split holds the run's training frames."""
    if split in HELD_OUT or "train" not in contents.splits:
        return []
    count = len(contents.splits["train"].images)
    message = (
        f"{quoted(run)}: the figures include {counted(count, 'frame')} that this run was trained "
        "on, which flatters it. For a figure to publish, use frames that it has not seen."
    )
    return [Problem("training-frames", message, count=count)]


def _shared_split(runs: Sequence[Listing], contents: Sequence[Contents]) -> Split:
    if all("val" in content.splits for content in contents):
        return "val"
    each = (f"{r.name!r} {_HELD_OUT[c.held_out]}" for r, c in zip(runs, contents, strict=True))
    raise refusal(
        "splits-differ",
        f"The runs have no held-out split in common: {'; '.join(each)}. Choose others with --run, "
        "or add --split all to include the frames that they were trained on.",
    )


def _splits_differ(
    runs: Sequence[Listing], split: Split, counts: list[int], shared: int
) -> Problem:
    remedy = (
        "'posegauge compare' takes each run on its own frames. Training all on one split makes "
        "the comparison sharper."
    )
    if not shared:
        raise refusal(
            "splits-differ",
            f"The runs {run_names(runs)} have no {split} frame in common, so they cannot be scored "
            f"on the same frames. Choose others with --run. {remedy}",
        )
    message = (
        f"The runs have different {split} frames ({', '.join(f'{n:,}' for n in counts)}). Only "
        f"the {shared:,} that all share are used, so the figures are not the tool's. {remedy}"
    )
    return Problem("splits-differ", message)
