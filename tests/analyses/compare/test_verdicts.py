"""What must not pass for evidence: a handful of images, and frames that one model leaves out."""

import json

import numpy as np
import pytest
import sleap_io

import posegauge
from tests.support import as_results, beetles, run, write

POSE = np.array([[10.0, 10], [60, 90], [110, 30]])


def good_and_poor(images):
    gt, found = beetles(images)
    poor = {**found, "keypoints": found["keypoints"] + 12}
    return gt, as_results(found), as_results(poor)


@pytest.mark.parametrize("empty", [0, 60])
@pytest.mark.parametrize(
    ("images", "in_ap", "in_pixels"),
    [(1, "inconclusive", "inconclusive"), (2, "inconclusive", "better"), (3, "better", "better")],
)
def test_empty_images_cannot_stand_in_for_labelled_ones(images, in_ap, in_pixels, empty):
    gt, good, poor = good_and_poor(images)
    gt["images"] += [{"id": 100 + n} for n in range(empty)]
    comparison = posegauge.compare(gt, poor, good, resamples=200)
    assert (comparison.verdict, comparison.leaning) == (in_ap, "better")
    assert str(comparison).startswith("No verdict") == (images < 3)
    assert comparison.pixels["capped_error"]["verdict"] == in_pixels


def test_two_groups_give_no_verdict_in_ap():
    gt, good, poor = good_and_poor(12)
    for image in gt["images"]:
        image["file_name"] = f"labels/{'ab'[image['id'] > 2]}/img{image['id']}.png"
    assert posegauge.compare(gt, poor, good, group_by="video").verdict == "inconclusive"
    comparison = posegauge.compare(gt, poor, good, slices="video", resamples=200)
    assert "12 stretches of 2 videos, and holds for these videos only" in comparison.answer()
    verdicts = [row["verdict"] for row in comparison.slices["video"].values()]
    assert verdicts == ["inconclusive", "better"]


@pytest.mark.parametrize("images", [1, 2])
def test_a_drop_on_few_images_still_fails_the_gate(tmp_path, images):
    gt, good, poor = (write(tmp_path / f"{n}.json", c) for n, c in enumerate(good_and_poor(images)))
    done = run("compare", gt, good, poor, "--fail-if-worse")
    assert done.exit_code == 1 and "too few images" in done.stderr
    assert run("compare", gt, poor, good, "--fail-if-worse").exit_code == 0


@pytest.fixture
def frames(tmp_path):
    """40 labelled frames. A lists 30 and finds all; B is as exact, but lists only 20 of those."""
    skeleton = sleap_io.Skeleton(["a", "b", "c"])
    video = sleap_io.Video("synthetic.mp4", open_backend=False)

    def save(name, count, kind, **score):
        shown = [
            sleap_io.LabeledFrame(video, at, [kind.from_numpy(POSE, skeleton=skeleton, **score)])
            for at in range(count)
        ]
        sleap_io.save_slp(sleap_io.Labels(shown), str(tmp_path / name))
        return tmp_path / name

    return (
        save("gt.slp", 40, sleap_io.Instance),
        save("a.slp", 30, sleap_io.PredictedInstance, score=0.9),
        save("b.slp", 20, sleap_io.PredictedInstance, score=0.9),
    )


def test_frames_that_only_b_does_not_list_count_against_it(frames):
    done = run("compare", *frames, "--protocol", "sleap", "--fail-if-worse", "--json")
    document = json.loads(done.stdout)
    assert (done.exit_code, document["verdict"]) == (1, "worse")
    assert [document["metrics"]["AR"][model] for model in "ab"] == pytest.approx([1, 20 / 30])
    assert "Neither model lists 10 labelled frames" in done.stderr


def test_so_they_do_in_finished_results_and_in_a_table(frames):
    gt, a, b = frames
    results = [posegauge.evaluate(gt, model, protocol="sleap") for model in (a, b)]
    assert [result.metrics["AR"] for result in results] == [1, 1]
    assert posegauge.compare(*results, resamples=200).verdict == "worse"
    assert posegauge.compare(*results[::-1], resamples=200).verdict == "inconclusive"
    rows = posegauge.table(gt, [a, b], protocol="sleap", resamples=200).rows
    assert [row["metrics"]["AR"] for row in rows] == pytest.approx([30 / 40, 20 / 40])


def test_frames_that_neither_lists_are_skipped_as_in_sleap(frames):
    gt, a, _ = frames
    comparison = posegauge.compare(gt, a, a, protocol="sleap", resamples=20, group_by="image")
    assert (comparison.metrics["AR"]["b"], comparison.settings["labelled_units"]) == (1, 30)


def test_one_lost_instance_does_not_void_a_gain_from_removing_false_positives():
    gt, found = beetles(60)
    right = as_results(found)
    strays = as_results({**found, "keypoints": found["keypoints"] + 900})[::2]
    comparison = posegauge.compare(gt, right + strays, right[1:], resamples=50)
    assert comparison.pixels["coverage"]["difference"] < 0
    assert comparison.verdict == "better"
    assert posegauge.compare(gt, right[1:], right + strays, resamples=50).verdict == "worse"


def test_a_failure_in_one_piece_of_a_video_fails_the_gate():
    gt, found = beetles(40)
    for image in gt["images"]:
        image |= {"video": "a", "frame": image["id"]}
    failing = found["keypoints"].copy()
    failing[-20:, :, :2] += 30
    comparison = posegauge.compare(gt, found, {**found, "keypoints": failing}, resamples=50)
    assert comparison.leaning == "worse"
