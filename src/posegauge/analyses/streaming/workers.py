"""Where shards are matched: on this machine's threads, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from posegauge._utils.threads import in_threads
from posegauge.analyses.streaming.folders import Job
from posegauge.analyses.streaming.shard import Shard, match_shard
from posegauge.dataset.settings import Settings
from posegauge.model.problems import InputError, refusal, require

_CONNECT_SECONDS = 15


def on_threads(jobs: Sequence[Job], settings: Settings) -> Iterator[Shard]:
    """Match the shards on threads, which do as well as processes as the work releases the GIL."""
    alone = replace(settings, threads=1)
    with closing(
        in_threads(lambda job: match_shard(*job, alone), jobs, settings.threads)
    ) as shards:
        yield from shards


def on_cluster(jobs: Sequence[Job], settings: Settings, scheduler: Any) -> Iterator[Shard]:
    """Match the shards with Dask, which runs a lost worker's shards again elsewhere."""
    require("dask", "distributed")
    from distributed import Client, as_completed

    with ExitStack() as stack:
        try:
            client = (
                scheduler
                if isinstance(scheduler, Client)
                else stack.enter_context(
                    Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
                )
            )
        except (OSError, ValueError) as error:
            raise refusal(
                "scheduler-unreachable", f"No Dask scheduler answers at {scheduler}: {error}"
            ) from None
        alone = replace(settings, threads=1)
        # Not pure: the same paths may hold other files in a later run.
        futures = {client.submit(match_shard, *job, alone, pure=False): job[0] for job in jobs}
        stack.callback(lambda: client.cancel(list(futures)))
        for future in as_completed(list(futures), loop=client.loop):
            try:
                yield future.result()
            except InputError:
                raise
            except Exception as error:
                raise refusal(
                    "shard-failed",
                    f"The shard {futures[future]!r} failed on the cluster: {error!r}. Workers need "
                    "the same posegauge, the same paths, and memory for one shard per thread.",
                ) from error
            del futures[future]
            future.release()
