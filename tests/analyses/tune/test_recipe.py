"""The stored sample must give these answers, which were worked out by hand, in every release."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import posegauge
from tests.support import read, refusal, run, write

SAMPLE = Path(__file__).with_name("recipe-version-1.json")
NONE = [0, 0, 0]
DIAMOND = np.array([[100, 50, 0.8], [50, 100, 0.8], [150, 100, 0.8], [100, 150, 0.8]])
MICE = [
    [[101, 50, 0.8], [51, 100, 0.8], [151, 100, 0.8], NONE],  # repeats the next
    [[100, 50, 0.8], [50, 100, 0.8], [150, 100, 0.8], NONE],
    [[400, 50, 1.0], NONE, NONE, [400, 150, 1.0]],
    [NONE, [390, 50, 0.6], [410, 50, 0.6], NONE],  # is a piece of the one before
]
SCORES = [0.5, 0.9, 0.7, 0.3]


@pytest.fixture
def recipe():
    return posegauge.Recipe.load(SAMPLE)


def test_every_step_of_the_stored_sample(recipe):
    keypoints, scores, rows = recipe.apply(np.array(MICE), SCORES, category="mouse")
    assert rows.tolist() == [1, 2]
    filled = [[101, 48, 0.8], [51, 98, 0.8], [151, 98, 0.8], [101, 148, 0]]
    joined = [[401, 48, 1], [391, 48, 0.6], [411, 48, 0.6], [401, 148, 1]]
    assert keypoints == pytest.approx(np.array([filled, joined]), abs=0.01)
    size = -0.1 * np.log(101)
    first = -1 + 1.8 + (3 * 0.8 + 0.5 * 0.2) / 3.5 + 0.08 + 0.16 + 0.3 + size
    second = -1 + 1.4 + 0.8 + 0.08 + 0.12 + 0.4 + size + 0.1 * np.log(21 / 101) + 0.5
    assert np.log(scores / (1 - scores)) == pytest.approx([first, second], abs=1e-4)


def test_every_kind_of_shift_of_the_stored_sample(recipe):
    keypoints, scores, _ = recipe.apply(DIAMOND[None, :, :2], [7], category=2)
    moved = [[111, 55.5], [46, 103], [156, 103], [91, 153.5]]
    assert keypoints[0, :, :2] == pytest.approx(np.array(moved)) and scores.tolist() == [7]


def test_it_is_written_as_it_was_read(recipe, tmp_path):
    pickle.loads(pickle.dumps(recipe)).save(tmp_path / "again.json")
    again = read(tmp_path / "again.json")
    assert again == read(SAMPLE) | {"posegauge_version": posegauge.__version__}


def test_keypoints_go_by_name_and_images_stay_apart(recipe):
    names = ["Abdomen", "wingR", "wingL", "head"]
    mended = recipe.apply(DIAMOND[None, ::-1], [1], category="fly", keypoint_names=names)
    assert mended.keypoints[0, 3, :2] == pytest.approx([111, 55.5])
    apart = recipe.apply(MICE, SCORES, category=1, image_ids=["a", "b", "c", "d"])
    assert apart.rows.tolist() == [0, 1, 2, 3]


def test_an_empty_frame_and_poses_without_points(recipe):
    assert recipe.apply(np.empty((0, 4, 3)), [], category=1).keypoints.shape == (0, 4, 3)
    odd = [[NONE] * 4, [[5, 5, 1], NONE, NONE, NONE], [[9, 9, 1]] * 4]
    keypoints, scores, _ = recipe.apply(odd, [0.1, 0.2, 0.3], category=1)
    assert keypoints[0].tolist() == [NONE] * 4 and np.isfinite([*scores, *keypoints.flat]).all()


@pytest.mark.parametrize(
    "arguments, options, cause",
    [
        ((np.ones((1, 5, 3)), [1]), {"category": 1}, "another skeleton"),
        ((DIAMOND[None], [1]), {"category": 1, "keypoint_names": list("abcd")}, "another skeleton"),
        ((DIAMOND[None], [1]), {}, "several categories"),
        ((DIAMOND[None], [1]), {"category": "rat"}, "no category 'rat'"),
        ((DIAMOND[None, :, :2], [1]), {"category": 1}, "confidence"),
        ((DIAMOND[None], None), {"category": 1}, "scores"),
    ],
)
def test_other_predictions_are_refused_with_the_cause(recipe, arguments, options, cause):
    error = refusal(recipe.apply, *arguments, **options)
    assert error.code == "recipe-mismatch" and cause in str(error)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        # Of a table, the first row stands for all.
        keys = range(1) if isinstance(value, list) and path[-1] != "steps" else range(len(value))
        for key in value if isinstance(value, dict) else keys if value else ():
            yield from places(value[key], (*path, key))


def test_any_damaged_entry_is_refused_or_harmless(tmp_path):
    whole, refused = read(SAMPLE), 0
    for *parents, key in list(places(whole))[1:]:
        for damage in (None, "x", [], {}, -1, float("nan"), [[1], 2], 10**400):
            document = entry = copy.deepcopy(whole)
            for parent in parents:
                entry = entry[parent]
            entry[key] = damage
            try:
                recipe = posegauge.Recipe.load(write(tmp_path / "r.json", document))
            except posegauge.InputError as error:
                refused += 1
                assert error.code == "recipe-invalid"
            else:
                mended = recipe.apply(MICE, SCORES, category=recipe.categories[0].name)
                assert np.isfinite([*mended.scores, *mended.keypoints.flat]).all()
    assert refused > 400


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('"posegauge_recipe": 1', '"posegauge_recipe": 2', "later release"),
        ('"posegauge_recipe": 1,', "", "no recipe"),
        ('"reach": 0.2', '"reach": "far"', "categories[0].steps[1].reach holds 'far'"),
        ("[0, 0, 0, 0.5]", "[0, 0]", "found must be 4 numbers"),
        ('"0123456789ab"]\n}', '"01', "not valid JSON"),
    ],
)
def test_the_command_names_the_damage(tmp_path, old, new, cause):
    (tmp_path / "r.json").write_text(SAMPLE.read_text().replace(old, new))
    results = write(tmp_path / "p.json", [])
    done = run("convert", results, "--recipe", tmp_path / "r.json", "-o", tmp_path / "out.json")
    assert done.exit_code == 2 and cause in done.stderr and not (tmp_path / "out.json").exists()


def test_convert_keeps_the_other_fields_and_tells_categories_by_id(tmp_path):
    mice = zip(MICE, SCORES, strict=True)
    results = [{"category_id": 1, "keypoints": np.ravel(k).tolist(), "score": s} for k, s in mice]
    results.append({"category_id": 2, "keypoints": DIAMOND.ravel().tolist(), "score": 0.4})
    results = [{"image_id": 9, "note": place, **own} for place, own in enumerate(results)]
    assert posegauge.convert(results, tmp_path / "out.json", recipe=SAMPLE) == []
    written = json.loads((tmp_path / "out.json").read_text())
    assert [record["note"] for record in written] == [1, 2, 4]
    assert written[2]["keypoints"][:3] == pytest.approx([111, 55.5, 0.8])
    assert written[2]["score"] == 0.4
