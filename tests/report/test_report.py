import json
import re

import numpy as np
import pypdfium2
import pytest
from PIL import Image

import posegauge
from posegauge.output.mean_pose import guess_limbs, mean_pose
from tests.support import (
    BEETLE,
    as_results,
    beetles,
    control,
    read,
    reference_stats,
    refusal,
    run,
    write,
)

ODD = ["</script><b>鼻子", "#panic() *$x$* 코", "a'\"&amp; {{7*7}}"]
PALETTE = {
    "Miss": "#d55e00",
    "Swap": "#cc79a7",
    "Inversion": "#e69f00",
    "Jitter": "#f0e442",
    "Score": "#56b4e9",
    "False positive": "#0072b2",
    "False negative": "#009e73",
}


def opened(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-drawn]", timeout=120_000)
    return page


def legend(page):
    chart = page.locator("[data-chart=errors]")
    labels = chart.locator(".role-legend-label text").all_text_contents()
    fills = chart.locator(".role-legend-symbol path").evaluate_all(
        "all => all.map(p => p.getAttribute('fill'))"
    )
    entries = [label.split(": ") for label in labels]
    assert all(
        PALETTE.get(name, fill) == fill for (name, _), fill in zip(entries, fills, strict=True)
    )
    order = ["Original", *PALETTE]
    return [float(ap) for _, ap in sorted(entries, key=lambda entry: order.index(entry[0]))]


def pdf_text(path):
    return "".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path))


def test_the_page_on_real_files(shared, data, tmp_path, page):
    coco, golden = data / "coco", read(shared / "golden" / "coco.pred_a.diagnosis.json")
    options = ("--image-dir", coco / "images", "--baseline", coco / "pred_b.json")
    assert (
        run(
            "report", coco / "gt.json", coco / "pred_a.json", "-o", tmp_path / "r.html", *options
        ).exit_code
        == 0
    )
    opened(page, tmp_path / "r.html")
    assert page.locator("#summary").bounding_box()["height"] < 720
    assert page.locator("#summary .findings li").count() == 3
    marks = page.locator("[data-chart]").evaluate_all(
        "all => all.map(c => c.querySelectorAll('.role-mark > *').length)"
    )
    assert len(marks) > 25 and min(marks) > 1
    assert page.locator("#cases .gallery image").count() >= 3

    def expected(area, level):
        return [*(round(aps[level], 4) for aps in golden["cumulative"][area].values()), 1]

    def drawn():
        page.wait_for_timeout(300)
        return page.locator("[data-chart=errors] .mark-area path").last.get_attribute("d")

    shapes = [drawn()]
    assert legend(page) == expected("all", 8)
    for field, label, aps in (
        ("level", "0.50", expected("all", 0)),
        ("area", "large", expected("large", 0)),
        (
            "view",
            "Swap alone",
            [expected("large", 0)[0], round(golden["isolated"]["large"]["swap"][0], 4)],
        ),
    ):
        page.select_option(f"[data-field={field}]", label=label)
        shapes.append(drawn())
        assert legend(page) == aps
    assert len(set(shapes[:3])) == 3
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert [url for url in page.requests_made if not url.startswith("data:")] == [
        (tmp_path / "r.html").as_uri()
    ]
    assert page.errors == []


def oddly_named():
    gt, found = beetles(names=ODD)
    gt["categories"][0]["name"] = ODD[0]
    for image in gt["images"]:
        image["file_name"] = f"<i>사진{image['id']}"
    found["keypoints"][:, :, :2] += np.random.default_rng(0).normal(0, 9, (80, 3, 2))
    return gt, found


def test_names_show_as_typed_on_the_page(tmp_path, page):
    posegauge.write_report(*oddly_named(), path=tmp_path / "r.html", title=ODD[0])
    labels = (
        opened(page, tmp_path / "r.html")
        .locator("[data-chart=keypoint_gain] text")
        .all_text_contents()
    )
    assert set(ODD) <= set(labels)
    assert (page.title(), page.locator("h1").inner_text(), page.errors) == (ODD[0], ODD[0], [])
    assert page.locator(".gallery b").first.inner_text().startswith("<i>사진")


def test_names_show_as_typed_in_the_pdf(tmp_path, cjk_font):
    assert posegauge.write_report(*oddly_named(), path=tmp_path / "r.pdf", title=ODD[1]) == []
    text = re.sub(r"\s", "", pdf_text(tmp_path / "r.pdf"))
    assert all(name.replace(" ", "") in text for name in [*ODD, "<i>사진"])


def test_the_pdf_has_three_thresholds_or_all(sample, tmp_path):
    result = posegauge.evaluate(sample / "gt.json", sample / "model_a.json")
    posegauge.write_report(
        result, path=tmp_path / "a.pdf", annotators=[sample / "second_annotation.json"]
    )
    posegauge.write_report(result, path=tmp_path / "b.pdf", appendix=True)
    short, long = (
        re.findall(r"corrected at OKS (\S+)", pdf_text(tmp_path / f"{n}.pdf")) for n in "ab"
    )
    assert (short, len(long)) == (["0.50", "0.75", "0.90"], 33)
    assert "How well annotators agree" in pdf_text(tmp_path / "a.pdf")


def test_a_calibration_has_a_report_of_its_own(sample, tmp_path, page):
    run(
        "calibrate",
        sample / "gt.json",
        sample / "second_annotation.json",
        "--report",
        tmp_path / "c.html",
    )
    assert (opened(page, tmp_path / "c.html").locator(".chart svg").count(), page.errors) == (2, [])


def test_a_large_skeleton(data, tmp_path, page):
    posegauge.write_report(
        data / "wholebody" / "gt.json",
        data / "wholebody" / "pred.json",
        path=tmp_path / "r.html",
        protocol="wholebody",
    )
    assert (
        opened(page, tmp_path / "r.html")
        .locator("[data-chart=skeleton] .mark-symbol path")
        .count(),
        page.errors,
    ) == (133, [])
    whole, close = (page.locator("#cases .gallery figure").nth(n) for n in (0, 1))
    assert "Close-up" in close.inner_text()

    def length_of_the_ties(case):
        ties = case.locator("path[stroke-dasharray]")
        return sum(ties.evaluate_all("all => all.map(path => path.getTotalLength())"))

    assert length_of_the_ties(close) > 2 * length_of_the_ties(whole) > 0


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
        posegauge.write_report(gt, [], path=tmp_path / "r.html", image_dir=folder)
        cases = (
            (tmp_path / "r.html")
            .read_text("utf-8")
            .partition('id="cases"')[2]
            .partition("</section>")[0]
        )
        assert note in cases and ("data:image/jpeg" in cases) == (name == "good.png")


def test_charts_are_valid_and_can_be_saved_singly(sample, tmp_path):
    comparison = posegauge.compare(
        *(sample / f"{n}.json" for n in ("gt", "model_a", "model_b")), resamples=20
    )
    charts = posegauge.charts(comparison, threshold=0.75, error="jitter")
    assert {"ap_lost", "skeleton", "occlusion_curves", "difference"} <= set(charts)
    assert all(json.loads(chart.to_json(validate=True)) for chart in charts.values())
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
    posegauge.write_report(*files, path=page, baseline=results, only_predicted_images=True)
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
    assert re.search(r"ant: ant head +\+0\.1000 ", str(posegauge.diagnose(gt, results)))


def test_a_skeleton_without_limbs_is_drawn_as_its_shortest_tree():
    pose = np.array([[0, 0], [10, 0], [np.nan, np.nan], [1, 0], [10, 2]])
    assert guess_limbs(posegauge.Skeleton(tuple("abcde")), pose) == ((0, 3), (3, 1), (1, 4))
