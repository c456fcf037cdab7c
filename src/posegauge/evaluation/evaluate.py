"""The entry points: ``evaluate`` and ``check``."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from posegauge._utils.arrays import Flags
from posegauge._utils.hints import Unpack
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.options import Options, Settings, resolve_options
from posegauge.dataset.preparation import prepare, prepare_truth, with_predictions
from posegauge.dataset.slicing import Slices
from posegauge.evaluation.result import Evaluation
from posegauge.formats.loading import read_predictions
from posegauge.model.faults import noting
from posegauge.model.problems import Problem, Scope, refusal, within


def evaluate(
    gt: Any,
    predictions: Any,
    *,
    slices: Slices | None = None,
    group_by: str | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Score predictions against ground truth.

    Args:
        gt: a path, a COCO dict, a pycocotools object or a ``GroundTruth``.
        predictions: a path, a list of COCO results, a dict of arrays under the same keys, a
            pycocotools object or ``Predictions``.
        slices: fields of the images or annotations to score by as well, such as "video" or
            ["camera", "area=1024,9216"]; or a dict from such names to the edges of their bins.
        group_by: a field of the images, such as "video", whose groups the slices' intervals draw
            whole, as their images are not independent.
        protocol: "coco" (the default), "crowdpose" or "wholebody"; or "ultralytics",
            "deeplabcut" or "sleap" for that tool's own figures.
        skeleton: a preset's name, a skeleton file, a ``Skeleton``, or one per category name.
        sigmas: σ (not 2σ): one for all keypoints or one for each; or these per category name.
        area: "annotation", "box" (0.53 of it) or "keypoints" (their extent).
        score: "instance", "keypoint-mean", or "box-keypoint-mean" as mmpose rescores.
        oks_nms: first remove each pose whose OKS with a better scored one is above this.
        keypoint_map: a file or dict that pairs predicted with labelled keypoint names.
        cutoff: the confidence from which a point counts as confident; 0.6 by default.
        max_detections: the cap on predictions per image and category; 20 by default.
        thresholds: OKS thresholds; 0.5 to 0.95 in steps of 0.05 by default.
        area_ranges: name -> (low, high) in square pixels, in place of medium and large.
        only_predicted_images: leave out the images without predictions.
        ignore_unknown_images: leave out predictions for images that the ground truth lacks.
        gt_format, pred_format: if the format should not follow from the file.
        threads: how many to use; the result does not depend on it.

    Raises:
        InputError: if the input cannot be scored; it names the record and the remedy.

    Example:
        >>> import posegauge
        >>> gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10], [60, 90]]], areas=[4000])
        >>> found = {"image_id": [1], "keypoints": [[[12, 10], [60, 96]]], "score": [0.9]}
        >>> round(posegauge.evaluate(gt, found, sigmas=0.05).metrics["AP"], 3)
        0.6
    """
    if group_by is not None and not slices:
        raise refusal("option-invalid", "--group-by is for the intervals of slices. Add --slice.")
    return _evaluated(gt, predictions, False, group_by, slices, **options)


def _evaluated(
    gt: Any,
    predictions: Any,
    in_full: bool,
    group_by: str | None,
    /,
    slices: Slices | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    evaluation = evaluation_of(prepare(gt, predictions, resolve_options(options)), in_full=in_full)
    if slices:
        from posegauge.evaluation.slices import add_slices

        add_slices(evaluation, slices, group_by)
    return evaluation


def evaluation_of(dataset: Dataset, *, in_full: bool = False) -> Evaluation:
    return Evaluation(narrowed(dataset, dataset.seen), in_full=in_full)


def narrowed(dataset: Dataset, seen: Flags) -> Dataset:
    """The dataset cut to the images that were seen, if the settings ask for that."""
    if not dataset.settings.only_predicted_images:
        return dataset
    return replace(dataset.within(seen), problems=(*dataset.problems, only_predicted(seen)))


def only_predicted(seen: Flags) -> Problem:
    message = (
        f"Only the {seen.sum():,} of {len(seen):,} images with predictions are scored. That "
        "flatters AP, as an image in which the model found nobody is left out. For a figure to "
        "publish, cut the ground truth to the subset instead of using --only-predicted-images."
    )
    return Problem("only-predicted-images", message)


def as_evaluation(gt: Any, predictions: Any, options: Options) -> Evaluation:
    """A result can stand in for (gt, predictions); it has its settings already."""
    if not isinstance(gt, Evaluation):
        if predictions is None:
            raise TypeError("give ground truth and predictions, or the result of evaluate")
        return _evaluated(gt, predictions, True, None, **options)
    if predictions is not None or any(value is not None for value in options.values()):
        raise TypeError("a result brings its own predictions and options")
    return gt


def check(gt: Any, predictions: Any = None, **options: Unpack[Options]) -> list[Problem]:
    """Every problem in the files, errors first. Takes what ``evaluate`` takes.

    Nothing is raised for bad input. Without predictions, the labels need no sigmas.

    Example:
        >>> import posegauge
        >>> posegauge.check("gt.json", "model_a.json")
        []
        >>> posegauge.check("gt.json", [{"image_id": 999, "keypoints": [0] * 51}])[0].code
        'image-unknown'
    """
    return checked(gt, predictions, resolve_options(options))[1]


def checked(gt: Any, predictions: Any, settings: Settings) -> tuple[Dataset | None, list[Problem]]:
    problems: list[Problem] = []
    dataset = loaded = None
    with noting(problems):
        dataset = prepare_truth(gt, settings)
    if predictions is not None:
        with noting(problems):
            truth = dataset.truth if dataset else None
            loaded = read_predictions(predictions, settings.pred_format, settings.threads, truth)
    if dataset is not None and loaded is not None:
        dataset = with_predictions(dataset, loaded)
        if all(problem.severity == "warning" for problem in dataset.problems):
            return dataset, list(evaluation_of(dataset).warnings)
    if dataset is not None:
        # Labels alone are fine without sigmas, but those that they have are checked.
        has_sigmas = all(c.skeleton.sigmas for c in dataset.categories if len(c.truths))
        scored = predictions is not None or has_sigmas
        problems += within(dataset.problems, Scope.ALL if scored else Scope.ALL & ~Scope.SIGMAS)
    return dataset, sorted(dict.fromkeys(problems), key=lambda problem: problem.severity)
