import numpy as np
import pytest

import posegauge
from tests.support import codes, read, run, write

POSE = [[100, 100, 2], [160, 110, 2], [130, 200, 2], [110, 150, 1]]


def labels(*poses, image=None, box=(90, 90, 80, 120), images=None):
    return {
        "images": [{"id": n, "width": 640, "height": 480, **(image or {})} for n in (1, 2)],
        "categories": [{"id": 1, "name": "mouse", "keypoints": ["a", "b", "c", "d"]}],
        "annotations": [
            {
                "id": row,
                "image_id": images[row] if images else 1,
                "category_id": 1,
                "keypoints": np.ravel(pose).tolist(),
                "area": 5000,
                **({"bbox": list(box)} if box else {}),
            }
            for row, pose in enumerate(poses)
        ],
    }


def changed(keypoint, point):
    return [*POSE[:keypoint], point, *POSE[keypoint + 1 :]]


def found(gt, **options):
    return {code for code in codes(posegauge.check(gt, **options)) if code.startswith("label-")}


@pytest.mark.parametrize(
    ("pose", "box", "expected"),
    [
        (POSE, (90, 90, 80, 120), None),
        (changed(0, [700, 100, 2]), None, "label-off-image"),
        (changed(0, [100, -30, 2]), None, "label-off-image"),
        (changed(0, [641, 100, 2]), None, None),
        (changed(0, [700, 100, 1]), None, None),
        (changed(0, [900, 100, 1]), None, "label-off-image"),
        (changed(0, [9000, 100, 0]), None, None),
        (changed(1, [0, 0, 2]), (300, 300, 1, 1), "label-at-origin label-outside-box"),
        (changed(1, [0, 0, 2]), (90, 90, 80, 120), "label-at-origin"),
        (changed(1, [0, 5, 2]), None, None),
        (changed(2, [260, 200, 2]), (90, 90, 80, 120), "label-outside-box"),
        (changed(2, [260, 200, 1]), (90, 90, 80, 120), None),
        (POSE, (0, 0, 0, 0), None),
        (changed(3, [110, 150, 7]), None, "label-flag-invalid"),
        (changed(3, [110, 150, 0.5]), None, "label-flag-invalid"),
        ([[x, y, 255] for x, y, _ in POSE], None, "label-flag-invalid"),
        ([[x, y, 2000 + 20 * x] for x, y, _ in POSE], None, "label-three-dimensional"),
        ([[50, 50, 2]] * 4, None, "label-collapsed"),
        ([[50, 50, 2], [0, 0, 0], [0, 0, 0], [0, 0, 0]], None, None),
        (changed(0, [np.inf, 100, 2]), None, "label-not-finite"),
    ],
)
def test_each_rule(pose, box, expected):
    assert found(labels(pose, box=box)) == set((expected or "").split())


@pytest.mark.parametrize(
    ("width", "warned"), [("170", False), ("90", True), (None, False), ("wide", False), (0, False)]
)
def test_image_sizes_as_files_spell_them(width, warned):
    assert found(labels(POSE, image={"width": width})) == ({"label-off-image"} if warned else set())


def test_a_copy_is_named_but_not_a_neighbour_or_the_next_frame():
    copy, neighbour = np.add(POSE, [0.8, -0.8, 0]), np.add(POSE, [10, 0, 0])
    (problem,) = posegauge.check(labels(POSE, neighbour, copy))
    assert (problem.code, problem.examples) == (
        "label-duplicate",
        ("annotation 2 (id 2, image 1)",),
    )
    assert not found(labels(POSE, POSE, images=[1, 2]))


def test_categories_are_checked_together_but_hold_no_copies_of_each_other():
    gt = labels(POSE, POSE, changed(0, [700, 100, 2]), box=None, images=[1, 1, 2])
    gt["categories"].append({**gt["categories"][0], "id": 2, "name": "rat"})
    for annotation in gt["annotations"][1:]:
        annotation["category_id"] = 2
    problems = [p for p in posegauge.check(gt) if p.code.startswith("label-")]
    assert [(p.code, p.examples) for p in problems] == [
        ("label-off-image", ("annotation 2 (id 2, image 2)",))
    ]


def test_a_heap_of_copies_is_counted():
    problems = posegauge.check(labels(*[POSE] * 500))
    assert [p.count for p in problems if p.code == "label-duplicate"] == [499]


def test_evaluate_warns_and_check_fails(tmp_path):
    gt = labels(changed(3, [110, 150, 7]))
    results = [{"image_id": 1, "category_id": 1, "keypoints": np.ravel(POSE).tolist(), "score": 1}]
    assert "label-flag-invalid" in codes(posegauge.evaluate(gt, results, sigmas=0.05).warnings)
    assert run("check", write(tmp_path / "gt.json", gt)).exit_code == 1


def test_real_files_are_quiet(data):
    for path in (*data.glob("*/gt.json"), *data.glob("skeleton-samples/*.json")):
        assert not found(read(path)), path
    assert not found(data / "wholebody/gt.json", protocol="wholebody")
    for name in ("deeplabcut/CollectedData_Daniel.csv", "yolo/coco8-pose/data.yaml"):
        assert not found(data / name), name
