"""From the command to the first screen on val, and from a click on a filter to its answer.

Both are timed in Chromium, until the page has drawn the new grid.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time

from playwright.sync_api import sync_playwright

from benchmarks import workload
from benchmarks.harness import once, show

ROUNDS = 3
POSEGAUGE = [sys.executable, "-m", "posegauge"]
# Each is clicked twice, which sets the filter and clears it.
FILTERS = ("kind=swap", "keypoint=left_wrist", "outcome=poor", "kind=false_positive", "kind=miss")
CLICK = """async (key) => {
  const [grid, start] = [document.querySelector(".grid"), performance.now()];
  document.querySelector(`[data-key="${key}"]`).click();
  while (grid.isConnected) await new Promise(requestAnimationFrame);
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - start;
}"""
ANSWERS = """() => performance.getEntriesByType("resource")
  .filter(({ name }) => name.includes("api/cases")).slice(1).map(({ duration }) => duration)"""


def measure(browser, files):
    """The seconds to the first screen, the milliseconds of each answer and click, and the AP."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    start = time.perf_counter()
    command = [*POSEGAUGE, "view", *files, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as viewer:
        try:
            page.goto(viewer.stdout.readline().split()[-1].decode())
            page.wait_for_selector(".card")
            seconds = time.perf_counter() - start
            ap = page.locator("header .model b").last.inner_text()
            clicks = [page.evaluate(CLICK, key) for key in (*FILTERS[:2], *FILTERS, *FILTERS[2:])]
            answers = page.evaluate(ANSWERS)
        finally:
            page.close()
            viewer.terminate()
    return seconds, answers, clicks, ap


def main():
    gt, results = workload.files("val")
    other = workload.shaken()
    reference = once("pycocotools", gt, results).seconds
    evaluation = json.loads(
        subprocess.check_output([*POSEGAUGE, "evaluate", gt, results, "--json"])
    )
    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, files in {"one model": (gt, results), "two": (gt, other, results)}.items():
            starts, answers, clicks, ap = zip(
                *(measure(browser, files) for _ in range(ROUNDS)), strict=True
            )
            if set(ap) != {f"AP {evaluation['metrics']['AP']:.4f}"}:
                raise SystemExit(f"The viewer shows {ap[0]}, which evaluate does not.")
            first = statistics.median(starts)
            waits = (
                f"{pick([wait for run in runs for wait in run]):.0f}"
                for runs in (answers, clicks)
                for pick in (statistics.median, max)
            )
            rows.append((name, f"{first:.2f}", f"{first / reference:.2f}", *waits))
    header = ("", "first screen, s", "of pycocotools", "answer, ms", "worst", "drawn, ms", "worst")
    show("val in the viewer", header, rows)
