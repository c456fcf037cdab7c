"""Running tasks in turn, each in a fresh process, and printing their medians."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from posegauge.output.blocks import Table
from posegauge.output.terminal import render_text


class Timing(NamedTuple):
    seconds: float
    process_seconds: float
    megabytes: float
    answer: list


def once(*arguments):
    script = Path(__file__).with_name("task.py")
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, script, *map(str, arguments)], capture_output=True, text=True
    )
    elapsed = time.perf_counter() - start
    if done.returncode:
        raise SystemExit(f"{arguments} failed:\n{done.stderr}")
    return Timing(process_seconds=elapsed, **json.loads(done.stdout.splitlines()[-1]))


def interleaved(tasks, rounds):
    """Medians by name. Taking turns spreads the machine's moods over all tasks alike."""
    runs = {name: [] for name in tasks}
    for _ in range(rounds):
        for name, arguments in tasks.items():
            runs[name].append(once(*arguments))
    return {
        name: Timing(
            *(statistics.median(run[field] for run in own) for field in range(3)), own[0].answer
        )
        for name, own in runs.items()
    }


def require_same(answers):
    (first, expected), *others = answers.items()
    for name, answer in others:
        if any(abs(a - b) > 1e-12 for a, b in zip(answer, expected, strict=True)):
            raise SystemExit(f"{name} answers {answer}, but {first} answers {expected}")


def show(title, header, rows):
    table = Table(header, [[str(cell) for cell in row] for row in rows])
    print(f"\n{title}\n{render_text([table])}", flush=True)
