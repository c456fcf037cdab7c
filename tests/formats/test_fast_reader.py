import json

import numpy as np
import pytest

from tests.formats.fuzzing import agrees, trial


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_generated_and_damaged_texts(first):
    taken, texts = np.sum([trial(seed) for seed in range(first, first + 50)], axis=0)
    assert 50 < taken < texts


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("indent", [None, 2])
def test_many_numbers_round_as_python_does(threads, indent):
    random = np.random.default_rng(threads)
    values = random.random((1500, 51)) * 10.0 ** random.integers(-4, 5, (1500, 51))
    rows = [*values.tolist(), *values.astype(np.float32).tolist(), *values.round(3).tolist()]
    records = [{"image_id": i, "keypoints": row, "score": row[0]} for i, row in enumerate(rows)]
    assert agrees(json.dumps(records, indent=indent).encode(), True, threads, 50_000)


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
        "1_0",
        "9" * 5000,
    ],
)
def test_what_is_no_plain_number_is_left_to_the_general_reader(number):
    for field in ("keypoints", "unused") if number not in ("1e999", '"1"') else ("keypoints",):
        assert not agrees(
            f'[{{"image_id": 1, "{field}": [1, 2, {number}, 3, 4, 5, 6, 7, 8, 9]}}]'.encode()
        )


@pytest.mark.parametrize(
    "text",
    [
        '[{"image_id": 1, "score": 1, "score": 2}]',
        '[{"image_id": 1, "sc\\u006fre": 1}]',
        '[{"image_id": 9007199254740993}]',
        '[{"image_id": 1.5}]',
        '[{"image_id": 1, "file_name": "a.jpg"}]',
        '[{"image_id": 1},]',
        '[{"image_id": 1}] x',
        '[{"image_id": 1}',
        '[{"image_id": 1, "a": ' + "[" * 100_000,
    ],
    ids=range(9),
)
def test_what_is_not_fully_understood_is_left(text):
    assert not agrees(text.encode())


def test_a_nested_list_is_not_taken_for_the_annotations():
    assert not agrees(
        b'{"info": {"annotations": [{"image_id": 1}]}, "annotations": [{"image_id": 2}]}', False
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
    assert agrees((data / f"{name}.json").read_bytes(), "pred" in name, 2, 20_000)
