"""Scoring one submission, in a process of its own. Only metrics or a safe error come out."""

from __future__ import annotations

import json
import math
import pickle
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from posegauge._utils.arrays import Row
from posegauge._utils.version import VERSION
from posegauge.analyses.scoring.matching import curves_by_part
from posegauge.analyses.scoring.summary import Summary
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import with_predictions
from posegauge.io.formats import coco
from posegauge.io.source import Source
from posegauge.model.keywords import on_the_command_line
from posegauge.model.problems import InputError
from posegauge.server.config import MEGABYTE, Config
from posegauge.server.remedies import rejection
from posegauge.server.uploads import UploadError, unpacked

# The exit status if posegauge was upgraded under a running server.
OTHER_VERSION = 3


def outcome(truth: Dataset, path: Path, file_name: str, config: Config) -> Row:
    try:
        with path.open("rb") as file, unpacked(file, config.max_unpacked_mb) as results:
            source = Source(
                results.name or file_name or "The file", results.stream.read(results.size)
            )
        predictions = coco.read_predictions(source, 1)
    except (UploadError, InputError) as error:
        # So far, nothing but the submitter's own file has been looked at.
        return {"error": str(error)}
    try:
        dataset = with_predictions(truth, predictions)
    except InputError as error:
        dataset = replace(truth, problems=error.problems)
    if reason := rejection(dataset, truth, predictions):
        return {"error": reason}
    summary = Summary(dataset.protocol, curves_by_part(dataset), {}, ())
    parts = {
        f"{k}_{part}": metrics[k] for part, metrics in summary.parts.items() for k in ("AP", "AR")
    }
    return {"metrics": summary.metrics | parts}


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
    # The pickles come from the server itself, through a pipe.
    (truth, config), file_name = pickle.load(sys.stdin.buffer), pickle.load(sys.stdin.buffer)
    _limit(config)
    try:
        with on_the_command_line():
            result = outcome(truth, Path(sys.argv[1]), file_name, config)
    except MemoryError:
        result = {
            "error": f"Scoring needed more than the memory limit of {config.memory_limit_mb:g} MB. "
            "Send fewer predictions per image, or tell the organizer."
        }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
