"""Other tools' files. Most are written here from the control case, whose metrics are known."""

import json
import os
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io
from PIL import Image

import posegauge
from tests.support import (
    CASES,
    PERSON,
    codes,
    control,
    exactly,
    read,
    reference_stats,
    refusal,
    run,
    stats,
    write,
)

OPENPOSE = {
    18: [
        "nose",
        "neck",
        "right_shoulder",
        "right_elbow",
        "right_wrist",
        "left_shoulder",
        "left_elbow",
        "left_wrist",
        "right_hip",
        "right_knee",
        "right_ankle",
        "left_hip",
        "left_knee",
        "left_ankle",
        "right_eye",
        "left_eye",
        "right_ear",
        "left_ear",
    ],
}
OPENPOSE[25] = [*OPENPOSE[18][:8], "mid_hip", *OPENPOSE[18][8:], *["foot"] * 6]


def points(record):
    return np.reshape(record["keypoints"], (-1, 3)).astype(float)


def by_image(gt, records):
    return [(image, [r for r in records if r["image_id"] == image["id"]]) for image in gt["images"]]


def mean_scored(results):
    return [{**result, "score": points(result)[:, 2].mean()} for result in results]


def with_areas(gt, rule):
    def area(a):
        return (
            a["bbox"][2] * a["bbox"][3] * 0.53
            if rule == "box"
            else np.ptp(points(a)[points(a)[:, 2] > 0, :2], axis=0).prod()
        )

    return {**gt, "annotations": [{**a, "area": area(a)} for a in gt["annotations"]]}


def openpose_people(records, count, key="pose_keypoints_2d"):
    named = [dict(zip(PERSON.keypoints, points(r).tolist(), strict=True)) for r in records]
    return [
        {key: [v for name in OPENPOSE[count] for v in own.get(name, [5, 5, 0.9])]} for own in named
    ]


@pytest.mark.parametrize("count", [18, 25])
@pytest.mark.parametrize("name", ["frame_{}", "frame_{:012d}"])
def test_openpose_by_image_or_by_frame(tmp_path, count, name):
    gt, results, _ = control()
    for image, own in by_image(gt, results):
        write(
            tmp_path / f"{name.format(image['id'])}_keypoints.json",
            {"version": 1.3, "people": openpose_people(own, count)},
        )
    assert stats(posegauge.evaluate(gt, tmp_path)) == exactly(
        reference_stats(gt, mean_scored(results))
    )


def test_alphapose(tmp_path):
    gt, results, expected = control()
    own = [
        {**r, "image_id": f"frame_{r['image_id']}.jpg", "box": [0, 0, 1, 1], "idx": [0.0]}
        for r in results
    ]
    for stated in (None, "alphapose"):
        assert stats(
            posegauge.evaluate(gt, write(tmp_path / "a.json", own), pred_format=stated)
        ) == exactly(expected)
    cmu = {
        i["file_name"]: {"version": "0.3", "bodies": openpose_people(own, 18, "joints")}
        for i, own in by_image(gt, results)
    }
    assert stats(posegauge.evaluate(gt, write(tmp_path / "c.json", cmu))) == exactly(
        reference_stats(gt, mean_scored(results))
    )


def test_openpifpaf_by_image_or_by_frame(tmp_path):

    gt, results, _ = control()
    results = [{**result, "bbox": [0, 0, 90, 60 + 9 * i]} for i, result in enumerate(results)]
    lines = [
        json.dumps(
            {"frame": 1, "predictions": [{"keypoints": [1] * 51, "score": 1, "bbox": [1] * 4}]}
        )
    ]
    for image, own in by_image(gt, results):
        own = [{key: r[key] for key in ("keypoints", "bbox", "score")} for r in own]
        write(tmp_path / "each" / f"{image['file_name']}.predictions.json", own)
        lines.append(json.dumps({"frame": image["id"] + 1, "predictions": own}))
    (tmp_path / "frame.mp4.openpifpaf.json").write_text("\n".join(lines))
    for name in ("each", "frame.mp4.openpifpaf.json"):
        assert stats(posegauge.evaluate(gt, tmp_path / name)) == exactly(
            reference_stats(gt, results)
        )


def yolo_rows(records, axes=3, extra=lambda record: ()):
    rows = []
    for record in records:
        x, y, w, h = record["bbox"]
        own = points(record) / (640, 480, 1)
        own[own[:, 2] == 0, :2] = -1 if axes == 2 else 0
        rows.append(
            [
                0,
                (x + w / 2) / 640,
                (y + h / 2) / 480,
                w / 640,
                h / 480,
                *own[:, :axes].ravel().tolist(),
                *extra(record),
            ]
        )
    return "".join(" ".join(map(str, row)) + "\r\n" for row in rows)


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("layout", ["{}/val", "val/{}"])
def test_yolo(tmp_path, axes, layout):
    gt, results, _ = control()
    results = [{**result, "bbox": [8, 8, 90, 60 + 9 * i]} for i, result in enumerate(results)]
    images, labels, found = (
        tmp_path / layout.format("images"),
        tmp_path / layout.format("labels"),
        tmp_path / "runs" / "labels",
    )
    for folder in (images, labels, found):
        folder.mkdir(parents=True)
    for (image, truths), (_, own) in zip(
        by_image(gt, gt["annotations"]), by_image(gt, results), strict=True
    ):
        Image.new("RGB", (640, 480)).save(images / image["file_name"])
        (labels / f"frame_{image['id']}.txt").write_text(yolo_rows(truths + truths[:1], axes))
        (found / f"frame_{image['id']}.txt").write_text(
            yolo_rows(own, axes, lambda r: [r["score"], 7])
        )
    settings = tmp_path / "data.yaml"
    settings.write_text(
        f"path: /elsewhere\nval: {layout.format('images')}\nkpt_shape: [17, {axes}]\nnames: "
        "[person]\ndownload: exit(1)\n"
    )
    named = [{**r, "image_id": 0, "file_name": f"frame_{r['image_id']}.jpg"} for r in results]
    expected = reference_stats(with_areas(gt, "box"), results)
    for truth in (settings, labels, tmp_path):
        for predictions in (found, write(tmp_path / "runs" / "predictions.json", named)):
            assert stats(posegauge.evaluate(truth, predictions)) == exactly(expected)
    assert stats(posegauge.evaluate(gt, found)) == exactly(reference_stats(gt, results))
    assert refusal(posegauge.evaluate, found, settings).code in (
        "files-swapped",
        "image-size-missing",
    )


def test_a_lone_whole_number_behind_a_yolo_row_is_a_track_id(tmp_path):
    gt, results, _ = control()
    results = [{**result, "bbox": [8, 8, 90, 90]} for result in results]
    for image, own in by_image(gt, results):
        (tmp_path / f"frame_{image['id']}.txt").write_text(
            yolo_rows(own, extra=lambda r: [int(20 - 10 * r["score"])])
        )
    assert stats(posegauge.evaluate(gt, tmp_path)) == exactly(
        reference_stats(gt, mean_scored(results))
    )


def deeplabcut_frame(gt, records, predicted, index):
    axes, names = (
        ["x", "y", "likelihood"][: 2 + predicted],
        PERSON.keypoints[:: -1 if predicted else 1],
    )
    columns = pd.MultiIndex.from_product(
        [["someone"], list("abcd"), names, axes],
        names=["scorer", "individuals", "bodyparts", "coords"],
    )
    values = np.full((len(gt["images"]), 4, 17, len(axes)), -1.0 if predicted else np.nan)
    for row, (_, own) in enumerate(by_image(gt, records)):
        for animal, record in enumerate(own):
            values[row, animal] = (
                points(record)[::-1]
                if predicted
                else np.where(points(record)[:, 2:] > 0, points(record)[:, :2], np.nan)
            )
    frame = pd.DataFrame(values.reshape(len(values), -1), index, columns)
    for axis in axes:
        frame["someone", "single", "corner", axis] = 1.0
    return frame


@pytest.fixture
def deeplabcut():
    gt, results, _ = control()
    paths = pd.MultiIndex.from_tuples(
        [("labeled-data", "clip", f"img{i['id']:03d}.png") for i in gt["images"]]
    )
    video = deeplabcut_frame(gt, results, True, [image["id"] for image in gt["images"]])
    video.loc[500] = video.iloc[0]
    return (
        deeplabcut_frame(gt, gt["annotations"], False, paths),
        video,
        reference_stats(with_areas(gt, "keypoints"), mean_scored(results)),
    )


@pytest.mark.parametrize("form", ["table", "fixed"])
def test_deeplabcut_h5_with_video_predictions(tmp_path, deeplabcut, form):
    labels, video, expected = deeplabcut
    labels.to_hdf(tmp_path / "CollectedData.h5", key="df_with_missing")
    video.to_hdf(tmp_path / "clipDLC_resnet50_x.h5", key="tracks", format=form)
    files = tmp_path / "CollectedData.h5", tmp_path / "clipDLC_resnet50_x.h5"
    result = posegauge.evaluate(*files)
    assert (stats(result), result.warnings) == (exactly(expected), ())
    assert refusal(posegauge.evaluate, *files[::-1]).code == "files-swapped"


@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "encoding": "utf-16"},
        {"decimal": ",", "encoding": "utf-8-sig"},
    ],
)
def test_deeplabcut_csv_from_a_spreadsheet(tmp_path, deeplabcut, saved):
    labels, video, expected = deeplabcut
    saved = dict(saved)
    encoding = saved.pop("encoding", "utf-8")
    for name, frame in (("labels.csv", labels), ("clip.csv", video)):
        text = (
            "My experiment\n\n"
            + frame.to_csv(**saved).replace("bodyparts", "BodyParts")
            + saved.get("sep", ",") * 9
            + "\n"
        )
        (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert stats(posegauge.evaluate(tmp_path / "labels.csv", tmp_path / "clip.csv")) == exactly(
        expected
    )


@pytest.mark.parametrize(
    "row", ["a.png;1,5;2.5", "a.png;185.251.735;2", "a.png;3;many", "a.png;1;2;3"]
)
def test_ambiguous_cells_are_refused_by_line(tmp_path, row):
    (tmp_path / "l.csv").write_text(f"scorer;s;s\nbodyparts;p;p\ncoords;x;y\n{row}\n")
    assert "line 4" in str(refusal(posegauge.load_ground_truth, tmp_path / "l.csv"))


def test_frames_of_another_video_are_not_taken(tmp_path, deeplabcut):
    labels, video, _ = deeplabcut
    labels.to_csv(tmp_path / "labels.csv")
    video.iloc[:4].set_axis([f"labeled-data\\other\\{name}" for *_, name in labels.index]).to_csv(
        tmp_path / "other.csv"
    )
    assert (
        refusal(posegauge.evaluate, tmp_path / "labels.csv", tmp_path / "other.csv").code
        == "image-unknown"
    )


def test_a_pickle_in_an_h5_file_is_not_run(tmp_path, deeplabcut):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    deeplabcut[1].to_hdf(tmp_path / "p.h5", key="df_with_missing", format="table")
    with h5py.File(tmp_path / "p.h5", "r+") as store:
        store["df_with_missing/table"].attrs["values_block_0_kind"] = np.bytes_(
            pickle.dumps(Payload(), 0)
        )
    assert "not loaded" in str(refusal(posegauge.load_predictions, tmp_path / "p.h5"))
    assert not (tmp_path / "ran").exists()


def test_a_sleap_file_gives_what_its_place_asks_for(tmp_path):
    gt, results, _ = control()
    skeleton, video = (
        sleap_io.Skeleton(list(PERSON.keypoints)),
        sleap_io.Video("C:/videos/clip.mp4", open_backend=False),
    )
    frames = []
    for (image, truths), (_, own) in zip(
        by_image(gt, gt["annotations"]), by_image(gt, results), strict=True
    ):
        instances = [
            sleap_io.Instance.from_numpy(
                np.where(points(a)[:, 2:] > 0, points(a)[:, :2], np.nan), skeleton
            )
            for a in truths
        ]
        instances += [
            sleap_io.PredictedInstance.from_numpy(
                points(r)[:, :2], skeleton, points(r)[:, 2], r["score"]
            )
            for r in own
        ]
        frames.append(sleap_io.LabeledFrame(video, image["id"], instances))
    unlabelled = sleap_io.PredictedInstance.from_numpy(
        points(results[0])[:, :2], skeleton, np.ones(17), 1.0
    )
    sleap_io.Labels([*frames, sleap_io.LabeledFrame(video, 99, [unlabelled])]).save(
        str(tmp_path / "both.slp")
    )
    expected, both = reference_stats(with_areas(gt, "keypoints"), results), tmp_path / "both.slp"
    assert stats(posegauge.evaluate(both, both)) == exactly(expected)
    posegauge.convert(both, tmp_path / "gt.json")
    posegauge.convert(both, tmp_path / "dt.json", gt=both)
    assert reference_stats(read(tmp_path / "gt.json"), read(tmp_path / "dt.json")) == exactly(
        expected
    )


@pytest.mark.parametrize("tool", ["deeplabcut", "sleap"])
def test_real_pairs_directly_and_converted(shared, data, tmp_path, tool):

    golden = read(shared / "golden" / "tools.json")[tool]
    gt, predictions = data / golden["gt"], data / golden["pred"]
    metrics = json.loads(run("evaluate", gt, predictions, *golden["args"], "--json").stdout)[
        "metrics"
    ]
    assert {name: metrics[name] for name in golden["metrics"]} == exactly(golden["metrics"])
    for source, name in ((gt, "gt.json"), (predictions, "dt.json")):
        assert run("convert", source, "-o", tmp_path / name).exit_code == 0
    converted = read(tmp_path / "gt.json"), read(tmp_path / "dt.json")
    sigmas = np.full(len(converted[0]["categories"][0]["keypoints"]), 0.1)
    assert reference_stats(*converted, kpt_oks_sigmas=sigmas) == exactly(list(metrics.values()))


def test_points_not_found_score_the_same_once_converted(tmp_path):

    case = CASES / "nan-coordinate"
    assert codes(posegauge.convert(case / "dt.json", tmp_path / "dt.json")) == {"point-not-found"}
    assert reference_stats(read(case / "gt.json"), read(tmp_path / "dt.json")) == exactly(
        read(case / "expect.json")["stats"]
    )


@pytest.mark.parametrize(
    "name, count", [("openpose", 4), ("alphapose/alphapose-results.json", 15), ("openpifpaf", 5)]
)
def test_real_output_without_ground_truth(data, tmp_path, name, count):
    posegauge.convert(data / name, tmp_path / "dt.json")
    assert [len(result["keypoints"]) for result in read(tmp_path / "dt.json")] == [51] * count


def test_real_yolo_files(data):
    folder = data / "yolo" / "coco8-pose"
    assert posegauge.evaluate(folder / "data.yaml", folder / "labels" / "val").metrics["AR"] == 1
    unscored = data / "yolo" / "prediction_without_score.txt"
    assert len(posegauge.load_predictions(unscored)) == len(unscored.read_text().splitlines())
