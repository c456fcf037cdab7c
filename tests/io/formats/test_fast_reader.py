import json

import numpy as np
import pytest

from posegauge.io.formats import _scanner
from tests.io.formats.fuzzing import agrees, trial


@pytest.fixture(params=["vectors", "portable"])
def either_loop(request):
    _scanner.use_vectors(request.param == "vectors")
    yield
    _scanner.use_vectors(True)


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_generated_and_damaged_texts(first, tmp_path):
    taken, texts = np.sum([trial(seed, tmp_path) for seed in range(first, first + 50)], axis=0)
    assert 50 < taken < texts


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("indent", [None, 2])
def test_many_numbers_round_as_python_does(threads, indent, either_loop):
    random = np.random.default_rng(threads)
    values = random.random((1500, 51)) * 10.0 ** random.integers(-4, 5, (1500, 51))
    rows = [*values.tolist(), *values.astype(np.float32).tolist(), *values.round(3).tolist()]
    records = [{"image_id": i, "keypoints": row, "score": row[0]} for i, row in enumerate(rows)]
    assert agrees(json.dumps(records, indent=indent).encode(), "list", threads, 50_000)


@pytest.mark.parametrize(
    "number",
    [
        "01",
        "1.",
        ".5",
        "+1",
        "1e",
        "-",
        "1.2.3",
        "00.5",
        "1 2",
        "0x10",
        "1e999",
        "Infinity",
        '"1"',
        "1,",
        "--1",
        "1-2",
        "1.-2",
        "-01",
        "-.5",
        "- 1",
        "1_0",
        "9" * 5000,
    ],
)
def test_what_is_no_plain_number_is_left_to_the_general_reader(number, either_loop):
    for field in ("keypoints", "unused") if number not in ("1e999", '"1"') else ("keypoints",):
        for before in range(24):
            numbers = "1, " * before + number + ", 3.25" * 30
            assert not agrees(f'[{{"image_id": 1, "{field}": [{numbers}]}}]'.encode())


@pytest.mark.parametrize(
    "text",
    [
        '[{"image_id": 1, "score": 1, "score": 2}]',
        '[{"image_id": 1, "sc\\u006fre": 1}]',
        '[{"image_id": 1, "keypoints": [[1, 2, 3, 4]]}]',
        '[{"image_id": 1, "keypoints": [[1, 2], 3]}]',
        '[{"image_id": 1, "segmentation": {"counts": [1, 2]}}]',
        '[{"image_id": 1},]',
        '[{"image_id": 1}] x',
        '[{"image_id": 1}',
        '[{"image_id": 1, "a": ' + "[" * 100_000,
    ],
    ids=range(9),
)
def test_what_is_not_fully_understood_is_left(text):
    assert not agrees(text.encode())


@pytest.mark.parametrize(
    "letter", [b"\xc0\xaf", b"\xe0\x9f\xbf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe9", b"\x80"]
)
def test_what_is_not_utf_8_is_left(letter):
    assert not agrees(b'[{"image_id": 1, "note": "%b"}]' % letter)


@pytest.mark.parametrize("text", [b'{"id": 1} {"id": 2}', b'{"id":\n1}', b'{"id": 1},\n{"id": 2}'])
def test_json_lines_hold_one_record_each(text):
    assert not agrees(text, "lines")


def test_a_nested_list_is_not_taken_for_the_annotations():
    assert not agrees(
        b'{"info": {"annotations": [{"image_id": 1}]}, "annotations": [{"image_id": 2}]}',
        "document",
    )


@pytest.mark.parametrize(
    "name",
    [
        "coco/pred_a",
        "coco-small/pred",
        "crowdpose/pred",
        "wholebody/pred",
        "coco/gt",
        "wholebody/gt",
    ],
)
def test_real_files_take_the_fast_lane(data, name):
    shape = "list" if "pred" in name else "document"
    assert agrees((data / f"{name}.json").read_bytes(), shape, 2, 20_000)
