"""The drop-in and the commands that look closer, against one pycocotools evaluation."""

from benchmarks import workload
from benchmarks.harness import interleaved, require_same, show


def main():
    gt, results = workload.files("val")
    page = workload.FOLDER / "report.html"
    timings = interleaved(
        {
            "pycocotools": ("pycocotools", gt, results),
            "the same script on the drop-in": ("drop-in", gt, results),
            "diagnose": ("command", "diagnose", gt, results),
            "diagnose --json": ("command", "diagnose", gt, results, "--json"),
            "audit": ("command", "audit", gt),
            "audit with predictions": ("command", "audit", gt, results),
            "report": ("command", "report", gt, results, "-o", page),
        },
        5,
    )
    require_same({name: own.answer for name, own in timings.items() if own.answer})
    peer = timings["pycocotools"].process_seconds
    rows = [
        (name, f"{t.process_seconds:.2f}", f"{t.process_seconds / peer:.3f}", f"{t.megabytes:.0f}")
        for name, t in timings.items()
    ]
    show("val: whole processes", ("", "seconds", "pycocotools runs", "MB"), rows)
    print(f"The report has {page.stat().st_size / 1e6:.1f} MB.")
