"""A run's labels and predictions, cut to a split, to stand in for two files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from posegauge._utils.files import PathLike
from posegauge._utils.text import counted, quoted
from posegauge.io.projects.opening import open_project
from posegauge.io.projects.project import (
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
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import Problem, refusal
from posegauge.model.selection import on_images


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
        truth, (predictions,), chosen = read_runs(opened, [listing], split_named(split))
    alone = Sides(with_files(truth, opened, files), predictions).alone()
    assert alone.predictions is not None
    return Run(listing.name, chosen, alone.truth, alone.predictions, listing.options.copy())


def with_files(truth: GroundTruth, project: Project, opened: Iterable[Path]) -> GroundTruth:
    """Note the project's files on its labels, so that no output replaces one."""
    return replace(truth, files=frozenset((*opened, *map(Path.absolute, project.files))))


def read_runs(
    project: Project, listings: Sequence[Listing], split: Split | None
) -> tuple[GroundTruth, list[Predictions], Split]:
    """Read runs with one ground truth: the newest's labels, marking the frames in every split."""
    contents = [listing.read() for listing in listings]
    held_out = {content.held_out for content in contents}
    split = split or (held_out.pop() if len(held_out) == 1 else _shared_split(contents))
    sides = [c.sides(split, listing.name) for listing, c in zip(listings, contents, strict=True)]
    frames = set.intersection(*(side.images for side in sides))
    warnings = [w for content in contents for w in (*content.warnings, *flattery(content, split))]
    if any(side.images != frames for side in sides):
        warnings.append(
            _splits_differ(listings, split, [len(s.images) for s in sides], len(frames))
        )
    newest = max(range(len(listings)), key=lambda index: project.runs.index(listings[index]))
    masked = [
        content.masked(split, listing.name, frames).presented(project.folder, listing.name, split)
        for listing, content in zip(listings, contents, strict=True)
    ]
    truth, labelled = masked[newest][0], set(masked[newest][0].images.ids.tolist())
    truth = replace(truth, warnings=tuple(dict.fromkeys((*truth.warnings, *warnings))))
    return truth, [on_images(predictions, labelled) for _, predictions in masked], split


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


def flattery(contents: Contents, split: Split) -> list[Problem]:
    """Says where training frames count in a figure."""
    if "train" not in contents.splits:
        return []
    trained = contents.splits["train"].images
    count = len(trained if split == "all" else trained & contents.splits[split].images)
    message = (
        f"The split {quoted(split)} holds {counted(count, 'frame')} that the model was trained on, "
        "which flatters it. For a figure to publish, use frames that it has not seen."
    )
    return [Problem("training-frames", message, count=count)] if count else []


def _shared_split(contents: Sequence[Contents]) -> Split:
    return "val" if all("val" in content.splits for content in contents) else "all"


def _splits_differ(
    runs: Sequence[Listing], split: Split, counts: list[int], shared: int
) -> Problem:
    remedy = (
        "'posegauge evaluate' on the project compares each run on its own frames. Training all "
        "on one split makes the comparison sharper."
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
