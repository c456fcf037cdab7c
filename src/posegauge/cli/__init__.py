"""The command line: one module per command, which parses, calls the library and prints."""

from posegauge.cli.group import main

__all__ = ["main"]
