"""Tables and folders of them, where a slip in reading would move points to another frame."""

import numpy as np
import pytest

import posegauge
from posegauge.io.formats import columns, frame_rows
from tests.support import codes, refusal

HEADER = "nose_x,nose_y,tail_x,tail_y"


def rows_of(frames):
    return [f"{10 + frame}.5,20.5,{50 + frame}.5,60.5" for frame in frames]


def saved(path, lines, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding)
    return path


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("nobody", [",,,", "nan,nan,nan,nan"])
@pytest.mark.parametrize("lost", [{0, 1}, {0, 30}, {30, 31}, set(range(70))])
def test_a_row_without_points_keeps_its_place_among_counted_rows(
    tmp_path, monkeypatch, long, nobody, lost
):
    monkeypatch.setattr(columns, "_LONG", 0 if long else columns._LONG)
    whole = rows_of(range(100))
    found = [nobody if frame in lost else row for frame, row in enumerate(whole)]
    reference = saved(tmp_path / "reference.csv", [HEADER, *whole])
    estimate = saved(tmp_path / "estimate.csv", [HEADER, "", *found[:80], "", *found[80:]])
    data = posegauge.load(reference, estimate)
    nose = data.to_frame().query("side == 'prediction' and keypoint == 'nose'")
    assert nose.frame.tolist() == sorted(set(range(100)) - lost)
    assert (nose.x - nose.frame == 10.5).all()
    assert "frames-assumed" in codes(data.warnings)


def test_a_trial_may_begin_with_rows_without_points(tmp_path):
    rows = [f"walk,{row}" for row in [",,,", *rows_of([1]), ",,,", *rows_of([3, 4])]]
    table = posegauge.load(saved(tmp_path / "a.csv", [f"trial,{HEADER}", *rows])).to_frame()
    assert table.query("keypoint == 'nose'").frame.tolist() == [1, 3, 4]


def test_dashes_for_units_and_empty_rows_under_the_table_are_no_frames(tmp_path):
    lines = [HEADER, "-,-,-,-", *rows_of(range(5)), ",,,", ",,,"]
    data = posegauge.load(saved(tmp_path / "a.csv", lines))
    assert data.frames.numbers.tolist() == [0, 1, 2, 3, 4]
    assert (len(data.images), data.warnings) == (5, ())


def test_a_long_table_reads_as_a_short_one_does(tmp_path, monkeypatch):
    numbers = np.random.default_rng(0).uniform(1, 500, (50, 4)).tolist()
    rows = [f"{n // 2},{['NA', 'None'][n % 2]},{str(own)[1:-1]}" for n, own in enumerate(numbers)]
    path = saved(tmp_path / "a.csv", [f"frame,animal,{HEADER}", *rows])
    monkeypatch.setattr(columns, "_LONG", 0)
    found = posegauge.load_predictions(path)
    assert found.tracks.tolist() == ["NA", "None"] * 25
    assert found.keypoints.values.reshape(-1, 3)[:, :2].ravel() == pytest.approx(np.ravel(numbers))


def test_a_long_deeplabcut_table_in_a_windows_code_page_keeps_its_names(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_rows, "SHORTEST", 0)
    header = ["scorer,m,m,m", "bodyparts,Füße,Füße,Füße", "coords,x,y,likelihood"]
    path = saved(tmp_path / "a.csv", [*header, "0,1.5,2.5,0.9", "1,2.5,3.5,0.8"], "cp1252")
    assert posegauge.load(None, path).keypoints == {"instance": ("Füße",)}


def test_an_empty_table_is_called_empty(tmp_path):
    assert "is empty" in str(refusal(posegauge.load, saved(tmp_path / "a.csv", [])))


def test_a_keypoint_without_its_column_of_scores_is_named(tmp_path):
    header = "track,frame_idx,instance.score,nose.x,nose.y,nose.score,tail.x,tail.y"
    rows = [f"a,{frame},0.{frame + 1},10,20,0.8,50,60" for frame in range(3)]
    (warning,) = posegauge.load(None, saved(tmp_path / "a.csv", [header, *rows])).warnings
    assert warning.code == "confidence-missing" and "'tail'" in warning.message


def test_each_side_of_a_folder_of_trials_takes_its_own_array(tmp_path):
    points = np.random.default_rng(0).uniform(100, 900, (10, 5, 3))
    for trial in ("walk", "run"):
        np.savez(tmp_path / f"{trial}.npz", gt=points, pred=points + np.array([3, 4, 0]))
    table = posegauge.load(tmp_path, tmp_path, unit="mm").to_frame()
    labels, predictions = (own.x.to_numpy() for _, own in table.groupby("side"))
    assert predictions - labels == pytest.approx(3)


def test_two_units_convert_a_folder_once_whatever_its_files_state(tmp_path):
    points = np.random.default_rng(0).uniform(1, 2, (10, 5, 3))
    np.savez(tmp_path / "run.npz", points=points, unit="cm")
    np.savez(tmp_path / "walk.npz", points=points)
    table = posegauge.load(tmp_path, unit="m,m").to_frame()
    assert table.x.to_numpy() == pytest.approx(1000 * np.tile(points[..., 0].ravel(), 2))


def test_a_folder_of_tables_of_photos_is_refused(tmp_path):
    for name in "ab":
        saved(tmp_path / f"{name}.csv", [f"image,{HEADER}", f"{name}.png,{rows_of([0])[0]}"])
    assert "single images" in str(refusal(posegauge.load, tmp_path))


@pytest.mark.parametrize("rate", ["29,97", "29,97 Hz", "29,97fps"])
def test_a_rate_with_a_decimal_comma_is_one_rate(tmp_path, rate):
    path = saved(tmp_path / "a.csv", [HEADER, *rows_of(range(5))])
    assert posegauge.load(path, rate=rate).settings.rates == (29.97,)


def test_cutoffs_find_their_keypoints_in_any_spelling_or_are_named(tmp_path):
    path = saved(tmp_path / "a.csv", [HEADER, *rows_of(range(5))])
    data = posegauge.load(path, cutoff={"Nose": 0.3, "tale": 0.2})
    assert data.settings.cutoffs["nose"] == 0.3
    (warning,) = data.warnings
    assert warning.code == "cutoff-unused" and "'tale'" in warning.message


def test_angles_that_one_table_lacks_are_called_angles(tmp_path):
    rows = [f"{frame / 10},{20 + frame},{40 - frame}" for frame in range(4)]
    reference = saved(tmp_path / "a.csv", ["time,knee,hip", *rows])
    estimate = saved(tmp_path / "b.csv", ["time,knee,ankle", *rows])
    (warning,) = posegauge.load(reference, estimate, unit="deg").warnings
    assert "only 1 angle is shared" in warning.message
