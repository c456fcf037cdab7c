"""What users stored with a release opens, whole."""

import shutil

import pytest

import posegauge
from posegauge.server.config import read_config
from posegauge.server.scorer import Scorer
from posegauge.server.store import Store
from tests.support import exactly, read


@pytest.fixture(params=["0f8780b"])
def stored(request, shared, tmp_path):
    return shutil.copytree(
        shared / "released" / request.param, tmp_path / "copy", copy_function=shutil.copyfile
    )


def test_the_skeleton_file(stored):
    (entry,) = read(stored / "skeleton.json")["categories"]
    settings = posegauge.evaluate(
        stored / "gt.json", [], skeleton=stored / "skeleton.json"
    ).settings
    assert dict(zip(settings["keypoints"], settings["sigmas"], strict=True)) == entry["sigmas"]
    assert settings["area"] == entry["area"]


def test_the_servers_data(stored):
    config, submissions = read_config(stored / "server.toml"), read(stored / "submissions.json")
    store = Store(config.data_dir)
    (leader,) = store.leaderboard(basis := Scorer(config, store).basis)
    for found, kept in zip(
        store.submissions(leader["team"], basis, None), submissions, strict=True
    ):
        assert found | {"received": kept["received"]} == kept
    done = next(row for row in submissions if row["metrics"])
    again = posegauge.evaluate(config.ground_truth, store.uploads / done["id"])
    assert again.metrics == exactly(done["metrics"])
