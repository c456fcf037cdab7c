"""posegauge's figures and report from Ultralytics' own validations."""

from __future__ import annotations

import logging
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posegauge._utils.files import write_whole
from posegauge._utils.hints import Unpack
from posegauge._utils.text import ap_text, printable
from posegauge.analyses.evaluate.api import evaluate
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.options import Options
from posegauge.dataset.settings import resolve_options
from posegauge.integrations._samples import Sample, has_labels, sample_of, sides_of
from posegauge.io.formats.yolo_dataset import declared_categories
from posegauge.io.registry import YOLO
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.report.api import write_report

__all__ = ["Attachment", "attach"]

_PREFIX, _LOGGED, _REPORT = "posegauge/", ("AP", "AP50", "AP75", "AR"), "posegauge.html"
# How the processes of a training on several GPUs hand the last validation to the user's own.
_HANDOVER = "posegauge.pickle"
_DATA_KEYS = ("names", "kpt_shape", "kpt_names", "kpt_oks_sigmas", "flip_idx")
_BORROWED_SIGMAS = (
    "Every sigma is 1 over the number of keypoints, as in Ultralytics. That was not measured, and "
    "flatters a model with few keypoints. Give attach sigmas= or skeleton= for a figure to publish."
)
_log = logging.getLogger("ultralytics")


def attach(model: Any, **options: Unpack[Options]) -> Attachment:
    """Score every later validation of a pose model, in ``train`` and in ``val``.

    Each prints a line, and adds posegauge/AP, AP50, AP75 and AR, by COCO's rules, to the metrics
    that Ultralytics logs. The last leaves posegauge.html in the run's folder. A fault in scoring
    is printed, and never ends the training.

    Args:
        model: an ``ultralytics.YOLO``.
        options: as for ``evaluate``. Without any sigmas, those that Ultralytics uses are taken.

    Example:
        >>> from ultralytics import YOLO
        >>> from posegauge.integrations.ultralytics import attach
        >>> attached = attach(model := YOLO("yolo11n-pose.yaml"))
        >>> attached.evaluation is None  # until model.train() or model.val() has validated
        True
    """
    resolve_options(options)
    attachment = Attachment(model, options)
    model.add_callback("on_train_start", attachment._on_train_start)
    model.add_callback("on_val_start", attachment._on_val_start)
    model.add_callback("on_train_end", attachment._on_train_end)
    return attachment


class _Image(NamedTuple):
    sample: Sample
    size: tuple[int, int]
    # Rounding to whole pixels scales x a little otherwise than y, and Ultralytics matches there.
    stretch: float


@dataclass
class _Validation:
    """All that scoring needs of one validation."""

    images: list[_Image] = field(default_factory=list)
    # False once a batch could not be read, as a figure for the others would mislead.
    whole: bool = True
    data: dict[str, Any] = field(default_factory=dict)
    sigmas: tuple[float, ...] = ()
    max_detections: int = 300


class Attachment:
    """What ``attach`` returns.

    Attributes:
        evaluation: of the latest validation, by COCO's rules or those given to ``attach``.
        as_ultralytics: the same by Ultralytics' rules, which gives the figures that it printed.

    Example:
        >>> from posegauge.integrations.ultralytics import Attachment
        >>> def log(attached: Attachment) -> dict[str, float]:
        ...     return attached.evaluation.scalars("val/") if attached.evaluation else {}
    """

    def __init__(self, model: Any, options: Options) -> None:
        self._model, self._options = model, options
        self._validation = _Validation()
        self._results: tuple[Evaluation, Evaluation] | tuple[None, None] = None, None
        # The trainer that the model had when the results were made.
        self._trainer = getattr(model, "trainer", None)
        self._told: set[str] = set()
        self._fits_csv = True
        self._report_due = False

    @property
    def evaluation(self) -> Evaluation | None:
        return self._latest()[0]

    @property
    def as_ultralytics(self) -> Evaluation | None:
        return self._latest()[1]

    def __getstate__(self) -> dict[str, Any]:
        """For several GPUs, Ultralytics pickles its callbacks and trains in other processes."""
        return vars(Attachment(None, self._options))

    def _latest(self) -> tuple[Evaluation, Evaluation] | tuple[None, None]:
        """Give the results of the last validation.

        No callback runs in the process that started the others, so it looks when it is asked.
        """
        trainer: Any = getattr(self._model, "trainer", None)
        if trainer is not self._trainer and getattr(trainer, "ddp", False):
            self._results, path = (None, None), Path(trainer.save_dir) / _HANDOVER
            if path.exists():
                self._trainer = trainer
                with self._guarded("The training's last validation could not be read."):
                    # Its own processes wrote it, beside the checkpoints, which are pickles too.
                    self._results = _scored(pickle.loads(path.read_bytes()), self._options)
        return self._results

    def _on_train_start(self, trainer: Any) -> None:
        # Every row of results.csv must have the columns of its first.
        self._fits_csv = False
        with self._guarded("Nothing is added to results.csv."):
            (Path(trainer.save_dir) / _HANDOVER).unlink(missing_ok=True)
            resumed_without = trainer.csv.exists() and _PREFIX not in trainer.csv.read_text("utf-8")
            self._fits_csv = bool(trainer.args.val) and not resumed_without

    def _on_val_start(self, validator: Any) -> None:
        self._validation, self._results = _Validation(), (None, None)
        self._trainer = getattr(self._model, "trainer", None)
        with self._guarded("Nothing is scored, perhaps as this Ultralytics is too old."):
            if "kpt_shape" not in validator.data:
                self._warn("This model has no keypoints, so nothing is scored.")
            elif getattr(validator, "_posegauge", None) is not self:
                self._wrap(validator)

    def _on_train_end(self, trainer: Any) -> None:
        if self._results[0] is not None and _is_distributed():
            with self._guarded("The last validation stays in the training's processes."):
                write_whole(Path(trainer.save_dir) / _HANDOVER, pickle.dumps(self._validation))
        self._leave_report(trainer)

    def _wrap(self, validator: Any) -> None:
        """Ultralytics has no callback that sees a batch, so three of its steps are wrapped."""
        update, gather = validator.update_metrics, validator.gather_stats
        stats = validator.get_stats

        def update_metrics(preds: Any, batch: Any) -> None:
            update(preds, batch)
            self._collect(validator, preds, batch)

        def gather_stats() -> None:
            gather()
            self._gather()

        validator.update_metrics, validator.gather_stats = update_metrics, gather_stats
        validator.get_stats = lambda: {**stats(), **self._finish(validator)}
        validator._posegauge = self

    def _collect(self, validator: Any, preds: Any, batch: Any) -> None:
        validation = self._validation
        if validation.whole:
            validation.whole = False
            with self._guarded("This validation is not scored."):
                for index, found in enumerate(preds):
                    validation.images.append(_image(found, validator._prepare_batch(index, batch)))
                validation.whole = True

    def _gather(self) -> None:
        """Collect the images of all processes.

        Every process must take part, also one whose batches failed, or the others would wait.
        """
        from torch import distributed

        if _is_distributed():
            ranks: list[Any] = [None] * distributed.get_world_size()
            distributed.all_gather_object(ranks, self._validation)
            images = [image for rank in ranks for image in rank.images]
            self._validation = _Validation(images, all(rank.whole for rank in ranks))

    def _finish(self, validator: Any) -> dict[str, float]:
        scalars: dict[str, float] = {}
        validation = self._validation
        with self._guarded("This validation is not scored."):
            if validation.whole and has_labels([image.sample for image in validation.images]):
                validation.data = {key: validator.data.get(key) for key in _DATA_KEYS}
                validation.sigmas = tuple(np.ravel(validator.sigma).tolist())
                validation.max_detections = validator.args.max_det
                self._results = ours, theirs = _scored(validation, self._options)
                scalars = ours.scalars()
                _log.info(_summary(ours, theirs))
                if _lacks_sigmas(validation, self._options):
                    # This stands for the general warning, which would blame the user's sigmas.
                    self._warn(_BORROWED_SIGMAS, "sigmas-large")
                # An early epoch's low AP has no cause but its youth.
                for warning in () if validator.training else ours.warnings:
                    self._warn(warning.message, warning.code)
        self._report_due = self._results[0] is not None
        if not validator.training:
            self._leave_report(validator)
        logged = {_PREFIX + name: scalars.get(name, np.nan) for name in _LOGGED}
        return logged if self._fits_csv or not validator.training else {}

    def _leave_report(self, runner: Any) -> None:
        if self._report_due:
            self._report_due = False
            with self._guarded("No report was written."):
                write_report(self._results[0], path=(path := Path(runner.save_dir) / _REPORT))
                _log.info(f"posegauge: the report is {printable(path)}")

    @contextmanager
    def _guarded(self, consequence: str) -> Iterator[None]:
        """Log an error in this block, and carry on.

        Whatever goes wrong here, hours of training are worth more than a figure.
        """
        try:
            yield
        except Exception as error:
            kind = getattr(error, "code", type(error).__name__)
            self._warn(f"{consequence} {error} [{kind}]", f"{consequence} {kind}")

    def _warn(self, message: str, kind: str = "") -> None:
        if (kind or message) not in self._told:
            self._told.add(kind or message)
            _log.warning(f"posegauge: {printable(message)}")


def _is_distributed() -> bool:
    from torch import distributed

    return bool(distributed.is_available() and distributed.is_initialized())


def _image(found: Any, labels: Any) -> _Image:
    (gain_y, gain_x), padding = labels["ratio_pad"]
    sample = sample_of(*(_in_pixels(side, (gain_x, gain_y), padding) for side in (found, labels)))
    name = os.path.abspath(labels["im_file"])
    return _Image(sample._replace(image_id=name), labels["ori_shape"], gain_x / gain_y)


def _in_pixels(
    side: Any, gains: tuple[float, float], padding: tuple[float, float]
) -> dict[str, Any]:
    """Go from the model's padded input to the image, unclipped, as Ultralytics matches them."""
    points, boxes = (side[key].double().cpu().numpy().copy() for key in ("keypoints", "bboxes"))
    points[..., :2] = (points[..., :2] - padding) / gains
    # A model that predicts each side's distance freely, as YOLO26 does, can exchange two corners.
    corners = np.sort((boxes.reshape(-1, 2, 2) - padding) / gains, axis=1)
    return {
        "keypoints": points,
        "boxes": corners.reshape(-1, 4),
        "scores": side.get("conf"),
        # Category ids count from 1, as in the readers.
        "labels": side["cls"].reshape(-1) + 1,
    }


def _scored(validation: _Validation, options: Options) -> tuple[Evaluation, Evaluation]:
    """Score by the given rules, and by Ultralytics'."""
    options = options.copy()
    if _lacks_sigmas(validation, options):
        options["sigmas"] = validation.sigmas
    theirs = evaluate(
        *_sides(validation, list(map(_stretched, validation.images))),
        protocol="ultralytics",
        sigmas=validation.sigmas,
        max_detections=validation.max_detections,
    )
    return evaluate(*_sides(validation, [i.sample for i in validation.images]), **options), theirs


def _lacks_sigmas(validation: _Validation, options: Options) -> bool:
    """Tell whether Ultralytics' last resort is needed. Its other sigmas come with the labels."""
    stated = options.get("skeleton") or options.get("sigmas") is not None
    data = validation.data
    return not stated and list(data["kpt_shape"]) != [17, 3] and not data["kpt_oks_sigmas"]


def _stretched(image: _Image) -> Sample:
    found, labelled = ({k: v.copy() for k, v in side.items()} for side in image.sample[1:])
    for side in (found, labelled):
        if len(side["keypoints"]):
            side["keypoints"][:, :, 0] *= image.stretch
            side["boxes"][:, ::2] *= image.stretch
    return Sample(image.sample.image_id, found, labelled)


def _sides(validation: _Validation, samples: list[Sample]) -> tuple[GroundTruth, Predictions]:
    truth, predictions = sides_of(samples)
    sizes = {str(image.sample.image_id): image.size for image in validation.images}
    folder, data = Path(os.path.commonpath(list(map(os.path.dirname, sizes)))), validation.data
    records = {
        name: {"file_name": Path(name).relative_to(folder).as_posix(), "height": h, "width": w}
        for name, (h, w) in sizes.items()
    }
    return replace(
        truth,
        source="the validation labels",
        format=YOLO,
        area_rule="box",
        images=Images.of(dict(records.items())),
        picture_folders=(folder,),
        categories=tuple(declared_categories(data, data["kpt_shape"][0], set())),
    ), replace(predictions, format=YOLO)


def _summary(ours: Evaluation, theirs: Evaluation) -> str:
    metrics = ours.metrics
    figures = ", ".join(f"{name} {ap_text(metrics[name])}" for name in _LOGGED if name in metrics)
    return (
        f"posegauge: {figures} by the {ours.settings['protocol']} protocol on these labels; "
        f"AP {ap_text(theirs.metrics['AP'])} by Ultralytics' rules"
    )
