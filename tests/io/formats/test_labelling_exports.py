"""CVAT, Label Studio and LabelMe, written from the control case, whose metrics are known."""

import numpy as np
import pytest

import posegauge
from tests.io.formats.test_other_tools import by_image, points, with_areas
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


def labelled(record):
    named = zip(PERSON.keypoints, points(record).tolist(), strict=True)
    return [(name, x, y, v) for name, (x, y, v) in named if v > 0]


def by_file(results):
    return [{**r, "image_id": f"frame_{r['image_id']}.jpg"} for r in results]


def cvat(body, skeletons=None, meta=""):
    labels = "".join(
        f"<label><name>{kind}</name><type>skeleton</type></label>"
        + "".join(f"<label><name>{n}</name><parent>{kind}</parent></label>" for n in names)
        for kind, names in (skeletons or {"person": PERSON.keypoints}).items()
    )
    task = f"<task><labels>{labels}</labels>{meta}</task>"
    return f"<annotations><meta>{task}</meta>{body}</annotations>"


def cvat_points(record):
    return "".join(
        f'<points label="{name}" outside="{int(v == 0)}" occluded="{int(v == 1)}" '
        f'points="{x or 9},{y or 9}"/>'
        for name, (x, y, v) in reversed(list(zip(PERSON.keypoints, points(record), strict=True)))
    )


@pytest.mark.parametrize("grouped", [False, True])
def test_cvat_for_images_takes_a_box_only_from_the_skeletons_group(tmp_path, grouped):
    gt, results, _ = control()
    body = ""
    for image, records in by_image(gt, gt["annotations"]):
        body += f'<image name="day/{image["file_name"]}" width="640" height="480"><tag label="x"/>'
        for number, record in enumerate(records, 1):
            x, y, w, h = record["bbox"]
            group = f'group_id="{number}"' * grouped
            body += f'<box {group} xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}"/>'
            body += f'<skeleton label="person" {group}>{cvat_points(record)}</skeleton>'
        body += "</image>"
    (tmp_path / "a.xml").write_text(cvat(body))
    expected = reference_stats(with_areas(gt, "box" if grouped else "keypoints"), results)
    assert stats(posegauge.evaluate(tmp_path / "a.xml", by_file(results))) == exactly(expected)


def test_cvat_for_video_keeps_tracks_and_frames(tmp_path):
    gt, _, _ = control()
    pose = cvat_points(gt["annotations"][0])
    gone = pose.replace('outside="0"', 'outside="1"')
    shapes = [f'<skeleton frame="{n}">{p}</skeleton>' for n, p in ((4, pose), (5, pose), (6, gone))]
    body = f'<track id="0" label="person">{"".join(shapes)}</track>'
    (tmp_path / "a.xml").write_text(cvat(body, meta="<source>clip.mp4</source>"))
    truth = posegauge.load_ground_truth(tmp_path / "a.xml")
    assert [truth.images.frames.place(i) for i in range(len(truth.images))] == [
        ("clip", 4),
        ("clip", 5),
    ]
    assert truth.tracks.tolist() == [0, 0]


def test_cvat_classes_have_skeletons_of_their_own(tmp_path):
    body = (
        '<image name="a.png"><skeleton label="fish"><attribute name="sex">f</attribute>'
        '<points label="2" points="3,4" occluded="1"/><points label="1" points="1,2"/></skeleton>'
        '<skeleton label="egg"><points label="1" points="5,6"/></skeleton></image>'
    )
    (tmp_path / "a.xml").write_text(cvat(body, {"fish": ["1", "2"]}))
    truth = posegauge.load_ground_truth(tmp_path / "a.xml")
    assert truth.keypoints.values.tolist() == [1, 2, 2, 3, 4, 1, 5, 6, 2]
    assert (truth.category_ids.tolist(), truth.fields.column("sex")) == ([1, 2], ["f", None])


@pytest.mark.parametrize(
    "text, said",
    [
        ('<!DOCTYPE a [<!ENTITY e "x">]><annotations>&e;</annotations>', "entities"),
        ("<annotations><image name='a'><skeleton>", "truncated"),
        ("<annotation><object/></annotation>", "no CVAT skeletons"),
        (cvat('<image><skeleton label="person"><points label="nose"/></skeleton></image>'), "nose"),
        (
            cvat('<image><skeleton label="person"><points points="1,2"/></skeleton></image>'),
            "not in",
        ),
    ],
)
def test_broken_xml_is_refused_with_its_cause(tmp_path, text, said):
    (tmp_path / "a.xml").write_text(text)
    assert said in str(refusal(posegauge.load_ground_truth, tmp_path / "a.xml"))


def region(kind, label, x, y, **more):
    value = {"x": x / 6.4, "y": y / 4.8, kind: [label], **more.pop("value", {})}
    return {"type": kind, "original_width": 640, "original_height": 480, "value": value, **more}


def regions(records):
    found = []
    for number, record in enumerate(records):
        x, y, w, h = record["bbox"]
        sides = {"width": w / 6.4, "height": h / 4.8}
        found += [
            region("keypointlabels", name, x, y, parentID=f"r{number}", score=v)
            for name, x, y, v in labelled(record)[::-1]
        ]
        score = record.get("score")
        found.append(
            region("rectanglelabels", "person", x, y, id=f"r{number}", value=sides, score=score)
        )
    return found


@pytest.mark.parametrize(
    "address",
    [
        "/data/upload/3/0a1b2c3d-{}",
        "/data/local-files/?d=my%20photos%5C{}",
        "https://example.org/photos/{}?signature=a.b",
    ],
)
def test_label_studio_with_its_own_predictions(tmp_path, address):
    gt, results, _ = control()
    results = [{**result, "bbox": [8, 8, 90, 60 + 9 * i]} for i, result in enumerate(results)]
    tasks = [
        {
            "data": {"note": "day 1", "photo": address.format(image["file_name"])},
            "annotations": [{"was_cancelled": True, "result": []}, {"result": regions(truths)}],
            "predictions": [{"result": regions(found)}],
        }
        for (image, truths), (_, found) in zip(
            by_image(gt, gt["annotations"]), by_image(gt, results), strict=True
        )
    ]
    export = write(tmp_path / "export.json", [*tasks, {"data": {"photo": "later.jpg"}}])
    expected = exactly(reference_stats(with_areas(gt, "box"), results))
    for predictions in (by_file(results), export):
        result = posegauge.evaluate(export, predictions)
        assert (stats(result), result.warnings) == (expected, ())


def test_label_studio_says_which_of_several_annotations_it_takes(tmp_path):
    versions = [{"result": [region("keypointlabels", "eye", x, 48)]} for x in (64, 128)]
    tasks = [{"data": {"image": "a.png"}, "annotations": versions, "total_annotations": 2}]
    truth = posegauge.load_ground_truth(write(tmp_path / "a.json", tasks))
    assert (truth.keypoints.values[0], codes(truth.warnings)) == (64, {"annotations-several"})
    versions[1]["ground_truth"] = True
    truth = posegauge.load_ground_truth(write(tmp_path / "a.json", tasks))
    assert (truth.keypoints.values[0], truth.warnings) == (128, ())


def test_label_studios_short_export_is_named(tmp_path):
    tasks = [{"image": "a.png", "kp": [{"x": 1, "y": 2, "keypointlabels": ["eye"]}]}]
    assert "JSON-MIN" in str(
        refusal(posegauge.load_ground_truth, write(tmp_path / "a.json", tasks))
    )


def shape(label, group, *corners):
    kind = "point" if len(corners) == 1 else "rectangle"
    return {"label": label, "group_id": group, "shape_type": kind, "points": corners}


def test_labelme_takes_a_presets_order_and_any_two_corners(tmp_path):
    gt, results, _ = control()
    for image, records in by_image(gt, gt["annotations"]):
        shapes = []
        for group, record in enumerate(records):
            x, y, w, h = record["bbox"]
            shapes += [shape(name, group, (x, y)) for name, x, y, _ in labelled(record)[::-1]]
            shapes.append(shape("person", group, (x + w, y), (x, y + h)))
        document = {"shapes": shapes, "imagePath": f"..\\images\\{image['file_name']}"}
        write(tmp_path / "labels" / f"{image['id']}.json", document)
    result = posegauge.evaluate(tmp_path / "labels", by_file(results))
    assert stats(result) == exactly(reference_stats(with_areas(gt, "box"), results))


LEFT, RIGHT = shape("pig", None, (0, 0), (10, 10)), shape("pig", None, (8, 0), (20, 10))


@pytest.mark.parametrize(
    "shapes, xs, warnings",
    [
        ([shape("ear", None, (1, 1)), shape("tail", None, (2, 2))], [[1, 2]], set()),
        ([LEFT, shape("ear", None, (11, 1))], [[11]], set()),
        ([shape("ear", 1, (1, 1)), shape("Ear", None, (15, 1))], [[1], [15]], set()),
        (
            [LEFT, RIGHT, shape("ear", None, (15, 1)), shape("ear", None, (1, 1))],
            [[1], [15]],
            {"points-grouped-by-box"},
        ),
        ([shape("trough", 1, (0, 0), (5, 5)), shape("ear", 2, (7, 1))], [[7]], set()),
    ],
)
def test_labelme_points_without_a_group(tmp_path, shapes, xs, warnings):
    truth = posegauge.load_ground_truth(write(tmp_path / "a.json", {"shapes": shapes}))
    assert np.reshape(truth.keypoints.values[::3], (len(truth), -1)).tolist() == xs
    assert codes(truth.warnings) == warnings


@pytest.mark.parametrize(
    "shapes, code",
    [
        ([LEFT, RIGHT, shape("ear", None, (9, 1))], "points-ungrouped"),
        ([shape("ear", None, (1, 1)), shape("ear", None, (9, 1))], "points-ungrouped"),
        ([shape("ear", 1, (1, 1)), shape("ear", 1, (9, 1))], "structure-invalid"),
        ([shape("ear", 1, (1, None))], "number-invalid"),
        ([LEFT], "no-instances"),
    ],
)
def test_labelme_points_in_doubt_are_refused(tmp_path, shapes, code):
    file = write(tmp_path / "a.json", {"shapes": shapes})
    assert refusal(posegauge.load_ground_truth, file).code == code


def test_an_instance_without_a_box_among_others_gets_its_extent(tmp_path):
    ends = [shape(name, g, (x, x)) for g in (1, 2) for name, x in (("ear", g), ("tail", 5 * g))]
    file = write(tmp_path / "a.json", {"shapes": [shape("pig", 1, (0, 0), (10, 10)), *ends]})
    (warning,) = posegauge.convert(file, tmp_path / "coco.json")
    assert warning.code == "area-missing"
    assert [a["area"] for a in read(tmp_path / "coco.json")["annotations"]] == [53, 64]


def test_a_class_typed_in_another_case_is_the_same(tmp_path):
    shapes = [shape(kind, g, (0, 0), (9, 9)) for g, kind in enumerate(["Pig ", "pig", "pig", ""])]
    shapes += [shape("ear", group, (1, 1)) for group in range(4)]
    truth = posegauge.load_ground_truth(write(tmp_path / "a.json", {"shapes": shapes}))
    assert ([category.name for category in truth.categories], len(truth)) == (["pig"], 4)


def test_cvats_interpolated_poses_are_counted_and_can_be_set_apart(tmp_path):
    gt, _, _ = control()
    pose = cvat_points(gt["annotations"][0])
    shapes = [f'<skeleton frame="{n}" keyframe="{int(n == 0)}">{pose}</skeleton>' for n in range(3)]
    (tmp_path / "a.xml").write_text(cvat(f'<track id="0" label="person">{"".join(shapes)}</track>'))
    truth = posegauge.load_ground_truth(tmp_path / "a.xml")
    assert [(w.code, w.count) for w in truth.warnings] == [("labels-interpolated", 2)]
    assert truth.fields.column("keyframe") == [True, False, False]


@pytest.mark.parametrize("done, warned", [("111111000000", True), ("101001101101", False)])
def test_a_half_finished_cvat_task_is_told_from_images_that_show_nobody(tmp_path, done, warned):
    pose = f'<skeleton label="person">{cvat_points(control()[0]["annotations"][0])}</skeleton>'
    body = "".join(f'<image name="{n}.png">{pose * int(d)}</image>' for n, d in enumerate(done))
    (tmp_path / "a.xml").write_text(cvat(body))
    told = codes(posegauge.load_ground_truth(tmp_path / "a.xml").warnings)
    assert told == ({"frames-empty"} if warned else set())


def test_an_upload_is_found_under_its_name_with_spaces_and_brackets():
    gt, results, expected = control()
    gt["images"] = [{**image, "file_name": f"my_frame_{image['id']}.jpg"} for image in gt["images"]]
    results = [{**r, "image_id": f"my frame ({r['image_id']}).jpg"} for r in results]
    assert stats(posegauge.evaluate(gt, results)) == exactly(expected)
