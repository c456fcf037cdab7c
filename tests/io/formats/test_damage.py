"""Damage to a part of a file gives the clean file's result, or a message that names it."""

import numpy as np
import pandas as pd
import pytest

import posegauge
from posegauge.io.formats import deeplabcut, frame_rows, spreadsheet
from posegauge.io.formats.yaml_file import read_yaml
from posegauge.io.source import Source
from tests.io.formats.test_other_tools import deeplabcut_frame, mean_scored, with_areas
from tests.support import codes, control, exactly, reference_stats, refusal, stats

HEADER = "scorer,s,s,s,s\nbodyparts,a,a,b,b\ncoords,x,y,x,y\n"
ROWS = "1.png,1.5,2.5,3.5,4.5\n2.png,1.5,2.5,3.5,4.5\n3.png,11.5,12.5,13.5,14.5"


def load(folder, text):
    (folder / "a.csv").write_text(text)
    return posegauge.load_ground_truth(folder / "a.csv")


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize("lost", range(2, 24))
def test_a_csv_cut_anywhere_in_its_last_row_is_refused(tmp_path, lost, numbered):
    rows = ROWS.replace(".png", "0000") if numbered else ROWS
    assert refusal(load, tmp_path, HEADER + rows[:-lost]).code == "file-truncated"


def test_what_only_looks_cut(tmp_path):
    assert load(tmp_path, HEADER + ROWS).warnings == ()
    assert len(load(tmp_path, HEADER + ROWS + "\nLabelled in May\n").images) == 3
    assert load(tmp_path, HEADER + ROWS + "\n4.png,1.5,2.5,,").warnings == ()
    assert load(tmp_path, HEADER + "0.png,1,2\n" + ROWS + "\n4.png,1,2\n").warnings == ()
    assert codes(load(tmp_path, HEADER + ROWS + "\n4.png,1,2\n").warnings) == {"row-short"}


def test_a_lost_cell_or_column_or_another_header(tmp_path):
    assert codes(load(tmp_path, HEADER + "0.png,1,3,4\n" + ROWS).warnings) == {"point-incomplete"}
    assert "column for y" in str(refusal(load, tmp_path, "bodyparts,a\ncoords,x\n1.png,1\n"))
    again = HEADER.replace("a,a,b,b", "b,b,a,a")
    assert "line 8" in str(refusal(load, tmp_path, f"{HEADER}{ROWS}\n{again}4.png,1,2,3,4\n"))
    spatial = "bodyparts,a,a,a\ncoords,x,y,z\n0,1,2,3\n"
    assert load(tmp_path, spatial).dimensions == 3


def test_empty_cells_filled_with_zeros(tmp_path):
    gt, results, _ = control()
    index = pd.Index([image["file_name"] for image in gt["images"]])
    deeplabcut_frame(gt, gt["annotations"], False, index).fillna(0).to_csv(tmp_path / "gt.csv")
    deeplabcut_frame(gt, results, True, index).replace(-1, 0).to_csv(tmp_path / "dt.csv")
    result = posegauge.evaluate(tmp_path / "gt.csv", tmp_path / "dt.csv")
    expected = reference_stats(with_areas(gt, "keypoints"), mean_scored(results))
    assert (stats(result), codes(result.warnings)) == (exactly(expected), {"zeros-unlabelled"})


def test_rows_keep_their_order_their_split_and_the_scenes_points():
    text = (
        "individuals,m,m,single,single,set\nbodyparts,a,a,door,door,\ncoords,x,y,x,y,\n"
        "b.png,1,2,,,Train\nc.png,,,5,6,test\na.png,3,4,7,8,validation\n"
    )
    table = deeplabcut.read(Source("a.csv", text.encode()))
    splits = [(image, record["set"]) for image, record in table.pictures]
    assert splits == [("b", "train"), ("c", "test"), ("a", "validation")]
    landmarks = table.ground_truth().landmarks
    assert landmarks.image_ids.tolist() == ["c", "a"]
    assert landmarks.keypoints.values.tolist() == [5, 6, 2, 7, 8, 2]


@pytest.mark.parametrize(
    "saved",
    [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "lineterminator": "\r\n"}, {"na_rep": "nan"}],
)
def test_long_files_are_scanned_to_the_very_same_numbers(monkeypatch, saved):
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 6)) * 10.0 ** random.integers(-9, 4, (300, 6))
    values[100:][random.random((200, 6)) < 0.4] = np.nan
    columns = pd.MultiIndex.from_product(
        [["s"], ["a", "b"], ["x", "y", "likelihood"]], names=["scorer", "bodyparts", "coords"]
    )
    source = Source("a.csv", pd.DataFrame(values, columns=columns).to_csv(**saved).encode())
    monkeypatch.setattr(frame_rows, "_BLOCK", 1000)
    monkeypatch.setattr(frame_rows, "SHORTEST", 0)
    monkeypatch.delattr(spreadsheet, "numbers_in")
    frame = spreadsheet.read_frame(source)
    np.testing.assert_array_equal(frame.values, values)
    assert frame.rows.tolist() == list(range(300))


@pytest.mark.parametrize(
    "row", ["1,1,2,3,4,5", '1,1,2,3,4]},{"row":[2,1,2,3,4', "1,1,2,3,x", "0,1,2,3,4"]
)
def test_what_the_scanner_cannot_take_is_explained(tmp_path, monkeypatch, row):
    monkeypatch.setattr(frame_rows, "SHORTEST", 0)
    error = refusal(load, tmp_path, f"{HEADER}0,1,2,3,4\n{row}\n")
    assert "line 5" in str(error) or "frame 0 occurs 2 times" in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "a0: &a0 {x: 1}\n"
        + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60)),
        "names: &a [*a]",
    ],
    ids=["lists", "merges", "itself"],
)
def test_aliases_that_unfold_without_bound_are_refused(tmp_path, text):
    (tmp_path / "data.yaml").write_text(text + "\nkpt_shape: [1, 3]")
    assert refusal(posegauge.load_ground_truth, tmp_path / "data.yaml").code == "limit-nesting"


def test_yaml_is_plain_data(tmp_path):
    text = f"a: &a [1]\nb: *a\nc: !!python/object/apply:os.mkdir [{tmp_path / 'ran'}]"
    assert read_yaml(Source("a", text.encode())) == {
        "a": [1],
        "b": [1],
        "c": [str(tmp_path / "ran")],
    }
    assert not (tmp_path / "ran").exists()
    assert refusal(read_yaml, Source("a", b"date: 2024-13-01")).code == "structure-invalid"
