import numpy as np
import pytest

import posegauge
from posegauge.dataset.preparation import prepare_truth
from posegauge.dataset.settings import resolve_options
from posegauge.model.skeleton import mirror_order
from tests.support import (
    PERSON,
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


def each(records, **changes):
    for record in records:
        record.update(
            {key: change(record) if callable(change) else change for key, change in changes.items()}
        )


def nested(record, width=3):
    return [point[:width] for point in np.reshape(record["keypoints"], (-1, 3)).tolist()]


def rubbish_where_unlabelled(record):
    return [
        v for x, y, flag in nested(record) for v in ((x, y, flag) if flag else ("?", {"a": 1}, 0))
    ]


HARMLESS = {
    "quoted numbers": lambda gt, dt: each(
        gt["annotations"] + dt, keypoints=lambda r: list(map(str, r["keypoints"]))
    ),
    "quoted fields": lambda gt, dt: (
        each(gt["annotations"], area=lambda r: f" {r['area']}", iscrowd="false"),
        each(dt, score=lambda r: [str(r["score"])]),
    ),
    "nested points": lambda gt, dt: (
        each(gt["annotations"], keypoints=nested),
        each(dt, keypoints=lambda r: nested(r, 2)),
    ),
    "rubbish in unlabelled points": lambda gt, dt: each(
        gt["annotations"], keypoints=rubbish_where_unlabelled
    ),
    "rubbish in confidences": lambda gt, dt: each(
        dt, keypoints=lambda r: [v for p in nested(r, 2) for v in (*p, "high")]
    ),
    "rubbish in unused fields": lambda gt, dt: (
        each(gt["annotations"] + dt, segmentation=7, note={"a": [None]}),
        each(gt["images"], width="wide"),
        each(gt["categories"], skeleton="none"),
    ),
    "scores in any range": lambda gt, dt: each(dt, score=lambda r: r["score"] * 1e6 - 1e7),
    "float ids": lambda gt, dt: each(dt, image_id=lambda r: float(r["image_id"]), category_id="1"),
    "huge ids": lambda gt, dt: (
        each(gt["images"], id=lambda r: r["id"] + 10**30),
        each(gt["annotations"] + dt, image_id=lambda r: r["image_id"] + 10**30),
    ),
    "repeated images": lambda gt, dt: gt["images"].extend(gt["images"][:2]),
    "stems": lambda gt, dt: each(dt, image_id=lambda r: f"frame_{r['image_id']}"),
    "numbers as stems": lambda gt, dt: (
        each(gt["images"], file_name=lambda r: f"{r['id'] + 100:06d}.jpg"),
        each(dt, image_id=lambda r: r["image_id"] + 100),
    ),
    "file_name outranks": lambda gt, dt: each(
        dt, file_name=lambda r: f"C:\\val\\frame_{r['image_id']}.jpg", image_id=11
    ),
    "no optional fields": lambda gt, dt: [
        r.pop(key, None) for r in gt["annotations"] + dt for key in ("id", "iscrowd", "category_id")
    ],
    "placeholder category": lambda gt, dt: gt["categories"].insert(
        0, {"id": 0, "name": "all", "supercategory": "none"}
    ),
}


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize("from_files", [False, True])
def test_scored_like_a_clean_file(tmp_path, change, from_files):
    gt, results, expected = control()
    HARMLESS[change](gt, results)
    sides = (
        (write(tmp_path / "gt.json", gt), write(tmp_path / "dt.json", results))
        if from_files
        else (gt, results)
    )
    result = posegauge.evaluate(*sides)
    assert (stats(result), result.warnings) == (exactly(expected), ())


def corners(gt):
    each(
        gt["annotations"],
        area=None,
        bbox=lambda r: [*r["bbox"][:2], *np.add(r["bbox"][:2], r["bbox"][2:]).tolist()],
    )


FOUND = {
    ("warning", "area-small"): lambda gt, dt: each(
        gt["annotations"], area=lambda r: r["area"] ** 0.5
    ),
    ("warning", "sigmas-assumed"): lambda gt, dt: gt["categories"][0].pop("keypoints"),
    ("warning", "image-unlisted"): lambda gt, dt: gt["annotations"][0].update(image_id=99),
    ("warning", "category-unknown"): lambda gt, dt: dt[0].update(category_id=3),
    ("warning", "box-missing"): lambda gt, dt: gt["annotations"][0].update(
        keypoints=[], bbox=None, num_keypoints=0
    ),
    ("warning", "box-corners"): lambda gt, dt: corners(gt),
    ("warning", "boxes-mixed"): lambda gt, dt: dt[0].update(bbox=[1, 2, 3, 4]),
    ("warning", "file-names-unknown"): lambda gt, dt: each(
        dt, file_name=lambda r: f"other{r['image_id']}.png"
    ),
    ("warning", "protocol-hint"): lambda gt, dt: each(gt["images"], crowdIndex=0.5),
    ("error", "label-not-finite"): lambda gt, dt: gt["annotations"][1]["keypoints"].__setitem__(
        0, None
    ),
    ("error", "field-invalid"): lambda gt, dt: gt["annotations"][1].update(area=-5),
    ("error", "keypoint-count"): lambda gt, dt: gt["annotations"][1]["keypoints"].pop(),
    ("error", "keypoints-missing"): lambda gt, dt: each(dt, keypoints=None, bbox=[1, 2, 3, 4]),
    ("error", "coordinate-not-finite"): lambda gt, dt: dt[2]["keypoints"].__setitem__(0, "12,5"),
    ("error", "score-not-finite"): lambda gt, dt: dt[2].update(score=float("nan")),
    ("error", "image-id-missing"): lambda gt, dt: dt[2].pop("image_id"),
    ("error", "id-conflict"): lambda gt, dt: gt["images"].append(
        {"id": 11, "file_name": "other.jpg"}
    ),
    ("error", "sigmas-invalid"): lambda gt, dt: gt["categories"][0].update(sigmas=[0] * 17),
    ("error", "image-ambiguous"): lambda gt, dt: (
        each(gt["images"], file_name=lambda r: f"{r['id']}/a.jpg"),
        each(dt, image_id="a.jpg"),
    ),
}


@pytest.mark.parametrize("severity, code", FOUND)
def test_found(severity, code):
    gt, results, _ = control()
    FOUND[severity, code](gt, results)
    assert (severity, code) in {(p.severity, p.code) for p in posegauge.check(gt, results)}
    told = (
        posegauge.evaluate(gt, results).warnings
        if severity == "warning"
        else refusal(posegauge.evaluate, gt, results).problems
    )
    assert code in codes(told)


def test_check_lists_everything_at_once():
    gt, results, _ = control()
    gt["annotations"][0]["area"] = gt["annotations"][3]["area"] = 0
    results[0]["score"], results[1]["image_id"], results[2]["keypoints"] = None, 5, [1, 2]
    problems = {problem.code: problem for problem in posegauge.check(gt, results)}
    assert set(problems) == {"area-zero", "score-not-finite", "image-unknown", "keypoint-count"}
    assert problems["area-zero"].count == 2
    assert problems["area-zero"].examples == (
        "annotation 0 (id 1, image 11)",
        "annotation 3 (id 4, image 12)",
    )


def test_fourteen_triples_are_not_twenty_one_pairs():
    gt = posegauge.GroundTruth.from_arrays([1], np.full((1, 21, 2), 50), areas=[900])
    results = [{"image_id": 1, "keypoints": [50, 50, 0.9] * 14, "score": 1}]
    assert refusal(posegauge.evaluate, gt, results, skeleton="hand21").code == "keypoint-count"


def test_the_remedies_work():
    gt, results, expected = control()
    stranger = [*results, {**results[0], "image_id": 9041}]
    assert stats(posegauge.evaluate(gt, stranger, ignore_unknown_images=True)) == exactly(expected)
    some = [result for result in results if result["image_id"] < 13]
    result = posegauge.evaluate(gt, some, only_predicted_images=True)
    assert stats(result) == exactly(reference_stats(gt, some, imgIds=[11, 12]))
    assert codes(result.warnings) == {"only-predicted-images"}
    each(results, score=lambda r: np.mean(r["keypoints"][2::3]))
    expected = reference_stats(gt, results)
    each(results, score=None)
    assert stats(posegauge.evaluate(gt, results, score="keypoint-mean")) == exactly(expected)
    each(gt["annotations"], area=None)
    assert posegauge.evaluate(gt, results, score="keypoint-mean", area="keypoints").warnings == ()
    assert "area-rule-unmet" in codes(posegauge.check(gt, area="annotation"))


MISTAKES = [
    ("left-right-exchanged", lambda points, size: points[mirror_order(PERSON)]),
    ("x-y-exchanged", lambda points, size: points[:, [1, 0, 2]]),
    ("scale-differs", lambda points, size: points * (0.5, 0.5, 1)),
    ("scale-differs", lambda points, size: points * (256 / size[0], 192 / size[1], 1)),
    ("scale-differs", lambda points, size: points * (1024 / max(size), 1024 / max(size), 1)),
    (
        "keypoint-order-differs",
        lambda points, size: points[[0, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3]],
    ),
    (
        None,
        lambda points, size: (
            points + np.random.default_rng(int(points.sum())).normal(0, 25, points.shape)
        ),
    ),
]


@pytest.mark.parametrize("code, mistake", MISTAKES)
def test_the_cause_of_a_low_ap_is_named(data, code, mistake):
    gt, results = read(data / "coco" / "gt.json"), read(data / "coco" / "pred_a.json")
    sizes = {image["id"]: (image["width"], image["height"]) for image in gt["images"]}
    each(
        results,
        keypoints=lambda r: mistake(np.reshape(r["keypoints"], (17, 3)), sizes[r["image_id"]]),
    )
    result = posegauge.evaluate(gt, results)
    assert result.metrics["AP"] < 0.1
    assert codes(result.warnings) == {code} - {None}


def test_areas_are_named_as_a_cause():
    gt, results, _ = control()
    each(gt["annotations"], area=lambda r: r["area"] / 20)
    assert "area-differs" in codes(posegauge.evaluate(gt, results).warnings)


@pytest.mark.parametrize(
    "name, pairs",
    [
        *[("skeleton-samples/test_fly", 14), ("skeleton-samples/test_animalpose", 8)],
        *[("skeleton-samples/test_ap10k", 7), ("skeleton-samples/deepfasion2", 0)],
        *[(f"repeat-annotation/annotator_{letter}", 8) for letter in "abc"],
    ],
)
def test_real_ground_truth_raises_no_alarm(data, name, pairs):
    assert posegauge.check(data / f"{name}.json") == []
    assert (
        len(
            prepare_truth(data / f"{name}.json", resolve_options({}))
            .categories[0]
            .skeleton.flip_pairs
        )
        == pairs
    )


def test_predictions_under_a_placeholder_category_are_reported():
    gt, results, _ = control()
    HARMLESS["placeholder category"](gt, results)
    results[0]["category_id"] = 0
    assert codes(posegauge.check(gt, results)) == {"category-unknown"}


def test_a_misspelt_category_among_the_sigmas():
    gt, _ = awkward(0, categories=(1, 2))
    problems = posegauge.check(gt, sigmas={"kind 1": 0.1, "knid 2": 0.1})
    assert "skeleton-unused" in codes(problems)
    problems = posegauge.check(gt, sigmas={"kind 1": 0.1, "kind 2": 0.1, "absent": 0.1})
    assert "skeleton-unused" not in codes(problems)


def test_a_category_may_give_its_sigmas_by_name():
    gt, results, _ = control()
    sigmas = np.linspace(0.03, 0.1, 17)
    gt["categories"][0]["sigmas"] = dict(sorted(zip(PERSON.keypoints, sigmas, strict=True)))
    expected = reference_stats(gt, results, kpt_oks_sigmas=sigmas)
    assert stats(posegauge.evaluate(gt, results)) == exactly(expected)


@pytest.mark.parametrize(
    "truths, areas", [([[0, 0, 2]], None), ([[0, 0, 2]], [np.nan]), ([[0, 0, 2], [1]], 50)]
)
def test_oks_refuses_what_it_cannot_score(truths, areas):
    error = refusal(posegauge.oks, truths, [[1, 1]], areas=areas, sigmas=0.1)
    assert error.code == ("array-shape" if areas == 50 else "field-invalid")
