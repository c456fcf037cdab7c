"""Which files make up which row, and what the rows are called."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from posegauge.analyses.angles.api import paired_for
from posegauge.analyses.result import Result
from posegauge.dataset.common_ground import on_all_keypoints
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.loading import load_models
from posegauge.dataset.options import Options
from posegauge.dataset.sources import datasets_in
from posegauge.io.discovery import is_project
from posegauge.io.projects.runs import Run
from posegauge.model.inputs import Predictions
from posegauge.model.needs import Needs
from posegauge.model.problems import refusal


def load_rows(
    gt: Any, given: Any, figures: Sequence[str], options: Options
) -> dict[str, list[Dataset]]:
    """Load, by the name of each row, a dataset for each of its training seeds."""
    if given is None and isinstance(gt, list | tuple | Mapping) and "annotations" not in gt:
        gt, given = None, gt
    listed = [] if given is None else given
    projects = (
        [each for each in listed if is_project(each)]
        if is_project(gt) and isinstance(listed, list | tuple)
        else []
    )
    if projects:
        listed = [each for each in listed if not is_project(each)]
    models = (
        models_in(listed) if gt is None or not isinstance(listed, list | tuple) or listed else {}
    )
    sources = [_on_all_keypoints(source) for seeds in models.values() for source in seeds]
    if gt is None:
        gt, *sources = sources
    needs = Needs(1, None, all_runs=True, own_frames=True)
    datasets = paired_for(figures, load_models(gt, [*projects, *sources], options, needs))
    # Models that the first source brought, as a project does, come first.
    brought = datasets[: len(datasets) - sum(map(len, models.values()))]
    rows = {name: [own] for name, own in zip(_default_names(brought), brought, strict=True)}
    if twice := rows.keys() & models.keys():
        raise refusal("option-invalid", f"Two rows are called {twice.pop()!r}. Name them apart.")
    rest = iter(datasets[len(brought) :])
    return rows | {name: list(islice(rest, len(seeds))) for name, seeds in models.items()}


def results_in(given: Any, depth: int = 3) -> list[Result]:
    """Find the results among the arguments, in which they may stand as models or as seeds."""
    if isinstance(given, Result):
        return [given]
    inner = given.values() if isinstance(given, Mapping) else given
    if not depth or not isinstance(given, list | tuple | Mapping):
        return []
    return [result for each in inner for result in results_in(each, depth - 1)]


def _on_all_keypoints(source: Any) -> Any:
    """Put a dataset or result on all labelled keypoints, so that it can stand beside others."""
    datasets = datasets_in(source)
    return on_all_keypoints(datasets[0]) if len(datasets) == 1 else source


def models_in(given: Any) -> dict[str, list[Any]]:
    """Give by name the predictions of each of a model's training seeds."""
    if isinstance(given, Mapping):
        models = {str(name): _seeds(value) for name, value in given.items()}
    else:
        models = _by_arguments(list(given) if _is_several(given) else [given])
    if not models or not all(models.values()):
        raise refusal("option-invalid", "A table needs at least one file of predictions per model.")
    for name, seeds in models.items():
        paths = [os.path.realpath(seed) for seed in seeds if isinstance(seed, str | os.PathLike)]
        if len(set(paths)) < len(paths):
            raise refusal(
                "option-invalid",
                f"The model {name!r} has the same file twice, which would shrink its spread. Give "
                "each training seed's file once.",
            )
    return models


def _seeds(value: Any) -> list[Any]:
    if isinstance(value, str):
        return _files(value)
    if isinstance(value, Iterator | set):
        # As Path.glob gives them, in no order.
        value = list(value)
        value = sorted(value) if all(isinstance(v, str | Path) for v in value) else value
    # A list of COCO results is one seed.
    several = isinstance(value, list | tuple) and value and not _is_result(value[0])
    return list(value) if several else [value]


def _is_result(record: Any) -> bool:
    return (
        isinstance(record, Mapping)
        and "image_id" in record
        and not hasattr(record["image_id"], "shape")
        and not isinstance(record["image_id"], list)
    )


def _files(text: str) -> list[Any]:
    """Expand commas and patterns into paths, as a shell leaves them alone behind NAME=."""
    if os.path.exists(text):
        return [text]
    patterns = [os.path.expanduser(part.strip()) for part in text.split(",") if part.strip()]
    return [path for pattern in patterns for path in sorted(glob.glob(pattern)) or [pattern]]


def _by_arguments(arguments: Sequence[Any]) -> dict[str, list[Any]]:
    named = [model for argument in arguments for model in _named(argument)]
    defaults = iter(_default_names(seeds[0] for name, seeds in named if name is None))
    chosen, models = {name for name, _ in named}, dict[str, list[Any]]()
    for given, seeds in named:
        name = next(defaults) if given is None else given
        if given is None and name in chosen:
            raise refusal(
                "option-invalid",
                f"{name!r} is the name of one model and of another's file. Name both: the same "
                "for seeds of one model, or else differently.",
            )
        models.setdefault(name, []).extend(seeds)
    return models


def _named(argument: Any) -> list[tuple[str | None, list[Any]]]:
    """Split NAME=PATH. Both may hold "=", as in "lr=0.1=runs/lr=0.1/results.json"."""
    if not isinstance(argument, str) or os.path.exists(argument):
        return [(None, [argument])]
    # A pattern that no shell has expanded, as on Windows, is a model for each file.
    if (found := sorted(glob.glob(argument))) or "=" not in argument:
        return [(None, [path]) for path in found or [argument]]
    cuts = [place for place, character in enumerate(argument) if character == "="]
    fitting = (c for c in cuts if any(map(os.path.exists, _files(argument[c + 1 :]))))
    cut = next(fitting, cuts[-1])
    return [(argument[:cut].strip(), _files(argument[cut + 1 :]))]


def _default_names(sources: Iterable[Any]) -> list[str]:
    """Name the models by their files' stems where those differ, and else by their folders."""
    paths = [_path(source, number) for number, source in enumerate(sources, 1)]
    folders = [path.absolute().parent for path in paths]
    common = os.path.commonpath(folders) if folders else ""
    stems = [
        Path(path.name.removesuffix(".gz")).stem if path.is_file() else path.name for path in paths
    ]
    inner = [folder.relative_to(common) for folder in folders]
    spellings = (
        stems,
        [folder.as_posix() for folder in inner] if len(set(stems)) == 1 else stems,
        [(folder / path.name).as_posix() for folder, path in zip(inner, paths, strict=True)],
        [f"{stem} ({number})" for number, stem in enumerate(stems, 1)],
    )
    return next(names for names in spellings if len(set(names)) == len(names) and "." not in names)


def _path(source: Any, number: int) -> Path:
    if datasets := datasets_in(source):
        source = datasets[-1].predictions
    elif isinstance(source, Run):
        source = source.predictions
    if isinstance(source, Predictions):
        return Path(source.origin.get("run") or source.path or f"model {number}")
    return Path(source if isinstance(source, str | os.PathLike) else f"model {number}")


def _is_several(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)
