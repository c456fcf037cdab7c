"""From paths to a project, whichever tool made it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from posegauge._utils.files import PathLike
from posegauge.io.discovery import Config, Tool, configs_in, find_config
from posegauge.io.projects import lightning_pose, sleap
from posegauge.io.projects.deeplabcut import layout
from posegauge.io.projects.held_out import read_settled
from posegauge.io.projects.project import Project, named_apart
from posegauge.model.problems import InputError, Problem, refusal

_READERS: dict[Tool, Callable[[Config], Project]] = {
    "DeepLabCut": layout.open_project,
    "SLEAP": sleap.open_project,
    "Lightning Pose": lightning_pose.open_project,
}


def open_project(*paths: PathLike) -> Project:
    """Open projects or model folders as one project, with the runs of all."""
    configs = dict.fromkeys(config for path in paths for config in _configs(path))
    parts = [_READERS[config.tool](config) for config in configs]
    evaluated = [part for part in parts if part.runs]
    project = (evaluated or parts)[-1]
    if len(parts) > 1:
        passed_over = [
            Problem("run-skipped", f"{part.folder}: {part.remedy}")
            for part in parts
            if not part.runs
        ]
        project = replace(
            project,
            tool=" and ".join(dict.fromkeys(part.tool for part in parts)),
            folder=Path(os.path.abspath(paths[0])) if len(paths) == 1 else project.folder,
            runs=[run for part in parts for run in part.runs],
            warnings=(*passed_over, *(warning for part in parts for warning in part.warnings)),
            files=[file for part in parts for file in part.files],
        )
    runs = [replace(r, read=cache(partial(read_settled, r))) for r in named_apart(project.runs)]
    return replace(project, runs=runs)


def _configs(path: PathLike) -> list[Config]:
    if configs := configs_in(path):
        return configs
    raise _no_project(Path(path))


def _no_project(path: Path) -> InputError:
    if not path.exists():
        return refusal("file-unreadable", f"{path}: No such file or directory. Check the path.")
    config = path / "config.yaml" if path.is_dir() else path
    if config.suffix == ".yaml" and config.is_file():
        return refusal(
            "project-unknown",
            f"{config} has neither DeepLabCut's 'Task' and 'bodyparts' nor Lightning Pose's "
            "'csv_file', so it marks no project. Restore it from a copy.",
        )
    near = [*Path(os.path.abspath(path)).parents[:4], *sorted(path.glob("*/"))]
    found = next(filter(None, map(find_config, near)), None)
    return refusal(
        "project-unknown",
        f"{path} is no project: it has no config.yaml of DeepLabCut or Lightning Pose, and no "
        "training_config of SLEAP. "
        + (f"Did you mean {found.folder}?" if found else "Give such a folder, or two files."),
    )
