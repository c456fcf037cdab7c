import copy
import csv
import hashlib
import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from posegauge.viewer.opening import open_contents
from tests.support import as_results, beetles, write
from tests.viewer.beetles import flawed


def marks_on(gt, *predictions, **options):
    return open_contents(gt, predictions, None, options).gallery.marks


def mark(marks, *entries):
    for name, blamed in entries:
        marks.add(marks.drafts(name)[blamed])


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def download(marks, *columns):
    return [tuple(row[column] for column in columns) for row in table(marks.to_csv())]


def shift(label, x, y=0, count=8):
    label["keypoints"] = np.add(
        label["keypoints"], [x, y, 0] * count + [0] * 3 * (8 - count)
    ).tolist()


def renumber(gt):
    for number, label in enumerate(gt["annotations"], 1):
        label["id"] = number


def test_marks_outlast_the_viewer_and_leave_the_inputs_alone(viewing, tmp_path):
    gt, results = flawed()
    gt["images"][1]["file_name"] = "=1+1.png"
    files = write(tmp_path / "in" / "gt.json", gt), write(tmp_path / "in" / "run.json", results)
    before = [file.read_bytes() for file in files]
    client = viewing(*files)
    for method, name, blamed in (
        *(("PUT", "t2", "label"), ("PUT", "t0", "a"), ("PUT", "a5", "a"), ("PUT", "a5", "a")),
        ("DELETE", "t0", "a"),
    ):
        draft = client.get(f"api/cases/{name}").json()["marks"][blamed]
        client.request(method, "api/marks", json=draft).raise_for_status()
    assert client.put("api/marks", json=["label"]).status_code == 400

    again = viewing(*files)
    keys = ("mark", "model", "image", "truth", "truth_id", "prediction", "outcome")
    assert [[row[key] for key in keys] for row in table(again.get("marks.csv").content)] == [
        ["label is wrong", "run.json", "'=1+1.png", "2", "3", "2", "matched"],
        ["model is wrong", "run.json", "beetle_3.png", "", "", "5", "extra"],
    ]
    for marked, total in (("label", 1), ("model", 1), ("any", 2), ("none", 5)):
        assert again.get("api/cases", params={"marked": marked}).json()["total"] == total
    assert [file.read_bytes() for file in sorted(files[0].parent.iterdir())] == before


def mirror(label):
    label["keypoints"] = np.reshape(label["keypoints"], (-1, 3))[::-1].ravel().tolist()


def remove_an_earlier_one(gt):
    del gt["annotations"][0]
    renumber(gt)


def remove_it_and_mend_its_neighbour(gt):
    shift(gt["annotations"][3], 9, count=1)
    del gt["annotations"][2]
    renumber(gt)


def number_the_images_anew(gt):
    for record in gt["images"]:
        record["id"] = 10 - record["id"]
    for label in gt["annotations"]:
        label["image_id"] = 10 - label["image_id"]


MENDS = {
    "another": (lambda gt: shift(gt["annotations"][3], 50), "t2", False),
    "one point": (lambda gt: shift(gt["annotations"][2], 300, count=1), "t2", True),
    "left and right": (lambda gt: mirror(gt["annotations"][2]), "t2", True),
    "far away": (lambda gt: shift(gt["annotations"][2], 100, 190), "t2", True),
    "order": (lambda gt: gt["annotations"].reverse() or renumber(gt), "t3", False),
    "earlier removed": (remove_an_earlier_one, "t1", False),
    "image ids": (number_the_images_anew, "t2", False),
    "image renamed": (lambda gt: gt["images"][1].update(file_name="b/2.png"), "t2", False),
    "removed": (remove_it_and_mend_its_neighbour, None, False),
}


@pytest.mark.parametrize("mend", MENDS)
def test_a_mark_stays_on_its_instance_in_a_mended_copy(tmp_path, mend):
    gt, _ = beetles(3)
    mark(marks_on(write(tmp_path / "gt.json", gt)), ("t2", "label"))
    change, name, changed = MENDS[mend]
    change(gt)
    marks = marks_on(write(tmp_path / "gt.v2.json", gt))
    summary = marks.summary()
    assert summary["cases"] == ({name: ["label"]} if name else {})
    assert summary["changed"] == ([name] if changed else [])
    expected = (name[1:], "labelled") if name else ("", "label removed")
    assert download(marks, "truth", "outcome") == [expected]
    if name:
        marks.remove(marks.drafts(name)["label"])
        assert marks_on(tmp_path / "gt.json").by_case() == {}


def test_a_removed_duplicate_does_not_leave_its_mark_to_its_twin():
    gt, _ = beetles(3)
    doubled = copy.deepcopy(gt)
    doubled["annotations"].append({**gt["annotations"][2], "id": 77})
    mark(marks_on(doubled), ("t6", "label"))
    assert marks_on(doubled).by_case() == {"t6": ["label"]}
    assert marks_on(gt).by_case() == {}


def test_other_labels_with_the_same_names_and_ids_have_no_marks(tmp_path):
    gt, _ = beetles(3)
    mark(marks_on(write(tmp_path / "gt.json", gt)), ("t2", "label"))
    assert marks_on(beetles(3, seed=1)[0]).summary()["count"] == 0
    for label in gt["annotations"]:
        shift(label, 0, 150)
    assert marks_on(write(tmp_path / "gt.json", gt)).summary()["count"] == 0
    for label in gt["annotations"]:
        shift(label, 1, -150)
    assert marks_on(write(tmp_path / "gt.json", gt)).by_case() == {"t2": ["label"]}


def test_a_mark_on_a_model_follows_that_model(tmp_path):
    gt, results = flawed()
    a = write(tmp_path / "a.json", results)
    b = write(tmp_path / "b.json", as_results(beetles(3)[1]))
    mark(marks_on(gt, a), ("t0", "a"), ("a5", "a"), ("t2", "label"))
    assert marks_on(gt, a, b).by_case() == {"t0": ["a"], "a5": ["a"], "t2": ["label"]}
    moved = shutil.copy(a, tmp_path / "moved.json")
    assert marks_on(gt, b, moved).by_case() == {"t0": ["b"], "b5": ["b"], "t2": ["label"]}
    for others in ([b], []):
        marks = marks_on(gt, *others)
        assert marks.by_case() == {"t2": ["label"]}
        assert download(marks, "model", "truth", "prediction", "outcome")[:2] == [
            ("a.json", "0", "0", "not shown"),
            ("a.json", "", "5", "not shown"),
        ]
    # Written anew, the file has other poses in the first image, and the same in the last.
    write(a, results[1:])
    assert marks_on(gt, a).by_case() == {"a4": ["a"], "t2": ["label"]}


def test_a_mark_on_a_lone_prediction_moves_to_the_label_that_it_gets():
    gt, results = flawed()
    mark(marks_on(gt, results), ("a5", "label"))
    assert marks_on(gt, results, results[::-1]).by_case() == {"a5": ["label"], "b0": ["label"]}
    gt["annotations"].append(
        {**gt["annotations"][5], "id": 7, "keypoints": results[5]["keypoints"]}
    )
    assert marks_on(gt, results).by_case() == {"t6": ["label"]}


@pytest.mark.parametrize("name", ["reaching", "mice.centered_instance"])
def test_marks_are_the_same_in_every_split(data, name):
    project = data / "projects" / name
    gallery = open_contents(project, [], None, {}).gallery
    case = gallery.models["a"].cases.name(1)
    mark(gallery.marks, (case, "label"), (case, "a"))
    columns = ("mark", "image", "individual", "truth")
    expected = download(gallery.marks, *columns)
    assert len(expected) == 2 and (name != "reaching" or expected[0][3] == "22")
    for split in ("train", "all"):
        assert download(marks_on(project, split=split), *columns) == expected
    assert list(marks_on(project, split="all").by_case().values()) == [["label", "a"]]


def test_viewers_that_mark_at_once_lose_nothing():
    gt, _ = beetles(20)
    viewers = [marks_on(gt) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: mark(viewers[row % 4], (f"t{row}", "label")), range(40)))
    assert [len(marks.by_case()) for marks in viewers] == [40] * 4


@pytest.mark.parametrize(("content", "cause"), [("{", "damaged"), ('{"version": 3}', "newer")])
def test_a_mark_that_cannot_be_read_is_named_and_kept(app_folder, content, cause):
    mark(marks_on(*flawed()), ("t0", "label"))
    (file,) = app_folder.rglob("*.json")
    file.write_text(content)
    marks = marks_on(*flawed())
    mark(marks, ("t1", "label"))
    (problem,) = marks.summary()["problems"]
    assert str(file) in problem and cause in problem
    assert file.read_text() == content and marks.by_case() == {"t1": ["label"]}


@pytest.fixture
def released(shared, app_folder):
    folder = shared / "released" / "c02a4f5"
    (app_folder / "marks").mkdir(parents=True)
    for file in (folder / "config/posegauge/marks").iterdir():
        shutil.copyfile(file, app_folder / "marks" / file.name)
    return folder


def test_released_marks_open_whole_and_then_outlast_a_mend(released):
    gt, results = released / "gt.json", released / "dt.json"
    marks = marks_on(gt, results)
    for row, old in zip(
        table(marks.to_csv()), table((released / "marks.csv").read_bytes()), strict=True
    ):
        for figure in ("oks", "pixel_error"):
            assert float(row.pop(figure)) == pytest.approx(float(old.pop(figure)))
        assert row == old
    marks.remove(marks.drafts("t3")["a"])
    assert marks_on(gt, results).by_case() == {"t0": ["label"], "t5": ["a", "label"]}
    mended = json.loads(gt.read_text())
    mended["annotations"][0]["keypoints"][0] += 3
    assert marks_on(mended, results).by_case() == {"t0": ["label"], "t5": ["a", "label"]}


def test_released_marks_open_where_nothing_can_be_saved(released, app_folder):
    (app_folder / "marks/saved").write_text("no folder")
    assert marks_on(released / "gt.json", released / "dt.json").summary()["count"] == 4


def test_version_1_marks_on_two_models_open_in_either_order(app_folder):
    gt, a = flawed()
    b = as_results(beetles(3)[1])
    digest = hashlib.sha256()
    for records in (gt["annotations"], a, b):
        digest.update(ascii([record["image_id"] for record in records]).encode())
        digest.update(np.array([record["keypoints"] for record in records], float).tobytes())
    old = {"t1": ["b", "label"], "a5": ["a"]}
    write(app_folder / "marks" / f"{digest.hexdigest()[:24]}.json", old)
    assert marks_on(gt, b, a).by_case() == {"t1": ["a", "label"], "b5": ["b"]}


# The files' names, the rows and the images are what version 1 gave for these projects.
VERSION_1 = [
    (
        "reaching",
        None,
        "442737a5e57ad862e3a3d2c5.json",
        {"t1": ["a", "label"]},
        "labeled-data/reachingvideo1/img090.png",
    ),
    (
        "reaching",
        None,
        "925f8c36687ec3f03b4daacd.json",
        {"t7": ["a", "label"]},
        "labeled-data/reachingvideo1/img037.png",
    ),
    (
        "mice.centered_instance",
        None,
        "733d4bfc1e7beff1d0cecbed.json",
        {"t6": ["a", "label"]},
        "mice/00007614",
    ),
    (
        "wheel",
        None,
        "936fdca20c939ddcecdab468.json",
        {"t2": ["a", "label"]},
        "labeled-data/day1/img002.png",
    ),
    (
        "pups",
        ["shuffle1", "shuffle2"],
        "4a7196e0bbda9d288055db04.json",
        {"t10": ["b", "label"]},
        "labeled-data/cage_b/img005.png",
    ),
]


@pytest.mark.parametrize(("project", "runs", "file", "old", "image"), VERSION_1)
def test_version_1_marks_on_any_split_open(data, app_folder, project, runs, file, old, image):
    write(app_folder / "marks" / file, old)
    folder, (blamed,) = data / "projects" / project, old.values()
    assert download(marks_on(folder, run=runs), "image") == [(image,)] * len(blamed)
    assert list(marks_on(folder, run=runs, split="all").by_case().values()) == [blamed]
