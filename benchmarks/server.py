"""Twenty val-sized uploads at once, while the leaderboard is polled."""

import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks import workload
from benchmarks.harness import once, require_same

UPLOADS, PATIENCE_SECONDS = 20, 300
POSEGAUGE = [sys.executable, "-m", "posegauge"]


def submit(address, token, content):
    with httpx.Client(
        base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False
    ) as client:
        accepted = client.post("/api/submissions", files={"file": content}).raise_for_status()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            state = client.get(f"/api/submissions/{accepted.json()['id']}").json()
            if state["status"] == "done":
                return list(state["metrics"].values())
            if state["status"] == "failed":
                break
            time.sleep(0.25)
    raise SystemExit(f"A submission was not scored: {state}")


def measure(address, token, content):
    start, waits = time.perf_counter(), []
    with ThreadPoolExecutor(UPLOADS) as pool, httpx.Client(trust_env=False) as client:
        futures = [pool.submit(submit, address, token, content) for _ in range(UPLOADS)]
        while not all(future.done() for future in futures):
            waits.append(
                client.get(f"{address}/api/leaderboard").raise_for_status().elapsed.total_seconds()
            )
            time.sleep(0.05)
    return time.perf_counter() - start, waits, [future.result() for future in futures]


def main():
    gt, results = workload.files("val")
    reference = once("pycocotools", gt, results)
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "server.toml")
        config.write_text(
            f"name = 'val'\nground_truth = '{gt}'\ndata_dir = 'data'\nsubmissions_per_day = "
            f"{UPLOADS}\n"
        )
        token = subprocess.check_output([*POSEGAUGE, "token", config, "team"], text=True).strip()
        with subprocess.Popen(
            [*POSEGAUGE, "serve", config, "--port", "0"], stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                address = next(line for line in server.stderr if "Serving" in line).split()[-1]
                seconds, waits, answers = measure(address, token, results.read_bytes())
            finally:
                server.terminate()
    require_same({"pycocotools": reference.answer, **dict(enumerate(answers))})
    print(
        f"\n{UPLOADS} uploads at once were all scored rightly in {seconds:.1f} s, which is "
        f"{seconds / reference.seconds:.2f} pycocotools evaluations. The leaderboard answered "
        f"{len(waits)} times meanwhile: median {1000 * statistics.median(waits):.0f} ms, longest "
        f"{1000 * max(waits):.0f} ms."
    )
