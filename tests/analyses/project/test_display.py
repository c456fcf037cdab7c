"""The figures that a project's table prints."""

import numpy as np
import sleap_io

import posegauge
from tests.io.projects.folders import sleap_model


def test_a_runs_capped_error_is_that_of_the_other_commands(data):
    # These runs have different test frames, and so different caps.
    pups = data / "projects" / "pups"
    lines = str(posegauge.evaluate_project(pups)).splitlines()
    (line,) = (line for line in lines if line.startswith("shuffle1"))
    alone = posegauge.table(pups, run="shuffle1", metrics="capped_error").rows[0]
    assert f"{alone['metrics']['capped_error']:.2f}" in line.split()


def save_run(folder, frames, size, errors):
    skeleton, video = (
        sleap_io.Skeleton(["a", "b", "c"]),
        sleap_io.Video("v.mp4", open_backend=False),
    )
    pose = 50 + size * np.array([[0, 0], [1, 1], [0.5, 0.2]])
    for side in ("gt", "pr"):
        instances = (
            sleap_io.Instance.from_numpy(pose, skeleton=skeleton)
            if side == "gt"
            else sleap_io.PredictedInstance.from_numpy(
                pose + errors, skeleton=skeleton, point_scores=np.ones(3), score=0.9
            )
            for _ in frames
        )
        labelled = [
            sleap_io.LabeledFrame(video, frame, [instance])
            for frame, instance in zip(frames, instances, strict=True)
        ]
        sleap_io.Labels(labelled).save(str(sleap_model(folder) / f"labels_{side}.val.slp"))


def test_figures_that_would_belie_the_ranking_give_way_to_those_under_one_cap(tmp_path):
    # The early run misses one point of three, which costs 10 px by its own cap and else 100.
    save_run(tmp_path / "early", range(4), 20, [[0, 0], [0, 0], [np.nan, np.nan]])
    save_run(tmp_path / "late", range(4, 8), 200, [3, 4])
    result = posegauge.evaluate_project(tmp_path)
    text = " ".join(str(result).split())
    assert round(result.runs[0]["splits"]["val"]["capped_error"], 2) == 3.33
    assert text.startswith("late has") and " 33.33 " in text and "newest run's cap" in text
