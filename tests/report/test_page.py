import io

import numpy as np
import pypdfium2
import pytest
from PIL import Image

import posegauge
from tests.report.writing import ODD, oddly_named, off_by, only, opened, pdf_text
from tests.support import read, run

PALETTE = {
    "Miss": "#d55e00",
    "Swap": "#cc79a7",
    "Inversion": "#e69f00",
    "Jitter": "#f0e442",
    "Score": "#56b4e9",
    "False positive": "#0072b2",
    "False negative": "#009e73",
}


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


def test_names_show_as_typed_on_the_page(tmp_path, page):
    with only("summary", "keypoints", "cases"):
        posegauge.write_report(*oddly_named(), audit=False, path=tmp_path / "r.html", title=ODD[0])
    labels = (
        opened(page, tmp_path / "r.html")
        .locator("[data-chart=keypoint_gain] text")
        .all_text_contents()
    )
    assert set(ODD) <= set(labels)
    assert (page.title(), page.locator("h1").inner_text(), page.errors) == (ODD[0], ODD[0], [])
    assert page.locator(".gallery b").first.inner_text().startswith("<i>사진")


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
    files = data / "wholebody" / "gt.json", data / "wholebody" / "pred.json"
    with only("summary", "cases"):
        posegauge.write_report(*files, path=tmp_path / "r.html", protocol="wholebody", audit=False)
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


def test_a_case_can_be_zoomed_and_the_page_printed(tmp_path, page):
    gt, found = off_by(0, 0)
    found["keypoints"][:, :, :2] += np.random.default_rng(0).normal(0, 9, (12, 8, 2))
    for image in gt["images"]:
        Image.new("RGB", (640, 480), "olive").save(tmp_path / image["file_name"])
    with only("summary", "curves", "scoring", "cases", "pixel_errors"):
        posegauge.write_report(gt, found, path=tmp_path / "r.html", image_dir=tmp_path, audit=False)
    opened(page, tmp_path / "r.html").locator("#cases .drawing").first.click()
    picture, dot = page.locator("#zoom svg"), page.locator("#zoom circle").first

    def view():
        return picture.evaluate("svg => ['x', 'width'].map(key => svg.viewBox.baseVal[key])")

    width = dot.bounding_box()["width"]
    page.get_by_label("Zoom in").click()
    assert view() == [50, 100] and dot.bounding_box()["width"] == pytest.approx(width, abs=1)
    picture.hover()
    page.mouse.down()
    page.mouse.move(0, 400)
    page.mouse.up()
    assert view()[0] > 50 and picture.locator("image").count() == 1
    page.keyboard.press("Escape")
    page.select_option("[data-field=level]", label="0.75")
    page.wait_for_selector("text=For OKS threshold 0.75 and all sizes")
    page.pdf(path=tmp_path / "printed.pdf", format="A4")
    assert "For OKS threshold 0.75 and all sizes" in pdf_text(tmp_path / "printed.pdf")
    sheets = pypdfium2.PdfDocument(tmp_path / "printed.pdf")
    last_lines = {sheet.get_textpage().get_text_range().splitlines()[-1] for sheet in sheets}
    assert len(sheets) > 2 and not last_lines & set(page.locator("h2, h3").all_inner_texts())
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.emulate_media(media="print")
    # Dark, and so readable whether or not the printer keeps backgrounds.
    assert page.locator(".tiles dd").first.evaluate("e => getComputedStyle(e).color") == (
        "rgb(51, 34, 136)"
    )
    page.set_viewport_size({"width": 690, "height": 1000})
    left, right = (page.locator("#summary figure").nth(n).bounding_box() for n in (0, 1))
    assert left["y"] == right["y"] and page.errors == []


@pytest.fixture(scope="module")
def short_page(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "r.html"
    with only("curves", "cases"):
        posegauge.write_report(*off_by(9, 9), path=path, audit=False)
    return path


def test_a_menu_that_is_changed_before_the_charts_are_drawn_is_followed(short_page, tmp_path, page):
    change = "<script>document.querySelector('[data-field=level]').value = 0</script>"
    early = tmp_path / "early.html"
    early.write_text(short_page.read_text("utf-8").replace("</main>", f"</main>{change}"), "utf-8")
    assert "For OKS threshold 0.50" in opened(page, early).locator("#curves").text_content()


def test_a_browser_that_darkens_pages_leaves_the_charts_readable(short_page, page):
    def brightness(part):
        picture = page.locator(part).first.screenshot()
        return np.asarray(Image.open(io.BytesIO(picture)).convert("L"), float)

    opened(page, short_page)
    chart, session = brightness(".chart"), page.context.new_cdp_session(page)
    session.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    # Forced against the user's preference, Chromium darkens even a page that asks it not to.
    for preferred, stays_light in (("dark", True), ("light", False)):
        page.emulate_media(color_scheme=preferred)
        assert (np.median(brightness("header")) > 200) == stays_light
        assert np.abs(brightness(".chart") - chart).mean() < 2


@pytest.mark.parametrize("size", [(360, 640), (640, 360)])
def test_an_enlarged_case_can_be_pinched_and_tapped_on_a_phone(short_page, browser, size):
    viewport = dict(zip(("width", "height"), size, strict=True))
    with browser.new_context(viewport=viewport, has_touch=True, is_mobile=True) as phone:
        page = opened(phone.new_page(), short_page)
        page.locator("#cases .drawing").first.tap()
        for part in ("#zoom svg", "#zoom button:last-child"):
            x, y, width, height = page.locator(part).bounding_box().values()
            assert 0 <= x < x + width <= size[0] and 0 <= y < y + height <= size[1]
        dot = page.locator("#zoom circle", has_text="Truth, tail").first.bounding_box()
        page.touchscreen.tap(dot["x"] - 4, dot["y"])
        assert "tail: x " in page.locator("#zoom output").inner_text()
        touches, (x, y) = phone.new_cdp_session(page), np.divide(size, 2)

        def gesture(*steps):
            for kind, places in zip(("Start", "Move", "End"), (*steps, ()), strict=True):
                points = [{"x": x + across, "y": y} for across in places]
                touches.send(
                    "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
                )
            page.evaluate("new Promise(requestAnimationFrame)")
            return page.locator("#zoom svg").evaluate(
                "svg => ['x', 'width'].map(key => svg.viewBox.baseVal[key])"
            )

        left, side = gesture((-30, 30), (-60, 60))
        assert side == pytest.approx(100, abs=1)
        assert gesture((0,), (-40,))[0] > left + 5
