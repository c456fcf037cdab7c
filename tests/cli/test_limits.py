import numpy as np

import posegauge
from posegauge.cli.limits import Limit
from tests.support import run


def test_a_limit_knows_of_every_figure_which_way_is_better(sample):
    recordings = sample / "motion" / "markers.trc", sample / "motion" / "markerless.trc"
    for result in (
        posegauge.measure_distances(sample / "gt.json", sample / "model_a.json"),
        posegauge.measure_distances(*recordings),
        posegauge.measure_angles(*recordings),
    ):
        for name, figure in result.figures.items():
            limit = Limit(name, 0, is_upper=False)
            assert limit.lower_is_better == figure.quantity.lower_is_better, name
            if figure.quantity.kind == "error":
                assert limit.omits_missed_points == (figure.capped is not None), name


def test_a_name_of_the_users_says_nothing_of_that():
    assert not any(Limit(n, 0, False).lower_is_better for n in ("terror/AP", "root/correlation"))


def test_a_limit_counts_the_2d_keypoints_that_a_model_lacks(tmp_path):
    points = np.random.default_rng(0).uniform(10, 200, (20, 8))
    columns = [f"{name}_{axis}" for name in ("snout", "ear", "hip", "tail") for axis in "xy"]
    for name, count in (("labels", 8), ("whole", 8), ("fewer", 6)):
        header, rows = ",".join(["frame", *columns[:count]]), np.c_[range(20), points[:, :count]]
        np.savetxt(tmp_path / f"{name}.csv", rows, "%g", ",", header=header, comments="")
    statuses = [
        run("distances", tmp_path / "labels.csv", model, "--fail-over", "capped_error=1").exit_code
        for model in (tmp_path / "whole.csv", tmp_path / "fewer.csv")
    ]
    assert statuses == [0, 1]
