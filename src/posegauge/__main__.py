"""Where the command starts. It imports next to nothing, so Ctrl-C is caught from the start."""

import sys


def run() -> None:
    try:
        from posegauge.cli import main

        main(prog_name="posegauge")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    run()
