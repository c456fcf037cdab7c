"""Finding a DeepLabCut project's evaluated snapshots, and putting each together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from posegauge._utils.ragged import as_number
from posegauge._utils.text import quoted
from posegauge.io.discovery import Config
from posegauge.io.projects.deeplabcut.distances import read_errors
from posegauge.io.projects.deeplabcut.labels import Labels
from posegauge.io.projects.deeplabcut.splits import Division, read_division
from posegauge.io.projects.deeplabcut.stored import read_stored
from posegauge.io.projects.project import Contents, Listing, Project, RunOptions, Stored, split_lost
from posegauge.io.projects.sides import Sides, aligned, partners, poses_absent, unpredicted
from posegauge.io.projects.tables import as_predictions, read_poses, read_settings, tables_among
from posegauge.io.source import Source
from posegauge.model.ids import Id
from posegauge.model.problems import Problem, refusal

_SHUFFLE = re.compile(r"(.*)-trainset(\d+)shuffle(\d+)")
_POSES = re.compile(r".*snapshot[-_](?:best[-_])?(\d+)")
_DISTANCES = re.compile(r"(?:dist|predicted_poses)_(\d+)")


@dataclass(frozen=True)
class Snapshot:
    """An evaluated snapshot: RESULTS/iteration-I/TASKDATE-trainsetPshuffleS/FILE."""

    path: Path
    stem: str
    task: str
    percent: int
    shuffle: int
    number: int

    @property
    def iteration(self) -> str:
        return self.path.parents[1].name

    @property
    def has_poses(self) -> bool:
        return not _DISTANCES.fullmatch(self.path.stem)

    @property
    def is_pytorch(self) -> bool:
        return "snapshot_" in self.stem

    def age(self) -> tuple[int, ...]:
        """DeepLabCut too puts the best snapshot last."""
        iteration = int(re.sub(r"\D", "", self.iteration) or 0)
        return iteration, self.shuffle, self.percent, "snapshot_best" in self.stem, self.number


def open_project(config: Config) -> Project:
    folder, settings = config.folder, read_settings(config.path)
    labels = Labels(folder, settings)
    options, doubts = _options(settings, config)
    # With a modelprefix, the results lie one folder deeper.
    results = ("evaluation-results*", "*/evaluation-results*", "eval_prefix" in settings and "*")
    shuffles = sorted({s for r in results if r for s in folder.glob(f"{r}/iteration-*/*shuffle*/")})
    snapshots = sorted((s for shuffle in shuffles for s in _snapshots(shuffle)), key=Snapshot.age)
    runs = [
        Listing(
            _names(snapshot, folder),
            snapshot.path,
            options,
            partial(_contents, snapshot, folder, labels, doubts),
            lambda: labels.today,
            has_poses=snapshot.has_poses,
        )
        for snapshot in snapshots
    ]
    evaluate = f"deeplabcut.evaluate_network({str(config.path)!r})"
    bare = [s for s in shuffles if not any(_snapshots(s)) and any(s.glob("*.csv"))]
    warnings = tuple(
        Problem(
            "run-skipped",
            f"{shuffle} has DeepLabCut's summary, but not the predictions (.h5) behind it. Copy "
            "them here, or run deeplabcut.evaluate_network for that shuffle.",
        )
        for shuffle in bare
    )
    remedy = (
        "this DeepLabCut project has no predictions for its labelled frames. Train a network if "
        f"you have not yet, then run {evaluate} in Python."
    )
    files = [
        config.path,
        *folder.glob("labeled-data/*/CollectedData_*"),
        *folder.glob("training-datasets/*/*/*"),
        *(s.path for s in snapshots),
    ]
    return Project(
        config.tool,
        folder,
        runs,
        options,
        lambda: labels.today,
        remedy,
        warnings,
        labels.by_scorer,
        files,
    )


def _options(settings: Mapping[str, Any], config: Config) -> tuple[RunOptions, tuple[Problem, ...]]:
    if (stated := settings.get("pcutoff")) is None:
        return RunOptions(protocol="deeplabcut"), ()
    cutoffs = [as_number(value) for value in (stated if isinstance(stated, list) else [stated])]
    if isinstance(stated, dict) or len(set(cutoffs)) > 1:
        message = (
            f"{config.path} has a pcutoff for each bodypart, but posegauge takes one for all: 0.6, "
            "or that of --cutoff. The figures for confident points are therefore not DeepLabCut's."
        )
        return RunOptions(protocol="deeplabcut"), (Problem("cutoff-per-bodypart", message),)
    if not cutoffs or not 0 <= cutoffs[0] <= 1:
        raise refusal(
            "structure-invalid",
            f"{config.path}: pcutoff is {quoted(stated)}. Write one number from 0 to 1, as in 0.6.",
        )
    return RunOptions(protocol="deeplabcut", cutoff=cutoffs[0]), ()


def _snapshots(folder: Path) -> Iterator[Snapshot]:
    if not (shuffle := _SHUFFLE.fullmatch(folder.name)):
        return
    tables = tables_among(folder.glob("*"))
    found = {path.stem: (path, int(m[1])) for path in tables if (m := _POSES.fullmatch(path.stem))}
    for path in tables:
        if m := _DISTANCES.fullmatch(path.stem):
            # The file of raw detections is the only one that has the network's name.
            raw = next(folder.glob(f"*snapshot-{m[1]}_full.pickle"), None)
            stem = raw.stem.removesuffix("_full") if raw else f"{folder.name}-snapshot-{m[1]}"
            if not any(number == int(m[1]) for _, number in found.values()):
                found[stem] = path, int(m[1])
    for stem, (path, number) in found.items():
        yield Snapshot(path, stem, shuffle[1], int(shuffle[2]), int(shuffle[3]), number)


def _names(snapshot: Snapshot, project: Path) -> tuple[str, ...]:
    shuffle, stem = snapshot.path.parent, snapshot.stem
    return (
        stem,
        f"{snapshot.iteration}/{stem}",
        f"{snapshot.iteration}/{shuffle.name}/{stem}",
        f"{shuffle.relative_to(project).as_posix()}/{stem}",
        snapshot.path.relative_to(project.parent).as_posix(),
    )


def _contents(
    snapshot: Snapshot, project: Path, labels: Labels, doubts: tuple[Problem, ...]
) -> Contents:
    iteration = project / "training-datasets" / snapshot.iteration
    training_set = iteration / f"UnaugmentedDataSet_{snapshot.task}"
    if not training_set.is_dir():
        training_set = next(iteration.glob("UnaugmentedDataSet_*"), training_set)
    truth, rows, substituted, warnings = labels.of_run(training_set)
    errors, orders = None, [rows]
    if snapshot.has_poses:
        table = read_poses(snapshot.path)
        predictions = as_predictions(table)
        images = partners(predictions, truth)
        whole = Sides(truth, aligned(predictions, truth, images))
        sides = whole.on({*images.values()})
        # The predictions' rows are in the order that the labels had when the run was evaluated.
        evaluated = [images.get(image, image) for image in table.picture_ids().tolist()]
        orders = [evaluated, rows] if substituted else [rows, evaluated]
        warnings += unpredicted(snapshot.stem, truth, sides)
        warnings += _given_boxes(snapshot)
    else:
        whole = sides = Sides(truth, None)
        errors = read_errors(snapshot.path, truth, rows)
        warnings += (poses_absent(snapshot.stem),)
    division = _division(snapshot, training_set, orders, sides.images)
    warnings += division.warnings + doubts
    splits = {s: sides.on(frames) for s, frames in division.frames.items()}
    return Contents(splits, warnings, partial(_stored, snapshot, sides, warnings), errors, whole)


def _division(
    snapshot: Snapshot, training_set: Path, orders: list[list[Id]], frames: set[Id]
) -> Division:
    pattern = f"Documentation_data-*_{snapshot.percent}shuffle{snapshot.shuffle}.pickle"
    if (path := next(training_set.glob(pattern), None)) is None:
        cause = f"{training_set} has no {pattern}"
    else:
        try:
            return read_division(path, orders, frames)
        except (ValueError, OSError) as error:
            cause = f"{path} cannot be used, as {error}"
    return Division({"all": frames}, (split_lost(snapshot.stem, cause),))


def _given_boxes(snapshot: Snapshot) -> tuple[Problem, ...]:
    shuffle = snapshot.path.parent
    model = shuffle.parents[2] / "dlc-models-pytorch" / snapshot.iteration / shuffle.name
    config = model / "train" / "pytorch_config.yaml"
    if "_detector_" in snapshot.stem or not config.is_file():
        return ()
    message = (
        f"The top-down run {quoted(snapshot.stem)} was evaluated without a detector, on boxes "
        "drawn around the labels. That flatters it, as no animal can be missed. Train a detector "
        "and evaluate again."
    )
    top_down = re.search(r"(?mi)^method: *td\b", Source(config).text())
    return (Problem("top-down-flattered", message),) if top_down else ()


def _stored(snapshot: Snapshot, sides: Sides, warnings: tuple[Problem, ...]) -> Stored | None:
    folder = snapshot.path.parent
    files = [folder / f"{snapshot.stem.partition('-snapshot-')[0]}-results.csv"]
    wanted = {}
    if not snapshot.is_pytorch:
        files += [
            *folder.glob("*[0-9]-results.csv"),
            folder.parent / "CombinedEvaluation-results.csv",
        ]
        wanted = {
            "Training iterations": snapshot.number,
            "%Training dataset": snapshot.percent,
            "Shuffle number": snapshot.shuffle,
        }
    codes = {warning.code for warning in warnings}
    xy = sides.truth.keypoints.values.reshape(-1, 3)[:, :2]
    causes = {
        "the split's row numbers no longer fit the labels": "split-outdated" in codes,
        "the labels were changed after the evaluation": bool(
            codes & {"labels-changed", "run-labels-missing", "frames-not-evaluated"}
        ),
        "DeepLabCut 3 leaves out labels on or beyond the image's edge": snapshot.is_pytorch
        and bool((xy <= 0).any()),
        "it was evaluated with comparisonbodyparts or rescale": not snapshot.is_pytorch,
        "the training set was made anew after the evaluation": True,
        "another version of DeepLabCut had other rules": snapshot.is_pytorch,
    }
    return read_stored(files, wanted, tuple(cause for cause, holds in causes.items() if holds))
