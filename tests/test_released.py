"""What users stored with a release opens, whole. For the server, see server/test_rescoring."""

import shutil

import pytest

import posegauge
from tests.support import read


@pytest.fixture(params=["0f8780b", "c02a4f5"])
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
