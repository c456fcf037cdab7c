import numpy as np
import pytest

import posegauge
from posegauge.viewer.opening import open_contents
from posegauge.viewer.pairing import OUTCOME_CODES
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
    # Without the published method's floor on the size.
    diagnosis = posegauge.diagnose(*files, **options, area_ranges={"all": (0, 1e11)})
    assert diagnosis.mirrored == 0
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


@pytest.mark.parametrize("protocol", ["crowdpose", "wholebody"])
def test_counts_equal_the_diagnosis_on_real_files(data, protocol):
    files = (data / protocol / f"{name}.json" for name in ("gt", "pred"))
    assert_counts_as_diagnosed(*files, protocol=protocol)


def test_small_people_and_mirrored_poses_count_as_in_the_account_of_lost_ap(data):
    files = data / "coco/gt.json", data / "coco/pred_b.json"
    shown, labels = gallery(*files), read(files[0])["annotations"]
    cases = shown.models["a"].cases
    ignored = cases.truth_rows[
        (cases.outcomes == OUTCOME_CODES["ignored"]) & (cases.truth_rows >= 0)
    ]
    assert set(ignored) == {row for row, label in enumerate(labels) if not label["num_keypoints"]}
    assert len(cases.pairs[0].mirrored) == posegauge.diagnose(*files).mirrored > 0


def test_a_wholly_mirrored_pose_belongs_to_its_label():
    points = [[0, 0, 2], [100, 0, 2], [0, 50, 2], [100, 50, 2]]
    names = ["left_hand", "right_hand", "left_foot", "right_foot"]
    gt = posegauge.GroundTruth.from_arrays(
        [1], [np.add(points, [5, 5, 0])], keypoint_names=names, areas=[5000]
    )
    found = posegauge.Predictions.from_arrays([1], [np.add(points, [5, 5, 0])[[1, 0, 3, 2]]], [0.9])
    (item,) = gallery(gt, found, sigmas=0.05).page(CaseFilter())["items"]
    (side,) = item["sides"]
    assert (side["outcome"], side["mirrored"], side["kinds"]) == ("poor", True, ["inversion"] * 4)


def unpaired(shown, name, side=0):
    found = shown.case(name, CaseFilter())["sides"][side]
    why = found["unpaired"]
    return found["outcome"], why["reason"], why["nearest"] and why["nearest"]["case"]


def test_each_lone_side_says_why():
    gt, predictions = beetles(4)
    twin = {**gt["annotations"][0], "id": 99}
    gt["annotations"].append(
        {**twin, "keypoints": np.add(twin["keypoints"], [9, 0, 0] * 8).tolist()}
    )
    predictions["score"] = np.linspace(0.9, 0.2, 8)
    results = as_results(predictions)[:6]
    results[4] = {**results[5], "score": 0.95}
    results.append({**results[2], "score": 0.1})
    results[3]["score"] = 0.05
    shown = gallery(gt, results, max_detections=2)
    assert {name: unpaired(shown, name) for name in ("t8", "t3", "t4", "t6", "a3", "a5")} == {
        "t8": ("undetected", "taken", "t0"),
        "t3": ("capped", "past_cap", "a3"),
        "t4": ("undetected", "too_far", None),
        "t6": ("undetected", "alone", None),
        "a3": ("unscored", "past_cap", "t3"),
        "a5": ("extra", "taken", "t5"),
    }


def test_the_worst_cases_say_what_was_lost_to_the_cap(data):
    files = [data / "coco" / f"{name}.json" for name in ("gt", "pred_a", "pred_b")]
    shown = gallery(*files)
    worst = shown.page(CaseFilter())["items"][:8]
    assert [item["sides"][1]["outcome"] for item in worst].count("capped") == 6
    why = worst[0]["sides"][1]["unpaired"]
    assert worst[0]["name"] == "t678" and "the cap keeps the 20" in why["text"]
    rows = posegauge.evaluate(files[0], files[2], max_detections=200).truth_rows()
    uncapped = next(row for row in rows if row["truth"] == 678)
    assert why["nearest"]["row"] == uncapped["prediction"]
    assert why["oks"] == pytest.approx(uncapped["oks"])
    # The nearest prediction is past the cap here too, but has an OKS of 0.
    assert unpaired(shown, "t86", 1)[:2] == ("undetected", "too_far")


def test_a_false_positive_of_both_models_is_shown_for_both():
    gt, a = flawed()
    near = {**a[5], "keypoints": np.add(a[5]["keypoints"], [6, 0, 0] * 8).tolist()}
    far = {**a[5], "keypoints": np.add(a[5]["keypoints"], [200, 0, 0] * 8).tolist()}
    second = {**a[5], "keypoints": np.add(a[5]["keypoints"], [12, 0, 0] * 8).tolist()}
    shown = gallery(gt, a, [far, near, second, *a[:5]])

    def predictions(name):
        sides = shown.case(name, CaseFilter())["sides"]
        return [side["prediction"] and side["prediction"]["row"] for side in sides]

    assert list(map(predictions, ("a5", "b1", "b0", "b2"))) == [
        [5, 1],
        [5, 1],
        [None, 0],
        [None, 2],
    ]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"sort": "error", "keypoint": "head"}, "100.0 px off at head"),
        ({"sort": "error", "kind": "miss"}, "12.5 px off on average"),
        ({"sort": "size", "outcome": "matched"}, "size 110 px"),
        ({"sort": "cost", "image": "beetle_2", "oks_min": 1}, "costs no AP"),
    ],
)
def test_a_card_has_the_figure_that_it_is_sorted_by(wanted, expected):
    assert gallery(*flawed()).page(CaseFilter(**wanted))["items"][0]["sorted_by"] == expected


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
    assert 'protocol="coco"' in contents.overview()["notes"][0]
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
