"""Scoring one submission, in a process of its own. Only metrics or a safe error come out."""

from __future__ import annotations

import json
import math
import pickle
import sys
from contextlib import suppress
from pathlib import Path

from posegauge._utils.arrays import Row
from posegauge._utils.version import VERSION
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import with_predictions
from posegauge.evaluation.matching import curves_by_part
from posegauge.evaluation.summary import Summary
from posegauge.formats import coco
from posegauge.formats.source import Source
from posegauge.model.problems import InputError, Problem, raise_errors
from posegauge.server.config import MEGABYTE, Config
from posegauge.server.uploads import UploadError, unpacked

# The exit status if posegauge was upgraded under a running server.
OTHER_VERSION = 3
# The library's own messages may quote the ground truth, so submitters get these instead.
_SAFE = {
    "image-unknown": "An image_id is not in the test set",
    "image-ambiguous": "A file name fits several images; use the image's id",
    "category-unknown": "A category_id is not in the test set",
    "keypoints-missing": "Keypoints are missing",
    "keypoint-count": "The number of keypoints does not fit the skeleton",
    "skeleton-mismatch": "The keypoint names do not fit the skeleton",
    "coordinate-not-finite": "A coordinate is infinite or not a number",
    "score-missing": "The predictions have no score",
    "score-not-finite": "A score is missing, infinite or not a number",
    "field-invalid": "A bbox is not four finite numbers",
    "limit-instances": "One image has too many predictions",
}


def outcome(truth: Dataset, path: Path, config: Config) -> Row:
    try:
        with path.open("rb") as file, unpacked(file, config.max_unpacked_mb) as (stream, size):
            source = Source("results.json", stream.read(size))
        predictions = coco.read_predictions(source, 1)
    except (UploadError, InputError) as error:
        # So far, nothing but the submitter's own file has been looked at.
        return {"error": str(error)}
    try:
        dataset = with_predictions(truth, predictions)
        raise_errors(dataset.problems)
    except InputError as error:
        return {"error": " ".join(map(_safe, error.problems))}
    summary = Summary(dataset.protocol, curves_by_part(dataset), {}, ())
    parts = {
        f"{k}_{part}": metrics[k] for part, metrics in summary.parts.items() for k in ("AP", "AR")
    }
    return {"metrics": summary.metrics | parts}


def _safe(problem: Problem) -> str:
    if problem.code not in _SAFE:
        return "The file could not be scored."
    where = (
        f" ({problem.count:,} in all), first in {problem.examples[0]}" if problem.examples else ""
    )
    return f"{_SAFE[problem.code]}{where}."


def _limit(config: Config) -> None:
    # Windows has no such module, and macOS refuses a limit on memory.
    with suppress(ImportError, ValueError, OSError):
        import resource

        # The server's own clock comes first; this ends a worker whose server was killed.
        seconds = math.ceil(config.time_limit_seconds) + 5
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_AS, (int(config.memory_limit_mb * MEGABYTE),) * 2)


def main() -> None:
    if sys.argv[2] != VERSION:
        sys.exit(OTHER_VERSION)
    # The pickle comes from the server itself, through a pipe.
    truth, config = pickle.load(sys.stdin.buffer)
    _limit(config)
    try:
        result = outcome(truth, Path(sys.argv[1]), config)
    except MemoryError:
        result = {
            "error": f"Scoring needed more than the memory limit of {config.memory_limit_mb:g} MB."
        }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
