"""The models behind OpenPose's files, which name none, and the names of their frames."""

import numpy as np
import pytest

import posegauge
from tests.support import PERSON, codes, read, write

# A standing person in COCO's order.
BODY = (
    np.array(
        [
            *((0, 0), (3, -3), (-3, -3), (8, 0), (-8, 0), (20, 22), (-20, 22), (26, 50), (-26, 50)),
            *(
                (28, 76),
                (-28, 76),
                (12, 78),
                (-12, 78),
                (13, 120),
                (-13, 120),
                (13, 160),
                (-13, 160),
            ),
        ]
    )
    + 200.0
)


def person(points):
    return {
        "person_id": [-1],
        "pose_keypoints_2d": np.c_[points, np.ones(len(points))].ravel().tolist(),
    }


def labels(names):
    points = np.c_[BODY, np.full(17, 2)].ravel().tolist()
    return {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
        "categories": [{"id": 1, "name": "person", "keypoints": list(PERSON.keypoints)}],
        "annotations": [
            {"image_id": n, "category_id": 1, "keypoints": points, "area": 9000}
            for n in range(len(names))
        ],
    }


def test_body_25b_is_told_from_body_25_on_real_files(data):
    found = posegauge.load_predictions(data / "openpose-body25b")
    written = read(data / "openpose-body25b" / "cam01.0000.json")["people"][0]["pose_keypoints_2d"]
    assert found.categories[0].skeleton.keypoints == PERSON.keypoints
    assert found.keypoints.values[:51].tolist() == written[:51]
    assert "BODY_25B" in found.warnings[0].message
    assert found.images.frames.videos == ("cam01",)
    assert posegauge.load_predictions(data / "openpose").warnings == ()


@pytest.mark.parametrize("count", [17, 25, 26, 133, 135])
def test_pose2sims_frames_are_scored_where_they_are_labelled(tmp_path, count):
    feet = np.tile(BODY[-1] + 5, (count - 17, 1))
    people = [person(np.full((count, 2), np.nan)), {}, person(np.r_[BODY, feet])]
    for number in range(6):
        write(tmp_path / f"cam01_{number:06d}.json", {"version": 1.3, "people": people})
    write(tmp_path / "settings.json", {"fps": 30})
    assert len(posegauge.load_predictions(tmp_path)) == 6
    for names in (["cam01_000002.png", "cam01_000004.png"], ["cam01/img2.png", "cam01/img4.png"]):
        result = posegauge.evaluate(labels(names), tmp_path)
        assert result.metrics["AP"] == pytest.approx(1)
        assert ("skeleton-assumed" in codes(result.warnings)) == (count == 25)


def test_a_folder_for_each_camera_is_a_video_each(tmp_path):
    for camera in ("cam01", "cam02"):
        for number in range(12):
            file = tmp_path / f"{camera}_json" / f"{camera}_{number:06d}.json"
            write(file, {"version": 1.3, "people": [person(BODY + number)]})
    assert sorted(posegauge.screen(tmp_path).to_dict()["per_video"]) == ["cam01", "cam02"]
    result = posegauge.evaluate(labels(["cam01_000000.png", "cam02_000000.png"]), tmp_path)
    assert result.metrics["AP"] == pytest.approx(1)
