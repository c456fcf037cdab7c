"""Evaluate pose estimators: exact COCO keypoint metrics, error diagnosis, sigmas, comparison."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from posegauge._utils.version import VERSION as __version__

if TYPE_CHECKING:
    from posegauge.auditing.audit import audit
    from posegauge.auditing.result import Audit
    from posegauge.calibration.calibrate import calibrate
    from posegauge.calibration.result import Calibration
    from posegauge.comparison.compare import compare
    from posegauge.comparison.result import Comparison
    from posegauge.comparison.tables.result import ResultsTable
    from posegauge.comparison.tables.table import table
    from posegauge.conversion.convert import convert
    from posegauge.diagnosis.result import Diagnosis, diagnose
    from posegauge.distances.measure import measure_distances
    from posegauge.distances.result import Distances
    from posegauge.evaluation.evaluate import check, evaluate
    from posegauge.evaluation.keypoint_metrics import KeypointMetrics
    from posegauge.evaluation.oks import oks
    from posegauge.evaluation.result import Evaluation
    from posegauge.evaluation.summary import Summary
    from posegauge.explanation.explain import explain
    from posegauge.explanation.result import Explanation
    from posegauge.formats.loading import load_ground_truth, load_predictions
    from posegauge.model.inputs import GroundTruth, Predictions
    from posegauge.model.problems import InputError, MissingExtraError, Problem
    from posegauge.model.skeleton import Skeleton
    from posegauge.projects.evaluate import evaluate_project
    from posegauge.projects.loading import Run, load_run
    from posegauge.projects.result import ProjectEvaluation
    from posegauge.report.api import charts, write_report
    from posegauge.streaming.evaluator import Evaluator
    from posegauge.streaming.shards import evaluate_shards
    from posegauge.video.screening.result import Screening
    from posegauge.video.screening.screen import screen
    from posegauge.video.tracking.evaluate import evaluate_tracks
    from posegauge.video.tracking.result import TrackEvaluation
    from posegauge.viewer.view import Viewer, view

__all__ = [
    "Audit",
    "Calibration",
    "Comparison",
    "Diagnosis",
    "Distances",
    "Evaluation",
    "Evaluator",
    "Explanation",
    "GroundTruth",
    "InputError",
    "KeypointMetrics",
    "MissingExtraError",
    "Predictions",
    "Problem",
    "ProjectEvaluation",
    "ResultsTable",
    "Run",
    "Screening",
    "Skeleton",
    "Summary",
    "TrackEvaluation",
    "Viewer",
    "__version__",
    "audit",
    "calibrate",
    "charts",
    "check",
    "compare",
    "convert",
    "diagnose",
    "evaluate",
    "evaluate_project",
    "evaluate_shards",
    "evaluate_tracks",
    "explain",
    "load_ground_truth",
    "load_predictions",
    "load_run",
    "measure_distances",
    "oks",
    "screen",
    "table",
    "view",
    "write_report",
]

# Imported on first use, because start-up time is much of an evaluation's.
_MODULES = {
    "Audit": "auditing.result",
    "Calibration": "calibration.result",
    "Comparison": "comparison.result",
    "Diagnosis": "diagnosis.result",
    "Distances": "distances.result",
    "Evaluation": "evaluation.result",
    "Evaluator": "streaming.evaluator",
    "Explanation": "explanation.result",
    "GroundTruth": "model.inputs",
    "InputError": "model.problems",
    "KeypointMetrics": "evaluation.keypoint_metrics",
    "MissingExtraError": "model.problems",
    "Predictions": "model.inputs",
    "Problem": "model.problems",
    "ProjectEvaluation": "projects.result",
    "ResultsTable": "comparison.tables.result",
    "Run": "projects.loading",
    "Screening": "video.screening.result",
    "Skeleton": "model.skeleton",
    "Summary": "evaluation.summary",
    "TrackEvaluation": "video.tracking.result",
    "Viewer": "viewer.view",
    "audit": "auditing.audit",
    "calibrate": "calibration.calibrate",
    "charts": "report.api",
    "check": "evaluation.evaluate",
    "compare": "comparison.compare",
    "convert": "conversion.convert",
    "diagnose": "diagnosis.result",
    "evaluate": "evaluation.evaluate",
    "evaluate_project": "projects.evaluate",
    "evaluate_shards": "streaming.shards",
    "evaluate_tracks": "video.tracking.evaluate",
    "explain": "explanation.explain",
    "load_ground_truth": "formats.loading",
    "load_predictions": "formats.loading",
    "load_run": "projects.loading",
    "measure_distances": "distances.measure",
    "oks": "evaluation.oks",
    "screen": "video.screening.screen",
    "table": "comparison.tables.table",
    "view": "viewer.view",
    "write_report": "report.api",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'posegauge' has no attribute {name!r}")
        return getattr(import_module(f"posegauge.{_MODULES[name]}"), name)
