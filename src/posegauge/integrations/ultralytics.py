"""posegauge's figures and report from Ultralytics' own validations."""

from __future__ import annotations

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posegauge._utils.hints import Unpack
from posegauge._utils.text import ap_text, printable
from posegauge.analyses.evaluate.result import Evaluation
from posegauge.analyses.evaluating import evaluate
from posegauge.dataset.options import Options
from posegauge.dataset.settings import resolve_options
from posegauge.integrations._samples import Sample, has_labels, sample_of, sides_of
from posegauge.io.formats.yolo_dataset import declared_categories
from posegauge.io.registry import YOLO
from posegauge.model.images import Images
from posegauge.model.inputs import GroundTruth, Predictions
from posegauge.model.problems import InputError, MissingExtraError
from posegauge.report.api import write_report

__all__ = ["Attachment", "attach"]

_PREFIX, _LOGGED, _REPORT = "posegauge/", ("AP", "AP50", "AP75", "AR"), "posegauge.html"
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
    attachment = Attachment(options)
    model.add_callback("on_train_start", attachment._on_train_start)
    model.add_callback("on_val_start", attachment._on_val_start)
    model.add_callback("on_train_end", attachment._leave_report)
    return attachment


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

    def __init__(self, options: Options) -> None:
        self.evaluation: Evaluation | None = None
        self.as_ultralytics: Evaluation | None = None
        self._options = options
        self._samples: list[Sample] = []
        self._sizes: dict[str, tuple[int, int]] = {}
        self._told: set[str] = set()
        self._fits_csv = True
        self._report_due = False

    def _on_train_start(self, trainer: Any) -> None:
        # Every row of results.csv must have the columns of its first.
        resumed_without = trainer.csv.exists() and _PREFIX not in trainer.csv.read_text("utf-8")
        self._fits_csv = bool(trainer.args.val) and not resumed_without

    def _on_val_start(self, validator: Any) -> None:
        """Ultralytics has no callback that sees a batch, so three of its steps are wrapped."""
        self._samples, self._sizes = [], {}
        if "kpt_shape" not in validator.data:
            self._warn("not-a-pose-model", "This model has no keypoints, so nothing is scored.")
        elif getattr(validator, "_posegauge", None) is not self:
            validator._posegauge = self
            update, gather, stats = (
                validator.update_metrics,
                validator.gather_stats,
                validator.get_stats,
            )

            def update_metrics(preds: Any, batch: Any) -> None:
                update(preds, batch)
                self._collect(validator, preds, batch)

            def gather_stats() -> None:
                gather()
                self._gather()

            validator.update_metrics, validator.gather_stats = update_metrics, gather_stats
            validator.get_stats = lambda: {**stats(), **self._finish(validator)}

    def _collect(self, validator: Any, preds: Any, batch: Any) -> None:
        for index, found in enumerate(preds):
            labels = validator._prepare_batch(index, batch)
            (gain, _), padding = labels["ratio_pad"]
            name = os.path.abspath(labels["im_file"])
            sample = sample_of(_in_pixels(found, gain, padding), _in_pixels(labels, gain, padding))
            self._samples.append(sample._replace(image_id=name))
            self._sizes[name] = labels["ori_shape"]

    def _gather(self) -> None:
        from torch import distributed

        if distributed.is_available() and distributed.is_initialized():
            ranks: list[Any] = [None] * distributed.get_world_size()
            distributed.all_gather_object(ranks, (self._samples, self._sizes))
            self._samples = [sample for samples, _ in ranks for sample in samples]
            self._sizes = {name: size for _, sizes in ranks for name, size in sizes.items()}

    def _finish(self, validator: Any) -> dict[str, float]:
        self.evaluation = self.as_ultralytics = None
        try:
            if has_labels(self._samples):
                self._score(validator)
        except InputError as error:
            self._warn(error.code, str(error))
        self._report_due = self.evaluation is not None
        if not validator.training:
            self._leave_report(validator)
        scalars: dict[str, float] = {} if self.evaluation is None else self.evaluation.scalars()
        logged = {_PREFIX + name: scalars.get(name, np.nan) for name in _LOGGED}
        return logged if self._fits_csv or not validator.training else {}

    def _score(self, validator: Any) -> None:
        truth, predictions = self._sides(validator.data)
        sigmas, options = np.ravel(validator.sigma), self._options.copy()
        self.as_ultralytics = evaluate(
            truth,
            predictions,
            protocol="ultralytics",
            sigmas=sigmas,
            max_detections=validator.args.max_det,
        )
        stated = options.get("skeleton") or options.get("sigmas") is not None
        if not stated and len(sigmas) != 17 and not validator.data.get("kpt_oks_sigmas"):
            options["sigmas"] = sigmas
        self.evaluation = evaluate(truth, predictions, **options)
        metrics = self.evaluation.metrics
        figures = ", ".join(
            f"{name} {ap_text(metrics[name])}" for name in _LOGGED if name in metrics
        )
        _log.info(
            f"posegauge: {figures} by the {self.evaluation.settings['protocol']} protocol on these "
            f"labels; AP {ap_text(self.as_ultralytics.metrics['AP'])} by Ultralytics' rules"
        )
        # An early epoch's low AP has no cause but its youth.
        for warning in () if validator.training else self.evaluation.warnings:
            self._warn(warning.code, warning.message)

    def _sides(self, data: Any) -> tuple[GroundTruth, Predictions]:
        truth, predictions = sides_of(self._samples)
        folder = Path(os.path.commonpath([os.path.dirname(name) for name in self._sizes]))
        records = {
            name: {"file_name": Path(name).relative_to(folder).as_posix(), "height": h, "width": w}
            for name, (h, w) in self._sizes.items()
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

    def _leave_report(self, runner: Any) -> None:
        if self._report_due:
            self._report_due, path = False, Path(runner.save_dir) / _REPORT
            try:
                write_report(self.evaluation, path=path)
                _log.info(f"posegauge: the report is {printable(path)}")
            except (InputError, MissingExtraError, OSError) as error:
                self._warn("report", f"No report was written. {error}")

    def _warn(self, kind: str, message: str) -> None:
        if kind not in self._told:
            self._told.add(kind)
            _log.warning(f"posegauge: {printable(message)}")


def _in_pixels(side: Any, gain: float, padding: tuple[float, float]) -> dict[str, Any]:
    """From the model's padded input to the image, unclipped, as Ultralytics matches them."""
    points, boxes = (side[key].double().cpu().numpy().copy() for key in ("keypoints", "bboxes"))
    points[..., :2] = (points[..., :2] - padding) / gain
    return {
        "keypoints": points,
        "boxes": (boxes.reshape(-1, 4) - np.tile(padding, 2)) / gain,
        "scores": side.get("conf"),
        # Category ids count from 1, as in the readers.
        "labels": side["cls"].reshape(-1) + 1,
    }
