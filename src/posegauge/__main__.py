"""Where the command starts. It imports next to nothing, so Ctrl-C is caught from the start."""

import gc
import os
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run() -> None:
    # OpenBLAS's idle threads would spin on the cores that our own need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and next to no garbage.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        from posegauge.cli import main

        main(prog_name="posegauge")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # Python would search them all for garbage once more as it exits.
        gc.freeze()


if __name__ == "__main__":
    run()
