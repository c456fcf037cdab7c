"""Where Ultralytics finds images, how it measures them, and how it numbers frames."""

import json

import pytest
from PIL import Image

import posegauge
from tests.support import codes, refusal

ROW = "0 0.5 0.5 0.5 0.5 0.25 0.25 2 0.75 0.75 2\n"


def add(root, name, row=ROW, **saved):
    image, label = root / "images" / name, (root / "labels" / name).with_suffix(".txt")
    for path in (image, label):
        path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (40, 20)).save(image, **saved)
    label.write_text(row)


def load(folder, settings):
    folder.mkdir(exist_ok=True)
    (folder / "data.yaml").write_text(f"kpt_shape: [2, 3]\n{settings}")
    return posegauge.load_ground_truth(folder / "data.yaml")


def test_a_relative_path_counts_from_the_working_folder_then_the_datasets_folder(
    tmp_path, monkeypatch
):
    for place in ("work", "store", "configs"):
        add(tmp_path / place / "herd", f"val/{place}.png")
    (tmp_path / "settings.json").write_text(json.dumps({"datasets_dir": str(tmp_path / "store")}))
    steps = (("work", "", "work"), ("", "", "store"), ("", "absent", "configs"))
    for working, settings, expected in steps:
        monkeypatch.chdir(tmp_path / working)
        monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path / settings))
        assert load(tmp_path / "configs", "path: herd\nval: images/val").image_ids[0] == expected


def test_lists_links_and_loops(tmp_path, monkeypatch):
    for name in ("val/deep/a.JP2", "other/b.png", "listed/c.png", "listed/d.png"):
        add(tmp_path, name)
    for side in ("images", "labels"):
        (tmp_path / side / "val" / "link").symlink_to(tmp_path / side / "other")
    (tmp_path / "images" / "val" / "loop").symlink_to(tmp_path / "images" / "val")
    (tmp_path / "more.txt").write_text("./images/listed/c.png\r\n\r\nlisted/d.png\r\n")
    monkeypatch.chdir(tmp_path / "images")
    assert load(tmp_path, "val: [images/val, more.txt]").image_ids.tolist() == list("abcd")


def test_labels_are_beside_the_folder_that_a_link_leads_to(tmp_path):
    add(tmp_path / "store", "val/a.png")
    (tmp_path / "photos").symlink_to(tmp_path / "store" / "images" / "val")
    assert len(load(tmp_path, "val: photos")) == 1


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tiff", "avif"])
@pytest.mark.parametrize("orientation, x", [(3, 10), (6, 5)])
def test_labels_are_fractions_of_the_image_as_displayed(tmp_path, kind, orientation, x):
    if f".{kind}" not in Image.registered_extensions():
        pytest.skip(f"this Pillow has no {kind}")
    exif = Image.Exif()
    exif[274] = orientation
    add(tmp_path, f"val/a.{kind}", exif=exif)
    assert load(tmp_path, "val: images/val").keypoints.values[0] == x


@pytest.mark.parametrize(
    "row", ["0 20 10 20 10 10 5 2 30 15 2", "0 0.5 0.5 0.5 0.5 10 5 2 30 15 2"]
)
def test_one_file_in_pixels_is_named(tmp_path, row):
    add(tmp_path, "val/a.png", ROW.replace("0.25 0.25 2", "99 99 0"))
    add(tmp_path, "val/b.png", row)
    error = refusal(load, tmp_path, "val: images/val")
    assert (
        error.code == "coordinates-in-pixels" and "1 file" in str(error) and "b.txt" in str(error)
    )
    assert refusal(posegauge.load_predictions, tmp_path / "labels").code == error.code


def test_labels_in_the_corner_are_named(tmp_path):
    add(tmp_path, "val/a.png", ROW.replace("0.25 0.25", "0 0"))
    truth = load(tmp_path, "val: images/val")
    assert codes(posegauge.check(truth)) == {"zeros-unlabelled"}
    assert "label-at-origin" in codes(posegauge.check(truth, protocol="ultralytics"))


def truth_on(*names):
    pose = {"category_id": 1, "keypoints": [10, 5, 2, 30, 15, 2], "area": 200}
    return {
        "images": [
            {"id": i, "file_name": n, "width": 40, "height": 20} for i, n in enumerate(names)
        ],
        "annotations": [{**pose, "image_id": i} for i in range(len(names))],
        "categories": [{"id": 1, "keypoints": ["a", "b"], "sigmas": [0.1, 0.1]}],
    }


def test_a_videos_files_count_from_one(tmp_path):
    for number, row in ((1, ROW), (2, ROW.replace("75", "1")), (6, ROW)):
        (tmp_path / f"clip_{number}.txt").write_text(row.replace("\n", " 0.9 7\n"))
    assert posegauge.load_predictions(tmp_path).tracks.tolist() == [7, 7, 7]
    frames = truth_on("clip/img000.png", "clip/img005.png")
    assert posegauge.evaluate(frames, tmp_path).metrics["AR"] == 1
    # Where the names are those of images, or of nothing, a stranger among them is still refused.
    for names in (("clip_1.jpg", "clip_2.jpg"), ("other_0.jpg", "other_5.jpg")):
        assert refusal(posegauge.evaluate, truth_on(*names), tmp_path).code == "image-unknown"


@pytest.mark.parametrize("numbers", [(5, 9), (6, 7, 10)])
def test_files_named_after_just_the_labelled_frames_are_those_frames(tmp_path, numbers):
    truth = truth_on("clip/00000005", "clip/00000009")
    for image, number in zip(truth["images"], (5, 9), strict=True):
        image.update(video="clip", frame=number)
    for number in numbers:
        (tmp_path / f"clip_{number}.txt").write_text(ROW)
    assert posegauge.evaluate(truth, tmp_path).metrics["AR"] == 1


def predict(folder, name, row=ROW, score=0.9):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.txt").write_text(f"{row.strip()} {score}\n")


def row_at(x):
    return f"0 0.5 0.5 0.5 0.5 {x} 0.25 2 {x} 0.75 2\n"


@pytest.mark.parametrize("stem", ["{n}", "frame_{n}", "{clip}img{n:03d}"])
def test_a_validation_names_its_files_after_the_images_folders(tmp_path, stem):
    for clip, start in (("a", 0.1), ("b/late", 0.5)):
        for n in (1, 2, 3):
            name, row = f"{clip}/{stem.format(clip=clip[0], n=n)}", row_at(start + n / 10)
            add(tmp_path, f"val/{name}.png", row)
            predict(tmp_path / "run", name.replace("/", "_"), row)
    result = posegauge.evaluate(load(tmp_path, "val: images/val"), tmp_path / "run", sigmas=0.05)
    assert result.metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize("x, skipped", [(1.01, False), (-0.01, False), (1.02, True), (-1, True)])
def test_images_that_ultralytics_skips_are_not_missed(tmp_path, x, skipped):
    add(tmp_path, "val/a.png")
    add(tmp_path, "val/b.png", row_at(x))
    predict(tmp_path / "run", "a")
    truth = load(tmp_path, "val: images/val")
    assert len(truth) == 2 and codes(truth.warnings) == (
        {"labels-outside-image"} if skipped else set()
    )
    result = posegauge.evaluate(truth, tmp_path / "run", sigmas=0.05)
    assert result.metrics["AR"] == (1 if skipped else 0.5)
    # A model that was shown the image answers for it, except by Ultralytics' own rules.
    predict(tmp_path / "run", "b", score=0.5)
    assert posegauge.evaluate(truth, tmp_path / "run", sigmas=0.05).metrics["AR"] == 0.5
    theirs = posegauge.evaluate(truth, tmp_path / "run", sigmas=0.05, protocol="ultralytics")
    assert (theirs.metrics["AP"] == pytest.approx(0.995)) == skipped


def test_a_split_is_chosen_by_its_name(tmp_path):
    for name in ("train/a.png", "train/b.png", "val/c.png"):
        add(tmp_path, name)
    load(tmp_path, "train: images/train\nval: images/val")
    for split, expected in ((None, "c"), ("train", "ab"), ("all", "abc")):
        dataset = posegauge.load(tmp_path / "data.yaml", split=split)
        assert dataset.truth.image_ids.tolist() == list(expected)
    assert "'train', 'val'" in str(refusal(posegauge.load, tmp_path / "data.yaml", split="test"))


def test_without_labels_the_boxes_tell_triples_with_a_score_from_pairs(tmp_path):
    predict(tmp_path, "a", "0 0.3 0.6 0.2 0.2 0.3 0.55 0.9 0.25 0.65 0.8 0.35 0.65 0.95", 0.7)
    found = posegauge.load_predictions(tmp_path)
    assert (found.keypoints.counts.tolist(), found.scores.tolist()) == ([9], [0.7])
    predict(tmp_path, "a", "0 0.3 0.6 0.2 0.2" + " 0.3 0.55" * 5, "")
    assert refusal(posegauge.load_predictions, tmp_path).code == "keypoint-count"
