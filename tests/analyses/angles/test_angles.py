import json
import pickle

import numpy as np
import pytest

import posegauge
from tests.recordings import moving, table, trc
from tests.support import codes, read, refusal, run

TIMES = np.arange(200) / 50
CURVE = 40 + 30 * np.sin(TIMES**1.5)


def test_the_figures_equal_the_golden_ones(shared):
    for case in read(shared / "golden" / "motion.json")["angles"]:
        files = (shared / "data" / "motion" / name for name in case["files"])
        document = json.loads(run("angles", *files, *case["args"], "--json").stdout)
        assert document["lag"] == 0
        for name, figures in case["angles"].items():
            for key, value in figures.items():
                assert document["angles"][name][key] == pytest.approx(value, abs=1e-4)


def test_every_figure_by_hand(tmp_path):
    reference = table(tmp_path / "a.csv", frame=range(5), knee=[10, 20, 30, 40, 50])
    estimate = table(tmp_path / "b.csv", frame=range(5), knee=[12, 20, 34, 46, ""])
    knee = posegauge.measure_angles(reference, estimate, unit="deg").angles["knee"]
    deviation = np.sqrt(20 / 3)
    assert knee["limits"] == pytest.approx([3 - 1.96 * deviation, 3 + 1.96 * deviation])
    expected = {
        "rmse": np.sqrt(14),
        "mae": 3,
        "bias": 3,
        "rmse_without_bias": np.sqrt(5),
        "correlation": 580 / np.sqrt(500 * 680),
        "range_error": 4,
        "coverage": 0.8,
        "capped_error": (12 + 45) / 5,
    }
    assert {key: knee[key] for key in expected} == pytest.approx(expected)


def test_angles_that_pass_180_degrees(tmp_path):
    def around(angles):
        return (angles + 180) % 360 - 180

    reference = table(tmp_path / "a.csv", time=TIMES, turn=around(150 + 20 * TIMES))
    between = TIMES[:-1] + 0.01
    estimate = table(tmp_path / "b.csv", time=between, turn=around(153 + 20 * between))
    turn = posegauge.measure_angles(reference, estimate, unit="deg", lag=0).angles["turn"]
    found = [turn[key] for key in ("rmse", "bias", "correlation", "range_error")]
    assert found == pytest.approx([3, 3, 1, 0], abs=1e-6)


def test_a_table_without_a_unit_is_in_radians_only_if_both_are_small(tmp_path):
    for scale, bias in ((np.pi / 180, 2), (1, 2)):
        sides = [table(tmp_path / f"{n}.csv", time=TIMES, a=scale * (CURVE + n)) for n in (0, 2)]
        result = posegauge.measure_angles(*sides)
        assert result.angles["a"]["bias"] == pytest.approx(bias)
        assert codes(result.warnings) == {"unit-assumed"}


def test_columns_pair_by_name_and_never_by_position(tmp_path):
    reference = table(tmp_path / "a.csv", time=TIMES, RKnee=CURVE, hip=CURVE)
    estimate = table(tmp_path / "b.csv", time=TIMES, knee_r=CURVE + 1, ankle=CURVE)
    assert list(posegauge.measure_angles(reference, estimate).angles) == ["RKnee"]
    mapped = posegauge.measure_angles(
        reference, estimate, keypoint_map={"ankle": "hip"}, angle="hip"
    )
    assert (list(mapped.angles), mapped.metrics["rmse"]) == (["hip"], pytest.approx(0))


def test_an_angle_in_2d_images():
    names = ["hip", "knee", "ankle"]
    labels = [[[10, 10], [10, 50], [50, 50]], [[10, 10], [10, 50], [10, 90]]]
    found = [[[10, 10], [10, 50], [50, 90]], [[10, 50], [10, 50], [10, 90]]]
    gt = posegauge.GroundTruth.from_arrays([1, 2], labels, keypoint_names=names)
    result = posegauge.measure_angles(gt, posegauge.Predictions.from_arrays([1, 2], found, [1, 1]))
    # A segment without a length has no direction.
    assert (result.angles["knee"]["bias"], result.metrics["coverage"]) == (pytest.approx(45), 0.5)
    assert result.angles["knee"]["range_error"] is None


@pytest.mark.parametrize(
    ("preset", "count", "name", "keypoints"),
    [
        ("coco", 8, "left_knee", ["left_hip", "left_knee", "left_ankle"]),
        ("h36m17", 8, "right_knee", ["right_hip", "right_knee", "right_foot"]),
        ("lsp14", 8, "left_elbow", ["lshoulder", "lelbow", "lwrist"]),
        ("mediapipe33", 10, "left_ankle", ["left_knee", "left_ankle", "left_foot_index"]),
        ("freihand21", 25, "thumb2", ["thumb1", "thumb2", "thumb3"]),
    ],
)
def test_the_usual_angles_of_a_skeleton(tmp_path, preset, count, name, keypoints):
    np.save(
        path := tmp_path / "a.npy",
        moving(TIMES[:3], len(posegauge.Skeleton.preset(preset).keypoints)),
    )
    angles = posegauge.measure_angles(path, path, skeleton=preset).angles
    assert (len(angles), angles[name]["keypoints"]) == (count, keypoints)


def test_unknown_joints_and_keypoints_are_refused(tmp_path):
    path = trc(tmp_path / "a.trc", moving(TIMES), names=list("abcdef"))
    assert refusal(posegauge.measure_angles, path, path).code == "angles-missing"
    assert "'z'" in str(refusal(posegauge.measure_angles, path, path, angle="j=a,b,z"))
    assert refusal(posegauge.measure_angles, path, path, angle="j=a,b").code == "option-invalid"


def test_the_lag_follows_the_angles_whatever_the_scale(tmp_path):
    reference = trc(tmp_path / "a.trc", moving(TIMES), 50)
    estimate = trc(tmp_path / "b.trc", 3 * moving(TIMES + 0.4), 50)
    for sources in ((reference, estimate), (posegauge.load(reference, estimate),)):
        result = posegauge.measure_angles(*sources)
        assert (result.lag, result.metrics["rmse"]) == (0.4, pytest.approx(0, abs=1e-6))


def test_an_opposite_sign_is_named(tmp_path):
    sides = [table(tmp_path / f"{n}.csv", time=TIMES, knee=n * CURVE) for n in (1, -1)]
    assert "angles-opposite" in codes(posegauge.measure_angles(*sides, lag=0).warnings)


def test_trials_are_the_units_of_the_intervals(tmp_path):
    offsets = [1, 2, 4, 9]
    for trial, offset in enumerate(offsets):
        table(tmp_path / "a" / f"t{trial}.csv", time=TIMES, knee=CURVE, locked=0 * CURVE)
        table(tmp_path / "b" / f"t{trial}.csv", time=TIMES, knee=CURVE + offset, locked=0 * CURVE)
    result = posegauge.measure_angles(tmp_path / "a", tmp_path / "b", unit="deg", slices="video")
    # Student's t for 3 degrees of freedom.
    reach = 3.182446 * np.std(offsets, ddof=1) / 2
    assert result.angles["knee"]["intervals"]["bias"] == pytest.approx([4 - reach, 4 + reach])
    assert result.metrics["mae"] == pytest.approx(4)
    for parts in (result.per_trial, result.slices["video"]):
        assert [row["rmse"] for row in parts.values()] == pytest.approx(offsets)


def test_participants_in_folders_and_conditions_in_a_column(tmp_path):
    pace = np.where(TIMES < 2, "slow", "fast")
    for name in ("p1/a", "p1/b", "p2/a", "p2/b"):
        table(tmp_path / "a" / f"{name}.csv", time=TIMES, pace=pace, knee=CURVE)
        table(tmp_path / "b" / f"{name}.csv", time=TIMES, knee=CURVE + 1 + (pace == "fast"))
    sides = tmp_path / "a", tmp_path / "b"
    result = posegauge.measure_angles(*sides, lag=0, group_by="folder", slices="pace")
    assert result.settings["units"] == 2
    errors = {value: row["rmse"] for value, row in result.slices["pace"].items()}
    assert errors == pytest.approx({"slow": 1, "fast": 2})


def test_it_is_saved_pickled_and_limited(sample, tmp_path):
    files = sample / "motion" / "markers.trc", sample / "motion" / "markerless.trc"
    result = pickle.loads(pickle.dumps(posegauge.measure_angles(*files)))
    assert result.lag == pytest.approx(0.3, abs=0.01)
    assert [figure.name for figure in result.charts()] == ["angle_curves", "bland_altman"]
    result.save(tmp_path / "a.csv")
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 11
    assert "inverse kinematics" in " ".join(str(result).split())
    assert run("angles", *files, "--fail-over", "left_knee/rmse=1").exit_code == 1
    assert run("angles", *files, "--fail-over", "capped_error=20").exit_code == 0
