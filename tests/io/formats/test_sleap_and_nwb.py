"""Files that sleap-io writes, with sleap-io's own reading of them as the reference."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io
from PIL import Image

import posegauge
from tests.support import codes, refusal

SKELETON = sleap_io.Skeleton(
    ["head", "earL", "earR"], [("head", "earL")], [("earL", "earR")], "mouse"
)
TRACKS = [sleap_io.Track("ann"), sleap_io.Track("bob")]
CLIP = sleap_io.Video("C:/videos/clip.mp4", open_backend=False)


def pose(number, animal=0):
    return np.array([[10.0, 10], [40, 20], [20, 50]]) + 100 * number + 1000 * animal


def label(number, animal=0):
    return sleap_io.Instance.from_numpy(pose(number, animal), SKELETON, track=TRACKS[animal])


def found(number, animal=0, xy=None):
    xy = pose(number, animal) if xy is None else xy
    return sleap_io.PredictedInstance.from_numpy(
        xy, SKELETON, np.array([0.25, 0.5, 0.75]), 0.5, track=TRACKS[animal]
    )


def labels(*frames):
    return sleap_io.Labels([sleap_io.LabeledFrame(v, n, list(poses)) for v, n, *poses in frames])


def saved(path, *frames, **options):
    labels(*frames).save(str(path), verbose=False, **options)
    return path


def recall(gt, predictions):
    result = posegauge.evaluate(gt, predictions, sigmas=0.05)
    return result.metrics["AR"], codes(result.warnings) - {
        "scores-tied",
        "images-without-predictions",
    }


def contents(instances):
    """By frame number and track, the x and y."""
    numbers = dict(zip(instances.images.ids, instances.images.frames.numbers, strict=True))
    poses = instances.keypoints.values.reshape(len(instances), -1, 3)[:, :, :2]
    rows = zip(instances.image_ids, instances.tracks, np.nan_to_num(poses).tolist(), strict=True)
    return {(numbers[image], track): xy for image, track, xy in rows}


@pytest.mark.parametrize(
    "name", ["sleap/typical", "sleap/labels_pr.train", "video/clip.2node", "video/dance.mp4.labels"]
)
def test_real_files_are_read_as_sleap_io_reads_them(data, name):
    reference = sleap_io.load_slp(str(data / f"{name}.slp"), open_videos=False)
    for load, kind in (
        (posegauge.load_ground_truth, "user"),
        (posegauge.load_predictions, "predicted"),
    ):
        expected = [i for f in reference.labeled_frames for i in getattr(f, f"{kind}_instances")]
        if expected:
            read = load(data / f"{name}.slp")
            xy = read.keypoints.values.reshape(len(read), -1, 3)[:, :, :2]
            np.testing.assert_array_equal(xy, [instance.numpy() for instance in expected])
            tracks = [None] * len(read) if read.tracks is None else read.tracks.tolist()
            assert tracks == [instance.track and instance.track.name for instance in expected]
            skeleton, stated = read.categories[0].skeleton, reference.skeleton
            assert list(skeleton.keypoints) == stated.node_names
            assert sorted(skeleton.limbs) == sorted(stated.edge_inds)


def test_frames_keep_their_order_video_by_video(tmp_path):
    other = sleap_io.Video("a.mp4", open_backend=False)
    file = saved(tmp_path / "a.slp", (CLIP, 9, label(0)), (other, 1, label(0)), (CLIP, 2, label(0)))
    truth = posegauge.load_ground_truth(file)
    order = {(r["video"], r["frame"]): r["label_order"] for r in truth.images.records}
    assert order == {("clip", 9): 0, ("clip", 2): 1, ("a", 1): 2}
    assert truth.categories[0].skeleton.flip_pairs == ((1, 2),)


def inside(file, dataset):
    return sleap_io.Video(
        file, backend_metadata={"filename": file, "dataset": dataset}, open_backend=False
    )


def test_videos_in_one_hdf5_file_go_by_their_dataset(tmp_path):
    top, side = inside("/a/cams.h5", "top"), inside("/a/cams.h5", "side")
    gt = saved(tmp_path / "gt.slp", (top, 0, label(0)), (side, 0, label(1)))
    both = saved(tmp_path / "both.slp", (side, 0, found(1)), (top, 0, found(0)))
    assert recall(gt, both) == (1, set())
    one = saved(tmp_path / "one.slp", (side, 0, found(1)))
    assert recall(gt, one) == (0.5, {"video-without-predictions"})
    only_top = saved(tmp_path / "top.slp", (top, 0, label(1)))
    assert refusal(recall, only_top, one).code == "image-unknown"


@pytest.fixture
def photos(tmp_path):
    paths = [str(tmp_path / f"img{number}.png") for number in (7, 30, 12)]
    for path in paths:
        Image.new("RGB", (8, 8)).save(path)
    return paths


def test_lists_of_images_join_by_name_and_only_labelled_ones_count(tmp_path, photos):
    gt = saved(tmp_path / "gt.slp", (sleap_io.load_video(photos), 0, label(0)))
    turned = sleap_io.Video([f"D:\\moved\\img{n}.png" for n in (12, 30, 7)], open_backend=False)
    predictions = saved(tmp_path / "dt.slp", *((turned, n, found(2 - n)) for n in range(3)))
    assert recall(gt, predictions) == (1, set())


def test_predictions_that_name_a_package_and_not_its_videos(tmp_path, photos):
    gt = saved(tmp_path / "gt.pkg.slp", (sleap_io.load_video(photos), 2, label(0)), embed=True)
    (record,) = posegauge.load_ground_truth(gt).images.records
    assert (record["file_name"], record["embedded_frame"]) == (photos[2], 2)
    video = inside("/cluster/gt.pkg.slp", "video0/video")
    assert recall(gt, saved(tmp_path / "dt.slp", (video, 2, found(0)))) == (1, set())


def test_labels_against_a_deeplabcut_evaluation_file(tmp_path):
    other = sleap_io.Video("other.mp4", open_backend=False)
    gt = saved(tmp_path / "gt.slp", (CLIP, 5, label(0)), (other, 5, label(1)))
    columns = pd.MultiIndex.from_product(
        [["model"], SKELETON.node_names, ["x", "y", "likelihood"]],
        names=["scorer", "bodyparts", "coords"],
    )
    rows = [np.c_[pose(number), np.ones(3)].ravel() for number in (1, 0)]
    index = [f"labeled-data/{video}/img005.png" for video in ("other", "clip")]
    pd.DataFrame(rows, index, columns).to_csv(tmp_path / "dt.csv")
    assert recall(gt, tmp_path / "dt.csv") == (1, set())


def test_plain_matrices_and_the_first_versions_half_pixel(tmp_path):
    file = saved(tmp_path / "a.slp", (CLIP, 3, label(0)))
    with h5py.File(file, "r+") as store:
        store["metadata"].attrs["format_id"] = 1.0
        for name in ("frames", "instances", "points"):
            rows = store.pop(name)[()]
            store[name] = np.array(rows.tolist(), float)
            store[name].attrs["field_names"] = json.dumps(rows.dtype.names)
    assert contents(posegauge.load_ground_truth(file)) == {(3, "ann"): (pose(0) - 0.5).tolist()}


def test_damaged_files_are_refused(tmp_path):
    file = saved(tmp_path / "a.slp", (CLIP, 3, label(0), label(0, 1)))
    (tmp_path / "cut.slp").write_bytes(file.read_bytes()[:3000])
    with h5py.File(shutil.copy(file, tmp_path / "vast.slp"), "r+") as store:
        store.create_dataset("points", (2**40,), store.pop("points").dtype, chunks=True)
    with h5py.File(file, "r+") as store:
        store["points"] = store.pop("points")[:4]
    for name in ("a.slp", "cut.slp", "vast.slp"):
        assert refusal(posegauge.load_ground_truth, tmp_path / name).code == "file-unreadable"


@pytest.fixture
def tracked():
    """Bob is not seen in frame 3, and Ann's head not in frame 4."""
    headless = pose(4)
    headless[0] = np.nan
    frames = [(CLIP, n, found(n, xy=headless if n == 4 else None)) for n in range(8)]
    frames = [(*frame, found(n, 1)) if n != 3 else frame for n, frame in enumerate(frames)]
    expected = {
        (n, i.track.name): np.nan_to_num(i.numpy()).tolist()
        for _, n, *poses in frames
        for i in poses
    }
    return labels(*frames), expected


@pytest.mark.parametrize("form", ["matlab", "standard", "old"])
def test_an_analysis_file_in_any_order_of_axes(tmp_path, tracked, form):
    file = tmp_path / "a.analysis.h5"
    sleap_io.save_analysis_h5(tracked[0], str(file), preset=form.replace("old", "matlab"))
    if form == "old":
        with h5py.File(file, "r+") as store:
            for dataset in store.values():
                dataset.attrs.pop("dims", None)
    predictions = posegauge.load_predictions(file)
    assert contents(predictions) == tracked[1]
    assert predictions.keypoints.values[2:9:3].tolist() == [0.25, 0.5, 0.75]
    assert set(predictions.scores) == {0.5}
    assert recall(saved(tmp_path / "gt.slp", (CLIP, 3, label(3), label(3, 1))), file) == (
        0.5,
        set(),
    )


@pytest.mark.parametrize(
    "saved_again",
    [
        lambda text: text,
        lambda text: "".join(f"x,{','.join(row.split(',')[::-1])}\n" for row in text.split()),
        lambda text: _german(text),
        lambda text: (
            "Cage 3\r\n\r\n" + text.replace("\n", "\r\n").replace("ann", '"ann"') + ",,\r\n"
        ),
    ],
)
def test_an_analysis_csv(tmp_path, tracked, saved_again):
    file = tmp_path / "labels.v001.000_clip.analysis.csv"
    sleap_io.save_csv(tracked[0], str(file))
    file.write_text(saved_again(file.read_text()))
    predictions = posegauge.load_predictions(file)
    gt = saved(tmp_path / "gt.slp", (CLIP, 3, label(3), label(3, 1)))
    assert recall(gt, file) == (0.5, set())
    assert (len(predictions), set(predictions.tracks)) == (15, {"ann", "bob"})
    headless = posegauge.measure_distances(saved(gt, (CLIP, 4, label(4))), file)
    assert headless.metrics["coverage"] == 2 / 3


def _german(text):
    header, _, rows = text.replace(",", ";").partition("\n")
    return f"{header}\n{rows.replace('.', ',')}"


def test_an_analysis_csv_that_is_cut_off_or_holds_two_videos(tmp_path, tracked):
    sleap_io.save_csv(tracked[0], str(file := tmp_path / "a.csv"))
    text = file.read_text()
    file.write_text(text[:-30])
    assert "is whole" in str(refusal(posegauge.load_predictions, file))
    file.write_text(text + text.partition("\n")[2])
    assert refusal(posegauge.load_predictions, file).code == "frame-repeated"


def test_a_video_of_the_same_name_in_the_next_folder_is_named(tmp_path):
    def cage(folder):
        return sleap_io.Video(f"{folder}/cage.mp4", open_backend=False)

    gt = saved(tmp_path / "gt.slp", (cage("/lab/day1"), 0, label(0)))
    for folder, expected in (("/lab/day2", {"video-assumed"}), ("/moved/day1", set())):
        assert recall(gt, saved(tmp_path / "a.slp", (cage(folder), 0, found(0)))) == (
            1,
            expected,
        )


def test_labels_in_an_analysis_file_are_no_predictions(tmp_path):
    file = tmp_path / "a.h5"
    sleap_io.save_analysis_h5(labels((CLIP, 0, found(0)), (CLIP, 2, label(2))), str(file))
    predictions = posegauge.load_predictions(file)
    assert list(contents(predictions)) == [(0, "ann")]
    assert codes(predictions.warnings) == {"labels-among-predictions"}
    assert list(contents(posegauge.load_ground_truth(file))) == [(2, "ann")]
    elsewhere = saved(tmp_path / "gt.slp", (CLIP, 0, label(0)))
    assert recall(elsewhere, file) == (1, {"labels-among-predictions"})
    replaced = saved(tmp_path / "gt.slp", (CLIP, 2, label(2)))
    assert refusal(recall, replaced, file).code == "labels-among-predictions"


@pytest.fixture
def nwb(tmp_path, tracked):
    sleap_io.save_nwb(tracked[0], str(tmp_path / "a.nwb"), nwb_format="predictions")
    return tmp_path / "a.nwb"


@pytest.mark.filterwarnings("ignore")
def test_nwb_series_of_different_lengths_and_clocks(nwb, tracked):
    predictions = posegauge.load_predictions(nwb)
    assert (contents(predictions), predictions.warnings) == (tracked[1], ())
    assert predictions.images.frames.videos == ("clip",)
    with h5py.File(nwb, "r+") as store:
        for animal in store["processing/SLEAP_VIDEO_000_clip"].values():
            for series in (animal[name] for name in SKELETON.node_names):
                if "timestamps" in series:
                    series["timestamps"][:] = series["timestamps"][()] / 30
                else:
                    series["starting_time"].attrs["rate"] = 30.0
    predictions = posegauge.load_predictions(nwb)
    assert (contents(predictions), codes(predictions.warnings)) == (tracked[1], {"frames-assumed"})


@pytest.mark.parametrize(
    "times, warnings", [([0, 0.04, 0.08], set()), ([7.5, 7.54, 7.7], {"frames-assumed"})]
)
def test_nwb_with_a_row_for_every_frame(tmp_path, times, warnings):
    with h5py.File(tmp_path / "a.nwb", "w") as store:
        animal = store.create_group("processing/behavior/mouse")
        animal.attrs["neurodata_type"] = "PoseEstimation"
        animal["nodes"], animal["original_videos"] = ["tail", "mid_tail"], ["clip.avi"]
        for x, name in enumerate(("mouse_tail", "mouse_mid_tail")):
            series = animal.create_group(name)
            series.attrs["neurodata_type"] = "PoseEstimationSeries"
            series["data"], series["timestamps"] = [[x, y] for y in (1, 2, 3)], times
    predictions = posegauge.load_predictions(tmp_path / "a.nwb")
    assert contents(predictions) == {(n, "mouse"): [[0, n + 1], [1, n + 1]] for n in range(3)}
    assert codes(predictions.warnings) == warnings


@pytest.mark.filterwarnings("ignore")
def test_nwb_labels(tmp_path, photos):
    video = sleap_io.load_video(photos)
    annotated = labels((video, 2, label(0), label(0, 1)), (video, 0, label(1)))
    sleap_io.save_nwb(annotated, str(tmp_path / "a.nwb"), nwb_format="annotations")
    predictions = saved(tmp_path / "dt.slp", (video, 2, found(0, 1)), (video, 0, found(1)))
    assert recall(tmp_path / "a.nwb", predictions) == (pytest.approx(2 / 3), set())
