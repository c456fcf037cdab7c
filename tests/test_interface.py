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
NAMING = f"--protocol --skeleton --keypoint-map --image-size --ignore-unknown-images {FORMATS}"
JOINING = f"{NAMING} --sigmas --area"
CUTTING = "--score --min-score --oks-nms"
PAIRING = f"{JOINING} {CUTTING} --cutoff --only-predicted-images"
SCORING = f"{PAIRING} --max-detections --thresholds --area-range"
TIMING = "--unit --rate --lag"
RECORDING = f"{TIMING} --align --root"
ANY_RECORDING = f"{RECORDING} --angle"
MEASURING = "--normalizer --pck-threshold --size"
RESAMPLING = "--resamples --seed --group-by"
LIMITS = "--fail-under --fail-over"
PROJECT = "--run --split"
OUTPUT = "-o --output"
RESULT = f"{OUTPUT} --json -v --verbose"
VIEWING = "--image-dir --port --no-browser"
FLAGS = {
    "demo": OUTPUT,
    "evaluate": "--match-threshold --slice --target-precision --sigma-sweep --group-by "
    f"{RESULT} {LIMITS} {PROJECT} {SCORING}",
    "distances": "--by-visibility --max-error --precision --group-by --slice "
    f"{RESULT} {LIMITS} {MEASURING} {PROJECT} {PAIRING} {RECORDING}",
    "angles": "--angle --group-by --slice --score --min-score --only-predicted-images "
    f"{RESULT} {LIMITS} {PROJECT} {NAMING} {TIMING}",
    "track": "--top --size --view --only-predicted-images "
    f"{RESULT} {LIMITS} {VIEWING} {PROJECT} {JOINING}",
    "screen": "--top --pick --pictures --view --cutoff --skeleton --image-size --pred-format "
    f"--threads {RESULT} {VIEWING}",
    "check": f"{RESULT} {PROJECT} {SCORING} {ANY_RECORDING}",
    "audit": f"--top {RESULT} {PROJECT} {SCORING}",
    "explain": f"--max-detections --thresholds {RESULT} {PROJECT} {PAIRING}",
    "diagnose": f"--breakdowns {RESULT} {PROJECT} {SCORING}",
    "tune": "--steps --target-precision --max-detections --thresholds --only-predicted-images "
    f"{RESULT} {RESAMPLING} {PROJECT} {JOINING} {CUTTING}",
    "view": f"{VIEWING} {PROJECT} {SCORING}",
    "calibrate": "--report --seed --area --skeleton --sigmas --protocol --gt-format --threads "
    f"{RESULT}",
    "compare": "--on --fail-if-worse --slice "
    f"{RESULT} {MEASURING} {RESAMPLING} {PROJECT} {SCORING} {ANY_RECORDING}",
    "table": "--format --metrics --baseline --percent "
    f"{RESULT} {MEASURING} {RESAMPLING} {PROJECT} {SCORING} {ANY_RECORDING}",
    "gate": f"--tolerance --strict --group-by {RESULT} {PROJECT} {PAIRING} {RECORDING}",
    "report": "--image-dir --baseline --annotator --tune --title --appendix --no-audit --slice "
    f"-v --verbose {OUTPUT} {RESAMPLING} {PROJECT} {SCORING} {ANY_RECORDING}",
    "convert": f"--predictions --gt --recipe {OUTPUT} {PROJECT} {JOINING} {CUTTING}",
    "evaluate-shards": f"--scheduler {RESULT} {LIMITS} {SCORING}",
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
        "gt predictions normalizer pck_threshold size max_error precision group_by slices options"
    ),
    "measure_angles": "gt predictions group_by slices options",
    "tune": "gt predictions steps target_precision resamples seed group_by options",
    "gate": "gt a b tolerance strict group_by options",
    "explain": "gt predictions options",
    "audit": "gt predictions options",
    "evaluate_tracks": "gt predictions size options",
    "screen": "predictions cutoff skeleton image_size pred_format threads",
    "table": (
        "gt predictions more metrics baseline normalizer pck_threshold size "
        "resamples seed group_by options"
    ),
    "view": "gt predictions image_dir port browser block options",
    "check": "gt predictions options",
    "diagnose": "gt predictions options",
    "compare": "gt a b on normalizer pck_threshold size resamples seed group_by slices options",
    "calibrate": "annotations area skeleton sigmas protocol gt_format seed threads",
    "write_report": (
        "gt predictions path image_dir baseline annotators slices title appendix audit tune "
        "resamples seed group_by options"
    ),
    "charts": "result threshold area error",
    "convert": "source path predictions gt recipe options",
    "evaluate_shards": "gt_dir prediction_dir scheduler options",
    "oks": "truths predicted areas sigmas boxes",
    "load_ground_truth": "source format",
    "load_predictions": "source format",
    "Evaluator": "gt options",
    "Skeleton": "keypoints sigmas flip_pairs limbs area root",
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
    "Screening": "frame_row frame_rows pick poses_at save_pictures scalars skeleton to_dict",
    "TrackEvaluation": "poses_at scalars switch_rows to_dict",
    "Viewer": "close wait",
    "Angles": "to_dict",
    "Gate": "to_dict",
    "Tuning": "to_dict",
    "Recipe": "apply load save",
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
ALIGNMENTS = "none rigid root scale procrustes"
TIMES = "rate lag best_lag lags"
UNITS = "unit_kind units labelled_units"
DIFFERENCE = "a b difference low high undefined verdict"
TRACKS = "HOTA DetA AssA LocA MOTA IDF1 switches fragmentations"
PAIR = "gt.json model_a.json"
# For each command, the keys at a path into its JSON. A star stands for the first entry.
KEYS = {
    f"evaluate {PAIR} --match-threshold 0.5 --sigma-sweep --slice area=9000": {
        "": "metrics per_category slices score_threshold sigma_sweep",
        "metrics": COCO,
        "settings": SETTINGS,
        "slices area *": f"metrics intervals {UNITS}",
        "score_threshold": "score precision recall f1",
        "sigma_sweep *": f"scale {COCO}",
    },
    f"evaluate {PAIR} --sigmas 0.5": {"warnings *": "code message severity count examples"},
    "evaluate project": {
        "runs *": "name cutoff cutoffs held_out splits",
        "runs * splits": "train test",
        "runs * splits test": "images metrics pixel_error pixel_error_confident capped_error "
        f"error_cap intervals per_video {UNITS}",
        "best *": "run split view metric error_cap beyond_chance rivals",
        "best * rivals *": f"run {DIFFERENCE} p_value paired shared_images",
    },
    f"check {PAIR}": {"": "errors"},
    f"diagnose {PAIR} --breakdowns": {
        "": "metrics thresholds steps area_ranges keypoints ap cumulative isolated keypoint_gain "
        "mirrored per_category",
        "ap_lost": ERRORS,
        "counts": "good jitter inversion swap miss",
        "breakdowns": "localization scoring false_positives false_negatives occlusion size",
        "breakdowns *": "table worst",
    },
    f"compare {PAIR} model_b.json --slice area=9000 --resamples 200": {
        "": "verdict verdict_on missing_images confidence resamples seed per_category slices "
        "pixels_per_keypoint pixels_per_category paired",
        "decisive": DIFFERENCE,
        "settings": UNITS,
        "metrics AP": f"{DIFFERENCE} a_low a_high b_low b_high",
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
        "": f"{PIXELS} intervals by_visibility per_category per_video cutoffs slices unit "
        "invented invented_points",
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
        "per_video *": "source frames tracks suspect_frames suspect exchanges missing stands_out "
        "jitter jitter_per_keypoint",
        "frames *": "video frame score reasons",
    },
    f"table {PAIR} model_b.json --resamples 200 --baseline model_b": {
        "": "columns",
        "rows *": "name seeds images metrics spread runs marks",
        "rows * differences AP": DIFFERENCE,
    },
    f"evaluate {PAIR} --target-precision 0.9": {"score_threshold": "score precision_low"},
    f"tune {PAIR} --resamples 200": {
        "": "figure before after gain low high verdict images_needed score_threshold reliability",
        "steps *": "name description advice gain kept",
    },
    f"gate {PAIR} model_b.json": {
        "": "verdict",
        "checks *": "name description a b change low high tolerance passed sure keypoint images",
    },
    "distances motion/markers.trc motion/markerless.trc": {
        "": f"align unit {TIMES} error error_median error_p90 error_x error_y error_z coverage "
        "capped_error pck auc velocity_error acceleration_error instances per_video",
        "errors": ALIGNMENTS,
        "intervals": f"error capped_error {ALIGNMENTS}",
        "per_keypoint *": "error coverage offset offset_axes scatter axes",
    },
    "angles motion/reference motion/estimate": {
        "": f"unit intervals {TIMES}",
        "metrics": "rmse mae coverage capped_error",
        "angles *": "rmse mae bias limits rmse_without_bias correlation range_error coverage "
        "capped_error frames intervals",
        "per_trial *": "frames rmse mae coverage capped_error angles",
        "lags *": "trial rate lag best_lag",
    },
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
        kind = getattr(posegauge, name)
        every = methods.split() + (["save", "to_frame"] if issubclass(kind, Result) else [])
        assert [method for method in every if not callable(getattr(kind, method, None))] == []


def test_the_keywords_are_the_flags():
    keywords = {
        flag[2:].replace("-", "_")
        for flag in f"{PROJECT} {SCORING} {ANY_RECORDING}".replace("range", "ranges").split()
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
