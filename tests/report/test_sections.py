import re
import subprocess
import typing

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import posegauge
from posegauge.analyses.diagnose.category import CategoryDiagnosis
from posegauge.engine.chance import Resampling
from posegauge.output.blocks import figures_in
from posegauge.output.paths import distinct_names
from posegauge.output.poses import PREDICTION, TRUTH, UNSCORED, Pose, Window, close_up
from posegauge.report.content import compose_report
from posegauge.report.gathering import gather
from tests.io.projects.folders import FRAMES, add_run, labelled_project
from tests.report.writing import off_by, report, rows, sections, without_scripts
from tests.support import POSEGAUGE, as_results, beetles, refusal, run, write


def test_a_baseline_is_diagnosed_once_and_judged_on_the_first_screen(tmp_path, monkeypatch):
    diagnosed, diagnose = [], CategoryDiagnosis.__init__
    monkeypatch.setattr(
        CategoryDiagnosis, "__init__", lambda *given: diagnosed.append(diagnose(*given))
    )
    good = off_by(0, 0)[1]
    new, old = (
        write(tmp_path / name / "results.json", as_results(found))
        for name, found in (("new", good), ("old", off_by(9, 9)[1]))
    )
    annotators = [
        write(tmp_path / name / "gt.json", beetles(6, seed)[0]) for seed, name in enumerate("xy")
    ]
    shown, _ = report(tmp_path, annotators[0], new, baseline=old, annotators=annotators[1:])
    assert len(diagnosed) == 2
    assert "B is better than A" in shown["summary"]
    assert "B, is new/results.json; the baseline, A, is old/results.json" in shown["summary"]
    assert ">x/gt.json<" in shown["calibration"] and ">y/gt.json<" in shown["calibration"]
    assert str(tmp_path) not in "".join(shown.values())


def test_names_keep_as_many_folders_as_tell_them_apart():
    paths = ["/a/x/eval/r.json", "C:\\y\\eval\\r.json", "r.json", "/a/gt.json", "labels/"]
    expected = ["x/eval/r.json", "y/eval/r.json", "r.json", "gt.json", "labels"]
    assert list(distinct_names(paths).values()) == expected


def test_without_sigmas_there_are_pixel_errors_and_a_warning(tmp_path):
    gt, found = off_by(3, 4)
    del gt["categories"][0]["sigmas"]
    found["keypoints"][0, 1, :2] += (27, 36)
    found["keypoints"][1, :] = 0
    for annotation in gt["annotations"]:
        annotation["track_id"] = f"bug {annotation['id']}"
    shown, warnings = report(tmp_path, gt, found, audit=True)
    assert list(shown) == ["summary", "pixel_errors", "largest_errors", "labels"]
    assert warnings == {"sigmas-missing"} and "<dt>AP" not in shown["summary"]
    # Of 11 beetles' 88 points, one is 50 px off and the others 5.
    assert f"Mean error: {(87 * 5 + 50) / 88:.2f} px (95% interval" in shown["summary"]
    first = shown["largest_errors"].partition("<figcaption>")[2]
    assert first.startswith(
        "<b>beetle_1.png</b>beetle. Individual bug 1. Annotation id 1. tail: 50.00"
    )
    assert "Annotation id 2." in shown["largest_errors"].partition("without a prediction")[2]
    worse = off_by(60, 0)[1]
    compared, warnings = report(tmp_path, posegauge.evaluate(gt, found), baseline=worse)
    assert warnings == {"sigmas-missing"}
    assert "B is better than A: the capped error" in compared["summary"]
    assert posegauge.compare(gt, worse, found).answer() in compared["summary"]


def test_points_that_were_not_found_are_not_drawn(tmp_path):
    gt, found = off_by(0, 0)
    found["keypoints"][:, 0] = 0
    cases = report(tmp_path, gt, found)[0]["cases"]
    assert "Prediction, head: no point" in cases and "Prediction, head: x" not in cases
    x, y = gt["annotations"][0]["keypoints"][3:5]
    assert f"Prediction, tail: x {x:.1f}, y {y:.1f} px" in cases


def test_a_predicted_point_without_a_label_is_pale(tmp_path):
    gt, found = off_by(9, 9)
    for annotation in gt["annotations"]:
        annotation["keypoints"][:3] = [0, 0, 0]
        annotation.pop("num_keypoints", None)
    shown = report(tmp_path, gt, found)[0]["cases"].partition("</figure>")[0]
    fills = {
        name: set(re.findall(rf'fill="([^"]+)"[^>]*><title>Prediction, {name}: x[^\n<]*<', shown))
        for name in ("head", "tail")
    }
    assert fills == {"head": {UNSCORED[0]}, "tail": {UNSCORED[0], PREDICTION[0]}}


def test_a_close_up_shows_where_a_lone_point_went():
    label = Pose(np.array([[100.0, 100], [0, 0]]), TRUTH)
    found = Pose(np.array([[130.0, 100], [0, 0]]), PREDICTION)
    left, _, side = close_up([label, found], [0], Window(0, 0, 200))
    assert left < 100 and left + side > 130 and side < 100


def test_curves_that_leave_out_small_people_say_so(sample, tmp_path):
    people, _ = report(tmp_path, sample / "gt.json", sample / "model_a.json")
    assert "leave out people under 32² pixels" in people["curves"]
    assert "leave out" not in report(tmp_path, *off_by(1, 1))[0]["curves"]


def test_a_yolo_data_set_is_drawn_on_its_own_images(data, tmp_path):
    shown, _ = report(tmp_path, data / "yolo/coco8-pose/data.yaml", [])
    assert shown["cases"].count("data:image/jpeg") == shown["cases"].count("<figure>") > 0


def test_a_tool_s_files_get_the_waterfall_under_coco_s_rules_too(data, tmp_path):
    files = (data / "sleap" / f"labels_{side}.train.slp" for side in ("gt", "pr"))
    shown, _ = report(tmp_path, *files, sigmas=0.025)
    assert 'data-chart="waterfall"' in shown["rules"] and "SLEAP" in shown["rules"]
    assert "rules" not in report(tmp_path, *off_by(1, 1))[0]


def test_a_departure_the_cap_and_an_odd_threshold_are_stated(tmp_path):
    shown, _ = report(tmp_path, *off_by(1, 1), thresholds=[0.5, 0.925], max_detections=1)
    assert re.search(
        r'</dl>\s*<ul class="caveats"><li>These figures are not comp', shown["summary"]
    )
    assert ">0.925<" in shown["curves"] and "0.93" not in shown["curves"]
    assert "12 predictions (6 within the cap of 1 per" in (tmp_path / "r.html").read_text("utf-8")
    assert "The other 6 of the 12 predictions do not count" in shown["false_positives"]


def test_a_suspect_label_is_drawn_with_its_correction(tmp_path):
    gt, found = off_by(0, 0, 30)
    x, y = gt["annotations"][7]["keypoints"][3:5]
    gt["annotations"][7]["keypoints"][3] += 90
    first = report(tmp_path, gt, found, audit=True)[0]["labels"].partition("</figcaption>")[0]
    assert "Annotation id 8" in first and f"Label, tail: x {x + 90:.1f}" in first
    suggested = re.search(r"Suggestion, tail: x ([\d.]+), y ([\d.]+)", first).groups()
    assert list(map(float, suggested)) == pytest.approx([x, y], abs=20)


@without_scripts()
def test_a_project_finds_its_photos_and_explains_its_tool(data, tmp_path):
    assert run("report", data / "projects/reaching", "-o", tmp_path / "r.html").exit_code == 0
    shown = sections(tmp_path / "r.html")
    assert shown["largest_errors"].count("data:image/jpeg") == 3
    # Row 22 of CollectedData_Mackenzie.csv, counted from 0, is img090.png.
    assert "reachingvideo1/img090.png</b>Annotation 22." in shown["largest_errors"]
    assert "AP borrows the default sigmas of DeepLabCut" in shown["summary"]
    assert 'data-chart="waterfall"' in shown["rules"] and "COCO's rules" in shown["diagnosis"]
    assert "All of the project's labels were examined" in shown["labels"]
    run("report", data / "projects/reaching", "-o", tmp_path / "r.html", "--no-audit")
    assert set(shown) - set(sections(tmp_path / "r.html")) == {"labels"}
    assert "split test" in (tmp_path / "r.html").read_text("utf-8").partition("</header>")[0]


def test_slices_have_counts_and_intervals_with_and_without_sigmas(tmp_path):
    gt, found = off_by(0, 0)
    found["keypoints"][4:, :, :2] += (24, 32)
    for image in gt["images"]:
        image["camera"] = "<top>" if image["id"] <= 2 else "side"

    shown, _ = report(tmp_path, gt, found, slices="camera", baseline=off_by(0, 0)[1])
    ends = posegauge.evaluate(gt, found, slices="camera").slices["camera"]["<top>"]["intervals"]
    interval = "{:.4f} to {:.4f}".format(*ends["AP"])
    assert rows(shown["slices"])["<top>"][:4] == ["2", "4", "1.0000", interval]
    assert rows(shown["slices"])["side"][:3] == ["4", "8", "0.0000"]
    assert "-1.0000" in rows(shown["comparison"])["side"]
    del gt["categories"][0]["sigmas"]
    for annotation in gt["annotations"]:
        annotation["sex"] = "female" if annotation["id"] in (1, 6) else "male"
    by_sex = rows(report(tmp_path, gt, found, slices="sex")[0]["slices"])
    assert (by_sex["female"][1:3], by_sex["male"][1:3]) == (["2", "20.00"], ["10", "28.00"])
    in_pixels = rows(report(tmp_path, gt, found, slices="camera")[0]["slices"])
    assert (in_pixels["<top>"][:3], in_pixels["side"][:3]) == (
        ["2", "4", "0.00"],
        ["4", "8", "40.00"],
    )


def test_a_folder_without_the_photos_is_named(tmp_path):
    (tmp_path / "empty").mkdir()
    shown, warnings = report(tmp_path, *off_by(9, 9), image_dir=tmp_path / "empty")
    assert "photos-missing" in warnings and "looked for beetle_1.png in empty." in shown["cases"]
    assert "--image-dir" not in shown["cases"]
    assert "--image-dir" in report(tmp_path, *off_by(9, 9))[0]["cases"]


def test_the_skeleton_file_is_an_input_too(tmp_path):
    gt, found = off_by(0, 0)
    skeleton = write(tmp_path / "skeleton.html", gt["categories"][0])
    before = skeleton.read_bytes()
    error = refusal(posegauge.write_report, gt, found, path=skeleton, skeleton=skeleton)
    assert (error.code, skeleton.read_bytes()) == ("output-is-input", before)


def test_charts_show_ap_as_a_fraction_and_long_names_that_differ():
    names = [f"{'a long way to begin a name ' * 2}{side} {'and to end it ' * 3}" for side in "ABC"]
    gt, found = off_by(6, 0, names=names)
    diagnosis = posegauge.diagnose(gt, found)
    results = gather(diagnosis, None, {}, Resampling.of(200, 0, None))
    charts = {f.name: f.spec for f in figures_in(compose_report(results, None, None).sections)}

    def data(name):
        return charts[name]["data"]["values"]

    assert sum(row["value"] for row in data("ap_lost")) == pytest.approx(1 - diagnosis.ap, abs=1e-5)
    for chart in ("keypoint_gain", "keypoint_labels", "pixel_error"):
        short = {row["name"] for row in data(chart)}
        assert len(short) == 3 and max(map(len, short)) <= 28
    assert not re.search(r"AP points|in points|'tooltip': True", str(charts))


def test_type_hints_resolve():
    assert "path" in typing.get_type_hints(posegauge.write_report)
    assert "return" in typing.get_type_hints(posegauge.charts)


def test_under_a_limit_on_addresses_a_pdf_is_refused_with_the_reason(sample, tmp_path):
    resource = pytest.importorskip("resource")
    done = subprocess.run(
        [
            *POSEGAUGE,
            "report",
            sample / "gt.json",
            sample / "model_a.json",
            "-o",
            tmp_path / "r.pdf",
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (8_192_000_000,) * 2),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "ulimit -v" in done.stderr and ".html" in done.stderr
    assert not list(tmp_path.iterdir())


def test_borrowed_sigmas_are_named_and_give_no_headline(data, tmp_path):
    files = (data / "sleap" / f"labels_{side}.train.slp" for side in ("gt", "pr"))
    shown, warnings = report(tmp_path, *files)
    assert "sigmas-missing" in warnings and "<dt>AP" not in shown["summary"]
    assert "AP borrows the default sigmas of SLEAP" in shown["rules"] and "curves" not in shown


def test_each_video_has_its_error_and_coverage_unasked(tmp_path):
    gt, found = off_by(3, 4)
    for image in gt["images"]:
        image |= {"video": "near" if image["id"] <= 3 else "far", "frame": image["id"]}
    found["keypoints"][6:, :, :2] += (3, 4)
    found["keypoints"][6:, :2] = 0
    videos = rows(report(tmp_path, gt, found)[0]["videos"])
    assert videos["near"][:4] == ["3", "48", "5.00", "100.0%"]
    assert videos["far"][:4] == ["3", "48", "10.00", "75.0%"]


def test_tuning_is_added_when_asked_for(sample, tmp_path):
    files = sample / "gt.json", sample / "model_a.json"
    shown, _ = report(tmp_path, *files, tune=True)
    tuning = posegauge.tune(*files, resamples=200)
    assert f"gain {tuning.gain:+.4f}, 95% interval {tuning.low:+.4f} to" in shown["tuning"]
    assert re.findall(r'data-chart="(\w+)"', shown["tuning"]) == [
        "tuning_gains",
        "tuning_reliability",
    ]
    few, _ = report(tmp_path, *off_by(1, 1), tune=True)
    assert "6 labelled images are too few" in few["tuning"]


def test_a_run_is_judged_as_compare_judges_it_and_drawn_on_its_own_photos(tmp_path):
    root = labelled_project(tmp_path / "mice")
    add_run(root, scale=3)
    add_run(root, shuffle=2, train=(0, 1, 4, 5), test=(2, 3))
    # The two folders have the same file names, and the test frames are b/img2 and a/img0.
    for name in FRAMES:
        Image.new("RGB", (240, 240), "red" if "/a/" in name else "blue").save(root / name)
    (root / "labeled-data/b/img2.png").unlink()
    shown, _ = report(tmp_path, root, run="shuffle2", baseline="shuffle1")
    assert posegauge.compare(root, resamples=200).answer() in shown["summary"]
    drawn = {
        re.search("<b>(.*?)</b>", case)[1]: "data:image/jpeg" in case
        for case in shown["largest_errors"].split("<figure>")[1:]
    }
    assert drawn == {"labeled-data/a/img0.png": True, "labeled-data/b/img2.png": False}


def test_annotators_are_held_against_all_labels_of_a_project(data, tmp_path):
    project = data / "projects/reaching"
    labels = pd.read_hdf(next(project.glob("labeled-data/*/*.h5")))
    second = tmp_path / "second.csv"
    (labels + np.random.default_rng(0).normal(0, 3, labels.shape)).to_csv(second)
    shown, _ = report(tmp_path, project, annotators=[second])
    measured = posegauge.calibrate([project, second])
    assert measured.pairs > 50
    sigmas = [rows(shown["calibration"])[name][0] for name in measured.keypoints]
    assert sigmas == [f"{sigma:.4f}" for sigma in measured.sigmas]


def test_a_model_whose_every_pose_is_mirrored_has_a_report(tmp_path):
    ears = {"id": 1, "name": "mouse", "keypoints": ["left_ear", "right_ear"]}
    label = {"id": 1, "image_id": 1, "category_id": 1, "area": 4000, "bbox": [10, 10, 80, 50]}
    label["keypoints"] = [10, 10, 2, 90, 60, 2]
    gt = {"images": [{"id": 1}], "categories": [ears], "annotations": [label]}
    found = [{"image_id": 1, "category_id": 1, "score": 0.9, "keypoints": [90, 60, 1, 10, 10, 1]}]
    posegauge.write_report(gt, found, path=tmp_path / "report.html", sigmas=0.05)
    assert "The costliest keypoint is left_ear" in (tmp_path / "report.html").read_text()
