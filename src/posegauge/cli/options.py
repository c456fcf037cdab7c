"""The arguments and options that commands share; their names are the library's keywords."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from posegauge._utils.text import number
from posegauge.cli.output import GATE_FAILED, say
from posegauge.dataset.options import SCORE_RULES
from posegauge.evaluation.metrics import Metrics
from posegauge.formats.loading import FORMATS
from posegauge.model.protocol import PROTOCOLS
from posegauge.model.skeleton import AREA_RULES, stated_presets

Command = TypeVar("Command", bound=Callable[..., Any])
Gates = tuple[tuple[str, float], ...]


def _numbers(text: str) -> list[float]:
    """As typed or pasted: 0.1,0.2 or [0.1, 0.2], or with decimal commas 0,1;0,2."""
    text = text.strip(" []()")
    if ";" in text or re.fullmatch(r"(0,[0-9]+\s*)+", text):
        text = text.replace(",", ".")
    try:
        return [float(item) for item in re.split(r"[,;\s]+", text) if item]
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not a list of numbers, such as 0.025,0.079."
        ) from None


def _named(text: str, example: str) -> tuple[str, list[float]]:
    name, _, values = text.partition("=")
    # Between two ends, a comma is no decimal mark.
    numbers = _numbers(values.replace(",", " ") if "," in example else values)
    if not name.strip() or len(numbers) != example.count(",") + 1:
        raise click.BadParameter(f"{text!r} is not like {example}.")
    return name.strip(), numbers


def _gates(_: object, __: object, given: tuple[str, ...]) -> Gates:
    gates = tuple((name, least) for name, (least,) in (_named(text, "AP=0.7") for text in given))
    if any(not 0 <= least <= 1 or math.isnan(least) for _, least in gates):
        raise click.BadParameter(
            "a gate takes a share from 0 to 1, so write AP=0.7 for 70 points. Errors in pixels "
            "have no gate."
        )
    return gates


def _choice(names: Any) -> click.Choice[str]:
    return click.Choice(list(names), case_sensitive=False)


_SHARED: dict[str, dict[str, Any]] = {
    "protocol": {
        "type": _choice(PROTOCOLS),
        "help": "Whose rules: a benchmark's, or another tool's.  [default: a project's, else coco]",
    },
    "skeleton": {
        "metavar": "PRESET_OR_FILE",
        "help": "Sigmas and left/right pairs: a skeleton file, or one of "
        f"{', '.join(stated_presets())}.",
    },
    "sigmas": {
        "metavar": "A,B,C",
        "callback": lambda _, __, text: None if text is None else _numbers(text),
        "help": "σ (not 2σ) for each keypoint, or one for all.",
    },
    "area": {
        "type": _choice(AREA_RULES),
        "help": "An instance's area: its area field, 0.53 of its box, or its keypoints' extent.",
    },
    "score": {"type": _choice(SCORE_RULES), "help": "What ranks the predictions."},
    "max-detections": {
        "type": int,
        "metavar": "N",
        "help": "Predictions per image.  [default: the protocol's; 20 for coco]",
    },
    "thresholds": {
        "metavar": "A,B,C",
        "callback": lambda _, __, text: None if text is None else _numbers(text),
        "help": "OKS thresholds.  [default: 0.5 to 0.95 by 0.05]",
    },
    "area-range": {
        "multiple": True,
        "metavar": "NAME=LOW,HIGH",
        "callback": lambda _, __, given: (
            dict(_named(text, "small=0,1024") for text in given) or None
        ),
        "help": "In square pixels, in place of medium and large. Repeatable.",
    },
    "cutoff": {
        "type": float,
        "metavar": "C",
        "help": "The confidence from which a point counts as confident.  [default: the project's, "
        "else 0.6]",
    },
    "oks-nms": {
        "type": float,
        "metavar": "T",
        "help": "First remove each pose whose OKS with a better scored one is above T.",
    },
    "keypoint-map": {
        "metavar": "FILE",
        "help": "Pairs of keypoint names that differ: the predictions' name, then the labels'.",
    },
    "only-predicted-images": {"is_flag": True, "help": "Leave out images without predictions."},
    "ignore-unknown-images": {
        "is_flag": True,
        "help": "Leave out predictions for images that the ground truth lacks.",
    },
    "gt-format": {
        "type": _choice(FORMATS),
        "metavar": "FORMAT",
        "help": f"The labels' format: one of {', '.join(FORMATS)}.",
    },
    "pred-format": {
        "type": _choice(FORMATS),
        "metavar": "FORMAT",
        "help": f"The predictions' format: one of {', '.join(FORMATS)}.",
    },
    "threads": {"type": int, "metavar": "N", "help": "The result does not depend on it."},
}


def shared(*names: str) -> Callable[[Command], Command]:
    """These shared options; all of them if none is named."""

    def decorate(command: Command) -> Command:
        for name in reversed(names or tuple(_SHARED)):
            keyword = "area_ranges" if name == "area-range" else name.replace("-", "_")
            command = click.option(f"--{name}", keyword, **_SHARED[name])(command)
        return command

    return decorate


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, at full precision.")
fail_under = click.option(
    "--fail-under",
    multiple=True,
    metavar="METRIC=VALUE",
    callback=_gates,
    help="Exit with 1 if the metric is lower, or undefined. Repeatable.",
)


slices = click.option(
    "--slice",
    "slices",
    multiple=True,
    metavar="FIELD",
    help="Also score by this field of the images or annotations, or by 'video', 'folder' or "
    "'individual'. Bin numbers as in area=1024,9216. Repeatable.",
)
group_by = click.option(
    "--group-by",
    metavar="FIELD",
    help="For intervals, draw groups of images whole, by this field of theirs, or by 'folder'.",
)


def resampling(command: Command) -> Command:
    options = (
        click.option(
            "--resamples", type=int, default=1000, show_default=True, help="Draws of images."
        ),
        click.option("--seed", type=int, default=0, show_default=True, help="Of those draws."),
        group_by,
    )
    for option in reversed(options):
        command = option(command)
    return command


def gate_values(gates: Gates, metrics: Metrics) -> list[tuple[str, float | None, float]]:
    names: Mapping[str, str] = {name.lower(): name for name in metrics}
    for name, _ in gates:
        if name.lower() not in names:
            raise click.BadParameter(
                f"{name!r} is not one of {', '.join(metrics)}.", param_hint="--fail-under"
            )
    in_pixels = {
        m.name.lower() for p in PROTOCOLS.values() for m in p.metrics if m.kind == "pixels"
    }
    if lower_is_better := [name for name, _ in gates if name.lower() in in_pixels]:
        raise click.BadParameter(
            f"{lower_is_better[0]} is an error in pixels, where lower is better.",
            param_hint="--fail-under",
        )
    return [(names[name.lower()], metrics[names[name.lower()]], least) for name, least in gates]


def enforce(gates: list[tuple[str, float | None, float]]) -> None:
    failed = [
        (name, value, least) for name, value, least in gates if value is None or value < least
    ]
    for name, value, least in failed:
        found = "undefined" if value is None else number(value, ".6f")
        say(f"failed: {name} is {found}, and must be at least {least:g}.", err=True)
    if failed:
        raise click.exceptions.Exit(GATE_FAILED)
