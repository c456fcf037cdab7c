"""``--fail-under`` and ``--fail-over``: limits on a figure that decide the exit status."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, NamedTuple

import click

from posegauge._utils.text import number, printable
from posegauge.cli.output import GATE_FAILED, say

# A wrong limit is refused before any file is read, so a figure is known by the words of its name.
# A test holds these against the ``Quantity`` of each figure.
_ERRORS = {"error", "rmse", "mae", "bias", "nme", "distance"}
_ERRORS |= {"none", "rigid", "root", "scale", "procrustes"}
_MISTAKES = {"invented", "switches", "fragmentations"}


class Limit(NamedTuple):
    metric: str
    bound: float
    # Whether the metric may be at most the bound, and not at least.
    is_upper: bool

    @property
    def flag(self) -> str:
        return "--fail-over" if self.is_upper else "--fail-under"

    @property
    def lower_is_better(self) -> bool:
        return bool(self._words & (_ERRORS | _MISTAKES))

    @property
    def omits_missed_points(self) -> bool:
        """Whether a model improves the figure by leaving out its worst points."""
        return bool(self._words & _ERRORS) and "capped" not in self._words

    @property
    def _words(self) -> set[str]:
        # What stands before a slash is the user's name for a category or an angle.
        return set(self.metric.rpartition("/")[2].lower().split("_"))


Limits = tuple[Limit, ...]


class Reading(NamedTuple):
    """A limit with the value that it meets. ``label`` names the metric for the user."""

    limit: Limit
    label: str
    value: float | None


def takes_limits(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command ``limits``."""

    @click.option(
        "--fail-under",
        multiple=True,
        metavar="METRIC=VALUE",
        help="Exit with 1 if the metric is lower, or undefined. Repeatable.",
    )
    @click.option(
        "--fail-over",
        multiple=True,
        metavar="METRIC=VALUE",
        help="Exit with 1 if the metric, such as an error, is higher or undefined. Repeatable.",
    )
    @wraps(command)
    def with_limits(fail_under: tuple[str, ...], fail_over: tuple[str, ...], **given: Any) -> None:
        limits = [_parsed(text, is_upper=False) for text in fail_under]
        command(limits=(*limits, *(_parsed(text, is_upper=True) for text in fail_over)), **given)

    return with_limits


def _parsed(text: str, *, is_upper: bool) -> Limit:
    name, _, value = (part.strip() for part in text.rpartition("="))
    try:
        limit = Limit(name, float(value.replace(",", ".")), is_upper)
    except ValueError:
        limit = Limit(name, math.nan, is_upper)
    if not name or not math.isfinite(limit.bound):
        fault = f"{text!r} is not like {'capped_error=4' if is_upper else 'AP=0.7'}."
    elif not is_upper and limit.lower_is_better:
        fault = f"for {name} lower is better, so use --fail-over."
    elif not is_upper and not 0 <= limit.bound <= 1:
        fault = "it takes a share from 0 to 1, so write AP=0.7 for 70 points."
    else:
        return limit
    raise click.BadParameter(fault, param_hint=limit.flag)


def read(limits: Limits, metrics: Mapping[str, Any], of: str = "") -> list[Reading]:
    """Find each limit's metric. ``of`` says whose they are, where there are several runs."""
    names, readings = {name.lower(): name for name in metrics}, []
    for limit in limits:
        if (name := names.get(limit.metric.lower())) is None:
            fault = f"{limit.metric!r} is not one of {', '.join(metrics)}."
            raise click.BadParameter(fault, param_hint=limit.flag)
        readings.append(Reading(limit, f"{name} of {of}" if of else name, metrics[name]))
    return readings


def enforce(readings: Iterable[Reading]) -> None:
    """Say which limits are broken, and exit with 1 if any is."""
    readings, failed = list(readings), False
    for limit, label, value in readings:
        if value is None or (value > limit.bound if limit.is_upper else value < limit.bound):
            found = "undefined" if value is None else number(value, ".6f")
            wanted = f"at {'most' if limit.is_upper else 'least'} {limit.bound:g}"
            say(printable(f"failed: {label} is {found}, and must be {wanted}."), err=True)
            failed = True
    if failed:
        raise click.exceptions.Exit(GATE_FAILED)
    if readings and all(reading.limit.omits_missed_points for reading in readings):
        say(
            f"note: {printable(readings[0].limit.metric)} leaves out the points that the model did "
            "not find, so finding fewer can pass. Limit capped_error, or the coverage too.",
            err=True,
        )
