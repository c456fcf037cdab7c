"""A folder with a file for each video is one side for every command."""

import numpy as np

import posegauge
from tests.support import PERSON, write


def test_check_takes_the_posetrack_folders_that_track_takes(tmp_path):
    pose = np.c_[np.random.default_rng(0).uniform(100, 300, (17, 2)), np.ones(17)].ravel().tolist()
    for video in (1, 2):
        images = [{"id": 10 * video + n, "vid_id": video, "frame_id": n} for n in range(3)]
        for side, more in (("gt", {"area": 20000}), ("model", {"scores": [0.9] * 17})):
            rows = [
                {
                    "image_id": image["id"],
                    "category_id": 1,
                    "track_id": 0,
                    "keypoints": pose,
                    **more,
                }
                for image in images
            ]
            categories = [{"id": 1, "name": "person", "keypoints": PERSON.keypoints}]
            document = {"images": images, "annotations": rows, "categories": categories}
            write(tmp_path / side / f"{video}.json", document)
    sides = tmp_path / "gt", tmp_path / "model"
    assert posegauge.evaluate_tracks(*sides).metrics["IDF1"] == 1
    assert posegauge.check(sides[0]) == []
    assert [problem for problem in posegauge.check(*sides) if problem.severity == "error"] == []
