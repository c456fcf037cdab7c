"""Evaluate pose estimators: exact COCO keypoint metrics, error diagnosis, sigmas, comparison."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from posegauge.core.inputs import GroundTruth, Predictions
from posegauge.core.problems import InputError, Problem
from posegauge.core.skeleton import Skeleton
from posegauge.core.version import VERSION as __version__
from posegauge.evaluation.evaluate import check, evaluate
from posegauge.evaluation.oks import oks
from posegauge.evaluation.result import Evaluation
from posegauge.evaluation.summary import Summary
from posegauge.formats.loading import load_ground_truth, load_predictions

if TYPE_CHECKING:
    from posegauge.calibration.calibrate import calibrate
    from posegauge.calibration.result import Calibration
    from posegauge.comparison.compare import compare
    from posegauge.comparison.result import Comparison
    from posegauge.diagnosis.result import Diagnosis, diagnose
    from posegauge.evaluation.conversion import convert
    from posegauge.report.api import charts, write_report
    from posegauge.streaming.evaluator import Evaluator
    from posegauge.streaming.shards import evaluate_shards

__all__ = [
    "Calibration",
    "Comparison",
    "Diagnosis",
    "Evaluation",
    "Evaluator",
    "GroundTruth",
    "InputError",
    "Predictions",
    "Problem",
    "Skeleton",
    "Summary",
    "__version__",
    "calibrate",
    "charts",
    "check",
    "compare",
    "convert",
    "diagnose",
    "evaluate",
    "evaluate_shards",
    "load_ground_truth",
    "load_predictions",
    "oks",
    "write_report",
]

# Imported on first use, because start-up time is much of an evaluation's.
_LATER = {
    "Calibration": "calibration.result",
    "Comparison": "comparison.result",
    "Diagnosis": "diagnosis.result",
    "Evaluator": "streaming.evaluator",
    "calibrate": "calibration.calibrate",
    "charts": "report.api",
    "compare": "comparison.compare",
    "convert": "evaluation.conversion",
    "diagnose": "diagnosis.result",
    "evaluate_shards": "streaming.shards",
    "write_report": "report.api",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LATER:
            raise AttributeError(f"module 'posegauge' has no attribute {name!r}")
        return getattr(import_module(f"posegauge.{_LATER[name]}"), name)
