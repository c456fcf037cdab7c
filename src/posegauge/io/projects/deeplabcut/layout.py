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
from posegauge.io.projects.deeplabcut.splits import Division, read_division, training_sizes
from posegauge.io.projects.deeplabcut.stored import read_stored
from posegauge.io.projects.project import Contents, Listing, Project, RunOptions, Stored, split_lost
from posegauge.io.projects.sides import Sides, aligned, partners, poses_absent, unpredicted
from posegauge.io.projects.tables import as_predictions, read_poses, read_settings, tables_among
from posegauge.io.source import Source
from posegauge.model.ids import Id
from posegauge.model.problems import InputError, Problem, refusal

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
        """Give a key that sorts from old to new, with the best last, as in DeepLabCut."""
        iteration = int(re.sub(r"\D", "", self.iteration) or 0)
        return iteration, self.shuffle, self.percent, "snapshot_best" in self.stem, self.number


def open_project(config: Config) -> Project:
    folder, settings = config.folder, read_settings(config.path)
    labels = Labels(folder, settings)
    options = _options(settings.get("pcutoff"), settings, config.path)
    # With a modelprefix, the results lie one folder deeper.
    results = ["evaluation-results*", "*/evaluation-results*"]
    results += ["*"] if "eval_prefix" in settings else []
    shuffles = sorted({s for r in results for s in folder.glob(f"{r}/iteration-*/*shuffle*/")})
    snapshots = sorted((s for shuffle in shuffles for s in _snapshots(shuffle)), key=Snapshot.age)
    runs = [
        Listing(
            _names(snapshot, folder),
            snapshot.path,
            _own_options(snapshot, settings) or options,
            partial(_contents, snapshot, folder, labels),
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


def _options(pcutoff: Any, settings: Mapping[str, Any], path: Path) -> RunOptions:
    """A pcutoff is one number, a list with one for each bodypart, or some by name."""
    if pcutoff is None:
        return RunOptions(protocol="deeplabcut")
    parts, stated = _bodyparts(settings), pcutoff if isinstance(pcutoff, list) else [pcutoff]
    if isinstance(pcutoff, Mapping):
        parts, stated = list(map(str, pcutoff)), list(pcutoff.values())
    cutoffs = [as_number(value) for value in stated]
    is_one = len(set(cutoffs)) == 1 and not isinstance(pcutoff, Mapping)
    if not all(0 <= value <= 1 for value in cutoffs) or not (is_one or len(cutoffs) == len(parts)):
        raise refusal(
            "structure-invalid",
            f"{path}: pcutoff is {quoted(pcutoff)}. Write one number from 0 to 1, as in 0.6, or "
            "one for each bodypart and unique bodypart.",
        )
    cutoff = cutoffs[0] if is_one else dict(zip(parts, cutoffs, strict=True))
    return RunOptions(protocol="deeplabcut", cutoff=cutoff)


def _own_options(snapshot: Snapshot, settings: Mapping[str, Any]) -> RunOptions | None:
    """Give the cut-offs by bodypart that a snapshot was evaluated with, if any.

    Cut-offs by bodypart are usually an argument of the evaluation, which its results record.
    """
    try:
        stored = _stored(snapshot, ()) if snapshot.is_pytorch else None
        if stored is None or len(stored.cutoffs) < 2:
            return None
        return _options(list(stored.cutoffs), settings, stored.path)
    except InputError:
        # As after an evaluation of only some bodyparts. The comparison of figures names it.
        return None


def _bodyparts(settings: Mapping[str, Any]) -> list[str]:
    several = isinstance(settings.get("multianimalbodyparts"), list)
    keys = ("multianimalbodyparts", "uniquebodyparts") if several else ("bodyparts",)
    return [str(p) for key in keys if isinstance(settings.get(key), list) for p in settings[key]]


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


def _contents(snapshot: Snapshot, project: Path, labels: Labels) -> Contents:
    iteration = project / "training-datasets" / snapshot.iteration
    training_set = iteration / f"UnaugmentedDataSet_{snapshot.task}"
    if not training_set.is_dir():
        training_set = next(iteration.glob("UnaugmentedDataSet_*"), training_set)
    truth, rows, substituted, warnings = labels.of_run(training_set)
    pattern = f"Documentation_data-*_{snapshot.percent}shuffle{snapshot.shuffle}.pickle"
    split_file = next(training_set.glob(pattern), training_set / pattern)
    if snapshot.is_pytorch:
        sizes = training_sizes(split_file) if split_file.is_file() else {}
        truth, beyond = labels.within_pictures(truth, sizes)
        warnings += beyond
    errors, orders, whole = None, [rows], Sides(truth, None)
    scored, given_boxes = whole.images, _given_boxes(snapshot)
    if snapshot.has_poses:
        table = read_poses(snapshot.path)
        predictions = as_predictions(table)
        images = partners(predictions, truth)
        whole, scored = Sides(truth, aligned(predictions, truth, images)), {*images.values()}
        # The predictions' rows are in the order that the labels had when the run was evaluated.
        evaluated = [images.get(image, image) for image in table.picture_ids().tolist()]
        orders = [rows, evaluated]
        if substituted:
            orders = [evaluated] if len(evaluated) == len(rows) else [evaluated, rows]
    else:
        errors = read_errors(snapshot.path, truth, rows)
        warnings += (poses_absent(snapshot.stem),)
    division = _division(snapshot, split_file, orders, whole.images, scored)
    warnings += unpredicted(snapshot.stem, truth, scored.union(*division.frames.values()))
    warnings += division.warnings + given_boxes
    splits = {split: whole.on(frames) for split, frames in division.frames.items()}
    stored = partial(_stored, snapshot, warnings)
    return Contents(splits, warnings, stored, errors, whole, given_animals=bool(given_boxes))


def _division(
    snapshot: Snapshot, path: Path, orders: list[list[Id]], labelled: set[Id], scored: set[Id]
) -> Division:
    cause = f"{path.parent} has no {path.name}"
    if path.is_file():
        try:
            return read_division(path, orders, labelled, scored)
        except (ValueError, OSError) as error:
            cause = f"{path} cannot be used, as {error}"
    return Division({"all": scored}, (split_lost(snapshot.stem, cause),))


def _given_boxes(snapshot: Snapshot) -> tuple[Problem, ...]:
    shuffle = snapshot.path.parent
    model = shuffle.parents[2] / "dlc-models-pytorch" / snapshot.iteration / shuffle.name
    config = model / "train" / "pytorch_config.yaml"
    if "_detector_" in snapshot.stem or not config.is_file():
        return ()
    message = (
        f"{quoted(snapshot.stem)}: this top-down run was evaluated without a detector, on boxes "
        "drawn around the labels. That flatters it, as no animal can be missed. Train a detector "
        "and evaluate again."
    )
    top_down = re.search(r"(?mi)^method: *td\b", Source(config).text())
    return (Problem("top-down-flattered", message),) if top_down else ()


def _stored(snapshot: Snapshot, warnings: tuple[Problem, ...]) -> Stored | None:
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
    causes = {
        "the split's row numbers no longer fit the labels": "split-outdated" in codes,
        "the labels were changed after the evaluation": bool(
            codes & {"labels-changed", "run-labels-missing", "frames-not-evaluated"}
        ),
        "it was evaluated with comparisonbodyparts or rescale": not snapshot.is_pytorch,
        "the training set was made anew after the evaluation": True,
        "another version of DeepLabCut had other rules": snapshot.is_pytorch,
    }
    return read_stored(files, wanted, tuple(cause for cause, holds in causes.items() if holds))
