"""``python -m benchmarks [NAME...]``; all of them if none is named."""

import importlib
import sys

NAMES = (
    *("peers", "shapes", "stages", "features", "protocols", "distances"),
    *("audit", "tracks", "screening", "reading", "viewer", "scaling"),
    *("categories", "shards", "server", "comparing", "gate", "tuning"),
    *("verdicts", "tuning_honesty"),
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        raise SystemExit(f"No benchmark is called {unknown.pop()}; there are {', '.join(NAMES)}.")
    for name in sys.argv[1:] or NAMES:
        importlib.import_module(f"benchmarks.{name}").main()
