"""From files to metrics, against every peer."""

from benchmarks import workload
from benchmarks.harness import interleaved, require_same, show


def main():
    for name in ("val", "dense"):
        files = workload.files(name)
        quick = {
            "posegauge": ("evaluate", *files),
            "posegauge command": ("command", "evaluate", *files, "--json"),
            "hotcoco": ("hotcoco", *files),
            "reading the bytes": ("read", *files),
        }
        slow = {peer: (peer, *files) for peer in ("faster-coco-eval", "pycocotools")}
        timings = interleaved(quick, 31) | interleaved({**slow, "ours": quick["posegauge"]}, 3)
        require_same({peer: own.answer for peer, own in timings.items() if own.answer})
        beside_slow, ours = timings.pop("ours"), timings["posegauge"]
        command = timings.pop("posegauge command")
        rows = [
            (
                peer,
                f"{own.seconds:.3f}",
                f"{own.seconds / (beside_slow if peer in slow else ours).seconds:.2f}",
                f"{own.megabytes:.0f}",
                f"{own.megabytes / ours.megabytes:.2f}",
            )
            for peer, own in timings.items()
        ]
        show(
            f"{name}: files to metrics",
            ("", "seconds", "times ours", "peak MB", "times ours"),
            rows,
        )
        peer = timings["hotcoco"]
        print(
            f"The whole command takes {command.process_seconds / peer.process_seconds:.2f} of the "
            f"time and {command.megabytes / peer.megabytes:.2f} of the memory of hotcoco's whole "
            "process."
        )
