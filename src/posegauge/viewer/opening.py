"""From whatever ``view`` is given to what the page shows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from posegauge._utils.output import PathLike
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, resolve_options
from posegauge.dataset.preparation import prepare, prepare_truth, with_source
from posegauge.drawing.naming import distinct_names
from posegauge.drawing.photos import Photos
from posegauge.evaluation.evaluate import narrowed
from posegauge.model.arguments import invalid
from posegauge.model.problems import Scope
from posegauge.viewer.contents import Contents
from posegauge.viewer.gallery import Gallery
from posegauge.viewer.models import labels_alone, model_of


def contents_of(
    gt: Any, predictions: Sequence[Any], image_dir: PathLike | None, options: Options
) -> Contents:
    if len(predictions) > 2:
        raise TypeError("the viewer shows at most two models")
    if image_dir is not None and not os.path.exists(image_dir):
        raise invalid("image_dir", os.fspath(image_dir), "a folder or a video that exists")
    settings = resolve_options(options)
    if not predictions:
        datasets = [prepare_truth(gt, settings)]
    elif len(predictions) == 1:
        datasets = [prepare(gt, predictions[0], settings)]
    else:
        labels = prepare_truth(gt, settings)
        datasets = [with_source(labels, source) for source in predictions]
    seen = np.logical_and.reduce([dataset.seen for dataset in datasets])
    return _of_datasets([narrowed(d, seen) if predictions else d for d in datasets], image_dir)


def _of_datasets(datasets: Sequence[Dataset], image_dir: PathLike | None) -> Contents:
    truth = datasets[0].truth
    for dataset in datasets:
        dataset.checked(Scope.STRUCTURE)
    sources = [d.predictions.source for d in datasets if d.predictions is not None]
    names = distinct_names([truth.source, *sources])
    models = [
        model_of(dataset, names[source], letter, None)
        for dataset, source, letter in zip(datasets, sources, "ab", strict=False)
    ] or [labels_alone(datasets[0])]
    warnings = list(dict.fromkeys(warning for model in models for warning in model.warnings))
    return Contents(names[truth.source], Gallery(models, Photos(truth, image_dir)), warnings)
