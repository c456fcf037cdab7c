"""A file to be written."""

from __future__ import annotations

import os
from collections.abc import Iterable

from posegauge._utils.output import PathLike
from posegauge.model.inputs import Instances
from posegauge.model.problems import refusal


def protect_inputs(output: PathLike, inputs: Iterable[object]) -> None:
    """Refuse an output path that is one of the files being read."""
    for given in inputs:
        source = given.path if isinstance(given, Instances) else given
        if (
            isinstance(source, str | os.PathLike)
            and os.path.exists(source)
            and os.path.exists(output)
            and os.path.samefile(source, output)
        ):
            raise refusal("output-is-input", f"{output} is an input. Choose another output name.")
