from __future__ import annotations

from typing import Any

import click

from posegauge.analyses.angles.api import OPTIONS, measure_angles, measure_dataset_angles
from posegauge.analyses.angles.result import Angles
from posegauge.cli import options
from posegauge.cli.limits import Limits, enforce, read, takes_limits
from posegauge.cli.output import Output, shows
from posegauge.dataset.common_ground import on_all_keypoints


@click.command("angles")
@options.sides("GT PRED", 1, 1)
@shows(Angles)
@takes_limits
@options.group_by
@options.slices
@options.shared(OPTIONS)
def command(paths: tuple[str, ...], output: Output, limits: Limits, **settings: Any) -> None:
    """Give the RMSE, bias and limits of agreement of joint angles, from points or tables."""
    angles = measure_angles(*options.first_and_rest(paths), **settings)
    gates = []
    if limits:
        # A model must not pass by leaving out its hard keypoints, unless the user chose others.
        dataset, chosen = angles.dataset, angles.dataset.settings
        whole = dataset if chosen.angles or chosen.keypoint_map else on_all_keypoints(dataset)
        judged = angles if whole is dataset else measure_dataset_angles(whole)
        values = {name: judged.estimate(name).value for name in judged.figures}
        gates = read(limits, values, "" if whole is dataset else "all the reference's angles")
    output.show(angles)
    enforce(gates)
