"""What follows the manual keeps working.

A name leaves these lists only where users gain by it, with its upgrade step in CHANGELOG.md.
"""

import inspect
import json
import typing

import pytest
from click.testing import CliRunner

import posegauge
from posegauge.analyses.result import Result
from posegauge.cli.group import COMMANDS, main
from posegauge.dataset.options import Options

FORMATS = "--gt-format --pred-format --threads"
JOINING = f"--protocol --skeleton --sigmas --area --keypoint-map --ignore-unknown-images {FORMATS}"
PAIRING = f"{JOINING} --score --cutoff --oks-nms --only-predicted-images"
SCORING = f"{PAIRING} --max-detections --thresholds --area-range"
RESAMPLING = "--resamples --seed --group-by"
PROJECT = "--run --split"
OUTPUT = "-o --output"
RESULT = f"{OUTPUT} --json -v --verbose"
VIEWING = "--image-dir --port --no-browser"
FLAGS = {
    "demo": OUTPUT,
    "evaluate": "--json --fail-under --match-threshold --slice "
    f"--target-precision --sigma-sweep --group-by "
    f"{PROJECT} {SCORING}",
    "distances": "--json --fail-under --by-visibility --normalizer --pck-threshold --max-error "
    "--precision "
    f"--group-by --slice {PROJECT} {PAIRING}",
    "track": f"--json --top --fail-under --view --only-predicted-images {OUTPUT} {VIEWING} "
    f"{PROJECT} {JOINING}",
    "screen": "--json --top --pick --view --cutoff --skeleton --pred-format --threads "
    f"{OUTPUT} {VIEWING}",
    "check": f"--json {PROJECT} {SCORING}",
    "audit": f"--json --top {OUTPUT} {PROJECT} {SCORING}",
    "explain": f"--json --max-detections --thresholds {OUTPUT} {PROJECT} {PAIRING}",
    "diagnose": f"--json --breakdowns {PROJECT} {SCORING}",
    "view": f"{VIEWING} {PROJECT} {SCORING}",
    "calibrate": "--report --seed --json --area --skeleton --sigmas --protocol --gt-format "
    f"--threads {OUTPUT}",
    "compare": f"--json --fail-if-worse --slice {RESAMPLING} {PROJECT} {SCORING}",
    "table": f"--json --format --metrics --percent {OUTPUT} {RESAMPLING} {PROJECT} {SCORING}",
    "report": "--image-dir --baseline --annotator --title --appendix --no-audit --slice "
    f"{OUTPUT} {RESAMPLING} {PROJECT} {SCORING}",
    "convert": f"--predictions --gt --score --oks-nms {OUTPUT} {PROJECT} {JOINING}",
    "evaluate-shards": f"--scheduler --json --fail-under {SCORING}",
    "serve": "--host --port --rescore",
    "token": "--revoke",
    "teams": "",
}
SIGNATURES = {
    "evaluate": "gt predictions slices group_by options",
    "evaluate_project": "project run split options",
    "load": "source predictions options",
    "register_reader": "reader",
    "load_run": "project run split",
    "measure_distances": (
        "gt predictions normalizer pck_threshold max_error precision group_by slices options"
    ),
    "explain": "gt predictions options",
    "audit": "gt predictions options",
    "evaluate_tracks": "gt predictions options",
    "screen": "predictions cutoff skeleton pred_format threads",
    "table": "gt predictions more metrics resamples seed group_by options",
    "view": "gt predictions image_dir port browser block options",
    "check": "gt predictions options",
    "diagnose": "gt predictions options",
    "compare": "gt a b resamples seed group_by slices options",
    "calibrate": "annotations area skeleton sigmas protocol gt_format seed threads",
    "write_report": (
        "gt predictions path image_dir baseline annotators slices title appendix audit "
        "resamples seed group_by options"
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
        "precision_recall prediction_rows scalars score_threshold sigma_sweep to_dict truth_rows"
    ),
    "Diagnosis": "breakdown breakdowns precision_recall prediction_rows scalars to_dict",
    "Comparison": "to_dict",
    "Calibration": "save to_dict",
    "Evaluator": "compute merge reset update",
    "GroundTruth": "from_arrays",
    "Predictions": "from_arrays",
    "Skeleton": "preset",
    "Problem": "to_dict",
    "InputError": "",
    "MissingExtraError": "",
    "Dataset": "to_frame",
    "Reader": "",
    "Audit": "save to_csv to_dict",
    "Distances": "point_rows scalars to_dict",
    "Explanation": "to_dict",
    "ProjectEvaluation": "rows scalars to_dict",
    "ResultsTable": "text to_dict",
    "Run": "",
    "Screening": "frame_row frame_rows pick poses_at scalars skeleton to_dict",
    "TrackEvaluation": "poses_at scalars switch_rows to_dict",
    "Viewer": "close wait",
}
COCO = "AP AP50 AP75 APm APl AR AR50 AR75 ARm ARl"
SETTINGS = (
    "protocol max_detections thresholds area_ranges keypoints sigmas sigmas_from area score "
    "only_predicted_images ignore_unknown_images departures per_category"
)
ERRORS = "miss swap inversion jitter score false_positive undetected residual"
PIXELS = (
    "points pixel_error coverage pixel_error_confident kept capped_error pixel_error_median "
    "pixel_error_p90 nme pck auc similarity"
)
TRACKS = "HOTA DetA AssA LocA MOTA IDF1 switches fragmentations"
PAIR = "gt.json model_a.json"
# For each command, the keys at a path into its JSON. A star stands for the first entry.
KEYS = {
    f"evaluate {PAIR} --match-threshold 0.5 --sigma-sweep --slice area=9000": {
        "": "metrics per_category slices score_threshold sigma_sweep",
        "metrics": COCO,
        "settings": SETTINGS,
        "slices area *": "metrics",
        "score_threshold": "score precision recall f1",
        "sigma_sweep *": f"scale {COCO}",
    },
    f"evaluate {PAIR} --sigmas 0.5": {"warnings *": "code message severity count examples"},
    "evaluate project": {
        "runs *": "name cutoff splits",
        "runs * splits": "train test",
        "runs * splits test": "images metrics pixel_error pixel_error_confident",
        "best *": "run split view beyond_chance rivals",
    },
    f"check {PAIR}": {"": "errors"},
    f"diagnose {PAIR} --breakdowns": {
        "": "metrics thresholds steps area_ranges keypoints ap cumulative isolated keypoint_gain "
        "per_category",
        "ap_lost": ERRORS,
        "counts": "good jitter inversion swap miss",
        "breakdowns": "localization scoring false_positives false_negatives occlusion size",
        "breakdowns *": "table worst",
    },
    f"compare {PAIR} model_b.json --slice area=9000 --resamples 200": {
        "": "verdict verdict_on missing_images confidence resamples seed per_category slices "
        "pixels_per_keypoint pixels_per_category",
        "metrics AP": "a b difference low high a_low a_high b_low b_high undefined",
        "ap_lost": ERRORS,
        "per_keypoint *": "keypoint gain good",
        "images *": "image_id file_name matched_a matched_b difference",
        "pixels": "pixel_error coverage pixel_error_confident kept capped_error pixel_error_shared",
    },
    "calibrate gt.json second_annotation.json": {
        "": "keypoints sigmas intervals counts untrimmed_sigmas pooled_sigmas pairs unpaired "
        "per_category",
        "agreement": "median_oks AR thresholds pass_rate recall within_sigmas predicted histogram",
        "annotator_pairs *": "category annotators pairs unpaired median_oks AR sigmas",
        "exchanged *": "category image_id file_name annotators truths truth_ids suspect",
        "outliers *": "category kind keypoint sigmas_apart image_id file_name annotators truths",
    },
    f"distances {PAIR} --max-error 20 --slice area=9000": {
        "": f"{PIXELS} intervals by_visibility per_category cutoffs slices",
        "instances": "labelled paired unpaired_predictions",
        "per_keypoint nose": PIXELS,
        "cutoff_reasons nose": "reason labels_needed message",
    },
    "distances project --split train --max-error 20": {"cutoffs snout": "cutoff precision kept"},
    f"explain {PAIR} --protocol sleap": {
        "": "from to largest conclusions metrics coco_settings",
        "steps *": "rule description AP change",
        "settings": "reproduces",
    },
    f"audit {PAIR}": {
        "counts": "annotations scored suspects by_kind",
        "ap_bounds *": "name AP AP_ignoring_suspects change",
        "findings *": "truth image kind keypoints score reason file_name video frame individual "
        "annotation_id category other_truth points suggested",
    },
    "track video_gt.json video_model.json": {
        "metrics": TRACKS,
        "per_video *": TRACKS,
        "counts": "frames truths predictions matches missed false_positives",
        "switches *": "video frame category truth from to last_frame",
    },
    "screen video_model.json": {
        "per_video *": "source frames tracks suspect_frames suspect exchanges missing stands_out",
        "frames *": "video frame score reasons",
    },
    f"table {PAIR} model_b.json --resamples 200": {
        "": "columns",
        "rows *": "name seeds metrics spread runs marks",
    },
}


def test_the_flags():
    options = {name: main.get_command(None, name).params for name in COMMANDS}
    flags = {
        name: {flag for p in own for flag in p.opts if flag[0] == "-"}
        for name, own in options.items()
    }
    assert flags == {
        name: set(own.replace("--json", RESULT).split()) for name, own in FLAGS.items()
    }


def test_the_names():
    assert set(posegauge.__all__) == {*SIGNATURES, *METHODS, "__version__"}
    for name, parameters in SIGNATURES.items():
        assert list(inspect.signature(getattr(posegauge, name)).parameters) == parameters.split()
    for name, methods in METHODS.items():
        kind = getattr(posegauge, name)
        every = methods.split() + (["save", "to_frame"] if issubclass(kind, Result) else [])
        assert [method for method in every if not callable(getattr(kind, method, None))] == []


def test_the_keywords_are_the_flags():
    keywords = {
        flag[2:].replace("-", "_")
        for flag in f"{PROJECT} {SCORING}".replace("range", "ranges").split()
    }
    assert set(Options.__annotations__) == keywords


@pytest.mark.parametrize("words", KEYS)
def test_the_json_keys(sample, monkeypatch, words):
    monkeypatch.chdir(sample)
    document = json.loads(CliRunner().invoke(main, [*words.split(), "--json"]).stdout)
    assert {"schema_version", "settings", "warnings"} <= set(document)
    for path, keys in KEYS[words].items():
        value = document
        for step in path.split():
            entries = value.values() if isinstance(value, dict) else value
            value = next(iter(entries)) if step == "*" else value[step]
        assert set(keys.split()) <= set(value), path


def test_the_type_hints_resolve():
    for name in {*SIGNATURES, *METHODS}:
        thing = getattr(posegauge, name)
        methods = [getattr(thing, method) for method in METHODS.get(name, "").split()]
        for function in methods if inspect.isclass(thing) else [thing]:
            assert "return" in typing.get_type_hints(function), name
