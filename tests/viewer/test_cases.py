import numpy as np
import pytest

import posegauge
from posegauge.viewer.opening import open_contents
from posegauge.viewer.selection import CaseFilter
from tests.support import as_results, awkward, beetles, read, refusal
from tests.viewer.beetles import flawed

KEYPOINT_ERRORS = ("miss", "swap", "inversion", "jitter")


def gallery(gt, *predictions, **options):
    return open_contents(gt, predictions, None, options).gallery


def names(shown, **wanted):
    return [item["name"] for item in shown.page(CaseFilter(**wanted))["items"]]


def assert_counts_as_diagnosed(*files, **options):
    counts = gallery(*files, **options).page(CaseFilter())["counts"]
    diagnosis = posegauge.diagnose(*files, **options)
    assert {label: counts["keypoints"][label] for label in diagnosis.counts} == diagnosis.counts
    assert counts["kinds"] == {
        **{kind: sum(diagnosis.counts[kind]) for kind in KEYPOINT_ERRORS},
        "score": diagnosis.breakdown("scoring")["errors"],
        "false_positive": diagnosis.breakdown("false_positives")["count"],
        "false_negative": diagnosis.breakdown("false_negatives")["count"],
    }


@pytest.mark.parametrize("seed", range(6))
def test_counts_equal_the_diagnosis_with_crowds_ties_and_caps(seed):
    assert_counts_as_diagnosed(*awkward(seed))


@pytest.mark.parametrize(
    ("folder", "results", "protocol"),
    [("coco", "pred_a", "coco"), *((name, "pred", name) for name in ("crowdpose", "wholebody"))],
)
def test_counts_equal_the_diagnosis_on_real_files(data, folder, results, protocol):
    files = (data / folder / f"{name}.json" for name in ("gt", results))
    assert_counts_as_diagnosed(*files, protocol=protocol)


def test_every_record_is_in_exactly_one_case():
    gt, results = awkward(1)
    cases = gallery(gt, results).models["a"].cases
    listed = [cases.name(case) for case in range(len(cases))]
    assert [cases.find(name) for name in listed] == list(range(len(cases)))
    assert sum(name[0] == "t" for name in listed) == len(gt["annotations"])
    assert sorted(cases.pose_rows[cases.pose_rows >= 0]) == list(range(len(results)))


def test_predictions_past_the_cap_are_shown_as_not_scored():
    assert names(gallery(*flawed(), max_detections=1), outcome="unscored", sort="score") == [
        *("a1", "a3", "a4")
    ]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"kind": "swap"}, ["t0"]),
        ({"kind": "swap", "keypoint": "tail"}, ["t0"]),
        ({"kind": "swap", "keypoint": "head"}, []),
        ({"kind": "inversion", "keypoint": "antennaL"}, ["t1"]),
        ({"kind": "miss"}, ["t2"]),
        ({"kind": "false_positive"}, ["a5"]),
        ({"kind": "false_negative"}, ["t5"]),
        ({"outcome": "undetected"}, ["t5"]),
        ({"outcome": "extra"}, ["a5"]),
        ({"image": " BEETLE_2 "}, ["t2", "t3"]),
        ({"oks_min": 0.5, "oks_max": 0.9}, ["t0", "t1", "t2"]),
        ({"score_min": 0.6, "score_max": 0.7}, ["t2", "t3"]),
        ({"size_min": 109, "size_max": 110}, [f"t{row}" for row in range(6)]),
        ({"keypoint": "head", "error_min": 99.9, "error_max": 100.1}, ["t2"]),
    ],
)
def test_filters(wanted, expected):
    assert sorted(names(gallery(*flawed()), **wanted)) == expected


def test_categories_filter_apart():
    gt, results = awkward(2)
    expected = {f"t{row}" for row, a in enumerate(gt["annotations"]) if a["category_id"] == 2}
    shown = gallery(gt, results)
    pages = shown.page(CaseFilter(category="kind 2"))["pages"]
    found = {n for page in range(pages) for n in names(shown, category="kind 2", page=page + 1)}
    assert {name for name in found if name[0] == "t"} == expected


def test_each_list_is_counted_under_the_other_filters():
    counts = gallery(*flawed()).page(CaseFilter(kind="swap", keypoint="head"))["counts"]
    assert [counts["kinds"][kind] for kind in KEYPOINT_ERRORS] == [1, 0, 0, 0]
    assert counts["keypoints"]["swap"] == [0, 1, 0, 0, 0, 0, 0, 0]


def test_sorting_leaves_those_without_the_figure_last():
    shown = gallery(*flawed())
    assert names(shown, sort="score") == ["a5", "t0", "t1", "t2", "t3", "t4", "t5"]
    assert names(shown, sort="score", reverse=True) == ["t4", "t3", "t2", "t1", "t0", "a5", "t5"]


def test_the_cost_is_the_gain_in_ap_without_interpolation():
    """Ranked: extra, poor, hit, poor, hit; of five labels, one has no prediction."""
    gt, predictions = beetles(3)
    del gt["annotations"][5]
    predictions["keypoints"][5, :, :2] += 1000
    predictions["keypoints"][[0, 2], :5, :2] += 1000
    predictions["score"] = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.95])
    results = as_results(predictions)
    del results[4]
    cases = gallery(gt, results, thresholds=[0.5]).models["a"].cases
    before = 1 / 3 + 2 / 5
    expected = {
        "a4": (1 / 2 + 2 / 4 - before) / 5,
        "t0": (1 / 2 + 2 / 3 + 3 / 5 - before) / 5,
        "t2": (1 / 3 + 2 / 4 + 3 / 5 - before) / 5,
        "t4": before / 4 - before / 5,
        "t1": 0,
    }
    assert {name: cases.costs[cases.find(name)] for name in expected} == pytest.approx(expected)


def test_one_case_has_its_records_its_errors_and_its_neighbours():
    case = gallery(*flawed()).case("t2", CaseFilter(sort="score"))
    (side,) = case["sides"]
    assert (case["label"]["row"], case["label"]["id"], side["prediction"]["row"]) == (2, "3", 2)
    assert side["kinds"] == ["miss", *["good"] * 7]
    assert (side["oks"], side["pixel_error"]) == pytest.approx((7 / 8, 100 / 8))
    assert [other["case"] for other in side["others"]["labels"]] == ["t3"]
    assert (case["previous"], case["position"], case["next"]) == ("t1", 4, "t3")


@pytest.mark.parametrize("with_sigmas", [True, False])
def test_two_models_by_what_got_worse_or_better(with_sigmas):
    gt, a = flawed()
    _, b = beetles(3)
    b["keypoints"][3, :2, :2] += 40
    b = [result for row, result in enumerate(as_results(b)) if row != 4]
    if not with_sigmas:
        del gt["categories"][0]["sigmas"]
    shown = gallery(gt, a, b)
    for model in "ab":
        assert names(shown, model=model)[:2] == ["t4", "t3"]
        assert names(shown, model=model, sort="better")[0] == "t5"
    assert [side["outcome"] for side in shown.case("a5", CaseFilter())["sides"]] == ["extra", None]


def test_without_sigmas_the_errors_are_in_pixels():
    gt, results = flawed()
    del gt["categories"][0]["sigmas"]
    contents = open_contents(gt, [results], None, {})
    overview, page = contents.overview(), contents.gallery.page(CaseFilter(keypoint="head"))
    assert not overview["kinds"] and "oks" not in overview["sorts"]
    assert "sigmas" in overview["notes"][0]
    assert page["items"][0]["name"] == "t2"
    table = page["counts"]["keypoints"]
    assert (table["labelled"][0], table["found"][0]) == (6, 5)
    assert table["pixel_error"][0] == pytest.approx(100 / 5)


def test_under_a_tool_s_protocol_the_pixel_error_is_the_tool_s(data):
    files = [data / "sleap" / f"labels_{side}.train.slp" for side in ("gt", "pr")]
    contents = open_contents(files[0], files[1:], None, {"protocol": "sleap"})
    assert "--protocol coco" in contents.overview()["notes"][0]
    expected = posegauge.evaluate(*files, protocol="sleap").metrics["distance_mean"]
    assert np.nanmean(contents.gallery.models["a"].cases.point_distances) == pytest.approx(expected)


def test_labels_alone_and_a_model_that_found_nothing():
    gt, _ = flawed()
    assert names(gallery(gt), outcome="labelled") == [f"t{row}" for row in range(6)]
    assert names(gallery(gt, []), outcome="undetected") == [f"t{row}" for row in range(6)]


def test_results_stand_in_for_files():
    gt, results = flawed()
    evaluation = posegauge.evaluate(gt, results)
    assert names(gallery(evaluation), kind="swap") == ["t0"]
    assert names(gallery(posegauge.diagnose(evaluation), evaluation), kind="swap") == ["t0"]
    other = posegauge.evaluate(gt, results, sigmas=0.2)
    assert refusal(gallery, evaluation, other).code == "results-differ"
    assert gallery(evaluation, sigmas=0.1).dataset.categories[0].skeleton.sigmas[0] == 0.1


def test_results_for_photos_are_not_taken_for_a_video(sample):
    with pytest.raises(posegauge.InputError):
        gallery(sample / "model_a.json")
    assert gallery(read(sample / "gt.json")) is not None
