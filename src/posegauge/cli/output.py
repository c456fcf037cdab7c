"""Results go to standard output; warnings, errors and progress go to standard error."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

import click

from posegauge._utils.text import printable
from posegauge.analyses.result import PICTURES, Result
from posegauge.cli.progress import end_progress
from posegauge.io.destination import guard_output
from posegauge.model.problems import Problem
from posegauge.model.warnings import is_grave, singles
from posegauge.output.terminal import render_text

GATE_FAILED = 1
_MOST_WARNINGS = 3


def say(text: object = "", *, err: bool = False) -> None:
    end_progress()
    click.echo(str(text), err=err)


def print_json(document: Any) -> None:
    say(json.dumps(document, allow_nan=False))


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        say(printable(problem), err=True)


def print_warnings(warnings: Sequence[Problem], *, verbose: bool) -> None:
    """Print the first few and all grave ones in full, and the codes of the rest."""
    if verbose:
        return print_problems(singles(warnings))
    shown = max(_MOST_WARNINGS, sum(map(is_grave, warnings)))
    # A line about one more would save nothing.
    shown += len(warnings) == shown + 1
    print_problems(warnings[:shown])
    if rest := [warning.code for warning in warnings[shown:]]:
        say(f"--verbose shows {len(rest)} more warnings: {', '.join(rest)}.", err=True)
    return None


class Output(NamedTuple):
    """Where the user wants a result: as text or JSON on standard output, and in these files."""

    as_json: bool
    verbose: bool
    files: tuple[str, ...]

    def save(self, result: Result) -> None:
        """Check all the files before the first is written."""
        for path in self.files:
            result.check_output(path)
        for path in self.files:
            result.save(path)

    def show(self, result: Result) -> None:
        self.save(result)
        if self.as_json:
            print_json(result.to_dict())
        else:
            say(render_text(result.screenful(verbose=self.verbose), verbose=self.verbose))
        self.finish(result)

    def finish(self, result: Result) -> None:
        """Print the warnings last, where a long result cannot push them out of sight."""
        print_warnings(result.warnings, verbose=self.verbose)
        for path in self.files:
            say(f"Wrote {printable(path)}", err=True)


def shows(
    kind: type[Result], help: str = ""
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give the command ``output``. Its files are checked once before any work is done."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @click.option(
            "-o",
            "--output",
            "files",
            multiple=True,
            metavar="FILE",
            help=f"{help or 'Save the result.'} The name ends in {', '.join(kind.suffixes)}. "
            "Repeatable.",
        )
        @click.option("--json", "as_json", is_flag=True, help="Print JSON, at full precision.")
        @click.option("-v", "--verbose", is_flag=True, help="Print every table and note.")
        @wraps(command)
        def with_output(as_json: bool, verbose: bool, files: tuple[str, ...], **given: Any) -> None:
            for path in files:
                guard_output(path, _paths_among(given.values()))
                if kind.suffix_for(path) in PICTURES:
                    from posegauge.output.pictures import check_renderer

                    check_renderer("Run this where there is no such limit.")
            command(output=Output(as_json, verbose, files), **given)

        return with_output

    return decorate


def _paths_among(arguments: Iterable[Any]) -> list[Path]:
    """Take every argument for a path, to refuse the plainest mistake before the work."""
    texts = (
        text for given in arguments for text in (given if isinstance(given, tuple) else [given])
    )
    return [Path(text) for text in texts if isinstance(text, str)]
