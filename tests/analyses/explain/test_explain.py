import json
from dataclasses import fields

import pytest

import posegauge
from posegauge.analyses.explain.rules import RULES
from posegauge.model.protocol import PROTOCOLS, Protocol
from tests.analyses.evaluate.herds import Herd
from tests.support import exactly, read, reference_stats, refusal, run

STEPS = {
    "ultralytics": "ignoring area missing_points left_out integration",
    "deeplabcut": "ignoring sigmas area missing_points left_out score matching",
    "sleap": "ignoring sigmas area missing_points left_out matching false_positives",
}


@pytest.mark.parametrize("tool", STEPS)
def test_every_rule_in_which_a_tool_differs_belongs_to_a_step(tool):
    walked = PROTOCOLS["coco"]
    for rule in RULES:
        walked = rule.applied(walked, PROTOCOLS[tool])
    names = [field.name for field in fields(Protocol)]
    left = {name for name in names if getattr(walked, name) != getattr(PROTOCOLS[tool], name)}
    assert left <= {"name", "tool", "pixel_pairs", "cutoff"}


@pytest.mark.parametrize("tool", STEPS)
def test_the_walk_on_real_files(shared, data, tool):
    files = data / "coco" / "gt.json", data / "coco" / "pred_a.json"
    document = json.loads(run("explain", *files, "--protocol", tool, "--json").stdout)
    golden = next(c for c in read(shared / "golden" / "tool-metrics.json") if c["protocol"] == tool)
    assert document["from"] == pytest.approx(0.3049, abs=5e-5)
    assert document["steps"][-1]["AP"] == document["to"] == pytest.approx(golden["metrics"]["AP"])
    assert [step["rule"] for step in document["steps"]] == STEPS[tool].split()
    largest = {"ultralytics": "ignoring", "deeplabcut": "score", "sleap": "sigmas"}
    assert document["largest"] == largest[tool]


def test_the_first_step_is_cocos_ap_without_crowds(data):
    gt, results = read(data / "coco" / "gt.json"), read(data / "coco" / "pred_a.json")
    kept = [a for a in gt["annotations"] if a["num_keypoints"] and not a["iscrowd"]]
    first = posegauge.explain(gt, results, protocol="sleap").steps[0]
    assert first["AP"] == exactly(reference_stats({**gt, "annotations": kept}, results)[0])


@pytest.mark.parametrize(
    "options", [{}, {"sigmas": 0.07, "max_detections": 3, "thresholds": [0.3], "area": "box"}]
)
@pytest.mark.parametrize("tool", STEPS)
def test_both_ends_are_those_of_evaluate(tool, options):
    sides = Herd(4, categories=2).sides()
    why = posegauge.explain(*sides, protocol=tool, **options)
    sigmas = {"ultralytics": 1 / 5, "deeplabcut": 0.1, "sleap": 0.025}[tool]
    assert why.coco_ap == posegauge.evaluate(*sides, **{"sigmas": sigmas} | options).metrics["AP"]
    assert why.steps[-1]["AP"] == posegauge.evaluate(*sides, protocol=tool, **options).metrics["AP"]
    assert sum(step["change"] for step in why.steps) == exactly(why.tool_ap - why.coco_ap)
    assert "sigmas" not in [step["rule"] for step in why.steps]
    assert (
        why.borrows_sigmas == ("as the files give" in " ".join(str(why).split())) == (not options)
    )


def test_a_finished_evaluation_and_the_files_own_tool(data):
    files = data / "sleap" / "labels_gt.train.slp", data / "sleap" / "labels_pr.train.slp"
    expected = posegauge.explain(*files, protocol="sleap").steps
    assert posegauge.explain(*files).steps == expected
    assert posegauge.explain(posegauge.evaluate(*files, protocol="sleap")).steps == expected
    by_coco = posegauge.evaluate(*files, sigmas=0.1)
    assert posegauge.explain(by_coco).tool_ap == pytest.approx(0.8474074589544603)
    assert posegauge.explain(by_coco, protocol="deeplabcut").tool == "DeepLabCut"


def test_a_tool_must_be_named(sample):
    files = sample / "gt.json", sample / "model_a.json"
    assert refusal(posegauge.explain, *files).code == "tool-missing"
    assert refusal(posegauge.explain, *files, protocol="coco").code == "option-invalid"


def test_the_waterfall(sample, tmp_path):
    files = sample / "gt.json", sample / "model_a.json", "--protocol", "sleap"
    document = json.loads(run("explain", *files, "--json", "-o", tmp_path / "why.svg").stdout)
    picture = (tmp_path / "why.svg").read_text()
    assert f">{document['from']:.4f}<" in picture
    assert f">{document['to']:.4f}<" in picture
    assert picture.count(f">{document['steps'][1]['change']:+.4f}<") >= 1


def test_other_sigmas_do_not_pass_for_the_tool_s_figure(sample):
    files = sample / "gt.json", sample / "model_a.json"
    text = " ".join(str(posegauge.explain(*files, protocol="sleap", sigmas=0.2)).split())
    assert "(sleap-nn 0.3.5), here with other sigmas." in text
    assert "need not print" in text and "only beside other figures" not in text


def test_a_pose_of_one_point_has_no_ap_to_publish():
    gt = posegauge.GroundTruth.from_arrays([1], [[[10, 10]]], areas=[4000])
    exact = {"image_id": [1], "keypoints": [[[10, 10, 1]]], "score": [0.9]}
    assert "There is no AP to compare" in str(posegauge.explain(gt, exact, protocol="deeplabcut"))


def test_an_ap_at_the_ceiling_of_lenient_sigmas_is_not_to_be_published():
    corners = [[[10, 10], [10, 210], [210, 210], [210, 10]]]
    gt = posegauge.GroundTruth.from_arrays([1], corners, boxes=[[10, 10, 200, 200]])
    found = {"image_id": [1], "keypoints": [[[x + 7, y] for x, y in corners[0]]], "score": [0.9]}
    why = posegauge.explain(gt, found, protocol="ultralytics")
    assert why.coco_ap == pytest.approx(1)
    assert "Publish neither figure" in str(why) and "Publish COCO" not in str(why)
