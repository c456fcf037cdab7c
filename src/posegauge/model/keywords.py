"""Messages are written with the command's flags. Python users read them with keywords."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

_SWITCHES = frozenset(
    {"only_predicted_images", "ignore_unknown_images", "strict", "appendix", "percent", "tune"}
)
_RENAMED = {"slice": "slices", "area_range": "area_ranges", "annotator": "annotators"}
# Flags that are methods in Python.
_METHODS = {
    "breakdowns": "breakdowns()",
    "by_visibility": "by_visibility",
    "json": "to_dict()",
    "pick": "pick()",
    "sigma_sweep": "sigma_sweep()",
    "target_precision": "score_threshold(precision=)",
    "top": "to_frame()",
    "verbose": "to_dict()",
}
# Flags of commands that Python does not have, and of other tools' commands.
_UNCHANGED = frozenset({"rescore", "revoke", "tracking", "fail_under", "fail_over"})
_FUNCTIONS = {"distances": "measure_distances", "angles": "measure_angles"}
_FUNCTIONS |= {"track": "evaluate_tracks", "report": "write_report"}
# A word after a flag is its value, unless it carries the sentence on.
_GRAMMAR = {
    *("a", "an", "alone", "also", "and", "are", "as", "at", "by", "can"),
    *("chooses", "counts", "does", "draws", "file", "fixes", "for", "gives", "has", "holds"),
    *("if", "in", "instead", "is", "lists", "makes", "must", "names", "needs", "of"),
    *("on", "or", "says", "sets", "shows", "takes", "that", "the", "then"),
    *("to", "too", "was", "when", "where", "which", "with", "would"),
}
_FLAG = re.compile(r"(?<![\w/.-])--([a-z][a-z-]*[a-z])(?:\s(-?\w+(?:[-=,./]\w+)*))?")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_OUTPUT = re.compile(r"(?<![\w/.-])-o\s([\w.]*\w)")
_COMMAND = re.compile(r"'posegauge ([a-z]+)'")

# Not a context variable, as the readers' threads make messages too.
_commands_running = 0


@contextmanager
def on_the_command_line() -> Iterator[None]:
    global _commands_running
    _commands_running += 1
    try:
        yield
    finally:
        _commands_running -= 1


def for_the_reader(text: str) -> str:
    """Give the text as it is to a user of the command, and with keywords to one of Python."""
    if _commands_running:
        return text
    text = _OUTPUT.sub(r'save("\1")', _FLAG.sub(_keyword, text))
    return _COMMAND.sub(lambda found: f"posegauge.{_FUNCTIONS.get(found[1], found[1])}()", text)


def _keyword(found: re.Match[str]) -> str:
    name, word = found[1].replace("-", "_"), found[2] or ""
    if name in _UNCHANGED:
        return found[0]
    keyword = _RENAMED.get(name, name)
    is_value = word and word not in _GRAMMAR and name not in _SWITCHES
    # A word in capitals stands for any value.
    rest = "" if not word or (word.isupper() and is_value) else f" {word}"
    if name in _METHODS:
        return _METHODS[name] + rest
    if name in _SWITCHES:
        return f"{keyword}=True{rest}"
    if not is_value or (word.isupper() and name not in ("on", "metrics")):
        return f"{keyword}={rest}"
    return f"{keyword}={word}" if _NUMBER.fullmatch(word) else f'{keyword}="{word}"'
