import os
import pickle
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

import posegauge
from tests.support import (
    awkward,
    codes,
    control,
    exactly,
    read,
    reference_stats,
    refusal,
    stats,
    write,
)
from tests.test_docs import examples


def add(evaluator, results, **options):
    columns = {
        key: [result[key] for result in results]
        for key in ("image_id", "keypoints", "score", "category_id")
    }
    evaluator.update(
        columns["image_id"],
        columns["keypoints"],
        columns["score"],
        category_ids=columns["category_id"],
        **options,
    )


@pytest.mark.parametrize("seed", range(25))
def test_any_split_and_order_of_whole_images(seed):
    (gt, results), random = awkward(seed), np.random.default_rng(seed)
    ids = [image["id"] for image in gt["images"]]
    ranks = [posegauge.Evaluator(gt) for _ in range(3)]
    repeats = np.array_split(random.choice(ids, 3, replace=False), 2)
    batches = [*np.array_split(random.permutation(ids), random.integers(1, 8)), *repeats]
    for index in random.permutation(len(batches)):
        add(
            ranks[random.integers(3)],
            [r for r in results if r["image_id"] in batches[index]],
            images=batches[index],
        )
    whole = ranks[0].merge(*pickle.loads(pickle.dumps(ranks[1:])))
    assert (
        stats(whole.compute()) == stats(whole.compute()) == stats(posegauge.evaluate(gt, results))
    )
    assert stats(whole.compute()) == exactly(reference_stats(gt, results))


def test_a_top_down_models_rows_add_up_and_the_first_of_each_instance_wins():
    gt, results, expected = control()
    one, other = posegauge.Evaluator(gt), posegauge.Evaluator(gt)
    numbers = list(range(len(results)))
    add(one, results[::2], instance_ids=numbers[::2])
    add(other, [*results[1::2], {**results[0], "score": 0.01}], instance_ids=[*numbers[1::2], 0])
    result = one.merge(other).compute()
    assert (stats(result), result.warnings) == (exactly(expected), ())
    assert posegauge.diagnose(result).ap == exactly(expected[0])


def test_an_empty_complete_copy_wins_too():
    gt, results, _ = control()
    evaluator = posegauge.Evaluator(gt)
    add(evaluator, [], images=[11])
    add(evaluator, results, images=[11, 12, 13, 14])
    assert stats(evaluator.compute()) == exactly(
        reference_stats(gt, [r for r in results if r["image_id"] != 11])
    )
    add(evaluator, results[:1])
    assert "rows-after-complete" in codes(evaluator.compute().warnings)


def test_identical_rows_are_kept_and_warned_of():
    gt, results, _ = control()
    evaluator = posegauge.Evaluator(gt)
    add(evaluator, results)
    add(evaluator, results[:2])
    assert stats(evaluator.compute()) == exactly(reference_stats(gt, results + results[:2]))
    assert codes(evaluator.compute().warnings) == {"rows-identical"}
    evaluator.reset()
    assert evaluator.compute().metrics["AP"] == 0


@pytest.mark.parametrize(
    "change",
    [
        *[
            {"image_ids": [11, 99]},
            {"scores": [0.5, np.nan]},
            {"scores": [0.5]},
            {"keypoints": np.ones((2, 5, 3))},
        ],
        *[
            {"keypoints": np.full((2, 17, 2), np.inf)},
            {"boxes": np.ones((2, 4))},
            {"instance_ids": [1]},
            {"images": [11, 11]},
        ],
    ],
)
def test_a_refused_batch_changes_nothing(change):
    gt, results, expected = control()
    evaluator = posegauge.Evaluator(gt)
    add(evaluator, results[:1])
    refusal(
        evaluator.update,
        **{
            "image_ids": [11, 12],
            "keypoints": np.ones((2, 17, 3)),
            "scores": [1, 1],
            "images": [11, 12],
            **change,
        },
    )
    add(evaluator, results[1:])
    assert stats(evaluator.compute()) == exactly(expected)


def test_update_copies_and_merge_wants_the_same_truth():
    gt, results, expected = control()
    points = np.array([result["keypoints"] for result in results]).reshape(-1, 17, 3)
    evaluator = posegauge.Evaluator(gt)
    evaluator.update([r["image_id"] for r in results], points, [r["score"] for r in results])
    points[:] = 0
    assert stats(evaluator.compute()) == exactly(expected)
    for other in (
        posegauge.Evaluator(gt, sigmas=0.1),
        posegauge.Evaluator({**gt, "annotations": gt["annotations"][1:]}),
    ):
        assert refusal(evaluator.merge, other).code == "evaluators-differ"


def test_tensors(torch):
    gt, results, expected = control()
    points = torch.tensor(
        [r["keypoints"] for r in results], dtype=torch.float64, requires_grad=True
    )
    evaluator = posegauge.Evaluator(gt)
    scores = torch.tensor([r["score"] for r in results], dtype=torch.bfloat16)
    evaluator.update(torch.tensor([r["image_id"] for r in results]), points.view(-1, 17, 3), scores)
    assert stats(evaluator.compute()) == exactly(expected)


def test_the_manuals_example_on_two_ranks(torch, sample, tmp_path):
    (script,) = (code for _, code in examples("docs/training.md") if "init_process_group" in code)
    (tmp_path / "validate.py").write_text(script)
    # An odd number of images, so that the sampler repeats one.
    gt, results = read(sample / "gt.json"), read(sample / "model_b.json")
    del gt["images"][-1]
    gt["annotations"], results = (
        [r for r in side if r["image_id"] < 300] for side in (gt["annotations"], results)
    )
    for name, content in (("gt.json", gt), ("model_b.json", results)):
        write(tmp_path / name, content)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1],
    }
    ranks = [
        subprocess.Popen(
            [sys.executable, "validate.py"],
            cwd=tmp_path,
            env={**os.environ, **settings, "RANK": rank},
            stdout=subprocess.PIPE,
        )
        for rank in "01"
    ]
    try:
        printed = [rank.communicate(timeout=180)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [float(text) for text in printed] == exactly([reference_stats(gt, results)[0]] * 2)


@pytest.mark.parametrize("told", [{"images": [11]}, {"instance_ids": [0]}])
@pytest.mark.parametrize("shift, expected", [(0.01, set()), (30, {"repeats-differ"})])
def test_a_repeat_that_is_no_copy_is_reported(told, shift, expected):
    gt, results, _ = control()
    evaluator = posegauge.Evaluator(gt)
    for moved in (0, shift):
        add(
            evaluator, [{**results[0], "keypoints": np.add(results[0]["keypoints"], moved)}], **told
        )
    result = evaluator.compute()
    assert stats(result) == exactly(reference_stats(gt, results[:1]))
    assert codes(result.warnings) - {"images-without-predictions"} == expected
    assert refusal(add, evaluator, results[:2], instance_ids=[1, np.nan]).code == "array-shape"


def test_a_batch_of_other_categories_is_left_out_as_in_one_file():
    gt, results = awkward(3, categories=(1, 2))
    evaluator = posegauge.Evaluator(gt)
    add(evaluator, [{**results[0], "category_id": 7}])
    add(evaluator, results)
    assert stats(evaluator.compute()) == exactly(reference_stats(gt, results))


def truths_in(gt, images):
    rows = [a for a in gt["annotations"] if a["image_id"] in images]
    return {
        k: [a[k] for a in rows]
        for k in ("image_id", "category_id", "keypoints", "area", "bbox", "iscrowd")
    }


@pytest.mark.parametrize("seed", range(4))
def test_truths_may_come_with_each_batch(seed):
    gt, results = awkward(seed)
    ids = [image["id"] for image in gt["images"]]
    ranks = [posegauge.Evaluator(skeleton="coco") for _ in range(2)]
    # The last batch repeats the first image, as a sampler does.
    for number, images in enumerate([*([image] for image in ids[:4]), ids[4:], ids[:1]]):
        rows = [r for r in results if r["image_id"] in images]
        add(ranks[number % 2], rows, truths=truths_in(gt, images))
    first, second = pickle.loads(pickle.dumps(ranks))
    assert stats(first.merge(second).compute()) == exactly(reference_stats(gt, results))
    assert refusal(add, first, results[:1]).code == "array-shape"


def test_the_truths_of_crops_add_up():
    gt, results, expected = control()
    evaluator = posegauge.Evaluator(skeleton="coco")
    for number, annotation in [*enumerate(gt["annotations"])] * 2:
        truths = truths_in({"annotations": [annotation]}, [annotation["image_id"]])
        rows = results[number :: len(gt["annotations"])]
        add(
            evaluator,
            rows,
            truths=truths,
            instance_ids=[100 * number + n for n in range(len(rows))],
        )
    assert stats(evaluator.compute()) == exactly(expected)


def test_the_ground_truth_does_not_travel_and_is_found_again(sample, tmp_path):
    path, results = shutil.copy(sample / "gt.json", tmp_path), read(sample / "model_a.json")[:3]
    add(evaluator := posegauge.Evaluator(path), results)
    assert len(packed := pickle.dumps(evaluator)) < 8000
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).compute().metrics['AR'])"

    def elsewhere(packed):
        return subprocess.run([sys.executable, "-c", script], input=packed, capture_output=True)

    gt = read(path)
    expected = reference_stats(gt, results)[5]
    assert float(elsewhere(packed).stdout) == exactly(expected)
    write(tmp_path / "gt.json", {**gt, "annotations": gt["annotations"][1:]})
    assert b"without its ground truth" in elsewhere(packed).stderr
    assert float(elsewhere(pickle.dumps(evaluator)).stdout) == exactly(expected)


def test_wholebody_part_scores(shared):
    gt, path = sorted(
        (shared / "data" / "wholebody").glob("*.json"), key=lambda p: "gt" not in p.name
    )
    results, parts = read(path), ("foot", "face", "lefthand", "righthand")
    scores = np.random.default_rng(0).random((len(results), 5)).tolist()
    evaluator = posegauge.Evaluator(gt, protocol="wholebody")
    for result, row in zip(results, scores, strict=True):
        by_part = dict(zip((*parts, "wholebody"), row, strict=True))
        result |= {f"{part}_score": score for part, score in by_part.items()}
        points = np.concatenate([result["keypoints"], *(result[f"{part}_kpts"] for part in parts)])
        given = {part: [score] for part, score in by_part.items()}
        evaluator.update([result["image_id"]], [points], [result["score"]], part_scores=given)
    found, expected = evaluator.compute(), posegauge.evaluate(gt, results, protocol="wholebody")
    assert found.scalars() == exactly(expected.scalars())
    assert expected.scalars() != posegauge.evaluate(gt, path, protocol="wholebody").scalars()


def test_images_that_no_call_completed_are_counted():
    gt, results, _ = control()
    last = gt["annotations"][-1]["image_id"]
    rows = [result for result in results if result["image_id"] != last]
    evaluator = posegauge.Evaluator(gt)
    evaluator.update(
        [row["image_id"] for row in rows],
        np.reshape([row["keypoints"] for row in rows], (-1, 17, 3)),
        [row["score"] for row in rows],
        images=[image["id"] for image in gt["images"] if image["id"] != last],
    )
    told = evaluator.compute().warnings
    assert [(w.code, w.count) for w in told] == [("images-not-completed", 1)]


def test_truths_and_predictions_under_different_names_are_named():
    evaluator, pose = posegauge.Evaluator(sigmas=0.05), [[[10, 10], [60, 90]]]
    truths = {"image_id": ["a.jpg"], "keypoints": pose, "area": [4000]}
    evaluator.update(["val/a.jpg"], pose, [0.9], truths=truths)
    assert codes(evaluator.compute().warnings) == {"images-disjoint"}
