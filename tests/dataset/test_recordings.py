"""Pairing two recordings: units, names, time and trials."""

import pickle

import numpy as np
import pytest

import posegauge
from posegauge.analyses.angles.api import paired_for
from posegauge.dataset.loading import load_models
from posegauge.model.needs import TWO_MODELS
from tests.recordings import NAMES, labelled, moving, npy, predicted, table, text, trc
from tests.support import codes, refusal, run

TIMES = np.arange(300) / 100
TURN = np.array([[0.8, 0.6, 0], [0, 0, 1], [0.6, -0.8, 0]])


@pytest.fixture
def reference(tmp_path):
    return trc(tmp_path / "markers.trc", moving(TIMES))


def test_the_reference_is_interpolated_at_the_estimates_times(tmp_path):
    line = np.array([[1.0, 2, 3], [4, 0, -5]]) * (1 + TIMES[:, None, None])
    reference = trc(tmp_path / "a.trc", line, names=["a", "b"])
    estimate = trc(tmp_path / "b.trc", np.ones((120, 2, 3)), 30, ["b", "a"], "m")
    data = posegauge.load(reference, estimate, lag=0)
    # The rounded times follow the rate, and the last 30 frames lie beyond the reference.
    times = np.arange(90) / 30
    assert data.frames.times == pytest.approx(times)
    assert labelled(data) == pytest.approx(line[0] * (1 + times[:, None, None]))
    assert (data.unit, data.timing.rate, set(predicted(data).ravel())) == ("mm", 30, {1000})


def test_nothing_is_interpolated_across_a_gap(tmp_path):
    points = moving(TIMES)
    points[200, 0] = np.nan
    reference = trc(tmp_path / "a.trc", points, frames=[*range(100), *range(110, 300)])
    data = posegauge.load(reference, trc(tmp_path / "b.trc", points, start=0.005), lag=0)
    times = data.frames.times[data.categories[0].truths.images]
    assert len(times) == 299 - 11
    assert not ((times > 0.99) & (times < 1.1)).any()
    assert times[np.isnan(labelled(data)[:, 0, 0])] == pytest.approx([1.995, 2.005])


def test_frames_that_the_estimate_skips_count_as_missed(reference, tmp_path):
    estimate = trc(tmp_path / "b.trc", moving(TIMES), frames=[*range(100), *range(130, 300)])
    assert posegauge.measure_distances(reference, estimate).coverage == pytest.approx(0.9)


@pytest.mark.parametrize(("lag", "start"), [(0.37, 0), (-0.8, 0.5), (1000.25, -1000)])
def test_another_clock_rate_unit_and_axes_need_no_option(reference, tmp_path, lag, start):
    seen = moving(np.arange(66) / 30 + start + lag) @ TURN.T / 1000 + 2
    estimate = trc(tmp_path / "b.trc", seen, 30, unit="m", start=start)
    result = posegauge.measure_distances(reference, estimate)
    assert result.dataset.timing.lag == pytest.approx(lag, abs=1e-3)
    assert result.errors["rigid"] < 0.5
    assert "lag-applied" in codes(result.warnings)
    assert "lag-ambiguous" not in codes(result.warnings)


def test_a_small_lag_is_shown_and_not_applied(reference, tmp_path):
    noise = np.random.default_rng(1).normal(0, 15, (300, 6, 3))
    data = posegauge.load(reference, trc(tmp_path / "b.trc", moving(TIMES + 0.03) + noise))
    assert (data.timing.lag, data.warnings) == (0, ())
    assert data.timing.best_lag == pytest.approx(0.03, abs=0.005)


def test_a_given_lag_is_kept_and_the_best_still_found(reference, tmp_path):
    estimate = trc(tmp_path / "b.trc", moving(TIMES + 0.2))
    timing = posegauge.load(reference, estimate, lag=0.1).timing
    assert (timing.lag, timing.best_lag) == (0.1, 0.2)
    assert refusal(posegauge.load, reference, estimate, lag=9).code == "no-overlap"


def test_a_movement_that_repeats_has_two_lags_alike(tmp_path):
    times = np.arange(500) / 100
    reference = table(tmp_path / "a.csv", time=times, knee=30 * np.sin(2 * np.pi * times))
    noise = np.random.default_rng(0).normal(0, 1, 500)
    late = table(tmp_path / "b.csv", time=times, knee=30 * np.sin(2 * np.pi * times + 2) + noise)
    data = posegauge.load(reference, late, unit="deg")
    assert codes(data.warnings) >= {"lag-applied", "lag-ambiguous"}
    assert data.timing.lag % 1 == pytest.approx(1 / np.pi, abs=0.005)
    itself = posegauge.load(reference, reference, unit="deg")
    assert (itself.timing.best_lag, itself.warnings) == (0, ())


def noisy(times=TIMES, seed=0):
    return moving(times) + np.random.default_rng(seed).normal(0, 5, (len(times), 6, 3))


def test_a_short_estimate_misses_the_rest_alone_and_beside_others(reference, tmp_path):
    whole, half = trc(tmp_path / "a.trc", noisy()), trc(tmp_path / "b.trc", noisy()[:150])
    alone = posegauge.load(reference, half)
    assert posegauge.measure_distances(alone).coverage == 0.5
    assert "overlap-partial" in codes(alone.warnings)
    late = trc(tmp_path / "c.trc", noisy(), frames=range(75, 300))
    assert posegauge.measure_distances(reference, late).coverage == 0.75
    assert posegauge.measure_distances(reference, half, only_predicted_images=True).coverage == 1
    for sources in ((reference, [whole, half]), (posegauge.load(reference, whole), [alone])):
        both = load_models(*sources, {}, TWO_MODELS)
        assert [posegauge.measure_distances(data).coverage for data in both] == [1, 0.5]


@pytest.mark.parametrize("lag", [0.5, -0.5])
def test_a_system_that_was_started_apart_misses_only_what_it_drops(reference, tmp_path, lag):
    points = noisy(TIMES + lag)
    whole, cut = trc(tmp_path / "a.trc", points), trc(tmp_path / "b.trc", points[:200])
    alone = [posegauge.measure_distances(reference, own, lag=lag) for own in (whole, cut)]
    assert [own.coverage for own in alone] == [1, 0.8 if lag > 0 else 0.6]
    both = load_models(reference, [whole, cut], {"lag": lag}, TWO_MODELS)
    capped = [posegauge.measure_distances(data).metrics["capped_error"] for data in both]
    assert capped == pytest.approx([own.metrics["capped_error"] for own in alone])


def test_an_estimate_gains_nothing_by_a_lower_rate(reference, tmp_path):
    full = trc(tmp_path / "a.trc", noisy())
    thinned = trc(tmp_path / "b.trc", noisy()[::5], 20)
    both = load_models(reference, [full, thinned], {}, TWO_MODELS)
    assert predicted(both[0]) == pytest.approx(predicted(both[1]))
    assert [len(data.images) for data in both] == [60, 60]
    assert "clocks-differ" in codes(both[0].warnings)
    sparse = trc(tmp_path / "c.trc", noisy()[::20], 5)
    both = load_models(reference, [full, sparse], {}, TWO_MODELS)
    assert [posegauge.measure_distances(data).coverage for data in both] == [1, 0.05]


def test_estimates_out_of_phase_meet_on_the_references_clock(reference, tmp_path):
    files = [
        trc(tmp_path / f"{start}.trc", moving(np.arange(75) / 25 + start), 25, start=start)
        for start in (0, 0.02)
    ]
    for data in load_models(reference, files, {"lag": 0}, TWO_MODELS):
        assert data.frames.times == pytest.approx(TIMES[2:297])
        assert posegauge.measure_distances(data).coverage == 1


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (lambda points: points * [1, 1, -1], "mirror-image"),
        (lambda points: points[:, [3, 4, 5, 0, 1, 2]], "left-right-exchanged"),
        (lambda points: points / 1000, "unit-differs"),
    ],
)
def test_a_faulty_estimate_gets_its_true_lag(tmp_path, fault, code):
    def walking(times):
        return moving(times) + times[:, None, None] * [1300, 0, 0]

    reference = trc(tmp_path / "a.trc", walking(TIMES))
    estimate = trc(tmp_path / "b.trc", fault(walking(TIMES[::4] + 0.3)), 25)
    result = posegauge.measure_distances(reference, estimate)
    assert result.dataset.timing.lag == pytest.approx(0.3, abs=0.003)
    assert code in codes(result.warnings)


def test_half_a_stride_does_not_hide_exchanged_sides_from_the_angles(tmp_path):
    def legs(times):
        """The right leg does what the left did half a second before, with a slight limp."""
        points = np.zeros((len(times), 6, 3)) + [[0, y, 900] for y in (100, -100) for _ in range(3)]
        for first, delay, limp in ((0, 0, 1), (3, 0.5, 0.9)):
            swing = 0.5 * np.sin(2 * np.pi * (times - delay))
            for joint, angle in ((first + 1, swing), (first + 2, swing - limp * (0.6 + swing))):
                step = np.c_[np.sin(angle), 0 * angle, -np.cos(angle)]
                points[:, joint] = points[:, joint - 1] + 430 * step
        return points + np.sin(times)[:, None, None] * [500, 0, 0]

    reference = trc(tmp_path / "a.trc", legs(TIMES))
    seen = legs(TIMES + 0.2) + np.random.default_rng(0).normal(0, 25, (300, 6, 3))
    result = posegauge.measure_angles(
        reference, trc(tmp_path / "b.trc", seen, names=NAMES[3:] + NAMES[:3])
    )
    assert result.lag % 1 == pytest.approx(0.2, abs=0.02)
    assert "left-right-exchanged" in codes(result.warnings)


def test_poses_centred_on_the_hips_are_judged_from_the_root(tmp_path):
    reference = trc(tmp_path / "a.trc", moving(TIMES) + TIMES[:, None, None] * [1300, 0, 0])
    poses = moving(TIMES[::4] + 0.3)
    centred = trc(tmp_path / "b.trc", poses - poses[:, [0, 3]].mean(axis=1, keepdims=True), 25)
    result = posegauge.measure_distances(reference, centred)
    assert result.align == "root"
    both = load_models(reference, [reference, centred], {}, TWO_MODELS)
    assert [posegauge.measure_distances(data).align for data in both] == ["rigid", "rigid"]
    assert result.dataset.timing.lag == pytest.approx(0.3, abs=0.003)


def test_angles_of_opposite_sign_get_no_lag_that_hides_it(tmp_path):
    knee = 25 * np.sin(3 * TIMES) + 9 * np.sin(7.3 * TIMES)
    reference = table(tmp_path / "a.csv", time=TIMES, knee=knee, hip=knee / 5)
    estimate = table(tmp_path / "b.csv", time=TIMES, knee=-knee, hip=knee / 5)
    result = posegauge.measure_angles(reference, estimate, unit="deg")
    assert (result.lag, codes(result.warnings)) == (0, {"angles-opposite"})


def test_a_bias_near_half_a_turn_keeps_its_limits(tmp_path):
    knee, offsets = 25 * np.sin(3 * TIMES), np.tile([177, 181], 150)
    reference = table(tmp_path / "a.csv", time=TIMES, knee=knee)
    estimate = table(tmp_path / "b.csv", time=TIMES, knee=knee + offsets)
    row = posegauge.measure_angles(reference, estimate, unit="deg", lag=0).angles["knee"]
    assert (row["bias"], row["mae"], row["rmse_without_bias"]) == pytest.approx((179, 178, 2))


def test_a_trial_without_an_estimate_weighs_like_the_others(tmp_path):
    for name in ("sit", "walk"):
        trc(tmp_path / "mocap" / f"{name}.trc", moving(TIMES))
    trc(tmp_path / "video" / "walk.trc", moving(TIMES[::4]), 25)
    assert posegauge.measure_distances(tmp_path / "mocap", tmp_path / "video").coverage == 0.5


def test_mapped_markers_have_the_usual_angles_and_root(reference, tmp_path):
    markers = ["LHJC", "LKJC", "LANK", "RHJC", "RKJC", "RANK"]
    lab = trc(tmp_path / "lab.trc", moving(TIMES), names=markers)
    pairs = dict(zip(NAMES, markers, strict=True))
    angles = posegauge.measure_angles(lab, reference, keypoint_map=pairs)
    assert angles.angles["left_knee"]["keypoints"] == markers[:3]
    assert posegauge.measure_distances(lab, reference, keypoint_map=pairs).errors["root"] == 0


@pytest.mark.parametrize("turn", [1, -1])
def test_the_foot_of_h36m_is_the_ankle_of_smpl(tmp_path, turn):
    h36m, smpl = (list(posegauge.Skeleton.preset(n).keypoints) for n in ("h36m17", "smpl24"))
    body, other = moving(TIMES[:9], 24), {"root": "pelvis"}
    other |= {f"{side}_foot": f"{side}_ankle" for side in ("left", "right")}
    places = [smpl.index(own) if (own := other.get(name, name)) in smpl else 3 for name in h36m]
    files = (
        trc(tmp_path / "a.trc", body, names=smpl),
        trc(tmp_path / "b.trc", body[:, places], names=h36m),
    )
    data = posegauge.load(*files[::turn])
    assert len(data.keypoints["instance"]) == 14
    assert predicted(data) == pytest.approx(labelled(data))


@pytest.mark.parametrize("root", [[14], [8, 11]])
@pytest.mark.parametrize("in_python", [False, True])
def test_a_joint_at_the_origin_throughout_is_absent_and_the_root_is_not(tmp_path, root, in_python):
    points = moving(TIMES[:20], 17)
    points[:, root] /= 10
    points -= points[:, root].mean(axis=1, keepdims=True)
    found = points * 1.01
    found[:, 4] = 0
    sides = npy(tmp_path / "a.npy", points), npy(tmp_path / "b.npy", found)
    if in_python:
        sides = (
            posegauge.GroundTruth.from_arrays(range(20), points, dimensions=3),
            posegauge.Predictions.from_arrays(range(20), found, None, dimensions=3),
        )
    result = posegauge.measure_distances(*sides)
    assert result.coverage == pytest.approx(16 / 17)
    assert result.errors["procrustes"] == pytest.approx(0, abs=1e-6)
    assert "zeros-absent" in codes(result.warnings)


def test_clips_are_not_people(tmp_path):
    clips = moving(TIMES).reshape(3, 100, 6, 3)
    files = npy(tmp_path / "a.npy", clips), npy(tmp_path / "b.npy", clips[:, ::-1])
    result = posegauge.measure_distances(*files)
    assert result.errors["none"] == pytest.approx(
        np.linalg.norm(clips - clips[:, ::-1], axis=3).mean()
    )
    assert "clips-assumed" in codes(result.warnings)


@pytest.mark.parametrize("command", ["distances", "angles"])
def test_a_limit_counts_the_keypoints_that_an_estimate_lacks(reference, tmp_path, command):
    whole = trc(tmp_path / "a.trc", noisy())
    fewer = trc(tmp_path / "b.trc", noisy()[:, :5], names=NAMES[:5])
    runs = (run(command, reference, own, "--fail-under", "coverage=0.9") for own in (whole, fewer))
    assert [own.exit_code for own in runs] == [0, 1]


def test_figures_of_angles_are_compared_at_the_lag_of_the_angles(reference, tmp_path):
    estimate = trc(tmp_path / "a.trc", noisy(TIMES + 0.2) + np.sin(TIMES)[:, None, None] * 200)
    loaded = load_models(reference, [estimate, estimate], {}, TWO_MODELS)
    lag = posegauge.measure_angles(reference, estimate).lag
    assert [data.timing.lag for data in paired_for(["left_knee/rmse"], loaded)] == [lag, lag]
    assert paired_for(["rmse", "root"], loaded)[0].timing.lag != lag


def test_a_dataset_is_joined_anew_from_what_was_read(reference, tmp_path):
    estimate = npy(tmp_path / "b.npy", moving(np.arange(60) / 30) / 10)
    data = pickle.loads(pickle.dumps(posegauge.load(reference, estimate, unit="m", rate=30, lag=1)))
    again = posegauge.load(data, unit="cm", lag=0)
    assert predicted(again) == pytest.approx(labelled(again)[:60], abs=0.1)
    assert posegauge.measure_distances(again).dataset is again


def test_a_unit_is_never_guessed(reference, tmp_path):
    metres = npy(tmp_path / "b.npy", moving(TIMES) / 1000)
    assert refusal(posegauge.load, reference, metres).code == "unit-missing"
    assert posegauge.load(metres, metres).unit is None
    for first, unit in ((reference, "Meters"), (npy(tmp_path / "a.npy", moving(TIMES)), "mm,m")):
        data = posegauge.load(first, metres, unit=unit)
        assert predicted(data) == pytest.approx(labelled(data))
    assert codes(posegauge.load(reference, reference, unit="m").warnings) == {"unit-unused"}
    assert refusal(posegauge.load, metres, metres, unit="deg").code == "option-invalid"


def test_arrays_in_python_are_converted_too():
    points, ids = moving(TIMES[:4]), [3, 5, 6, 9]
    truth = posegauge.GroundTruth.from_arrays(ids, points, dimensions=3, unit="mm")
    found = posegauge.Predictions.from_arrays(ids, points / 10, None, dimensions=3, unit="cm")
    assert posegauge.measure_distances(truth, found).errors["none"] == pytest.approx(0, abs=1e-9)


def test_arrays_in_python_need_a_rate_beside_a_recording_of_another_length(reference):
    points = moving(TIMES[::2])
    found = posegauge.Predictions.from_arrays(range(150), points, None, dimensions=3, unit="mm")
    assert refusal(posegauge.load, reference, found).code == "rate-missing"
    assert labelled(posegauge.load(reference, found, rate=50)) == pytest.approx(points)


def test_an_infinite_value_is_refused_before_it_is_interpolated(reference, tmp_path):
    points = moving(TIMES)
    points[3, 2, 2] = np.inf
    wrong = trc(tmp_path / "b.trc", points)
    assert "frame 4 has an infinite" in str(refusal(posegauge.load, wrong, reference))


def test_arrays_are_paired_by_position_unless_their_rates_differ(tmp_path):
    fast = npy(tmp_path / "a.npy", moving(TIMES))
    slow = npy(tmp_path / "b.npy", moving(TIMES[::2]))
    assert refusal(posegauge.load, fast, slow).code == "frame-count"
    assert refusal(posegauge.load, fast, fast, lag=1).code == "rate-missing"
    same = posegauge.load(fast, fast, rate=50).timing
    assert (same.in_time, same.rate) == (False, 50)
    data = posegauge.load(fast, slow, rate="100,50")
    assert predicted(data) == pytest.approx(labelled(data))


def test_17_joints_name_no_preset(tmp_path):
    points = npy(tmp_path / "a.npy", moving(TIMES, 17))
    assert posegauge.load(points, points).keypoints["instance"][1] == "1"
    for preset, second in (("h36m17", "right_hip"), ("h36m17_spin", "lhip")):
        assert posegauge.load(points, points, skeleton=preset).keypoints["instance"][1] == second
    assert refusal(posegauge.load, points, points, skeleton="lsp14").code == "skeleton-mismatch"


def test_a_skeleton_file_for_3d_needs_no_sigmas(tmp_path):
    points = npy(tmp_path / "a.npy", moving(TIMES, 3))
    file = text(tmp_path / "s.json", '{"keypoints": ["a", "b", "c"], "root": ["b", "c"]}')
    skeleton = posegauge.load(points, points, skeleton=file).categories[0].skeleton
    assert (skeleton.keypoints, skeleton.root) == (("a", "b", "c"), (1, 2))


def test_mediapipes_hand_pairs_with_freihands(tmp_path):
    points, names = moving(TIMES[:9], 21), posegauge.Skeleton.preset("mediapipe-hand21").keypoints
    estimate = trc(tmp_path / "b.trc", points[:, ::-1], names=names[::-1])
    data = posegauge.load(
        npy(tmp_path / "a.npy", points), estimate, skeleton="freihand21", unit="mm"
    )
    assert predicted(data) == pytest.approx(points)


def test_a_skeleton_names_an_array_beside_markers(reference, tmp_path):
    joints = np.zeros((300, 14, 3)) + 7
    joints[:, [3, 4, 5, 2, 1, 0]] = moving(TIMES)
    estimate = npy(tmp_path / "b.npy", joints)
    assert refusal(posegauge.load, reference, estimate, unit="mm").code == "keypoint-count"
    data = posegauge.load(reference, estimate, unit="mm", skeleton="lsp14")
    assert predicted(data) == pytest.approx(labelled(data))


def test_names_pair_across_spellings_and_never_by_position(reference, tmp_path):
    spelled = ["RANKLE", "rknee", "hip_r", "LEFT_ANKLE", "l_knee", "LHip"]
    data = posegauge.load(reference, trc(tmp_path / "b.trc", moving(TIMES)[:, ::-1], names=spelled))
    assert predicted(data) == pytest.approx(labelled(data))
    strangers = trc(tmp_path / "c.trc", moving(TIMES), names=list("abcdef"))
    assert refusal(posegauge.load, reference, strangers).code == "skeleton-mismatch"


@pytest.mark.parametrize(
    "line",
    [
        "pelvis, left_hip + right_hip",
        "pelvis;left_hip;right_hip",
        "pelvis = mean(left_hip, right_hip)",
        "left_hip+right_hip -> pelvis",
        '{"pelvis": ["left_hip", "right_hip"], "KneeJoint": "left_knee"}',
    ],
)
def test_a_keypoint_map_defines_a_mean_of_markers(reference, tmp_path, line):
    points = moving(TIMES)
    centres = np.stack([(points[:, 0] + points[:, 3]) / 2, points[:, 1]], axis=1)
    estimate = trc(tmp_path / "b.trc", centres, names=["pelvis", "KneeJoint"])
    rest = "" if line[0] == "{" else "\nKneeJoint, left_knee\n"
    data = posegauge.load(reference, estimate, keypoint_map=text(tmp_path / "map.txt", line + rest))
    assert data.keypoints["instance"] == ("left_knee", "pelvis")
    assert predicted(data) == pytest.approx(labelled(data))


def test_a_mean_with_a_misspelt_marker_is_reported(reference):
    data = posegauge.load(reference, reference, keypoint_map={"left_hip": ["left_knee", "typo"]})
    assert "keypoint-map-unused" in codes(data.warnings)


def test_trials_are_paired_by_name_each_with_its_own_lag(tmp_path):
    for number in (1, 2, 10, 11):
        trc(tmp_path / "mocap" / f"walk{number}_markers.trc", moving(TIMES, seed=number))
    for number in (1, 2, 10):
        late = moving(TIMES + number / 20, seed=number)[:, ::-1] / 1000
        trc(tmp_path / "video" / f"walk{number}_filtered.trc", late, names=NAMES[::-1], unit="m")
    text(tmp_path / "video" / "walk1.mot", "time\tknee\n0\t1\n")
    data = posegauge.load(tmp_path / "mocap", tmp_path / "video")
    lags = {trial.trial.split("_")[0]: trial.lag for trial in data.timing.trials}
    assert lags == {"walk1": 0.05, "walk2": 0.1, "walk10": 0.5, "walk11": None}
    assert "trial-without-estimate" in codes(data.warnings)
    result = posegauge.measure_distances(data)
    assert result.errors["none"] == pytest.approx(0, abs=1e-6)
    assert result.coverage == pytest.approx(835 / 1135)
    assert result.settings["unit_kind"] == "trial"


def test_folders_of_arrays_in_two_units(tmp_path):
    for folder, scale in (("a", 1), ("b", 1000)):
        (tmp_path / folder).mkdir()
        for action in ("sit", "walk"):
            npy(tmp_path / folder / f"{action}.npy", moving(TIMES[: len(action)]) / scale)
    data = posegauge.load(tmp_path / "a", tmp_path / "b", unit="mm,m")
    assert (data.frames.videos, data.unit) == (("sit", "walk"), "mm")
    assert predicted(data) == pytest.approx(labelled(data))


def test_people_are_followed_by_their_tracks_between_frames(tmp_path):
    def both(times):
        return np.stack([moving(times), moving(times, seed=1) + 3000], axis=1)

    reference = npy(tmp_path / "a.npy", both(TIMES))
    estimate = npy(tmp_path / "b.npy", both(np.arange(90) / 30)[:, ::-1])
    result = posegauge.measure_distances(reference, estimate, rate=(100, 30))
    assert (result.coverage, result.dataset.timing.lag) == (1, 0)
    assert (len(result.dataset.truth), result.errors["none"] < 0.1) == (180, True)


def test_trials_of_other_names_are_refused(tmp_path):
    for name in ("a/walk1", "a/walk2", "b/run1", "b/run2"):
        trc(tmp_path / f"{name}.trc", moving(TIMES[:9]))
    assert refusal(posegauge.load, tmp_path / "a", tmp_path / "b").code == "trials-differ"


def test_what_needs_an_image_names_the_alternative(reference, tmp_path):
    angles = table(tmp_path / "a.csv", time=TIMES, knee=TIMES * 20)
    for analysis in (posegauge.diagnose, posegauge.audit):
        assert "measure_distances" in str(refusal(analysis, reference, reference))
        assert "measure_angles" in str(refusal(analysis, angles, angles))
    assert refusal(posegauge.measure_distances, angles, angles).code == "angles-not-points"
    assert refusal(posegauge.load, reference, angles).code == "dimensions-differ"


@pytest.mark.parametrize(("rate", "start"), [(40, 0), (25, 0.02)])
def test_an_interpolated_estimate_keeps_its_noise(tmp_path, rate, start):
    random = np.random.default_rng(0)
    reference = trc(tmp_path / "markers.trc", moving(np.arange(1000) / 100))
    estimates = []
    for name, own, first in (("a.trc", 25, 0), ("b.trc", rate, start)):
        points = moving(first + np.arange(10 * own) / own)
        noisy = points + random.normal(0, 20, points.shape)
        estimates.append(trc(tmp_path / name, noisy, own, start=first))
    for data in load_models(reference, estimates, {"lag": 0}, TWO_MODELS):
        errors = predicted(data) - moving(data.frames.times[data.categories[0].poses.images])
        assert np.nanstd(errors) == pytest.approx(20, rel=0.04)
