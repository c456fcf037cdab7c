"""The ``posegauge`` command, and how its subcommands end."""

from __future__ import annotations

import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from posegauge._utils.progress import announcer
from posegauge._utils.text import printable
from posegauge._utils.version import VERSION
from posegauge.cli.output import print_problems, say
from posegauge.cli.progress import progress_bar
from posegauge.model.keywords import on_the_command_line
from posegauge.model.problems import InputError, MissingExtraError

QUESTIONS = {
    "How good is the model?": ("evaluate", "distances", "angles", "track", "evaluate-shards"),
    "Why is it not better?": ("diagnose", "tune", "view", "report", "screen"),
    "Is it better than another?": ("compare", "table", "gate"),
    "Can the labels and the number be trusted?": ("check", "audit", "explain", "calibrate"),
    "Other tasks": ("demo", "convert", "serve", "token", "teams"),
}
COMMANDS = tuple(name for names in QUESTIONS.values() for name in names)
REFUSED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141
_MOST_ERRORS = 3


class Commands(click.Group):
    """Imports a command only when it is used, and turns refusals into a few lines."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(
            f"posegauge.cli.{cmd_name.replace('-', '_')}"
        ).command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for question, names in QUESTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            rows = [(f"{c.name:<{width}}", c.get_short_help_str(200)) for c in commands]
            formatter.write_paragraph()
            formatter.write_text(question)
            with formatter.indentation():
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise _harmless(error) from None

    @on_the_command_line()
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        listening = announcer.set(lambda text: say(printable(text), err=True))
        try:
            with progress_bar():
                return super().invoke(ctx)
        except click.UsageError as error:
            raise _harmless(error) from None
        except InputError as error:
            print_problems(error.problems[:_MOST_ERRORS])
            if len(error.problems) > _MOST_ERRORS:
                click.echo("'posegauge check' lists the other problems.", err=True)
        except BrokenPipeError:
            # Python would complain again when it flushes the stream at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(PIPE_CLOSED)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except (MissingExtraError, OSError) as error:
            click.echo(f"error: {printable(error)}", err=True)
        except MemoryError:
            click.echo("error: out of memory. Split the files, and use evaluate-shards.", err=True)
        finally:
            announcer.reset(listening)
        raise click.exceptions.Exit(REFUSED)


def _harmless(error: click.UsageError) -> click.UsageError:
    """Spell out control characters, as click repeats a wrong argument as it was typed."""
    message = error.format_message()
    harmless = "\n".join(map(printable, message.split("\n")))
    return error if harmless == message else click.UsageError(harmless, error.ctx)


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(VERSION, prog_name="posegauge")
def main() -> None:
    """Evaluate pose estimators: metrics, error diagnosis, sigmas and model comparison.

    Exit status: 0 done, 1 a gate failed or check found a problem, 2 input or usage refused.
    """
