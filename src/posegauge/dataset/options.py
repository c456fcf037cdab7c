"""The one table of shared options: the keywords in Python, and the flags of the command."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, cast, get_args

from numpy.typing import ArrayLike

from posegauge._utils.files import PathLike
from posegauge.model.protocol import ProtocolName, ScoreRule
from posegauge.model.skeleton import AreaRule, Skeleton


class Option(NamedTuple):
    """How an option is typed on the command line, and what its help says."""

    help: str
    metavar: str | None = None
    kind: Literal["text", "texts", "number", "whole", "numbers", "ranges", "switch"] = "text"
    choices: tuple[str, ...] = ()


class Options(TypedDict, total=False):
    """Keyword options of ``load`` and of every analysis; None means the default."""

    run: Annotated[
        str | Sequence[str] | None,
        Option("Of a PROJECT: any part of a run's name. Repeat it for several.", "NAME", "texts"),
    ]
    split: Annotated[
        str | None, Option("Of a PROJECT or a data.yaml: train, val, test or all.", "NAME")
    ]
    protocol: Annotated[
        ProtocolName | None,
        Option(
            "Whose rules: a benchmark's, or another tool's.  [default: a project's, else coco]",
            choices=get_args(ProtocolName),
        ),
    ]
    skeleton: Annotated[
        PathLike | Skeleton | Mapping[str, Skeleton] | None,
        Option(
            "Sigmas and left/right pairs: a skeleton file, or a preset such as coco, mpii, "
            "halpe26 or ap10k.",
            "PRESET_OR_FILE",
        ),
    ]
    sigmas: Annotated[
        ArrayLike | Mapping[str, ArrayLike] | None,
        Option("σ (not 2σ) for each keypoint, or one for all.", "A,B,C", "numbers"),
    ]
    area: Annotated[
        AreaRule | None,
        Option(
            "An instance's area: its area field, 0.53 of its box, or its keypoints' extent.",
            choices=get_args(AreaRule),
        ),
    ]
    score: Annotated[
        ScoreRule | None, Option("What ranks the predictions.", choices=get_args(ScoreRule))
    ]
    max_detections: Annotated[
        int | None,
        Option("Predictions per image.  [default: the protocol's; 20 for coco]", "N", "whole"),
    ]
    thresholds: Annotated[
        ArrayLike | None,
        Option("OKS thresholds.  [default: 0.5 to 0.95 by 0.05]", "A,B,C", "numbers"),
    ]
    area_ranges: Annotated[
        Mapping[str, Sequence[float]] | None,
        Option(
            "In square pixels, in place of medium and large. Repeatable.", "NAME=LOW,HIGH", "ranges"
        ),
    ]
    cutoff: Annotated[
        float | Mapping[str, float] | None,
        Option(
            "The confidence from which a point counts as confident.  [default: the project's, "
            "else 0.6]",
            "C",
            "number",
        ),
    ]
    min_score: Annotated[
        float | None, Option("First remove each prediction that is scored lower.", "S", "number")
    ]
    oks_nms: Annotated[
        float | None,
        Option(
            "First remove each pose whose OKS with a better scored one is above T.", "T", "number"
        ),
    ]
    keypoint_map: Annotated[
        PathLike | Mapping[Any, str | Sequence[str]] | None,
        Option(
            "Pairs of keypoint names that differ: the predictions', then the labels'. A+B is the "
            "mean of two.",
            "FILE",
        ),
    ]
    image_size: Annotated[
        str | Sequence[float] | None,
        Option("In pixels, for a table whose points are fractions of the image.", "WxH"),
    ]
    unit: Annotated[
        str | Sequence[str] | None,
        Option(
            "Of 3D points or angles whose file states none: mm, cm, m, deg or rad. Two, as in "
            "mm,m, are for the reference and the estimate.",
            "UNIT",
        ),
    ]
    rate: Annotated[
        float | str | Sequence[float] | None,
        Option("Frames per second of a recording without times, or of each, as in 100,30.", "HZ"),
    ]
    lag: Annotated[
        float | None,
        Option(
            "Seconds to add to the estimate's times.  [default: the best lag if the recordings are "
            "clearly out of step, else 0]",
            "SECONDS",
            "number",
        ),
    ]
    angle: Annotated[
        str | Sequence[str] | Mapping[str, Sequence[str]] | None,
        Option(
            "The angle at keypoint B between A and C, or only the NAME of a usual angle or a "
            "column. Repeatable.  [default: the skeleton's usual joints, or all columns]",
            "NAME=A,B,C",
            "texts",
        ),
    ]
    align: Annotated[
        str | None,
        Option(
            "Of 3D points: how the estimate is aligned for the keypoints' table, PCK and verdicts."
            "  [default: rigid with times, unless one side is centred; else root if one is known; "
            "else none]",
            choices=("none", "rigid", "root", "scale", "procrustes"),
        ),
    ]
    root: Annotated[
        str | int | Sequence[str | int] | None,
        Option(
            "Of 3D points: the root keypoint, or several whose mean it is.  [default: the "
            "skeleton's]",
            "A[,B]",
        ),
    ]
    only_predicted_images: Annotated[
        bool | None, Option("Leave out images without predictions.", kind="switch")
    ]
    ignore_unknown_images: Annotated[
        bool | None,
        Option("Leave out predictions for images that the ground truth lacks.", kind="switch"),
    ]
    gt_format: Annotated[
        str | None, Option("The labels' format, such as coco, yolo or deeplabcut.", "FORMAT")
    ]
    pred_format: Annotated[str | None, Option("The predictions' format.", "FORMAT")]
    threads: Annotated[int | None, Option("The result does not depend on it.", "N", "whole")]


OPTIONS: dict[str, Option] = {
    name: get_args(hint)[1] for name, hint in Options.__annotations__.items()
}

# What an analysis takes and reports. Each holds the one before it.
READING = ("gt_format", "pred_format", "threads")
JOINING = (
    *READING,
    *("run", "split", "protocol", "skeleton", "sigmas", "area"),
    *("keypoint_map", "image_size", "ignore_unknown_images"),
)
PAIRING = (*JOINING, "score", "min_score", "cutoff", "oks_nms", "only_predicted_images")
SCORING = (*PAIRING, "max_detections", "thresholds", "area_ranges")
# What an analysis of 3D points or angles takes besides.
TIMING = ("unit", "rate", "lag")
RECORDING = (*TIMING, "align", "root")
ANY_RECORDING = (*RECORDING, "angle")


def stated_options(options: Mapping[str, Any]) -> Options:
    """Keep the options that say something: a flag that is off, or None, does not."""
    stated = {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and not (name in ("run", "angle") and not value)
    }
    return cast(Options, stated)
