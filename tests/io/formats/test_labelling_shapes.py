"""Circles, outlines, mistyped names, and the ways in which CVAT numbers and groups its shapes."""

import base64

import numpy as np
import pytest

import posegauge
from tests.io.formats.test_labelling_exports import region
from tests.support import codes, refusal, write

POSE = {"snout": (20, 20), "ear_l": (40, 60), "ear_r": (60, 40), "tail": (80, 80)}
FLAT = [v for xy in POSE.values() for v in xy]


def drawn(kind, label, points, group=None):
    return {"label": label, "shape_type": kind, "points": points, "group_id": group}


def marks(kind="point", group=None, dx=0, names=POSE):
    return [
        drawn(kind, name, [(x + dx, y), (x + dx + 3, y + 4)][: 1 + (kind == "circle")], group)
        for name, (x, y) in zip(names, POSE.values(), strict=True)
    ]


def labelme(folder, *images):
    for number, shapes in enumerate(images):
        write(folder / f"{number}.json", {"shapes": shapes, "imagePath": f"{number}.png"})
    return posegauge.load_ground_truth(folder)


def positions(truth):
    return truth.keypoints.values.reshape(len(truth), -1, 3)[:, :, :2].reshape(len(truth), -1)


@pytest.mark.parametrize("group", [None, 1])
@pytest.mark.parametrize("kind", ["point", "circle"])
@pytest.mark.parametrize(
    "body, box",
    [
        (
            ("oriented_rectangle", [(50, -20), (120, 50), (50, 120), (-20, 50)]),
            [-20, -20, 140, 140],
        ),
        (("polygon", [(10, 10), (90, 30), (90, 90), (30, 90)]), [10, 10, 80, 80]),
        (("mask", [(10, 10), (90, 90)]), [10, 10, 80, 80]),
        (("circle", [(50, 50), (80, 90)]), [0, 0, 100, 100]),
    ],
)
def test_any_shape_round_an_animal_gives_its_box(tmp_path, group, kind, body, box):
    arena = drawn("polygon", "arena", [(-500, -500), (900, -500), (900, 900), (-500, 900)])
    dish, head = drawn("circle", "dish", [(400, 400), (500, 400)]), [(9, 9), (30, 9), (20, 30)]
    others = [arena, dish, drawn("polygon", "head", head), drawn("line", "ruler", head[:2])]
    truth = labelme(
        tmp_path, [*marks(kind, group), drawn(body[0], "mouse", body[1], group), *others]
    )
    assert positions(truth)[0] == pytest.approx(FLAT) and len(truth) == 1
    assert truth.boxes[0] == pytest.approx(box)
    assert (truth.categories[0].name, truth.warnings) == ("mouse", ())


def test_outlines_part_animals_whose_boxes_overlap(tmp_path):
    def band(dx):
        corners = [(0, 0), (65, 35), (100, 100), (35, 65)]
        return drawn("polygon", "mouse", [(x + dx, y) for x, y in corners])

    truth = labelme(tmp_path, [band(0), band(45), *marks(dx=45), *marks()])
    assert (positions(truth)[:, ::2] - FLAT[::2]).tolist() == [[0] * 4, [45] * 4]


@pytest.mark.parametrize(
    "names", [("snuot", "ear_l", "ear_r", "tial"), ("snout", "earr_l", "ear_r", "taill")]
)
def test_a_mistyped_name_is_the_usual_one(tmp_path, names):
    def animal(kind, names=POSE):
        return [drawn("rectangle", kind, [(0, 0), (99, 99)], 1), *marks(group=1, names=names)]

    truth = labelme(tmp_path, *[animal("mouse")] * 4, animal("mosue", names))
    (category,) = truth.categories
    assert (category.name, category.skeleton.keypoints) == ("mouse", tuple(POSE))
    assert (positions(truth).tolist(), codes(truth.warnings)) == ([FLAT] * 5, {"names-mistyped"})


@pytest.mark.parametrize("usual, rare", [("forepawL", "forepawR"), ("spine1", "spine2")])
def test_the_other_side_or_another_number_is_no_slip(tmp_path, usual, rare):
    images = [marks(names=("snout", "ear", name, "tail")) for name in [usual] * 6 + [rare]]
    truth = labelme(tmp_path, *images)
    assert (len(truth.categories[0].skeleton.keypoints), truth.warnings) == (5, ())


def cvat(folder, body, meta=""):
    (folder / "a.xml").write_text(f"<annotations><meta>{meta}</meta>{body}</annotations>")
    return posegauge.load_ground_truth(folder / "a.xml")


def skeleton(more=""):
    points = "".join(f'<points label="{n}" points="{x},{y}"/>' for n, (x, y) in POSE.items())
    return f'<skeleton label="mouse" {more}>{points}</skeleton>'


@pytest.mark.parametrize("for_video", [True, False])
def test_a_project_numbers_its_frames_through_the_tasks_of_a_subset(tmp_path, for_video):
    # The first has frames 10, 15, 20 and 25, so the second begins at 30.
    tasks = [(1, "train", 10, "step=5", 4), (2, "train", 2, "", 50), (3, "val", 0, "", 50)]
    meta = "".join(
        f"<task><id>{n}</id><subset>{subset}</subset><start_frame>{start}</start_frame>"
        f"<frame_filter>{step}</frame_filter><size>{size}</size><source>day{n}.mp4</source></task>"
        for n, subset, start, step, size in tasks
    )
    body = "".join(
        f'<track id="{task}" task_id="{task}">{skeleton(f"frame={str(number)!r}")}</track>'
        if for_video
        else f'<image name="frame_{number:06d}" task_id="{task}">{skeleton()}</image>'
        for task, number in ((1, 15), (2, 37), (3, 37))
    )
    frames = cvat(tmp_path, body, f"<project><tasks>{meta}</tasks></project>").images.frames
    assert [frames.place(i) for i in range(3)] == [("day1", 15), ("day2", 7), ("day3", 37)]


def test_a_track_takes_the_box_of_its_group_on_each_frame(tmp_path):
    box = '<box frame="{}" xtl="0" ytl="30" xbr="100" ybr="70" {}/>'.format
    boxes = box(0, "") + box(1, 'rotation="90"') + box(2, 'outside="1"')
    poses = "".join(skeleton(f'frame="{number}"') for number in range(3))
    body = f'<track id="0" group_id="4">{poses}</track><track id="1" group_id="4">{boxes}</track>'
    expected = [[0, 30, 100, 40], [30, 0, 40, 100], [np.nan] * 4]
    assert cvat(tmp_path, body).boxes == pytest.approx(np.array(expected), nan_ok=True)


def test_named_points_in_a_video_are_tracked_by_their_group(tmp_path):
    body = "".join(
        f'<track id="{10 * group + n}" label="{name}" group_id="{group}">'
        f'<points frame="3" keyframe="1" points="{x + group},{y}"/></track>'
        for group in (1, 2)
        for n, (name, (x, y)) in enumerate(POSE.items())
    )
    labels = "".join(f"<label><name>{name}</name></label>" for name in reversed(POSE))
    truth = cvat(tmp_path, body, f"<task><labels>{labels}</labels></task>")
    assert truth.categories[0].skeleton.keypoints == tuple(reversed(POSE))
    assert (truth.tracks.tolist(), positions(truth)[:, 0].tolist()) == ([1, 2], [81, 82])


def test_one_shape_of_points_is_a_pose_in_their_order(tmp_path):
    image = '<image name="{}.png"><points label="mouse" points="{}"/></image>'.format
    whole = image("a", "20,20;40,60;60,40;80,80")
    assert positions(cvat(tmp_path, whole)).tolist() == [FLAT]
    assert refusal(cvat, tmp_path, whole + image("b", "1,2;3,4;5,6")).code == "keypoint-count"


def tasks(folder, address, **sides):
    task = {"data": {"image": address}, "total_annotations": 1, **sides}
    return write(folder / "a.json", [task])


@pytest.mark.parametrize(
    "address, name",
    [
        ("/storage-data/uploaded/?filepath=upload/1/0a1b2c3d-m%201.jpg", "m 1.jpg"),
        ("upload/1/0a1b2c3d-m.jpg", "m.jpg"),
        ("https://example.org/data/local-files?d=day/m.jpg", "day/m.jpg"),
        ("/tasks/7/presign/?fileuri=s3://bucket/day/m.jpg", "day/m.jpg"),
        (
            "/tasks/7/resolve/?fileuri=" + base64.urlsafe_b64encode(b"gs://b/m.jpg").decode(),
            "m.jpg",
        ),
    ],
)
def test_label_studios_addresses(tmp_path, address, name):
    file = tasks(
        tmp_path, address, annotations=[{"result": [region("keypointlabels", "eye", 1, 2)]}]
    )
    assert posegauge.load_ground_truth(file).images.file_names() == [name]


def test_label_studios_points_may_be_tied_to_a_polygon(tmp_path):
    corners = {"points": [[10, 10], [50, 10], [50, 50]]}
    result = [
        region("polygonlabels", "mouse", 0, 0, id="body", value=corners),
        region("polygonlabels", "floor", 0, 0, id="floor", value=corners),
        region("keypointlabels", "eye", 99, 60, parentID="body"),
    ]
    truth = posegauge.load_ground_truth(tasks(tmp_path, "a.png", annotations=[{"result": result}]))
    assert truth.boxes.tolist() == [[64, 48, 256, 192]]


def test_label_studios_predictions_are_those_of_one_model(tmp_path):
    def task(name, **xs):
        found = [
            {"model_version": model, "result": [region("keypointlabels", "eye", x, 48)]}
            for model, x in xs.items()
        ]
        return {"data": {"image": name}, "predictions": found, "total_annotations": 0}

    file = write(tmp_path / "a.json", [task("a.png", old=64, new=128), task("b.png", new=128)])
    found = posegauge.load_predictions(file)
    assert positions(found)[:, 0].tolist() == [128, 128] and "'new'" in found.warnings[0].message


def test_labelme_names_the_shapes_that_it_cannot_use(tmp_path):
    shapes = [
        {"label": "nose", "shape_type": "point", "points": [[5, 5]]},
        {"label": "spine", "shape_type": "line", "points": [[5, 5], [9, 9]]},
        {"label": "tail", "shape_type": "piont", "points": [[9, 9]]},
        {"label": "paws", "shape_type": "points", "points": [[1, 9], [9, 1]]},
    ]
    path = write(tmp_path / "a.json", {"shapes": shapes, "imagePath": "a.png"})
    (warning,) = posegauge.load_ground_truth(path).warnings
    assert (warning.code, warning.count) == ("shapes-left-out", 2)
    assert "'tail'" in warning.message and "'piont'" in warning.message
