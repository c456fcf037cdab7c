import copy
import csv
import json

import numpy as np
import pytest

import posegauge
from benchmarks.label_faults import (
    FOUR_POINTS,
    PEN_SKELETONS,
    STY_SKELETONS,
    animals,
    found,
    pen,
    planted,
    predicted,
    repeated,
    sty,
)
from posegauge.analyses.audit.points import FLOOR, FREE, as_complex, centred, with_gaps_filled
from posegauge.analyses.audit.shapes import Shapes, Slopes, Smoothing
from tests.support import read, reference_stats, refusal, run, write

CLEAN = animals(160, "above")
NAMES = CLEAN["categories"][0]["keypoints"]
WHOLE = [row for row, a in enumerate(CLEAN["annotations"]) if all(a["keypoints"][2::3])]
ROW = WHOLE[0]
MIRROR = [0, 1, 2, 3, 5, 4, 7, 6, 9, 8, 11, 10]
ENDS = ["snout", "tail_base"]


def points_of(gt, row=ROW):
    return np.reshape(gt["annotations"][row]["keypoints"], (-1, 3)).astype(float)


def with_points(points, row=ROW):
    gt = copy.deepcopy(CLEAN)
    gt["annotations"][row]["keypoints"] = points.ravel().tolist()
    return gt


def moved(keypoint, shift):
    points = points_of(CLEAN)
    points[keypoint, :2] += shift
    return with_points(points)


def model(seed=0, gt=CLEAN, noise=0.7):
    """It finds every clean label, within a pixel or so."""
    random, results = np.random.default_rng(seed), []
    for row, annotation in enumerate(gt["annotations"]):
        points = points_of(gt, row)
        points[:, :2] += random.normal(0, noise, (len(points), 2)) * (points[:, 2:] > 0)
        score = 0.99 if row == ROW else random.uniform(0.5, 0.9)
        results.append(
            {"image_id": annotation["image_id"], "category_id": 1, "score": score}
            | {"keypoints": points.ravel().tolist()}
        )
    return results


@pytest.mark.parametrize(
    ("order", "kind", "keypoints"),
    [
        (MIRROR, "mirrored", NAMES[4:]),
        ([3, 1, 2, 0, *range(4, 12)], "exchanged", ["snout", "tail_base"]),
    ],
)
def test_exchanged_points_are_put_back(order, kind, keypoints):
    first = posegauge.audit(with_points(points_of(CLEAN)[order])).suspects[0]
    assert (first["truth"], first["kind"], first["keypoints"]) == (ROW, kind, keypoints)
    assert first["suggested"] == points_of(CLEAN)[:, :2].tolist()
    assert first["points"] == points_of(CLEAN)[order, :2].tolist()


def whole_animals(keypoints):
    gt = animals(300, "above", keypoints=keypoints)
    gt["annotations"] = [a for a in gt["annotations"] if all(a["keypoints"][2::3])]
    return gt


@pytest.mark.parametrize("seed", range(4))
def test_snout_and_tail_of_four_points_are_put_back(seed):
    clean = whole_animals(FOUR_POINTS)
    gt, (row,) = repeated(clean, seed, ENDS, 1 / len(clean["annotations"]))
    first = posegauge.audit(gt).suspects[0]
    assert (first["truth"], first["kind"], first["keypoints"]) == (row, "exchanged", ENDS)
    assert first["suggested"] == points_of(clean, row)[:, :2].tolist()


def test_a_model_shows_an_exchange_that_leaves_the_shape_as_it_was():
    # The back lies half way, so that the animal looks the same from either end.
    clean, random = whole_animals(("snout", "back", "tail_base")), np.random.default_rng(0)
    for row, annotation in enumerate(clean["annotations"]):
        points = points_of(clean, row)
        points[1, :2] = points[[0, 2], :2].mean(axis=0) + random.normal(0, 8, 2)
        annotation["keypoints"] = points.ravel().tolist()
    gt, faults = repeated(clean, 0, ENDS, 0.02)
    assert not {f["truth"] for f in posegauge.audit(gt).suspects} & set(faults)
    suspects = posegauge.audit(gt, model(gt=clean)).suspects
    assert {f["truth"]: f["kind"] for f in suspects} == faults


@pytest.mark.parametrize("share", [0.05, 0.15])
@pytest.mark.parametrize("keypoints", [FOUR_POINTS, NAMES], ids=["four", "twelve"])
@pytest.mark.parametrize("helped", [False, True])
def test_a_recurring_exchange_does_not_vouch_for_itself(keypoints, share, helped):
    clean = whole_animals(keypoints)
    gt, faults = repeated(clean, 0, ENDS, share)
    suspects = posegauge.audit(gt, *([predicted(clean, 0)] if helped else [])).suspects
    assert {f["truth"] for f in suspects if f["keypoints"] == ENDS} == set(faults)


def test_gaps_are_filled_from_the_shape_that_all_share():
    random, shape = np.random.default_rng(0), np.array([0, 2, 3 + 1j, 1 + 2j, -1 + 1j, -2j])
    poses = shape * 50 * np.exp(2j * np.pi * random.random((200, 1))) + 300
    gappy = poses.copy()
    gappy[0, 1] = gappy[1, 4] = gappy[2, [0, 5]] = np.nan
    filled, doubts, radii, _ = with_gaps_filled(gappy)
    assert np.abs(filled * radii[:, None] + poses.mean(axis=1, keepdims=True) - poses).max() < 1
    assert np.array_equal(doubts > 0, np.isnan(gappy))


def test_a_stray_point_is_put_back():
    first = posegauge.audit(moved(1, (60, -50))).suspects[0]
    assert (first["truth"], first["kind"], first["keypoints"]) == (ROW, "displaced", ["neck"])
    assert np.abs(first["suggested"] - points_of(CLEAN)[:, :2]).max() < 10


@pytest.mark.parametrize("distance", [3e3, 1e6, 1e11])
def test_a_point_at_any_distance_is_found(distance):
    gt = moved(1, (distance, 0))
    gt["images"] = [{"id": image["id"]} for image in gt["images"]]
    assert posegauge.audit(gt).suspects[0]["truth"] == ROW


def test_a_model_shows_a_slip_that_the_shape_allows():
    gt = moved(8, (14, 14))

    def score(*models):
        return next(f for f in posegauge.audit(gt, *models).findings if f["truth"] == ROW)["score"]

    assert score(model()) > score() + 0.05


def test_a_duplicate_names_its_twin_though_labelled_in_part():
    gt, points = copy.deepcopy(CLEAN), points_of(CLEAN) + np.array([1, -1, 0])
    points[[0, 3, 10, 11]] = 0
    gt["annotations"].append(
        {**gt["annotations"][ROW], "id": 999, "keypoints": points.ravel().tolist()}
    )
    first = posegauge.audit(gt).suspects[0]
    assert (first["truth"], first["kind"], first["other_truth"]) == (160, "duplicate", ROW)


def test_an_annotation_has_one_finding_with_all_its_reasons():
    points = points_of(CLEAN)
    points[0], points[1, 2] = (2500, 10, 2), 7
    findings = posegauge.audit(with_points(points)).findings
    assert [f["truth"] for f in findings].count(ROW) == 1
    assert (findings[0]["kind"], findings[0]["keypoints"]) == ("impossible", ["snout", "neck"])
    assert "Outside the image: snout. A visibility flag" in findings[0]["reason"]


def test_a_fault_of_the_whole_file_does_not_bury_the_others():
    gt = with_points(points_of(CLEAN)[MIRROR])
    for image in gt["images"]:
        image.update(width=200, height=200)
    result = posegauge.audit(gt)
    assert result.suspects[0]["truth"] == ROW and not result.counts["by_kind"]["impossible"]
    assert "160 annotations" in result.notes[0]


def test_a_missing_instance_needs_all_models_and_no_box():
    gt = copy.deepcopy(CLEAN)
    gone = gt["annotations"].pop(ROW)

    def missing(*models):
        return [f for f in posegauge.audit(gt, *models).suspects if f["kind"] == "missing"]

    (finding,) = missing(model(0) + model(2)[ROW : ROW + 1], model(1))
    assert (finding["truth"], finding["image"]) == (None, gone["image_id"])
    assert np.abs(finding["suggested"] - points_of(CLEAN)[:, :2]).max() < 4
    assert not missing(model(0), model(1, gt))
    gt["annotations"].append({**gone, "keypoints": [0] * 36, "bbox": [500, 500, 1000, 1000]})
    assert not missing(model(0), model(1))


def test_the_bound_is_ap_without_the_suspect():
    gt, results = with_points(points_of(CLEAN)[MIRROR]), model(noise=0)
    result = posegauge.audit(gt, results, sigmas=0.025)
    (bound,) = result.ap_bounds
    assert [suspect["truth"] for suspect in result.suspects] == [ROW]
    # All other predictions are right; the best-scored one misses its mirrored label.
    assert bound["AP"] < 0.99 and bound["AP_ignoring_suspects"] == pytest.approx(1)
    assert bound["change"] == pytest.approx(1 - bound["AP"])
    assert "no better score" in " ".join(str(result).split())


def test_without_sigmas_there_is_no_bound_and_a_note_says_so():
    result = posegauge.audit(CLEAN, model())
    assert not result.ap_bounds and "no sigmas" in result.notes[0]


def test_few_poses_get_the_rules_alone():
    gt = moved(0, (5000, 0))
    gt["annotations"] = gt["annotations"][:15]
    result = posegauge.audit(gt)
    assert [finding["kind"] for finding in result.findings] == ["impossible"]
    assert "Only the rules" in str(result) and "too few poses" in result.notes[0]
    del gt["annotations"][0]
    text = str(posegauge.audit(gt))
    assert "no shape was judged" in text and "--top" not in text


@pytest.mark.parametrize("size", [1, 2, 3, 151])
def test_identical_poses_of_any_skeleton(size):
    poses = np.tile(np.arange(2.0 * size).reshape(size, 2) + 1, (25, 1, 1))
    result = posegauge.audit(posegauge.GroundTruth.from_arrays(np.arange(25), poses))
    assert not result.suspects and len(result.findings) == (25 if size in (2, 3) else 0)
    json.dumps(result.to_dict(), allow_nan=False)


def test_evaluations_stand_in_for_files():
    gt, models = moved(1, (60, -50)), [model(0), model(1)]
    evaluations = [posegauge.evaluate(gt, results, sigmas=0.05) for results in models]
    expected = posegauge.audit(gt, *models, sigmas=0.05).to_dict()
    assert posegauge.audit(*evaluations).to_dict() == expected
    other = posegauge.evaluate(CLEAN, models[0], sigmas=0.05)
    assert refusal(posegauge.audit, evaluations[0], other).code == "evaluations-differ"
    assert posegauge.audit(other, sigmas=0.1).settings["sigmas"][0] == 0.1


def test_the_command(tmp_path):
    gt = moved(1, (60, -50))
    gt["images"][ROW // 2]["file_name"] = "=cmd\x1b.png"
    path, table = write(tmp_path / "gt.json", gt), tmp_path / "list.csv"
    text = run("audit", path, "-o", table).stdout
    assert "among 160 annotations" in text.splitlines()[0] and len(text.splitlines()) <= 24
    assert "\x1b" not in text and "\n20  " in run("audit", path, "--top", 20).stdout
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert len(rows) == 160
    assert (rows[0]["file_name"], rows[0]["keypoints"]) == ("'=cmd\\x1b.png", "neck")
    document = json.loads(run("audit", path, "--json", "--top", 3).stdout)
    assert len(document["findings"]) == 3 and document["counts"]["scored"] == 160
    assert {"schema_version", "settings", "warnings"} <= set(document)


def test_a_lab_finds_the_animal_by_its_own_names(data, tmp_path):
    rows = list(csv.reader((data / "deeplabcut/CollectedData_Daniel.csv").read_text().splitlines()))
    start = rows[1].index("bird2")
    row = next(row for row in rows[4:] if row[start])
    row[start : start + 8] = row[1:9]
    path = tmp_path / "CollectedData.csv"
    path.write_text(before := "\n".join(map(",".join, rows)))
    result = posegauge.audit(path)
    first = next(csv.DictReader(result.to_csv().splitlines()))
    assert (first["individual"], first["kind"]) == ("bird2", "duplicate") and "bird1" in first[
        "reason"
    ]
    assert first["file_name"] == row[0]
    assert refusal(result.save, path).code == "output-is-input" and path.read_text() == before


def test_a_project_is_audited_whole(data):
    document = json.loads(run("audit", data / "projects/pups", "--json").stdout)
    assert document["counts"]["annotations"] == 55 + 51 and len(document["ap_bounds"]) == 2


def test_planted_faults_in_people(data):
    clean, models = read(data / "coco/gt.json"), [data / f"coco/pred_{m}.json" for m in "ab"]
    gt, faults = planted(clean, seed=100)
    alone, helped = posegauge.audit(gt), posegauge.audit(gt, *models)
    assert np.mean([hit for _, hit in found(alone.findings, faults)]) >= 0.7
    assert np.mean([hit for _, hit in found(helped.findings, faults)]) >= 0.8
    expected = reference_stats(gt, read(models[0]))[0]
    assert helped.ap_bounds[0]["AP"] == pytest.approx(expected)


def test_few_poses_of_many_keypoints_are_held_back(data):
    gt, model = data / "wholebody/gt.json", data / "wholebody/pred.json"
    assert not posegauge.audit(gt, protocol="wholebody").suspects
    assert len(posegauge.audit(gt, model, protocol="wholebody").suspects) <= 1


def test_planted_faults_in_a_crowded_pen():
    clean, hits = pen(50, PEN_SKELETONS[10], seed=7), []
    for seed in range(100, 106):
        gt, faults = planted(clean, seed)
        hits += [hit for _, hit in found(posegauge.audit(gt).findings, faults)]
    assert np.mean(hits) >= 0.93
    assert len(posegauge.audit(clean).suspects) <= 0.02 * 300


def test_planted_faults_among_loosely_labelled_pigs():
    clean, hits = sty(60, STY_SKELETONS["legs"], seed=300, resting=0.7), []
    for seed in range(100, 106):
        gt, faults = planted(clean, seed)
        hits += [hit for _, hit in found(posegauge.audit(gt).findings, faults)]
    assert np.mean(hits) >= 0.9


def test_the_same_animal_counts_only_in_a_neighbouring_frame():
    row = WHOLE[-1]
    points = points_of(CLEAN, row)
    points[6, :2] += 25
    gt = with_points(points, row)
    for image in gt["images"]:
        image.update(video_id="pen", frame_id=10 * image["id"])
    gt["annotations"].append({**CLEAN["annotations"][row], "id": 999, "image_id": 999})

    def scores(frame):
        images = [*gt["images"], {"id": 999, "video_id": "pen", "frame_id": frame}]
        return {f["truth"]: f["score"] for f in posegauge.audit(gt | {"images": images}).findings}

    beside, far = scores(10 * (row // 2) + 1), scores(1)
    log_odds = 4 * np.tan(np.pi * (np.array([beside[row], far[row]]) - 0.5))
    assert log_odds[0] > log_odds[1] + 1
    assert beside[len(CLEAN["annotations"])] < 0.5


def test_a_rule_that_many_break_does_not_push_a_rare_fault_down():
    gt = with_points(points_of(CLEAN)[MIRROR])
    for image in gt["images"][:10]:
        image.update(width=200, height=200)
    suspects = posegauge.audit(gt).suspects
    assert (suspects[0]["truth"], suspects[0]["kind"]) == (ROW, "mirrored")
    assert {suspect["truth"] for suspect in suspects} >= set(range(20))


def test_the_result_does_not_depend_on_the_threads():
    gt = animals(1200, "side")
    assert posegauge.audit(gt, threads=1).findings == posegauge.audit(gt, threads=2).findings


@pytest.mark.parametrize("steady", [False, True])
def test_the_compiled_fit_equals_the_formulas(steady):
    points = np.array([points_of(CLEAN, row) for row in range(160)])
    poses, rows = as_complex(np.where(points[..., 2:] > 0, points[..., :2], np.nan)), np.arange(160)
    shapes = Shapes.learn(poses, rows, np.array(MIRROR), Smoothing(30, steady, 0.2))
    slopes = Slopes.zeros(*poses.shape)
    fit = shapes.fit(poses, rows, slopes)
    units, labelled, radii = centred(poses)
    units /= radii[:, None]
    nearest, weights, factors = shapes._nearest(units, labelled.view(np.uint8), radii, rows)
    for row in range(0, 160, 16):
        own, pose = labelled[row], units[row, labelled[row]]
        others = shapes.poses[:, own] - shapes.poses[:, own].mean(axis=1, keepdims=True)
        turns = np.exp(1j * np.angle(others.conj() @ pose))
        sizes = shapes.radii / radii[row] if steady else (np.abs(others) ** 2).mean(axis=1) ** -0.5
        others = others * (turns * sizes)[:, None]
        apart = (np.abs(others - pose) ** 2).mean(axis=1) + 3 * (shapes.labelled != own).mean(
            axis=1
        )
        apart += 0.4 * shapes.uprightness**2 * (1 - turns.real)
        apart[[row, row + 160]] = np.inf
        assert set(nearest[row]) == set(np.argsort(apart)[:30])

        laid, scaled = others[nearest[row]], weights[row] * np.abs(factors[row].view(complex)) ** 2
        mean, axes = weights[row] @ laid, own.repeat(2)
        spread = np.ascontiguousarray((laid - mean) * np.sqrt(weights[row])[:, None]).view(float)
        covariance = spread.T @ spread + 0.1 * scaled.sum() * shapes.pooled[np.ix_(axes, axes)]
        alone = 0.2 * covariance.diagonal().reshape(-1, 2).mean(axis=1) + FLOOR * scaled.sum()
        alone += scaled @ shapes.doubts[nearest[row]][:, own] / 2
        free = np.array([mean**0, 1j * mean**0, 1j * mean, mean * (not steady)]).view(float)
        precision = np.linalg.inv(covariance + np.diag(alone.repeat(2)) + FREE * free.T @ free)
        deviation = (pose - mean).view(float)
        exchanged = (pose[[1, 0, *range(2, len(pose))]] - mean).view(float)
        misfit = deviation @ precision @ deviation
        assert fit.misfit[row] == pytest.approx(misfit, rel=1e-2)
        assert slopes.exchanges[(row, *np.flatnonzero(own)[:2])] == pytest.approx(
            misfit - exchanged @ precision @ exchanged, rel=1e-2
        )


def test_several_files_without_scores_give_one_note_on_ap(tmp_path):
    files = [write(tmp_path / f"{name}.json", CLEAN) for name in "abc"]
    notes = posegauge.audit(*files, sigmas=0.05).notes
    assert sum("AP is not known" in note for note in notes) == 1


def test_equal_scores_are_no_concern_of_the_audit():
    results = [{**annotation, "score": 1.0} for annotation in CLEAN["annotations"]]
    evaluation, audit = (
        analyse(CLEAN, results, sigmas=0.05) for analyse in (posegauge.evaluate, posegauge.audit)
    )
    assert "scores-tied" in [warning.code for warning in evaluation.warnings]
    assert audit.ap_bounds and "scores-tied" not in [warning.code for warning in audit.warnings]
