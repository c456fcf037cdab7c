"""What has been released must keep working: names may be added to these lists, never removed."""

import inspect

import posegauge
from posegauge.cli.group import COMMANDS, main
from posegauge.dataset.options import Options

SCORING = (
    "--protocol --skeleton --sigmas --area --score --max-detections --thresholds --area-range "
    "--cutoff --only-predicted-images --ignore-unknown-images --gt-format --pred-format --threads"
)
RESAMPLING = "--resamples --seed --group-by"
FLAGS = {
    "demo": "-o --output",
    "evaluate": "--json --fail-under --per-keypoint --match-threshold --pck-threshold --normalizer "
    f"--target-precision --sigma-sweep {SCORING}",
    "check": f"--json {SCORING}",
    "diagnose": f"--json --breakdowns {SCORING}",
    "calibrate": (
        "-o --output --report --seed --json --area --skeleton --sigmas --protocol --gt-format "
        "--threads"
    ),
    "compare": f"--json --fail-if-worse {RESAMPLING} {SCORING}",
    "report": (
        f"-o --output --image-dir --baseline --annotator --title --appendix {RESAMPLING} {SCORING}"
    ),
    "convert": "-o --output --predictions --gt --protocol --skeleton --sigmas --area --score "
    "--ignore-unknown-images --gt-format --pred-format --threads",
    "evaluate-shards": f"--scheduler --json --fail-under {SCORING}",
    "serve": "--host --port --rescore",
    "token": "--revoke",
}
SIGNATURES = {
    "evaluate": "gt predictions options",
    "check": "gt predictions options",
    "diagnose": "gt predictions options",
    "compare": "gt a b resamples seed group_by options",
    "calibrate": "annotations area skeleton sigmas protocol gt_format seed threads",
    "write_report": (
        "gt predictions path image_dir baseline annotators title appendix resamples seed "
        "group_by options"
    ),
    "charts": "result threshold area error",
    "convert": "source path predictions gt options",
    "evaluate_shards": "gt_dir prediction_dir scheduler options",
    "oks": "truths predicted areas sigmas boxes",
    "load_ground_truth": "source format",
    "load_predictions": "source format",
    "Evaluator": "gt options",
    "Skeleton": "keypoints sigmas flip_pairs limbs area",
}
METHODS = {
    "Summary": "precision_recall scalars to_dict",
    "Evaluation": (
        "per_keypoint precision_recall prediction_rows scalars score_threshold sigma_sweep "
        "to_dict truth_rows"
    ),
    "Diagnosis": "breakdown breakdowns precision_recall prediction_rows to_dict",
    "Comparison": "to_dict",
    "Calibration": "save to_dict",
    "Evaluator": "compute merge reset update",
    "GroundTruth": "from_arrays",
    "Predictions": "from_arrays",
    "Skeleton": "preset",
    "Problem": "to_dict",
    "InputError": "",
    "MissingExtraError": "",
    "KeypointMetrics": "to_dict",
}


def test_the_flags():
    options = {name: main.get_command(None, name).params for name in COMMANDS}
    flags = {
        name: {flag for p in own for flag in p.opts if flag[0] == "-"}
        for name, own in options.items()
    }
    assert flags == {name: set(own.split()) for name, own in FLAGS.items()}


def test_the_names():
    assert set(posegauge.__all__) == {*SIGNATURES, *METHODS, "__version__"}
    for name, parameters in SIGNATURES.items():
        assert list(inspect.signature(getattr(posegauge, name)).parameters) == parameters.split()
    for name, methods in METHODS.items():
        members = inspect.getmembers(getattr(posegauge, name), inspect.isfunction)
        assert [member for member, _ in members if member[0] != "_"] == methods.split()


def test_the_keywords_are_the_flags():
    keywords = {flag[2:].replace("-", "_") for flag in SCORING.replace("range", "ranges").split()}
    assert set(Options.__annotations__) == keywords
