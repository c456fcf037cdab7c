"""Pairing the files of two folders by name."""

from __future__ import annotations

import os
import re
from pathlib import Path

from posegauge._utils.text import listed
from posegauge.model.problems import Problem, refusal

# A shard's name, and the paths of its ground truth and its predictions.
Job = tuple[str, str, str]
_ENDING = re.compile(r"(?i)\.(json|jsonl|ndjson|csv|tsv|h5|hdf5?|slp)(\.gz)?$")


def jobs_in(gt_dir: Path, prediction_dir: Path) -> tuple[list[Job], list[Problem]]:
    (truths, others), (predictions, more) = _files(gt_dir), _files(prediction_dir)
    for files, other, folder in (
        (truths, predictions, prediction_dir),
        (predictions, truths, gt_dir),
    ):
        if lonely := [path.name for name, path in files.items() if name not in other]:
            raise refusal(
                "shard-unpaired",
                f"{folder} has no partner for {listed(lonely)}. Files are paired by name; a shard "
                "without predictions needs a file that holds [].",
            )
    endings = ".json, .jsonl, .csv, .h5 or .slp"
    if not truths:
        raise refusal("shard-unpaired", f"{gt_dir} holds no shards ({endings}).")
    problems = []
    if skipped := sorted(others & more - truths.keys()):
        message = (
            f"Both folders have files called {listed(skipped)}, which are left out for their "
            f"endings. If they are shards, end their names in {endings}."
        )
        problems.append(Problem("shards-skipped", message, count=len(skipped)))
    jobs = [(n, str(truths[n].absolute()), str(predictions[n].absolute())) for n in truths]
    return jobs, problems


def _files(folder: Path) -> tuple[dict[str, Path], set[str]]:
    """The shards by name, and the names of the other files."""
    if not folder.is_dir():
        raise refusal(
            "file-unreadable", f"{folder} is not a folder. Name one that holds the shards."
        )
    walk = os.walk(folder, onerror=_unreadable, followlinks=True)
    shards: dict[str, Path] = {}
    others = set()
    for path in sorted(Path(parent, name) for parent, _, names in walk for name in names):
        relative = path.relative_to(folder)
        if any(part.startswith(".") for part in relative.parts):
            continue
        if not _ENDING.search(path.name):
            others.add(relative.with_name(path.name.partition(".")[0]).as_posix())
        elif (other := shards.setdefault(_ENDING.sub("", relative.as_posix()), path)) != path:
            raise refusal("shard-unpaired", f"{other} and {path} are the same shard. Keep one.")
    return shards, others


def _unreadable(error: OSError) -> None:
    if not Path(error.filename).name.startswith((".", "lost+found")):
        raise refusal("file-unreadable", f"{error.filename}: {error.strerror}. It may hold shards.")
