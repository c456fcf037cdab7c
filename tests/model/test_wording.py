"""Warnings are merged and ordered, and Python users read keywords."""

import pytest

import posegauge
from posegauge.model.keywords import for_the_reader
from posegauge.model.problems import Problem
from posegauge.model.warnings import merged, of_run
from tests.support import control, refusal, run, write


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("Use --area box or --area keypoints.", 'Use area="box" or area="keypoints".'),
        ("Use --max-detections 30 or more.", "Use max_detections=30 or more."),
        ("Give --skeleton or --sigmas.", "Give skeleton= or sigmas=."),
        ("--oks-nms needs sigmas.", "oks_nms= needs sigmas."),
        ("Use --only-predicted-images there.", "Use only_predicted_images=True there."),
        ("Try --score keypoint-mean.", 'Try score="keypoint-mean".'),
        ("Say --unit deg,rad, or --lag -0.5.", 'Say unit="deg,rad", or lag=-0.5.'),
        ("Add --slice FIELD.", "Add slices=."),
        ("See 'posegauge distances'.", "See posegauge.measure_distances()."),
        ("Draw it with -o gains.svg.", 'Draw it with save("gains.svg").'),
        ("runs/--best.json: a--b", "runs/--best.json: a--b"),
    ],
)
def test_flags_become_keywords(flags, keywords):
    assert for_the_reader(flags) == keywords


def test_one_refusal_names_a_flag_or_a_keyword(tmp_path):
    gt, results, _ = control()
    results[0]["image_id"] = 987654
    files = write(tmp_path / "gt.json", gt), write(tmp_path / "dt.json", results)
    assert "--ignore-unknown-images" in run("evaluate", *files).stderr
    message = str(refusal(posegauge.evaluate, *files))
    assert "ignore_unknown_images=True" in message and " --" not in message


def test_warnings_are_merged_and_the_worst_comes_first():
    changed, leak = Problem("labels-changed", "Changed."), Problem("training-frames", "Seen.")
    tied = Problem("scores-tied", "Tied.")
    warnings = merged([*of_run([changed], "a"), tied, *of_run([changed, leak], "b"), tied])
    assert [warning.message for warning in warnings] == [
        "'b': Seen.",
        "Tied.",
        "'a': Changed. Likewise for 'b'.",
    ]
    assert merged(warnings) == warnings
    assert warnings[2].to_dict()["alike"] == ["'a': Changed.", "'b': Changed."]
