import re

import numpy as np
import pytest
from PIL import Image

import posegauge
from posegauge.output.blocks import Marked, Report, Section, Table, figures_in
from posegauge.output.mean_pose import guess_limbs, mean_pose
from posegauge.output.pdf import render_pdf
from posegauge.output.poses import TRUTH, Pose
from posegauge.report.illustrator import Illustrator, Sketch
from tests.report.writing import ODD, oddly_named, off_by, only, pdf_text, report, without_scripts
from tests.support import (
    BEETLE,
    as_results,
    beetles,
    control,
    reference_stats,
    refusal,
    write,
)


def test_names_show_as_typed_in_the_pdf(tmp_path, cjk_font):
    with only("summary", "cases", "pixel_errors"):
        assert posegauge.write_report(*oddly_named(), path=tmp_path / "r.pdf", title=ODD[1]) == []
    text = re.sub(r"\s", "", pdf_text(tmp_path / "r.pdf"))
    assert all(name.replace(" ", "") in text for name in [*ODD, "<i>사진"])


def test_the_pdf_has_three_thresholds_or_all(sample, tmp_path, monkeypatch):
    files, path = (sample / "gt.json", sample / "model_a.json"), tmp_path / "r.pdf"
    with only("curves", "calibration"):
        annotators = [sample / "second_annotation.json"]
        posegauge.write_report(*files, path=path, annotators=annotators, audit=False)
    assert re.findall(r"corrected at OKS (\S+)", pdf_text(path)) == ["0.50", "0.75", "0.90"]
    assert "How well annotators agree" in pdf_text(path)

    def titles(composed):
        return "\n".join(figure.title for figure in figures_in(composed.sections)).encode(), []

    monkeypatch.setattr("posegauge.output.pdf.render_pdf", titles)
    posegauge.write_report(*off_by(1, 1), path=path, appendix=True, audit=False)
    found = re.findall(r"corrected at OKS (.+)", path.read_text("utf-8"))
    assert (len(found), len(set(found))) == (33, 30)


def test_a_table_in_a_pdf_keeps_its_symbols_marks_and_empty_cells(tmp_path):
    cells = ["1", Marked("2", "best", "%"), Marked("3", "tied"), "4"]
    table = Table(["", "mOKS", "r", "median"], [cells], title="A title")
    page = Report("Title", "", [Section("summary", "Summary", [table])], [])
    (tmp_path / "r.pdf").write_bytes(render_pdf(page)[0])
    assert re.search(r"A title\s+mOKS r Median\s+1 2% 3 4", pdf_text(tmp_path / "r.pdf"))
    assert re.search(b"Italic|Oblique", (tmp_path / "r.pdf").read_bytes())


def test_the_charts_script_is_bundled_once(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda _: made.append(1) or "vega('é')")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    distances = posegauge.measure_distances(*off_by(1, 1))
    assert all("vega('é')".encode() in distances.rendered(".html") for _ in range(2))
    assert len(made) == 1
    monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path / "no folder", "")))
    assert "vega('é')".encode() in distances.rendered(".html")


@pytest.mark.parametrize("suffix", ["html", "pdf"])
@pytest.mark.parametrize("kind", ["perfect", "empty", "two skeletons", "all ignored"])
def test_unusual_results(tmp_path, kind, suffix):
    gt, found = beetles(5)
    if kind == "two skeletons":
        other = beetles(5, names="abc")[0]
        gt["categories"].append({**other["categories"][0], "id": 2, "name": "ant"})
        gt["annotations"] += [{**a, "category_id": 2, "id": -a["id"]} for a in other["annotations"]]
        found["category_id"] = [1] * 10
    for annotation in gt["annotations"] if kind == "all ignored" else ():
        annotation["iscrowd"] = 1
    path = tmp_path / f"r.{suffix}"
    with without_scripts():
        posegauge.write_report(
            gt, [] if kind == "empty" else found, path=path, baseline=found, resamples=20
        )
    text = pdf_text(path) if suffix == "pdf" else path.read_text("utf-8")
    assert {
        "perfect": "No kind of error",
        "empty": "undetected",
        "two skeletons": "costs: ant",
        "all ignored": "No verdict",
    }[kind] in text


def test_photos_come_from_inside_the_folder_only(tmp_path):
    gt, folder = control()[0], tmp_path / "photos"
    folder.mkdir()
    for path in (tmp_path / "private.png", folder / "good.png"):
        Image.new("RGB", (640, 480)).save(path)
    (folder / "broken.png").write_text("no picture")
    (folder / "link.png").symlink_to(tmp_path / "private.png")
    for name, note in [
        *[
            ("good.png", "data:image/jpeg"),
            ("broken.png", "could not be read"),
            ("absent.png", "No photo found"),
        ],
        *[
            (outside, "outside the folder")
            for outside in ("../private.png", "link.png", str(tmp_path / "private.png"))
        ],
    ]:
        for image in gt["images"]:
            image["file_name"] = name
        dataset = posegauge.load(gt, [])
        sketch = Sketch(0, dataset.categories[0], [Pose(np.ones((17, 2)), TRUTH)], "")
        illustrator = Illustrator(dataset, folder)
        cases = f"{illustrator.photo_note()} {illustrator.gallery('', [sketch]).cases}"
        assert note in cases and ("data:image/jpeg" in cases) == (name == "good.png")


def test_charts_are_valid_and_can_be_saved_singly(sample, tmp_path):
    comparison = posegauge.compare(
        *(sample / f"{n}.json" for n in ("gt", "model_a", "model_b")), resamples=20
    )
    # Altair checks each against Vega-Lite's schema.
    charts = posegauge.charts(comparison, threshold=0.75, error="jitter")
    assert {"ap_lost", "skeleton", "occlusion_curves", "difference"} <= set(charts)
    charts["errors"].save(tmp_path / "errors.svg")
    svg = (tmp_path / "errors.svg").read_text("utf-8")
    assert f"Jitter: {comparison.b.isolated['all']['jitter'][5]:.4f}" in svg and "Swap" not in svg
    assert (
        refusal(posegauge.write_report, comparison, path=tmp_path / "r.docx").code
        == "option-invalid"
    )


def test_the_mean_pose_survives_turning_and_mirroring():
    random, shape = np.random.default_rng(0), np.array(list(BEETLE.values())) @ (1, 1j)
    poses = np.where(random.random((200, 1)) < 0.4, shape.conj(), shape) * np.exp(
        1j * random.uniform(0, 7, (200, 1))
    )
    poses = poses * random.uniform(0.5, 3, (200, 1)) + 500
    mean = mean_pose(np.dstack([poses.real, poses.imag, random.random(poses.shape) < 0.8])) @ (
        1,
        1j,
    )
    own, true = (np.abs(points[:, None] - points) for points in (mean, shape))
    np.testing.assert_allclose(own / own.max(), true / true.max(), atol=1e-6)


def test_a_report_names_no_folders_and_keeps_its_own_ap(tmp_path):
    gt, results, _ = control()
    gt["annotations"][0]["area"] = 0
    some, folder = [r for r in results if r["image_id"] < 13], tmp_path / "private"
    files = write(folder / "gt.json", gt), write(folder / "dt.json", some)
    page = tmp_path / "r.html"
    report(tmp_path, *files, baseline=results, only_predicted_images=True, audit=True)
    text = page.read_text("utf-8")
    assert "gt.json: an area of 0" in text and str(folder) not in text
    assert f"<dt>AP</dt><dd>{reference_stats(gt, some, imgIds=[11, 12])[0]:.4f}<" in text


def test_keypoint_gains_are_in_the_overall_ap_where_skeletons_differ():
    gt, predictions = beetles(10)
    results = as_results(predictions)
    names = [f"ant {name}" for name in BEETLE]
    gt["categories"].append({"id": 2, "name": "ant", "keypoints": names, "sigmas": [0.05] * 8})
    gt["annotations"] += [{**a, "id": a["id"] + 99, "category_id": 2} for a in gt["annotations"]]
    results += [{**r, "category_id": 2, "keypoints": [-500, *r["keypoints"][1:]]} for r in results]
    # One miss in eight gives the ants an OKS of 0.875 and an AP of 0.8; the mean is 0.9.
    assert re.search(r"ant: ant head \+0\.1000\b", str(posegauge.diagnose(gt, results)))


def test_a_skeleton_without_limbs_is_drawn_as_its_shortest_tree():
    pose = np.array([[0, 0], [10, 0], [np.nan, np.nan], [1, 0], [10, 2]])
    assert guess_limbs(posegauge.Skeleton(tuple("abcde")), pose) == ((0, 3), (3, 1), (1, 4))
