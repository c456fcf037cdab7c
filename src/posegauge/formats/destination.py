"""A file to be written."""

from __future__ import annotations

import os
from collections.abc import Iterable

from posegauge._utils.output import PathLike
from posegauge.model.inputs import Instances
from posegauge.model.problems import refusal


def protect_inputs(output: PathLike, inputs: Iterable[object]) -> None:
    """Before the work: refuse an output that cannot be written, or is one of the files read."""
    folder = os.path.dirname(os.path.realpath(output))
    if os.path.isdir(output):
        raise refusal("output-unwritable", f"{output} is a folder. Give the name of a file.")
    if os.path.isfile(output) or not os.path.exists(output):
        if not os.path.isdir(folder):
            raise refusal(
                "output-unwritable", f"The folder of {output} does not exist. Make it first."
            )
        if not os.access(folder, os.W_OK):
            raise refusal(
                "output-unwritable", f"The folder of {output} is read-only. Choose another."
            )
    for given in inputs:
        source = given.path if isinstance(given, Instances) else given
        if (
            isinstance(source, str | os.PathLike)
            and os.path.exists(source)
            and os.path.exists(output)
            and os.path.samefile(source, output)
        ):
            raise refusal("output-is-input", f"{output} is an input. Choose another output name.")
