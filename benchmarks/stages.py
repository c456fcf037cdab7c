"""Where an evaluation's time goes, on one thread."""

import statistics
import time

from benchmarks import workload
from benchmarks.harness import show
from posegauge.analyses.scoring.matching import gather_evidence
from posegauge.analyses.scoring.metrics import tally_evidence
from posegauge.dataset.checks import prediction_checks, truth_checks
from posegauge.dataset.preparation import prepare_truth, with_predictions
from posegauge.dataset.settings import resolve_options
from posegauge.io.reading import read_ground_truth, read_predictions


def stages(gt, results):
    seconds = {}

    def timed(name, function, *arguments):
        start = time.perf_counter()
        outcome = function(*arguments)
        seconds[name] = seconds.get(name, 0) + time.perf_counter() - start
        return outcome

    truth = timed("reading the ground truth", read_ground_truth, gt, None, 1)
    predictions = timed("reading the results", read_predictions, results, None, 1, None)
    alone = timed("joining and shaping", prepare_truth, truth, resolve_options({"threads": 1}))
    dataset = timed("joining and shaping", with_predictions, alone, predictions)
    timed("checks", truth_checks.run, alone)
    timed("checks", prediction_checks.run, dataset)
    seconds["joining and shaping"] -= seconds["checks"]
    records = timed("sorting, OKS and matching", gather_evidence, dataset, dataset.protocol.whole)
    timed("accumulation", tally_evidence, dataset.protocol, records["person"], {})
    return seconds


def main():
    for name in ("val", "dense"):
        runs = [stages(*workload.files(name)) for _ in range(9)]
        medians = {stage: statistics.median(run[stage] for run in runs) for stage in runs[0]}
        rows = [
            (stage, f"{1000 * own:.1f}", f"{own / sum(medians.values()):.1%}")
            for stage, own in medians.items()
        ]
        show(f"{name}: stages on one thread", ("", "ms", "share"), rows)
