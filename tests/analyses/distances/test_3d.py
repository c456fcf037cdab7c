import json
import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import posegauge
from posegauge.engine.chance import difference
from tests.support import codes, read, refusal, run

NAMES = ["pelvis", "chest", "head"] + [
    f"{side}_{joint}" for side in ("left", "right") for joint in ("hip", "knee", "ankle", "wrist")
]
LEFT = [[110, 0, -40], [120, 30, -480], [120, -20, -900], [300, 120, 50]]
BODY = np.array([[0, 0, 0], [0, -20, 420], [0, 60, 720], *LEFT, *np.multiply(LEFT, [-1, 1, 1])])
EXCHANGED = [0, 1, 2, 7, 8, 9, 10, 3, 4, 5, 6]


def walk(frames=60, seed=0, noise=20):
    """Give a synthetic reference in mm whose joints swing, and a noisy estimate of it."""
    random, times = np.random.default_rng(seed), np.arange(frames)[:, None, None] / 50
    swings = random.normal(0, 110, BODY.shape) * np.sin(7 * times + random.uniform(0, 7, (11, 1)))
    reference = BODY + swings + times * [100, 1200, 0]
    return reference, reference + random.normal(0, noise, reference.shape)


def measured(reference, estimate, images=None, predicted=None, names=NAMES, unit="mm", **options):
    images = range(len(reference)) if images is None else images
    shared = {"keypoint_names": names, "dimensions": 3, "unit": unit}
    gt = posegauge.GroundTruth.from_arrays(images, reference, **shared)
    predicted = images if predicted is None else predicted
    found = posegauge.Predictions.from_arrays(predicted, estimate, None, **shared)
    return posegauge.measure_distances(gt, found, **options)


def table(path, points, rate=50, people=None):
    """Write (frame, person, K, 3) or (frame, K, 3) points as a plain table with times."""
    header = ["time", *(f"{name}_{axis}" for name in NAMES for axis in "xyz")]
    lines = [",".join(header + ["individual"] * bool(people))]
    for frame, poses in enumerate(points if people else points[:, None]):
        for person, pose in enumerate(poses):
            cells = ["" if np.isnan(v) else repr(v) for v in (frame / rate, *pose.ravel().tolist())]
            lines.append(",".join(cells + ([people[person]] if people else [])))
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines))
    return path


def fitted(estimate, reference, scaled):
    """Umeyama's fit by SciPy, on the points that both sides have."""
    shared = ~np.isnan(estimate + reference).any(axis=1)
    start, end = estimate[shared].mean(axis=0), reference[shared].mean(axis=0)
    turn, _ = Rotation.align_vectors(reference[shared] - end, estimate[shared] - start)
    turned = turn.apply(np.nan_to_num(estimate - start)) + 0 * estimate
    factor = np.vdot(turned[shared], reference[shared] - end) / (turned[shared] ** 2).sum()
    return turned * (factor if scaled else 1) + end


def written_out(reference, estimate, root):
    def mean(one, other):
        return np.nanmean(np.linalg.norm(one - other, axis=-1))

    p, g = (side - side[:, root].mean(axis=1, keepdims=True) for side in (estimate, reference))
    shared = np.where(np.isnan(p + g), 0, p)
    with np.errstate(invalid="ignore"):
        factors = np.nansum(shared * g, axis=(1, 2)) / (shared**2).sum(axis=(1, 2))
    rigid = fitted(estimate.reshape(-1, 3), reference.reshape(-1, 3), False)
    each = [fitted(*frame, True) for frame in zip(estimate, reference, strict=True)]
    return {
        "none": mean(estimate, reference),
        "rigid": mean(rigid, reference.reshape(-1, 3)),
        "root": mean(p, g),
        "scale": mean(p * factors[:, None, None], g),
        "procrustes": mean(np.array(each), reference),
    }


@pytest.mark.parametrize("case", range(2))
def test_real_recordings_equal_the_golden_figures(data, case):
    golden = read(data.parent / "golden/motion.json")["distances"][case]
    files = [data / "motion" / name for name in golden["files"]]
    document = json.loads(run("distances", *files, *golden["args"], "--json").stdout)
    assert document["errors"] == pytest.approx(golden["errors"], abs=1e-4)
    # The golden figures are from before the files were rounded to 0.001 mm. At 100 Hz that alone
    # moves the acceleration error by about 0.5 mm/s², or 7e-5 of it.
    for name in ("pck", "auc", "velocity_error", "acceleration_error"):
        assert document[name] == pytest.approx(golden[name], rel=2e-4)
    assert (document["unit"], document["lag"], document["warnings"]) == ("mm", 0, [])


@pytest.mark.parametrize("seed", range(3))
def test_the_five_errors_are_as_written_out_with_points_missing_on_both_sides(seed):
    reference, estimate = walk(40, seed)
    random = np.random.default_rng(seed)
    estimate = Rotation.random(random_state=seed).apply(estimate.reshape(-1, 3)).reshape(40, -1, 3)
    estimate = estimate * [1.2, 1.2, -1.2 if seed else 1.2] + 300
    for side in (reference, estimate):
        side[random.random((40, 11)) < 0.08] = np.nan
    distances = measured(reference, estimate, root="left_hip,right_hip")
    assert distances.errors == pytest.approx(written_out(reference, estimate, [3, 7]))
    assert "root-missing" in codes(distances.warnings)
    for name in distances.figures:
        assert distances.estimate(name).value == pytest.approx(distances.metrics[name]), name


@pytest.mark.parametrize("axes", [[1, 1, 0], [1, 0, 0]])
def test_procrustes_lays_flat_and_straight_poses_exactly(axes):
    reference = walk(20)[0] * axes
    turns = Rotation.random(20, random_state=1).as_matrix()
    assert measured(reference, reference @ turns * 3 + 7).errors["procrustes"] < 1e-6


def test_an_estimate_that_is_one_spot_has_the_references_radius():
    reference = walk(5)[0]
    radius = np.linalg.norm(reference - reference.mean(axis=1, keepdims=True), axis=2).mean()
    assert measured(reference, reference * 0 + 5).errors["procrustes"] == pytest.approx(radius)


def test_pck_auc_offset_scatter_and_axes_by_hand():
    reference = np.array([BODY] * 4, float)
    estimate = reference.copy()
    estimate[:, 1] += [[30, 0, 40], [30, 0, -40]] * 2
    estimate[:, 2, 1] += 150
    estimate[0, 3] = np.nan
    distances = measured(reference, estimate)
    chest = distances.per_keypoint["chest"]
    assert (chest["error"], chest["offset"], chest["scatter"]) == (50, 30, 40)
    assert chest["axes"] == {"x": 30, "y": 0, "z": 40}
    assert (distances.align, distances.coverage, distances.pck) == ("root", 43 / 44, 39 / 44)
    assert distances.auc == pytest.approx((35 * 30 + 4 * 20) / 31 / 44)
    assert measured(reference, estimate, pck_threshold=50).pck == 35 / 44
    frame = distances.to_frame()
    assert (frame.loc[1, "offset_x"], frame.loc[1, "error_z"]) == (30, 40)


def test_without_a_unit_or_a_root_those_figures_are_left_out():
    reference, estimate = walk()
    distances = measured(reference / 1000, estimate / 1000, names=None, unit=None)
    assert (distances.unit, distances.pck, distances.errors["root"]) == (None, None, None)
    assert distances.align == "none" and distances.error == pytest.approx(0.032, abs=0.002)
    assert "n/a" not in str(distances) and "root=" in str(distances)
    rooted = measured(reference, estimate, names=None, root=0)
    assert rooted.error == pytest.approx(written_out(reference, estimate, [0])["root"])
    assert refusal(measured, reference, estimate, names=None, align="root").code == "root-unknown"
    for options in ({"root": "tail"}, {"normalizer": "area"}):
        assert refusal(measured, reference, estimate, **options).code == "option-invalid"


def test_differences_in_time_stay_within_a_trial_and_skip_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr("posegauge.analyses.distances.aligning._POINTS_AT_ONCE", 100)
    errors = []
    for seed, rate in enumerate((50, 100)):
        reference, estimate = walk(30, seed)
        estimate[11] = estimate[20, 4] = np.nan
        table(tmp_path / f"markers/trial{seed}.csv", reference, rate)
        table(tmp_path / f"video/trial{seed}.csv", estimate + 100 * seed, rate)
        errors.append((estimate - reference, rate))
    options = {"unit": "mm", "lag": 0, "align": "none"}
    distances = posegauge.measure_distances(tmp_path / "markers", tmp_path / "video", **options)
    for order, name in enumerate(("velocity_error", "acceleration_error"), 1):
        changes = np.concatenate([np.diff(e, order, axis=0) * rate**order for e, rate in errors])
        assert distances.metrics[name] == pytest.approx(np.nanmean(np.linalg.norm(changes, axis=2)))
    assert list(distances.per_video) == ["trial0", "trial1"] and "trial1" in str(distances)
    assert distances.errors["rigid"] < 35 < distances.errors["none"]


def test_recordings_with_other_axes_are_turned_before_the_root_errors(tmp_path):
    reference, estimate = walk()
    turned = estimate[:, :, [1, 2, 0]] + 2000
    files = table(tmp_path / "a.csv", reference), table(tmp_path / "b.csv", turned)
    distances = posegauge.measure_distances(*files, unit="mm")
    assert (distances.align, codes(distances.warnings)) == ("rigid", set())
    assert distances.errors["root"] == pytest.approx(measured(reference, estimate).error, rel=0.01)
    assert "axes-differ" in codes(measured(reference, turned).warnings)


def test_several_people_are_paired_by_least_distance_and_a_missed_one_lowers_the_coverage():
    people = np.array([BODY + np.array([x, 0, 0]) for x in (0, 400, 3000)], float)
    # The nearest pair of all, at 400 and 300, would leave the others far apart.
    estimate = np.array([BODY + np.array([x, 0, 0]) for x in (650, 300)], float)
    distances = measured(people, estimate, [1] * 3, [1] * 2, align="none")
    assert (distances.error, distances.coverage) == (275, 2 / 3)


def test_several_people_in_other_axes_are_followed_through_time(tmp_path):
    (one, near_one), (other, near_other) = walk(40, 1), walk(40, 2)
    reference = np.stack([one, other + 900], axis=1)
    estimate = np.stack([near_other + 900, near_one], axis=1)[..., [1, 2, 0]] - 4000
    files = (
        table(tmp_path / "a.csv", reference, 50, "AB"),
        table(tmp_path / "b.csv", estimate, 50, "CD"),
    )
    distances = posegauge.measure_distances(*files, unit="mm", lag=0)
    shifts = np.stack([near_one - one, near_other - other], axis=1)
    speeds = 50 * np.linalg.norm(np.diff(shifts, axis=0), axis=3)
    assert distances.error == pytest.approx(np.linalg.norm(shifts, axis=3).mean(), rel=0.02)
    assert distances.velocity_error == pytest.approx(speeds.mean(), rel=0.02)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda p: p / 1000, "unit-differs", "metres and millimetres"),
        (lambda p: p * [1, -1, 1], "mirror-image", "mirror"),
        (lambda p: p[:, EXCHANGED], "left-right-exchanged", "Left and right"),
        (lambda p: p[:, EXCHANGED] * [-1, 1, 1], "mirror-image", "flipped video"),
        (lambda p: p[:, np.roll(range(11), 3)], "keypoint-order-differs", "'pelvis at 3'"),
        (lambda p: p[:, :, [0, 2, 1]] * [1, 1, -1], "axes-differ", "(x, -z, y)"),
    ],
)
def test_the_cause_of_a_large_error_is_named(change, code, words):
    reference, estimate = walk()
    (warning,) = measured(reference, change(estimate)).warnings
    assert warning.code == code and words in warning.message


def test_noise_has_no_named_cause():
    for seed in range(40):
        noisy = walk(
            frames=(2, 5, 30)[seed % 3], seed=seed, noise=(40, 100, 200, 400, 2000)[seed % 5]
        )
        assert codes(measured(*noisy).warnings) <= {"errors-large"}


@pytest.mark.parametrize("align", ["none", "rigid", "root", "scale", "procrustes"])
def test_leaving_out_the_worst_points_wins_in_no_figure(align):
    reference, estimate = walk(noise=60)
    errors = np.linalg.norm(estimate - reference, axis=2)
    errors[:, 0] = 0
    fewer = np.where((errors > np.quantile(errors, 0.7))[..., None], np.nan, estimate)
    whole, cut = (measured(reference, side, align=align) for side in (estimate, fewer))
    assert cut.error < whole.error
    verdicts = {n: difference(whole.estimate(n), cut.estimate(n)).verdict for n in whole.figures}
    assert verdicts[whole.decisive] == "worse"
    assert [name for name, verdict in verdicts.items() if verdict == "better"] == []


def test_withholding_wild_points_does_not_win_by_a_better_fit():
    reference, estimate = walk()
    wild, withheld = estimate.copy(), estimate.copy()
    wild[:, 6] += 3000
    withheld[:, 6] = np.nan
    other = withheld[:, :, [1, 2, 0]] + 5000
    poor = np.where(np.arange(11)[:, None] == 6, wild, walk(noise=80)[1])
    whole, cut, poor, other = (
        measured(reference, side, align="procrustes") for side in (wild, withheld, poor, other)
    )
    assert cut.metrics["capped_error"] < whole.metrics["capped_error"]
    for name in ("capped_error", "procrustes", "pck"):
        assert difference(whole.estimate(name), cut.estimate(name)).verdict != "better"
        # A model that is really better still wins, in any axes and with fewer points.
        assert difference(poor.estimate(name), other.estimate(name)).verdict == "better"


def test_slices_give_each_error_and_their_mean(tmp_path):
    reference = walk(30)[0]
    estimate = reference + np.repeat([[[10, 0, 0]], [[40, 0, 0]]], [20, 10], axis=0)
    np.savez(tmp_path / "gt.npz", keypoints=reference, action=["sit"] * 20 + ["walk"] * 10)
    np.save(tmp_path / "model.npy", estimate)
    done = run(
        "distances",
        tmp_path / "gt.npz",
        tmp_path / "model.npy",
        "--unit",
        "mm",
        "--slice",
        "action",
    )
    rows = {line.split()[0]: line.split() for line in done.stdout.splitlines() if line}
    assert (rows["sit"][3], rows["walk"][3], rows["mean"][3]) == ("10.00", "40.00", "25.00")


def test_it_can_be_saved_pickled_and_drawn(tmp_path):
    distances = measured(*walk())
    assert pickle.loads(pickle.dumps(distances)).to_dict() == distances.to_dict()
    assert [f.name for f in distances.charts()] == ["error", "error_over_time", "worst_poses"]
    distances.save(tmp_path / "errors.csv")
    assert "scatter" in (tmp_path / "errors.csv").read_text(encoding="utf-8-sig")


def test_an_estimate_without_its_root_is_told_why_it_covers_nothing():
    reference, estimate = walk()
    estimate[:, 0] = np.nan
    distances = measured(reference, estimate)
    assert (distances.coverage, distances.errors["root"]) == (0, None)
    assert [(w.code, w.count) for w in distances.warnings] == [("root-missing", 60)]
    assert "PA-MPJPE" in str(distances)


def test_an_empty_estimate_covers_nothing():
    distances = measured(walk()[0], np.empty((0, 11, 3)), predicted=[])
    assert (distances.error, distances.coverage, distances.pck) == (None, 0, 0)
    assert str(distances).startswith("No error")
    json.dumps(distances.to_dict(), allow_nan=False)


def test_a_walk_that_is_out_of_step_is_no_mirror_image(sample):
    reference, estimate = (np.load(sample / "motion" / f"{n}.npy") for n in ("truth", "lifted"))
    names, named = posegauge.Skeleton.preset("h36m17").keypoints, {}
    for shift in range(3, 90, 3):
        for warning in measured(reference[:-shift], estimate[shift:], names=names).warnings:
            assert warning.code in ("frames-shifted", "errors-large")
            named[shift] = warning.message
    assert "27 frames later" in named[27]
    flipped = estimate[:, [0, 4, 5, 6, 1, 2, 3, 7, 8, 9, 10, 14, 15, 16, 11, 12, 13]]
    for points in (estimate, flipped):
        assert codes(measured(reference, points * [1, 1, -1], names=names).warnings) == {
            "mirror-image"
        }


def test_the_errors_by_keypoint_are_saved_as_a_picture(tmp_path):
    pytest.importorskip("vl_convert")
    measured(*walk()).save(tmp_path / "errors.svg")
    assert "left_wrist" in (tmp_path / "errors.svg").read_text("utf-8")
