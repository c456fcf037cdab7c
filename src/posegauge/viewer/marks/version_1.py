"""Migrating the marks of version 1, whose files are left as they are.

Such a file maps a case's row, as in "t12" or "b34", to whom it blames. It is named by a digest of
the labels and each model's predictions, of a project as they were cut to one split. So it can only
be found by trying the ways in which the files at hand could have been opened.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations, product
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from posegauge._utils.files import write_whole
from posegauge.dataset.preparation import without_split
from posegauge.io.projects.opening import open_project
from posegauge.io.projects.project import Contents
from posegauge.io.projects.sides import Sides, pooled
from posegauge.model.inputs import GroundTruth, Instances, Predictions
from posegauge.model.problems import InputError
from posegauge.model.selection import image_records, on_images
from posegauge.viewer.marks.finding import CaseIndex
from posegauge.viewer.marks.storage import Mark, MarkFolder, digest, file_name, marks_folder
from posegauge.viewer.models import Models, build_model

_Entries = dict[str, list[Literal["label", "a", "b"]]]


class Opening(NamedTuple):
    """The files as version 1 had them. ``models`` are in its order, under today's letters."""

    truth: GroundTruth
    models: dict[str, Predictions]

    @property
    def file_name(self) -> str:
        parts = (
            part
            for side in (self.truth, *self.models.values())
            for part in (ascii(side.image_ids.tolist()).encode(), side.keypoints.values.tobytes())
        )
        return f"{digest(*parts)}.json"


def migrate(models: Models, folder: MarkFolder) -> tuple[dict[str, Mark], list[str]]:
    """Save the marks on these files anew. Give those that could not be, and any problems."""
    waiting = {path.name: path for path in marks_folder().glob("*.json") if not _is_migrated(path)}
    unsaved, problems = dict[str, Mark](), []
    for opening in _openings(models) if waiting else ():
        if (path := waiting.pop(opening.file_name, None)) is None:
            continue
        try:
            marks = _read(path, opening, models)
        except (msgspec.DecodeError, OSError):
            problems.append(f"{path} should hold your marks, but cannot be read.")
            continue
        try:
            for mark in marks:
                folder.add(mark)
            write_whole(_receipt(path), path.read_bytes())
        except OSError:
            unsaved |= {file_name(mark): mark for mark in marks}
    return unsaved, problems


def _receipt(path: Path) -> Path:
    """Name the copy of what was migrated, which keeps a mark that is taken off from coming back."""
    return path.with_suffix(".migrated")


def _is_migrated(path: Path) -> bool:
    return _receipt(path).exists() and _receipt(path).read_bytes() == path.read_bytes()


def _read(path: Path, opening: Opening, shown: Models) -> list[Mark]:
    entries = msgspec.json.decode(path.read_bytes(), type=_Entries)
    models = _with_every_record(shown)
    index, letters = CaseIndex(models), dict(zip("ab", opening.models, strict=False))
    rows = {"t": _todays_rows(opening.truth, models.dataset.truth)}
    for old, letter in letters.items():
        predictions = models[letter].cases.dataset.predictions
        assert predictions is not None
        rows[old] = _todays_rows(opening.models[letter], predictions)
    marks = []
    for name, blamed in entries.items():
        side, old_row = name[:1], name[1:]
        if (row := rows.get(side, {}).get(old_row)) is not None:
            drafts = index.drafts(f"{letters.get(side, side)}{row}")
            marks += [drafts[key] for who in blamed if (key := letters.get(who, who)) in drafts]
    made = path.stat().st_mtime
    # A millisecond apart, to keep their order.
    return [msgspec.structs.replace(m, made=made + at / 1000) for at, m in enumerate(marks)]


def _with_every_record(models: Models) -> Models:
    """Join the files again without a split, and without the options that remove predictions."""
    if not models.with_predictions:
        return models
    whole = Models()
    for letter, model in models.items():
        dataset = model.cases.dataset
        settings = replace(dataset.settings, min_score=None, oks_nms=None)
        whole[letter] = build_model(
            without_split(replace(dataset, settings=settings)), model.name, letter
        )
    return whole


def _todays_rows(old: Instances, today: Instances) -> dict[str, int]:
    """Map each old row to today's. Cutting and pooling keep the order within an image."""
    rows = defaultdict(list)
    for row, image in reversed(list(enumerate(today.image_ids.tolist()))):
        rows[image].append(row)
    images = enumerate(old.image_ids.tolist())
    return {str(row): rows[image].pop() for row, image in images if rows[image]}


def _openings(models: Models) -> Iterator[Opening]:
    """Try no model, each alone, and both in either order."""
    truth = models.dataset.truth
    found = {
        letter: predictions
        for letter, model in models.items()
        if (predictions := model.cases.dataset.predictions) is not None
    }
    orders = [order for size in range(3) for order in permutations(found, size)]
    versions = [truth]
    if truth.in_split is not None:
        versions.append(on_images(truth, set(truth.images.ids[truth.in_split].tolist())))
    for labels, order in product(versions, orders):
        yield Opening(labels, {letter: found[letter] for letter in order})
    runs = _runs(found)
    for order in orders:
        # Files of predictions were left whole, and runs were cut to the frames that all had.
        cut = [letter for letter in order if letter in runs]
        for sources in [cut] if cut else ([letter] for letter in runs):
            for labels, poses in _splits([runs[letter] for letter in sources]):
                own = dict(zip(sources, poses, strict=True))
                yield Opening(labels, {key: own.get(key) or found[key] for key in order})


def _runs(found: dict[str, Predictions]) -> dict[str, Contents]:
    """Read the models that are a project's runs again, for the splits that are not shown."""
    runs = {}
    for letter, predictions in found.items():
        if "run" in (origin := predictions.origin):
            with suppress(InputError):
                runs[letter] = open_project(origin["path"]).run(origin["run"]).read()
    return runs


def _splits(runs: Sequence[Contents]) -> Iterator[tuple[GroundTruth, list[Predictions | None]]]:
    """Give the runs' labels and poses in each split. "all" had one split after the other."""
    names = [name for name in runs[0].splits if all(name in run.splits for run in runs)]
    for order in dict.fromkeys([*((name,) for name in names), *permutations(names)]):
        sides = [_scored(pooled([run.splits[name] for name in order])) for run in runs if order]
        for newest in sides:
            frames = set.intersection(*(side.images for side in sides))
            yield newest.on(frames).truth, [side.on(frames).predictions for side in sides]


def _scored(sides: Sides) -> Sides:
    """Version 1 left out the frames that a run does not list."""
    return sides if sides.predictions is None else sides.on(image_records(sides.predictions))
