"""One figure, one frame and one record number, whichever command or format gives it."""

import csv
import io
import json
import re

import numpy as np
import pytest

import posegauge
from posegauge.viewer.opening import open_contents
from tests.support import exactly, read, run, write

POSE = np.array([[100, 100], [130, 120], [170, 150.0]])


def printed(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def test_one_ap_and_one_pixel_error(sample):
    gt, a, b = (sample / name for name in ("gt.json", "model_a.json", "model_b.json"))
    compared = printed("compare", gt, a, b)
    aps = [
        compared["metrics"]["AP"]["a"],
        printed("table", gt, a, b)["rows"][0]["metrics"]["AP"],
        printed("diagnose", gt, a)["metrics"]["AP"],
        printed("audit", gt, a)["ap_bounds"][0]["AP"],
        printed("explain", gt, a, "--protocol", "sleap")["from"],
    ]
    assert aps == exactly([printed("evaluate", gt, a)["metrics"]["AP"]] * 5)
    assert compared["pixels"]["pixel_error"]["a"] == exactly(
        printed("distances", gt, a)["pixel_error"]
    )


@pytest.mark.parametrize("name", ["reaching", "pups", "wheel", "mice.centered_instance"])
def test_a_project_has_one_pixel_error(data, name):
    overview = posegauge.evaluate_project(data / "projects" / name).runs[-1]
    *_, held_out = overview["splits"].values()
    distances = posegauge.measure_distances(data / "projects" / name)
    assert (held_out["pixel_error"], held_out["coverage"]) == exactly(
        (distances.pixel_error, distances.coverage)
    )
    # Two frames give an upper end near a billion, whose last digits depend on the order of sums.
    ends = pytest.approx(distances.intervals["pixel_error"], rel=1e-13, abs=1e-12)
    assert held_out["intervals"]["pixel_error"] == ends


def clip(name, **stated):
    """Every fifth frame is labelled. The files are numbered from 1, and the frames from 0."""
    frames = range(0, 60, 5)
    images = [
        {"id": f + 1, "file_name": name.format(f + 1), **{k: v(f) for k, v in stated.items()}}
        for f in frames
    ]
    annotations = [
        {"image_id": f + 1, "category_id": 1, "area": 3500, "keypoints": moved(f, 2)}
        for f in frames
    ]
    category = {
        "id": 1,
        "name": "mouse",
        "keypoints": ["nose", "neck", "tail"],
        "sigmas": [0.1] * 3,
    }
    return {"images": images, "annotations": annotations, "categories": [category]}


def moved(frame, third):
    return np.c_[POSE + np.array([8 * frame, 0]), [third] * 3].ravel().tolist()


def analysed(folder):
    header = "scorer" + ",m" * 9 + "\nbodyparts" + ",nose" * 3 + ",neck" * 3 + ",tail" * 3
    rows = [",".join(map(str, [frame, *moved(frame, 0.9)])) for frame in range(61)]
    path = folder / "clipDLC_resnet50.csv"
    path.write_text("\n".join([header, "coords" + ",x,y,likelihood" * 3, *rows, ""]))
    return path


@pytest.mark.parametrize("video", ["clip", 7])
def test_a_stated_frame_outranks_the_number_in_a_name(tmp_path, video):
    gt = clip("clip/{:06d}.jpg", video_id=lambda _: video, frame_id=lambda frame: frame)
    data = posegauge.load(gt, analysed(tmp_path))
    assert posegauge.measure_distances(data).pixel_error == 0
    assert sorted(set(data.to_frame().frame)) == list(range(0, 60, 5))
    assert posegauge.evaluate_tracks(data).timelines[str(video)].frames.tolist() == list(
        range(0, 60, 5)
    )


@pytest.mark.parametrize("name", ["clip/{:06d}.jpg", "clip_{:06d}.jpg"])
def test_slices_and_tracks_find_the_same_videos(name):
    gt = clip(name)
    results = [{**label, "score": 1} for label in gt["annotations"]]
    sliced = posegauge.evaluate(gt, results, slices="video").slices["video"]
    assert list(sliced) == list(posegauge.evaluate_tracks(gt, results).per_video) == ["clip"]


def test_predictions_beside_labels_keep_their_video(sample, tmp_path):
    labels = read(sample / "video_gt.json")
    model = read(sample / "video_model.json")
    bare = model["annotations"] if isinstance(model, dict) else model
    bare = [{k: v for k, v in row.items() if k not in ("video_id", "frame_id")} for row in bare]
    data = posegauge.load(labels, write(tmp_path / "bare.json", bare))
    assert set(posegauge.screen(data).per_video) == {"crossing", "steady"}


def test_a_record_has_its_place_in_the_file_in_every_split(data, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    project = data / "projects/reaching"
    (file,) = project.glob("labeled-data/*/CollectedData_*.csv")
    names = re.findall(r"img\d+\.png", file.read_text())
    for split, count in (("test", 3), ("train", 52), ("all", 55)):
        dataset = posegauge.load(project, split=split)
        rows = posegauge.evaluate(dataset).truth_rows()
        assert len(rows) == count
        rows += (
            posegauge.measure_distances(dataset).point_rows() + posegauge.audit(dataset).findings
        )
        assert all(names[row["truth"]] in row["file_name"] for row in rows)
    marks = open_contents(project, [], None, {}).gallery.marks
    marks.add(marks.drafts("t22")["label"])
    (mark,) = csv.DictReader(io.StringIO(marks.to_csv().decode("utf-8-sig")))
    assert mark["truth"] == "22" and names[22] in mark["image"]


def test_a_sleap_split_is_numbered_as_its_own_file(data):
    model = data / "projects/mice.centered_instance"
    files = [model / f"labels_{side}.val.slp" for side in ("gt", "pr")]
    expected = posegauge.evaluate(*files, protocol="sleap").truth_rows()
    assert posegauge.evaluate(model).truth_rows() == expected
    assert all(row in posegauge.evaluate(model, split="all").truth_rows() for row in expected[:3])


def test_a_split_hides_no_label_from_the_audit_or_the_calibration(sample, tmp_path):
    project = sample / "project"
    whole, split = posegauge.audit(project), posegauge.audit(posegauge.load(project))
    assert split.counts == whole.counts and whole.counts["annotations"] == 100
    assert open_contents(project, [], None, {}).findings().audit.counts == whole.counts
    posegauge.convert(project, tmp_path / "second.json", split="all")
    second, random = read(tmp_path / "second.json"), np.random.default_rng(0)
    for label in second["annotations"]:
        points = np.reshape(label["keypoints"], (-1, 3))
        points[:, :2] += random.normal(0, 2, points[:, :2].shape)
        label["keypoints"] = points.ravel().tolist()
    assert posegauge.calibrate([posegauge.load(project), second]).pairs == 100
