"""The files of 3D points, of plain landmarks and of angles."""

import h5py
import numpy as np
import pytest

import posegauge
from posegauge.io.formats import columns
from tests.recordings import NAMES, labelled, moving, npy, predicted, table, text, trc
from tests.support import codes, refusal, write

POINTS = moving(np.arange(5) / 10)
MEDIAPIPE = posegauge.Skeleton.preset("mediapipe").keypoints


@pytest.mark.parametrize(
    ("name", "dimensions", "unit", "frames", "keypoints"),
    [
        ("DJ1_videoAndMocap.mot", 1, "deg", 86, 30),
        ("Pose2Sim_motion.mot", 1, "deg", 100, 57),
        ("Pose2Sim_markers.trc", 3, "mm", 100, 21),
        ("X3D.npy", 3, None, 434, 17),
        ("c3d_test_file_01.c3d", 3, "mm", 8, 8),
        ("runway03.c3d", 3, "mm", 379, 12),
        ("reachingDEMO_3D.h5", 3, None, 800, 33),
        ("test_file_03.trc", 3, "mm", 466, 46),
        ("test_file_04.trc", 3, "mm", 2, 37),
        ("test_file_06_2tab_one_space.trc", 3, "mm", 1091, 9),
    ],
)
def test_real_files_whole_and_cut_short(data, tmp_path, name, dimensions, unit, frames, keypoints):
    path = data / "motion" / "samples" / name
    found = posegauge.load(path)
    assert (found.dimensions, found.unit, len(found.images)) == (dimensions, unit, frames)
    assert len(found.keypoints["instance"]) == keypoints
    content = path.read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 2 // 3])
    assert "truncated" in str(refusal(posegauge.load, tmp_path / name))


def test_a_c3d_file_equals_its_export_as_trc(data):
    files = (data / "motion" / "samples" / n for n in ("c3d_test_file_03.c3d", "test_file_05.trc"))
    both = posegauge.load(*files)
    assert both.frames.times == pytest.approx([2.27, 2.28, 2.29, 2.3])
    assert predicted(both) == pytest.approx(labelled(both), abs=1e-4, nan_ok=True)
    assert np.isnan(labelled(both)[0, 4:]).all()


def test_trc_with_blanks_zeros_and_as_a_spreadsheet_saves_it(tmp_path):
    points = POINTS.copy()
    points[:, 1], points[2, 4:] = 0, np.nan
    content = trc(tmp_path / "a.trc", points).read_text()
    points[:, 1] = np.nan
    ragged = "\n".join(line.rstrip() for line in content.splitlines()) + "\n"
    for spelled in (content, ragged, content.replace(".", ",").replace("\t", ";")):
        found = posegauge.load(text(tmp_path / "b.trc", spelled))
        assert labelled(found) == pytest.approx(points, nan_ok=True)
    shorter = text(tmp_path / "c.trc", "".join(content.splitlines(keepends=True)[:-3]))
    assert refusal(posegauge.load, shorter).code == "file-truncated"


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", {"joints": POINTS}, allow_pickle=True)
    np.savez(tmp_path / "a.npz", positions_3d={"S1": POINTS})
    for name in ("a.npy", "a.npz"):
        assert "pickled" in str(refusal(posegauge.load, tmp_path / name))
    assert (
        refusal(posegauge.load, npy(tmp_path / "b.npy", np.ones((9, 3, 17)))).code == "array-shape"
    )


def test_an_npz_brings_both_sides_names_and_fields(tmp_path):
    actions = ["sit", "sit", "walk", "walk", "walk"]
    shifts = np.array([3, 3, 5, 5, 5])[:, None, None] * [1, 0, 0]
    np.savez(
        path := tmp_path / "a.npz", gt=POINTS, pred=POINTS + shifts, action=actions, names=NAMES
    )
    result = posegauge.measure_distances(path, path, align="none", slices="action")
    assert list(result.per_keypoint) == NAMES
    errors = {name: row["error"] for name, row in result.slices["action"].items()}
    assert errors == pytest.approx({"sit": 3, "walk": 5})


def test_zeros_are_absent_but_for_a_centred_root(tmp_path):
    points = moving(np.arange(5), 17)
    centred = points - points.mean(axis=1, keepdims=True)
    centred[:, 0] = centred[3, 7] = 0
    found = posegauge.load(npy(tmp_path / "a.npy", centred))
    assert np.argwhere(np.isnan(labelled(found)[..., 0])).tolist() == [[3, 7]]
    points[..., 2] += 5000
    points[:, 4] = 0
    found = posegauge.load(npy(tmp_path / "b.npy", points))
    assert np.isnan(labelled(found)[:, 4]).all()
    assert codes(found.warnings) == {"zeros-absent"}


def test_an_array_with_confidences_for_z_is_2d(tmp_path):
    flat = np.dstack([POINTS[..., :2] + 900, np.full((5, 6), 0.8)])
    found = posegauge.load(npy(tmp_path / "a.npy", flat))
    assert (found.dimensions, codes(found.warnings)) == (2, {"points-taken-as-2d"})


def test_nested_lists_as_freihand_has_them(tmp_path):
    truth = write(tmp_path / "xyz.json", POINTS.tolist())
    found = write(tmp_path / "pred.json", [POINTS.tolist(), np.ones((5, 9, 3)).tolist()])
    assert predicted(posegauge.load(truth, found)) == pytest.approx(POINTS)


def test_anipose_and_sleap_anipose(tmp_path):
    cells = {}
    for name, own in zip(NAMES, POINTS.swapaxes(0, 1), strict=True):
        cells |= {f"{name}_{axis}": own[:, at] for at, axis in enumerate("xyz")}
        cells |= {f"{name}_{word}": [value] * 5 for word, value in (("ncams", 3), ("score", 0.9))}
    cells |= {f"M_{a}{b}": [0] * 5 for a in "012" for b in "012"} | {"fnum": range(5)}
    with h5py.File(tmp_path / "points3d.h5", "w") as store:
        store["tracks"] = POINTS[:, None]
    both = posegauge.load(tmp_path / "points3d.h5", table(tmp_path / "a.csv", **cells))
    assert both.keypoints["instance"] == tuple(NAMES)
    assert predicted(both) == pytest.approx(labelled(both))
    assert set(both.categories[0].poses.confidences().ravel()) == {0.9}


def test_deeplabcut_3d_of_two_animals(tmp_path):
    lines = [
        "scorer" + ",DLC_3D" * 6,
        "individuals,a,a,a,b,b,b",
        "bodyparts" + ",nose" * 6,
        "coords,x,y,z,x,y,z",
        "7,1,2,3,4,5,6",
        "8,,,,7,8,9",
    ]
    found = posegauge.load(text(tmp_path / "day1_DLC_3D.csv", "\n".join(lines) + "\n"))
    assert labelled(found).ravel().tolist() == list(range(1, 10))
    assert (found.truth.tracks.tolist(), found.frames.videos) == (["a", "b", "b"], ("day1",))


def test_nwb_with_times_and_a_unit(tmp_path):
    with h5py.File(tmp_path / "a.nwb", "w") as store:
        group = store.create_group("processing/behavior/rat")
        group.attrs["neurodata_type"] = "PoseEstimation"
        group["nodes"] = NAMES
        for name, own in zip(NAMES, POINTS.swapaxes(0, 1), strict=True):
            series = group.create_group(name)
            series.attrs["neurodata_type"] = "PoseEstimationSeries"
            series["data"], series["timestamps"] = own, np.arange(5) / 10
            series["data"].attrs.update(unit="meters", conversion=0.001)
    both = posegauge.load(trc(tmp_path / "a.trc", POINTS, 10), tmp_path / "a.nwb")
    assert both.timing.in_time
    (tmp_path / "a.trc").unlink()
    (tmp_path / "b.nwb").write_bytes((tmp_path / "a.nwb").read_bytes())
    assert posegauge.load(tmp_path).frames.videos == ("a", "b")
    assert predicted(both) == pytest.approx(POINTS)


def test_mmposes_mirror_image_is_undone(tmp_path):
    points = moving(np.arange(5), 17)
    drawn = points[..., [0, 2, 1]] * (-1, 1, -1)
    frames = [
        {"frame_id": n, "instances": [{"keypoints": pose.tolist(), "keypoint_scores": [1] * 17}]}
        for n, pose in enumerate(drawn)
    ]
    both = posegauge.load(npy(tmp_path / "a.npy", points), write(tmp_path / "clip.json", frames))
    assert predicted(both) == pytest.approx(points)
    assert (both.keypoints["instance"][0], codes(both.warnings)) == ("root", {"mirror-undone"})


@pytest.mark.parametrize(
    "content",
    [
        "frame,nose_x,nose_y,tail_x,tail_y\n0,10,20,30,40\n1,50,60,70,80\n",
        "Time (s);X_nose;Y_nose;X_tail;Y_tail\n0,0;10;20;30;40\n0,5;50;60;70;80\n",
        "Mouse 7\n\n,nose.x,tail.x,nose.y,tail.y\n0,10,30,20,40\n1,50,70,60,80\n\nSaved today\n",
        "frame_idx\tnoseX\tnoseY\ttailX\ttailY\n1\t50\t60\t70\t80\n0\t10\t20\t30\t40",
        "frame,keypoint,y,x,score\n0,nose,20,10,1\n0,tail,40,30,1\n1,tail,80,70,1\n1,nose,60,50,1\n",
    ],
)
def test_plain_tables_wide_and_long(tmp_path, content):
    found = posegauge.load(text(tmp_path / "a.csv", content))
    assert found.keypoints["instance"] == ("nose", "tail")
    assert labelled(found).ravel().tolist() == list(range(10, 90, 10))


def mediapipe_table(path, points):
    frames, landmarks = np.indices(points.shape[:2]).reshape(2, -1)
    x, y, z = points.reshape(-1, 3).T
    return table(path, frame=frames, landmark=landmarks, x=x, y=y, z=z, visibility=x * 0 + 0.9)


def test_mediapipes_image_landmarks_pair_with_cocos_labels(tmp_path):
    fractions = np.random.default_rng(0).uniform((0.1, 0.1, -0.5), (0.9, 0.9, 0.5), (4, 33, 3))
    coco = posegauge.Skeleton.preset("coco").keypoints
    pixels = fractions[:, [MEDIAPIPE.index(name) for name in coco], :2] * (640, 480)
    gt = {
        "images": [
            {"id": n, "file_name": f"clip/{n:04d}.png", "width": 640, "height": 480}
            for n in range(4)
        ],
        "categories": [{"id": 1, "name": "person", "keypoints": list(coco)}],
        "annotations": [
            {"id": n, "image_id": n, "category_id": 1, "area": 9000, "keypoints": points.tolist()}
            for n, points in enumerate(np.dstack([pixels, np.full((4, 17), 2)]).reshape(4, -1))
        ],
    }
    path = mediapipe_table(tmp_path / "clip.csv", fractions)
    for skeleton in (None, "mediapipe"):
        assert posegauge.evaluate(gt, path, skeleton=skeleton).metrics["AP"] == pytest.approx(1)
    assert posegauge.measure_distances(gt, path).pixel_error == pytest.approx(0, abs=1e-9)
    assert "image_size=" in str(refusal(posegauge.load, path, path))
    sized = posegauge.load(path, path, image_size="640x480")
    assert labelled(sized) == pytest.approx(fractions[..., :2] * (640, 480))


def test_mediapipes_world_landmarks_are_3d(tmp_path):
    world = np.random.default_rng(0).normal(0, 0.3, (4, 33, 3))
    world -= world[:, [23, 24]].mean(axis=1, keepdims=True)
    found = posegauge.load(mediapipe_table(tmp_path / "a.csv", world), unit="m")
    assert found.keypoints["instance"] == MEDIAPIPE
    assert labelled(found) == pytest.approx(1000 * world)


def test_a_unit_tells_metres_from_fractions(tmp_path):
    cells = {f"{name}_{axis}": [0.2, 0.4] for name in NAMES for axis in "xyz"}
    path = table(tmp_path / "a.csv", frame=[0, 1], **cells)
    assert posegauge.load(path, image_size=(9, 9)).dimensions == 2
    assert posegauge.load(path, unit="m").dimensions == 3


def test_a_long_table_reads_the_same_through_pandas(tmp_path, monkeypatch):
    path = mediapipe_table(tmp_path / "a.csv", moving(np.arange(9), 33))
    expected = labelled(posegauge.load(path))
    monkeypatch.setattr(columns, "_LONG", 0)
    monkeypatch.delattr(columns, "numbers_in")
    assert labelled(posegauge.load(path)) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("frame,a_x,a_y,b_x\n0,1,2,3\n", "structure-invalid"),
        ("frame,a_x,a_y\n0,1,2\n1,1,oops\n", "number-invalid"),
        ("frame,a_x,a_y\n0,1,2\n1,3,4\n2,5", "file-truncated"),
        ("frame,a_x,a_y\n" + "0,1.25,24.75\n" * 5 + "1,1.25,24.7", "file-truncated"),
        ("frame,a_x,a_y\n0,1,5,2,5\n", "structure-invalid"),
        ("time,knee\n0.0,1\n0.1,2\n0.1,3\n", "frame-repeated"),
        ("time,knee\n0.0,1\n#DIV/0!,2\n0.2,3\n", "number-invalid"),
        ("time,knee\n0.0,#REF!\n0.1,2\n", "number-invalid"),
        ("frame,landmark,x\n0,0,1\n0,1,2\n", "structure-invalid"),
        ("time,knee,knee\n0.0,1,2\n", "id-conflict"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(tmp_path, content, code):
    assert refusal(posegauge.load, text(tmp_path / "a.csv", content)).code == code


def test_opensim_states_in_radians_without_translations(tmp_path):
    paths = ("knee/knee_angle_r/value", "knee/knee_angle_r/speed", "ground/pelvis_tx/value")
    header = "\t".join(["time", *(f"/jointset/{path}" for path in paths)])
    content = f"states\ninDegrees=no\nendheader\n{header}\n0\t{np.pi}\t2\t3\n0.1\t0\t2\t3\n"
    found = posegauge.load(text(tmp_path / "a.sto", content))
    assert found.keypoints["instance"] == ("knee_angle_r",)
    assert found.to_frame()["angle"].tolist() == pytest.approx([180, 0])


def test_units_in_the_header_of_a_table(tmp_path):
    content = f"time_ms,knee (deg),hip [rad],height (m)\n0,90,{np.pi / 2},1\n20,45,0,1\n"
    found = posegauge.load(text(tmp_path / "a.csv", content))
    assert found.frames.times.tolist() == [0, 0.02]
    assert found.to_frame()["angle"].tolist() == pytest.approx([90, 90, 45, 0])


@pytest.mark.parametrize("title", ["Zeit", "Zeit [s]", "Temps (s)"])
def test_angles_as_excel_saves_them_in_another_language(tmp_path, title):
    rows = ["Messung Müller;;", f"{title};Knie [°];Becken [°]", "0;1,5;2", "0,5;#NV;3", ""]
    (path := tmp_path / "a.csv").write_bytes("\r\n".join(rows).encode("cp1252"))
    data = posegauge.load(path)
    assert data.frames.times.tolist() == [0, 0.5]
    np.testing.assert_array_equal(labelled(data)[..., 0], [[1.5, 2], [np.nan, 3]])


@pytest.mark.parametrize(
    ("cells", "lost"),
    [
        ([repr(100 + n / 7 + np.pi) for n in range(12)], 11),
        ([str(300 + n) for n in range(12)], 1),
        ([f"{40 + n / 3:.1f}" for n in range(12)], 3),
        ([f"{n / 3:.3f}" if n != 8 else "" for n in range(12)], 1),
    ],
)
def test_a_table_cut_inside_its_last_number_is_refused(tmp_path, cells, lost):
    content = "time,hip,knee\n" + "\n".join(f"{n},1.500,{cell}" for n, cell in enumerate(cells))
    assert len(posegauge.load(text(tmp_path / "a.csv", content)).images) == 12
    cut = text(tmp_path / "b.csv", content[:-lost])
    assert refusal(posegauge.load, cut).code == "file-truncated"


@pytest.mark.parametrize(
    "key",
    [{"file_name": ["b.jpg", "a.jpg"]}, {"image": ["in/b.jpg", "in/a.jpg"]}, {"image_id": [9, 4]}],
)
def test_a_table_with_a_row_for_each_photo_joins_coco_labels(tmp_path, key):
    gt = {
        "images": [{"id": 4, "file_name": "a.jpg"}, {"id": 9, "file_name": "b.jpg"}],
        "categories": [{"id": 1, "name": "mouse", "keypoints": ["nose", "tail"]}],
        "annotations": [
            {"id": n, "image_id": n, "category_id": 1, "keypoints": [10 * n, 20, 2, 10 * n, 60, 2]}
            for n in (4, 9)
        ],
    }
    columns = {"nose_x": [93, 43], "nose_y": [24, 24], "tail_x": [93, 43], "tail_y": [64, 64]}
    path = table(tmp_path / "a.csv", **key, **columns)
    result = posegauge.measure_distances(gt, text(path, path.read_text() + "Total,1,2,3,4\n"))
    assert (result.pixel_error, result.coverage) == (5, 1)
