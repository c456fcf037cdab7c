"""Folders and names that could make one file, image or keypoint pass for another."""

import numpy as np
import pandas as pd
import pytest
import sleap_io
from PIL import Image

import posegauge
from tests.io.formats.test_other_tools import (
    by_image,
    deeplabcut_frame,
    mean_scored,
    openpose_people,
    points,
    with_areas,
    yolo_rows,
)
from tests.support import (
    PERSON,
    codes,
    control,
    exactly,
    read,
    reference_stats,
    refusal,
    stats,
    write,
)


def write_run(folder, gt, results):
    folder.mkdir(parents=True)
    for image, own in by_image(gt, results):
        name = image["file_name"].rpartition(".")[0]
        (folder / f"{name}.txt").write_text(yolo_rows(own, extra=lambda r: [r["score"]]))


@pytest.fixture
def project(tmp_path):
    """A YOLO data set with a run inside it."""
    gt, results, _ = control()
    results = [{**result, "bbox": [8, 8, 90, 90]} for result in results]
    for folder in ("images", "labels"):
        (tmp_path / folder / "val").mkdir(parents=True)
    for image, own in by_image(gt, gt["annotations"]):
        Image.new("RGB", (640, 480)).save(tmp_path / "images" / "val" / image["file_name"])
        (tmp_path / "labels" / "val" / f"frame_{image['id']}.txt").write_text(yolo_rows(own))
    (tmp_path / "data.yaml").write_text("val: images/val\nkpt_shape: [17, 3]\nnames: [person]\n")
    (tmp_path / "README.roboflow.txt").write_text("Exported.")
    write_run(tmp_path / "runs" / "one" / "labels", gt, results)
    return gt, results, reference_stats(with_areas(gt, "box"), results)


@pytest.mark.parametrize("text", ["task: pose", "val: ../../images/val\nkpt_shape: [17, 3]"])
def test_a_yaml_in_a_run_folder_does_not_turn_it_into_labels(tmp_path, project, text):
    (tmp_path / "runs" / "one" / "args.yaml").write_text(text)
    assert stats(posegauge.evaluate(tmp_path, tmp_path / "runs" / "one")) == exactly(project[2])


def test_yolo_runs_do_not_add_up_quietly(tmp_path, project):
    gt, results, _ = project
    write_run(tmp_path / "runs" / "two" / "labels", gt, results * 2)
    assert refusal(posegauge.evaluate, tmp_path, tmp_path / "runs").code == "image-ambiguous"
    problems = {p.code: p for p in posegauge.check(tmp_path, tmp_path / "runs" / "two")}
    assert problems["rows-identical"].count == len(results)


def test_a_yolo_label_without_its_image(tmp_path, project):
    (tmp_path / "images" / "val" / "frame_12.jpg").unlink()
    (problem,) = (p for p in posegauge.check(tmp_path / "data.yaml") if p.code == "image-unlisted")
    assert "frame_12.txt" in problem.message


@pytest.mark.parametrize(
    "names",
    [
        ["cam.left.jpg", "cam.right.jpg", "cam.top.jpg", "cam.jpg"],
        ["1.jpg", "01.jpg", "001.jpg", "2.jpg"],
        [f"a_jpg.rf.{digest}.jpg" for digest in ("ab12", "cd34", "ef56", "0a1b")],
    ],
)
def test_similar_names_stay_apart(tmp_path, names):
    gt, results, _ = control()
    results = [{**result, "bbox": [8, 8, 90, 90]} for result in results]
    for image, name in zip(gt["images"], names, strict=True):
        image["file_name"] = name
    write_run(tmp_path / "labels", gt, results)
    assert stats(posegauge.evaluate(gt, tmp_path)) == exactly(reference_stats(gt, results))


def test_images_that_differ_in_their_extension_alone(tmp_path):
    gt, results, _ = control()
    for image, name in zip(gt["images"], ["a.jpg", "a.png", "b.jpg", "b.png"], strict=True):
        image["file_name"] = name
    people = {
        i["file_name"]: {"people": openpose_people(own, 18)} for i, own in by_image(gt, results)
    }
    result = posegauge.evaluate(gt, write(tmp_path / "open.json", people))
    assert stats(result) == exactly(reference_stats(gt, mean_scored(results)))


def test_images_numbered_like_frames_are_not_dropped(tmp_path):
    gt, results, _ = control()
    for image, own in by_image(gt, results):
        image["file_name"] = f"COCO_val_{image['id']:012d}.jpg"
        name = f"COCO_val_{image['id']:012d}_keypoints.json"
        write(tmp_path / name, {"people": openpose_people(own, 18)})
    write(
        tmp_path / f"COCO_val_{900:012d}_keypoints.json", {"people": openpose_people(results, 18)}
    )
    assert refusal(posegauge.evaluate, gt, tmp_path).code == "image-unknown"


def test_alphapose_is_aligned_by_name_under_integer_ids(tmp_path):
    gt, results, expected = control()
    gt["categories"][0]["keypoints"] = PERSON.keypoints[::-1]
    for annotation in gt["annotations"]:
        annotation["keypoints"] = points(annotation)[::-1].ravel().tolist()
    own = write(tmp_path / "a.json", [{**r, "box": [0, 0, 1, 1], "idx": [0.0]} for r in results])
    assert stats(posegauge.evaluate(gt, own)) == exactly(expected)


def test_keypoints_named_by_numbers_are_aligned():
    gt, results, expected = control()
    names = [str(number) for number in range(1, 18)]
    gt["categories"][0]["keypoints"] = names
    document = {
        "categories": [{"id": 1, "name": "person", "keypoints": names[::-1]}],
        "annotations": [{**r, "keypoints": points(r)[::-1].ravel().tolist()} for r in results],
    }
    assert stats(posegauge.evaluate(gt, document)) == exactly(expected)


def test_results_under_annotations_are_no_ground_truth(tmp_path):
    gt, results, expected = control()
    document = write(tmp_path / "dt.json", {**gt, "annotations": results})
    assert "files-swapped" in codes(refusal(posegauge.evaluate, document, gt).problems)
    assert "predictions-as-truth" in codes(posegauge.check(document, results))
    posegauge.convert(document, tmp_path / "out.json")
    assert reference_stats(gt, read(tmp_path / "out.json")) == exactly(expected)


def test_converted_results_keep_their_file_names(tmp_path):
    gt, results, expected = control()
    named = [
        {**r, "image_id": 25 - r["image_id"], "file_name": f"frame_{r['image_id']}.jpg"}
        for r in results
    ]
    posegauge.convert(write(tmp_path / "dt.json", named), tmp_path / "out.json")
    assert stats(posegauge.evaluate(gt, tmp_path / "out.json")) == exactly(expected)


def test_what_deeplabcut_files_leave_in_doubt(tmp_path):
    gt, results, _ = control()
    paths = [f"labeled-data/{'ab'[i['id'] // 14]}/img{i['id']:03d}.png" for i in gt["images"]]
    labels = deeplabcut_frame(gt, gt["annotations"], False, pd.Index(paths))
    labels.iloc[0] = np.nan
    labels.to_csv(tmp_path / "labels.csv")
    deeplabcut_frame(gt, results, True, [i["id"] for i in gt["images"]]).to_csv(tmp_path / "a.csv")
    result = posegauge.evaluate(tmp_path / "labels.csv", tmp_path / "a.csv")
    assert codes(result.warnings) == {"frames-empty", "video-without-predictions"}
    converted = posegauge.convert(tmp_path / "a.csv", tmp_path / "out.json")
    assert codes(converted) == {"keypoint-order-kept", "unique-bodyparts-left-out"}


def test_sleap_videos_of_one_name_are_told_apart_by_folder(tmp_path):
    gt, _, _ = control()
    skeleton = sleap_io.Skeleton(list(PERSON.keypoints))
    videos = [sleap_io.Video(f"/{day}/clip.mp4", open_backend=False) for day in ("mon", "tue")]
    poses = [points(annotation)[:, :2] for annotation in gt["annotations"][:2]]
    labelled = [
        sleap_io.LabeledFrame(video, 0, [sleap_io.Instance.from_numpy(pose, skeleton)])
        for video, pose in zip(videos, poses, strict=True)
    ]
    found = sleap_io.PredictedInstance.from_numpy(poses[1], skeleton, np.ones(17), 1.0)
    sleap_io.Labels(labelled).save(str(tmp_path / "gt.slp"))
    sleap_io.Labels([sleap_io.LabeledFrame(videos[1], 0, [found])]).save(str(tmp_path / "dt.slp"))
    assert posegauge.evaluate(tmp_path / "gt.slp", tmp_path / "dt.slp").metrics["AR"] == 0.5
