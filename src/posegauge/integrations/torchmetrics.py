"""Keypoint AP as a torchmetrics metric, for Lightning and its kin."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from posegauge._utils.hints import Unpack
from posegauge.analyses.evaluate.api import evaluate
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.options import Options
from posegauge.dataset.settings import resolve_options
from posegauge.integrations._samples import Sample, has_labels, sample_of, sides_of
from posegauge.model.problems import refusal, require

require("torchmetrics", "torchmetrics")

import torch  # noqa: E402
from torchmetrics import Metric  # noqa: E402
from torchmetrics.utilities import dim_zero_cat, rank_zero_warn  # noqa: E402

__all__ = ["KeypointMeanAveragePrecision"]


class KeypointMeanAveragePrecision(Metric):
    """What ``evaluate`` gives, from predictions and targets that come batch by batch.

    Args:
        options: those of ``evaluate``, such as ``skeleton``, ``sigmas`` or ``protocol``, and
            those of any ``torchmetrics.Metric``, such as ``sync_on_compute``.

    Attributes:
        evaluation: the whole result of the last ``compute``, for ``diagnose`` or ``write_report``.

    Example:
        >>> import torch
        >>> from posegauge.integrations.torchmetrics import KeypointMeanAveragePrecision
        >>> metric = KeypointMeanAveragePrecision(sigmas=0.05)
        >>> found = {"keypoints": torch.tensor([[[12, 10], [60, 96]]]), "scores": torch.ones(1)}
        >>> target = {"keypoints": torch.tensor([[[10, 10, 2], [60, 90, 2]]]), "area": [4000]}
        >>> metric.update([found], [target])
        >>> metric.compute()["AP"]
        tensor(0.6000)
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    plot_lower_bound, plot_upper_bound = 0.0, 1.0

    # Each batch as bytes: ranks can gather only tensors of one type and number of axes.
    packed: list[torch.Tensor]

    def __init__(self, **options: Unpack[Options]) -> None:
        given: dict[str, Any] = dict(options)
        ours: Any = {name: given.pop(name) for name in Options.__annotations__ if name in given}
        resolve_options(ours)
        super().__init__(**given)
        self._options = ours
        self.evaluation: Evaluation | None = None
        self.add_state("packed", default=[], dist_reduce_fx="cat")
        self._add([])

    def update(
        self, preds: Sequence[Mapping[str, Any]], targets: Sequence[Mapping[str, Any]]
    ) -> None:
        """Add a batch, as a dict for each image on either side.

        Args:
            preds: ``keypoints`` (N, K, 2 or 3) in pixels, ``scores`` (N,), and perhaps
                ``labels`` (N,) and ``boxes`` (N, 4) as x1, y1, x2, y2.
            targets: ``keypoints`` (M, K, 3) with the visibility flag last, and perhaps ``labels``,
                ``boxes``, ``area``, ``iscrowd`` and ``image_id``. An ``image_id`` that comes
                again, on any rank, counts once.
        """
        if isinstance(preds, Mapping) or len(preds) != len(targets):
            raise refusal(
                "array-shape", "preds and targets must be lists of one length, a dict per image."
            )
        self._add([sample_of(*pair) for pair in zip(preds, targets, strict=True)])

    def compute(self) -> dict[str, torch.Tensor]:
        """The metrics that are defined, as float32 scalars. Without any label, AP is NaN."""
        samples = list(_unpacked(dim_zero_cat(self.packed).cpu().numpy().tobytes()))
        self.evaluation, scalars = None, {}
        if has_labels(samples):
            self.evaluation = evaluate(*sides_of(samples), **self._options)
            scalars = self.evaluation.scalars()
            for warning in self.evaluation.warnings:
                rank_zero_warn(f"posegauge [{warning.code}]: {warning.message}")
        return {
            name: torch.tensor(value, dtype=torch.float32, device=self.device)
            for name, value in {"AP": float("nan"), **scalars}.items()
        }

    def set_dtype(self, dst_type: str | torch.dtype) -> Metric:
        """Leave the batches as they are: they are bytes, and scoring is in float64 anyway."""
        packed, self.packed = self.packed, []
        super().set_dtype(dst_type)
        self.packed = packed
        return self

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        """Draw what ``compute`` gives, or a list of its results, as any torchmetrics metric does.

        It needs matplotlib, and gives the figure and its axes.
        """
        if isinstance(val, Sequence) and all(isinstance(v, Mapping) for v in val):
            # A metric that is undefined in some epochs is absent from their results.
            names, gap = dict.fromkeys(name for v in val for name in v), torch.tensor(float("nan"))
            val = [{name: v.get(name, gap).cpu() for name in names} for v in val]
        return self._plot(val, ax)

    def reset(self) -> None:
        """Forget all batches; ``evaluation`` stays."""
        super().reset()
        self._add([])

    def _add(self, samples: list[Sample]) -> None:
        """Called with none at the start, so that a rank without batches has bytes to send too."""
        content = bytearray(pickle.dumps(samples))
        self.packed.append(torch.frombuffer(content, dtype=torch.uint8).to(self.device))


def _unpacked(content: bytes) -> Iterator[Sample]:
    """The pickles are those that ``_add`` wrote, here or on the run's other ranks."""
    stream = io.BytesIO(content)
    while stream.tell() < len(content):
        yield from pickle.load(stream)
