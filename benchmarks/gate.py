"""The gate on two models, against the evaluation of one."""

from benchmarks import workload
from benchmarks.harness import interleaved, show


def main():
    gt, results = workload.files("val")
    other = workload.shaken()
    # The tolerance lets B pass, since a command that exits with 1 counts as broken here.
    lenient = [f"--tolerance={name}=100" for name in ("position", "worst_keypoint")]
    lenient += [f"--tolerance={name}=1" for name in ("found", "extra", "kept", "invented")]
    timings = interleaved(
        {
            "evaluate": ("command", "evaluate", gt, results, "--json"),
            "gate": ("command", "gate", gt, results, other, "--json", *lenient),
            "gate without labels": ("command", "gate", results, other, "--json", *lenient),
        },
        5,
    )
    base = timings["evaluate"].process_seconds
    rows = [
        (name, f"{t.process_seconds:.2f}", f"{t.process_seconds / base:.1f}", f"{t.megabytes:.0f}")
        for name, t in timings.items()
    ]
    show("val: whole commands", ("", "seconds", "times evaluate", "MB"), rows)
