from __future__ import annotations

from typing import Any

import click

import posegauge
from posegauge._utils.arrays import Row
from posegauge._utils.text import number
from posegauge.cli import inputs, options
from posegauge.cli.output import print_json, print_problems, say
from posegauge.evaluation.display import grid
from posegauge.evaluation.keypoint_display import keypoint_text
from posegauge.evaluation.result import dataset_of
from posegauge.evaluation.tool_notes import split_hint, tool_hint


@click.command("evaluate")
@inputs.sides("GT PRED", 1, 1, overview=True)
@options.as_json
@options.fail_under
@click.option(
    "--per-keypoint",
    is_flag=True,
    help="Add distances per keypoint for the matched instances, and the best score threshold.",
)
@click.option("--by-visibility", is_flag=True, help="Split those into visible and hidden points.")
@click.option(
    "--match-threshold",
    type=float,
    metavar="OKS",
    help="The matches that those use.  [default: the lowest]",
)
@click.option(
    "--pck-threshold", type=float, metavar="X", help="In units of the normalizer.  [default: 0.2]"
)
@click.option(
    "--normalizer",
    metavar="RULE",
    help=(
        "Of PCK and NME: box, area, head_size, a number of pixels, or two keypoints as A,B.  "
        "[default: box]"
    ),
)
@click.option(
    "--target-precision", type=float, metavar="P", help="Add the score threshold that reaches it."
)
@click.option(
    "--sigma-sweep", is_flag=True, help="Add the metrics with sigmas scaled from 1/4 to 4."
)
@options.slices
@options.group_by
@options.shared()
def command(
    gt: Any,
    predictions: tuple[Any],
    as_json: bool,
    fail_under: options.Gates,
    per_keypoint: bool,
    by_visibility: bool,
    match_threshold: float | None,
    pck_threshold: float | None,
    normalizer: str | None,
    target_precision: float | None,
    sigma_sweep: bool,
    **settings: Any,
) -> None:
    """Print the protocol's metrics for predictions PRED against ground truth GT."""
    result = posegauge.evaluate(gt, *predictions, **settings)
    gates = options.gate_values(fail_under, result.metrics)
    document, blocks = result.to_dict(), [str(result)]
    warnings = list(result.warnings)
    given = {"threshold": match_threshold, "pck_threshold": pck_threshold, "normalizer": normalizer}
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if (
        per_keypoint
        or by_visibility
        or (chosen and target_precision is None)
        or chosen.keys() - {"threshold"}
    ):
        keypoints = result.per_keypoint(**chosen)
        document["per_keypoint"] = keypoints.to_dict()
        blocks.append(keypoint_text(keypoints, by_visibility))
        warnings += keypoints.warnings
    if "per_keypoint" in document or target_precision is not None:
        point = result.score_threshold(threshold=match_threshold, precision=target_precision)
        document["score_threshold"] = point
        blocks.append(_operating_point(point, target_precision))
    if sigma_sweep:
        document["sigma_sweep"] = rows = result.sigma_sweep()
        blocks.append(
            grid(
                "sigmas times", {f"{r['scale']:g}": {m: r[m] for m in result.metrics} for r in rows}
            )
        )
    blocks += filter(None, (hint(dataset_of(result)) for hint in (split_hint, tool_hint)))
    if as_json:
        print_json(document | {"warnings": [warning.to_dict() for warning in warnings]})
    else:
        say("\n\n".join(blocks))
    print_problems(warnings)
    options.enforce(gates)


def _operating_point(point: Row | None, target: float | None) -> str:
    goal = "the best F1" if target is None else f"a precision of {target:g}"
    if point is None:
        return f"No score threshold gives {goal}."
    figures = ", ".join(
        f"{name} {number(point[name.lower()], '.3f')}" for name in ("precision", "recall", "F1")
    )
    return f"For {goal}, keep scores from {point['score']:.6g} up: {figures}."
