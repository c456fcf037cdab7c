import re

import numpy as np
import pytest

import posegauge
from tests.recordings import moving, table, trc
from tests.report.writing import pdf_text, report, rows, sections, without_scripts
from tests.support import refusal, run


@pytest.fixture
def trials(tmp_path):
    """The estimate is 5 mm off in one trial and 10 mm in the other; the baseline's legs wobble."""
    for seed, name in enumerate(("run", "walk")):
        points = moving(np.arange(60) / 100, seed=seed)
        trc(tmp_path / "markers" / f"{name}.trc", points)
        trc(tmp_path / "new" / f"{name}.trc", points + np.array([3, 4, 0]) * (seed + 1))
        noise = np.random.default_rng(seed).normal(0, 40, points.shape)
        trc(tmp_path / "old" / f"{name}.trc", points + noise)
    return [tmp_path / name for name in ("markers", "new", "old")]


def charts_in(section):
    return re.findall(r'data-chart="(\w+)"', section)


def test_3d_points_get_their_errors_trials_angles_and_a_verdict(trials, tmp_path):
    markers, new, old = trials
    shown, _ = report(tmp_path, markers, new, baseline=old, align="none", lag=0, audit=True)
    assert list(shown) == ["summary", "comparison", "trials", "keypoints", "angles"]
    assert "<dt>Mean error (none)</dt><dd>7.50 mm<" in shown["summary"]
    assert [rows(shown["trials"])[name][2] for name in ("run", "walk")] == ["5.00", "10.00"]
    assert charts_in(shown["keypoints"]) == ["error", "error_over_time", "worst_poses"]
    assert posegauge.compare(markers, old, new, align="none", lag=0).answer() in shown["summary"]
    # A shift of the whole body leaves its angles alone.
    assert rows(shown["angles"])["RMSE of the angles, degrees"][1] == "0.00"
    names = charts_in("".join(shown.values()))
    assert len(set(names)) == len(names)


def test_the_command_takes_slices_and_the_options_of_recordings(trials, tmp_path):
    options = ("--slice", "video", "--align", "none", "--lag", 0, "--root", "left_hip")
    angle = ("--angle", "stride=left_knee,left_hip,right_knee")
    with without_scripts():
        done = run("report", *trials[:2], *options, *angle, "-o", tmp_path / "r.html")
    shown = sections(tmp_path / "r.html")
    assert done.exit_code == 0 and rows(shown["slices"])["walk"][:3] == ["60", "100.0%", "10.00"]
    assert "The RMSE of stride is 0.0°" in shown["angles"] and "'left_hip'" in shown["summary"]


@pytest.mark.parametrize("option", ["tune", "image_dir", "annotators"])
def test_what_needs_images_is_refused_for_3d_points(trials, tmp_path, option):
    value = {"tune": True, "image_dir": tmp_path, "annotators": [trials[0]]}[option]
    assert refusal(report, tmp_path, *trials[:2], **{option: value}).code == "points-3d"


def test_points_without_known_joints_have_no_angles(tmp_path):
    points = moving(np.arange(20) / 100)
    files = [trc(tmp_path / f"{n}.trc", points + n, names=list("abcdef")) for n in (0, 1)]
    assert list(report(tmp_path, *files)[0]) == ["summary", "keypoints"]


def test_tables_of_angles(tmp_path):
    time = np.arange(200) / 50
    knee = 60 + 40 * np.sin(3 * time)
    reference, new, old = (
        table(tmp_path / f"{bias}.csv", time=time, knee=knee + bias, hip=knee / 2 - bias)
        for bias in (0, 2, 5)
    )
    shown, _ = report(tmp_path, reference, new, baseline=old, slices="video", lag=0, audit=True)
    assert "<dt>RMSE</dt><dd>2.0°<" in shown["summary"] and "B is better" in shown["summary"]
    assert rows(shown["summary"])["hip"][:3] == ["2.0", "2.0", "-2.0"]
    assert rows(shown["comparison"])["RMSE of knee, degrees"][:3] == ["5.00", "2.00", "-3.00"]
    assert charts_in(shown["angles"]) == ["angle_curves", "bland_altman"]
    assert "By video" in shown["angles"]
    assert list(posegauge.charts(posegauge.measure_angles(reference, new))) == [
        "angle_curves",
        "bland_altman",
    ]


def test_a_real_walk_has_the_figures_of_its_commands_in_a_pdf(data, tmp_path):
    markers, a, b = (data / f"motion/walk/{n}.trc" for n in ("markers", "monocular", "wham"))
    posegauge.write_report(markers, b, baseline=a, path=tmp_path / "r.pdf")
    text = "".join(pdf_text(tmp_path / "r.pdf").split())
    for sentence in (
        posegauge.measure_distances(markers, b).headline()[0],
        posegauge.measure_angles(markers, b).headline(),
        posegauge.compare(markers, a, b).answer(),
    ):
        assert "".join(sentence.split()) in text


def test_an_estimate_at_another_rate_is_compared_as_compare_does(tmp_path):
    markers, a, b = (
        trc(
            tmp_path / f"{rate}.trc",
            moving(start + np.arange(count) / rate) * scale,
            rate,
            start=start,
        )
        for rate, count, start, scale in ((100, 200, 0, 1), (50, 100, 0, 1.1), (25, 30, 0.4, 1.02))
    )
    shown, _ = report(tmp_path, markers, b, baseline=a)
    assert posegauge.compare(markers, a, b).answer() in shown["summary"]
    assert posegauge.measure_distances(markers, b).headline()[0] in shown["summary"]
    assert posegauge.measure_angles(markers, b).headline() in shown["angles"]
