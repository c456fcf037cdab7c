"""The one rule for what the user gave: files, arrays, a project, a run, a dataset or a result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from posegauge._utils.text import counted
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, stated_options
from posegauge.dataset.preparation import prepare
from posegauge.dataset.settings import Settings, resolve_options
from posegauge.io.discovery import is_project, is_yolo_settings
from posegauge.io.reading import read_ground_truth
from posegauge.model.inputs import GroundTruth
from posegauge.model.needs import Needs
from posegauge.model.selection import in_split


class Sources(NamedTuple):
    """The labels and each model, not yet joined. A model that is joined already is a Dataset."""

    labels: Any
    models: list[Any]
    settings: Settings


class RunsApart(Sources):
    """The models are a project's runs, each joined already on its own frames of the labels."""


def datasets_in(source: Any) -> tuple[Dataset, ...]:
    """Give the dataset itself, or those of a result; none for anything else."""
    return (source,) if isinstance(source, Dataset) else tuple(getattr(source, "datasets", ()))


def find_sources(source: Any, others: Sequence[Any], options: Options, needs: Needs) -> Sources:
    """Tell the labels and the models apart, and settle the options.

    The first source gives the labels. Its own predictions are the first model, unless the others
    are as many as the analysis takes. Options are added to those that it brings.
    """
    given, others = stated_options(options), [other for other in others if other is not None]
    if is_project(source, expected=not others and needs.least > 0):
        return _from_project(source, others, given, needs)
    if "split" in given and is_yolo_settings(source):
        source = read_ground_truth(source, given.get("gt_format"), 1, given.pop("split"))
    labels, own, brought = _opened_up(source, given)
    models = [model for other in others for model in _models_in(other, given)]
    room = len(own) if needs.most is None else max(needs.most - len(models), 0)
    models = [*own[max(len(own) - room, 0) :], *models]
    if isinstance(brought, Settings):
        settings = resolve_options(brought.given | given) if given else brought
    else:
        settings = resolve_options(brought | given)
    return _counted(Sources(labels, models, settings), needs)


def _opened_up(source: Any, given: Options) -> tuple[Any, list[Any], Settings | Options]:
    if datasets := datasets_in(source):
        return datasets[-1].truth, _models_in(source, given), datasets[-1].settings
    if hasattr(source, "datasets"):
        raise TypeError("this result keeps no labels or predictions, so nothing can start from it")
    if _is_run(source):
        return source.ground_truth, [source.predictions], cast(Options, source.options)
    return source, [], {}


def _models_in(source: Any, given: Options) -> list[Any]:
    """List the models in a source. Under new options, what was joined already is joined again."""
    if datasets := datasets_in(source):
        return [d.predictions if given else d for d in datasets if d.predictions is not None]
    return [source.predictions if _is_run(source) else source]


def _is_run(source: Any) -> bool:
    """Tell whether this is a project's ``Run``.

    Asked without its class, so that two plain files import no project's reader.
    """
    return isinstance(getattr(source, "ground_truth", None), GroundTruth)


def _from_project(project: Any, others: list[Any], given: Options, needs: Needs) -> Sources:
    from posegauge.io.projects.choosing import take_from

    names, split = given.pop("run", None) or (), given.pop("split", None)
    projects = [other for other in others if is_project(other)]
    models = [m for other in others if not is_project(other) for m in _models_in(other, given)]
    names = list(names) if isinstance(names, list | tuple) else [str(names)]
    taken = take_from([project, *projects], names, split, needs, len(models))
    if models and taken.labels.in_split is not None:
        given["ignore_unknown_images"] = True
    settings = resolve_options(cast(Options, taken.options) | given)
    if taken.own_frames:
        masks = (in_split(taken.labels, frames) for frames in taken.own_frames)
        joined = [prepare(*sides, settings) for sides in zip(masks, taken.predictions, strict=True)]
        return _counted(RunsApart(taken.labels, joined, settings), needs)
    return _counted(Sources(taken.labels, [*taken.predictions, *models], settings), needs)


def _counted(sources: Sources, needs: Needs) -> Sources:
    count = len(sources.models)
    if count < needs.least or (needs.most is not None and count > needs.most):
        wanted = counted(needs.least, "model") if count < needs.least else f"at most {needs.most}"
        raise TypeError(
            f"give ground truth and the predictions of {wanted}, or a dataset, a result or a "
            f"project that has them; this has {count}"
        )
    # A run's split that was handed on alone is again a mask over the whole, and a recording that
    # was fitted to another is again as it was read.
    if (whole := getattr(sources.labels, "whole", None)) is None:
        return sources
    models = [getattr(model, "whole", None) or model for model in sources.models]
    return Sources(whole, models, sources.settings)
