"""The arguments that name the ground truth and the predictions."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., Any]


def sides(usage: str, least: int, most: int | None) -> Callable[[Command], Command]:
    """Give the command ``gt``, and a tuple of ``least`` to ``most`` ``predictions``."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_sides(paths: tuple[str, ...], **settings: Any) -> Any:
            gt, *predictions = paths
            if not least <= len(predictions) <= (len(predictions) if most is None else most):
                raise click.UsageError(f"This command takes {usage}.")
            return command(gt=gt, predictions=tuple(predictions), **settings)

        return click.argument("paths", nargs=-1, required=True, metavar=usage)(with_sides)

    return decorate
