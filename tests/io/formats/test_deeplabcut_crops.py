"""An animal at a known place in the whole frame, analysed and labelled in several crops."""

import pickle
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import posegauge
from tests.io.projects.folders import CONFIG, save, table
from tests.support import codes, refusal

NAME = "clipDLC_Resnet50_miceMay1shuffle1_snapshot_200"


def moved(frame, left, top):
    for axis, shift in (("x", left), ("y", top)):
        frame.loc[:, (slice(None), slice(None), axis)] -= shift
    return frame


def project(root, analysed=(12, 9), labelled=(0, 0), ending=".csv", settings=""):
    names = [f"labeled-data/clip/img{n}.png" for n in range(6)]
    save(moved(table(names=names), *labelled), root / "labeled-data/clip/CollectedData_me.csv")
    (root / "config.yaml").write_text(CONFIG + settings)
    found = moved(table(scale=0).reset_index(drop=True), *analysed)
    return save(found, root / f"videos/{NAME}{ending}")


def save_metadata(root, crop, cropping=True, ending="_meta.pickle"):
    data = {"config": OrderedDict(path=Path("x")), "fps": np.float64(30), "cropping": cropping}
    content = pickle.dumps({"data": data | {"cropping_parameters": crop}})
    (root / f"videos/{NAME}{ending}").write_bytes(content)


def error(root, file):
    return posegauge.evaluate(root, file).metrics["rmse"]


@pytest.mark.parametrize("ending", [".csv", ".h5", "_el_filtered.h5", "_filtered.csv"])
@pytest.mark.parametrize("crop", [(12, 620, 9, 470), np.array([12, 620, 9, 470])])
def test_the_crop_of_the_analysis_is_added_back(tmp_path, ending, crop):
    file = project(tmp_path, ending=ending)
    save_metadata(tmp_path, crop)
    assert error(tmp_path, file) == 0
    assert posegauge.load_predictions(file).keypoints.values[:2].tolist() == [100, 50]


def test_a_crop_that_was_switched_off_shifts_nothing(tmp_path):
    file = project(tmp_path, analysed=(0, 0), settings="cropping: true\nx1: 5\nx2: 9\ny1: 5\ny2: 9")
    save_metadata(tmp_path, [12, 620, 9, 470], cropping=False)
    assert error(tmp_path, file) == 0


def test_without_the_pickle_the_projects_crop_is_taken_with_a_warning(tmp_path):
    file = project(tmp_path, settings="cropping: true\nx1: 12\nx2: 620\ny1: 9\ny2: 470\n")
    assert error(tmp_path, file) == 0
    assert "crop-assumed" in codes(posegauge.evaluate(tmp_path, file).warnings)


@pytest.mark.parametrize(
    ("labelled", "picture"), [((15, 20), None), ((15, 20), (300, 250)), ((0, 0), (640, 480))]
)
def test_labels_on_cropped_frames(tmp_path, labelled, picture):
    listed = "video_sets:\n  D:\\videos\\clip.mp4:\n    crop: 15, 315, 20, 270\n"
    file = project(tmp_path, labelled=labelled, settings=listed)
    save_metadata(tmp_path, [12, 620, 9, 470])
    if picture:
        Image.new("L", picture).save(tmp_path / "labeled-data/clip/img0.png")
    assert error(tmp_path, file) == 0
    assert error(tmp_path / "config.yaml", file) == 0
    assert posegauge.measure_distances(file, file).metrics["pixel_error"] == 0


def test_a_damaged_pickle_is_refused(tmp_path):
    file = project(tmp_path)
    (tmp_path / f"videos/{NAME}_meta.pickle").write_bytes(b"\x80\x04}")
    assert "cropped" in str(refusal(posegauge.load_predictions, file))
