"""Five million predictions in shards, on local threads and on a Dask cluster."""

import json
import pickle

from distributed import LocalCluster

from benchmarks import workload
from benchmarks.harness import interleaved, require_same, show
from posegauge.analyses.streaming.shard import match_shard
from posegauge.dataset.settings import resolve_options

COUNTS = (5, 10, 19, 38)


def folders(count, gt, results):
    """Links to the first ``count`` shards, each of which is the dense workload under other ids."""
    paths = [workload.FOLDER / f"shards/{count}" / side for side in ("gt", "dt")]
    for index, folder in enumerate(paths):
        folder.mkdir(parents=True, exist_ok=True)
        for copy in range(count):
            name = f"shards/all/{folder.name}/{copy}.json"
            shard = workload.derived(
                name, lambda c=copy, i=index: json.dumps(workload.renumbered(gt, results, c)[i])
            )
            if not (folder / shard.name).exists():
                (folder / shard.name).hardlink_to(shard)
    return paths


def main():
    files = workload.files("dense")
    gt, results = (json.loads(path.read_text()) for path in files)
    # Uncapped, so that every prediction comes back as a record.
    options = ("--json", "--max-detections", 1000)
    tasks = {n: ("command", "evaluate-shards", *folders(n, gt, results), *options) for n in COUNTS}
    predictions = len(results)
    del gt, results
    timings = {(n, "threads"): own for n, own in interleaved(tasks, 3).items()}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = {n: (*task, "--scheduler", cluster.scheduler_address) for n, task in tasks.items()}
        timings |= {(n, "Dask"): own for n, own in interleaved(remote, 3).items()}
    for count in COUNTS:
        require_same({where: timings[count, where].answer for where in ("threads", "Dask")})
    rows = [
        (
            where,
            n,
            f"{n * predictions:,}",
            f"{own.seconds:.1f}",
            f"{own.seconds / n:.3f}",
            f"{own.megabytes:.0f}",
        )
        for (n, where), own in timings.items()
    ]
    show(
        "shards of dense",
        ("workers", "shards", "predictions", "seconds", "per shard", "coordinator MB"),
        rows,
    )
    sent = len(
        pickle.dumps(match_shard("", *map(str, files), resolve_options({"max_detections": 1000})))
    )
    grown = timings[COUNTS[-1], "Dask"].megabytes - timings[COUNTS[0], "Dask"].megabytes
    held = grown * 2**20 / ((COUNTS[-1] - COUNTS[0]) * predictions)
    print(
        f"Bytes per prediction: {sent / predictions:.1f} sent, {held:.0f} at the coordinator's "
        "peak."
    )
