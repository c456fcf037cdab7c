"""The page in Chromium, used as a person would."""

import math
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import posegauge
from tests.support import as_results, beetles, write
from tests.viewer.beetles import flawed, photos


@pytest.fixture
def show(page, viewing):
    def start(*sources, at="", **options):
        url = str(viewing(*sources, **options).base_url)
        page.goto(url + at)
        page.wait_for_selector('body[aria-busy="false"]')
        return url

    yield start
    assert not page.errors


def brightness(page, name):
    colour = page.evaluate(f"getComputedStyle(document.body).{name}")
    return sum(map(int, colour[4:-1].split(","))) / 765


def test_from_the_first_screen_to_one_keypoint_and_its_mark(page, show, tmp_path):
    url = show(*flawed(), image_dir=photos(tmp_path / "photos"))
    expect(page.locator(".card")).to_have_count(7)
    for scheme, contrast in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        assert contrast * (brightness(page, "backgroundColor") - brightness(page, "color")) > 0.7

    page.locator("aside").get_by_role("link", name="Miss").click()
    expect(page.locator(".card")).to_have_count(1)
    page.locator("aside").get_by_role("link", name="head").click()
    expect(page.locator(".summary")).to_contain_text("1 instance, with 1 miss error at head")
    expect(page.locator(".card img")).to_have_js_property("naturalWidth", 480)

    page.click(".card")
    tolerance = 2 * 0.05 * math.sqrt(-2 * math.log(0.85) * 12000)
    cells = page.locator("dialog tbody tr").first.locator("th, td")
    expect(cells).to_have_text(["head", f"{tolerance:.1f}", "100.0", "2.00", "miss"])
    expect(page.locator("dl")).to_contain_text("annotation 2 of ground truth, id 3")
    page.keyboard.press("l")
    expect(page.get_by_role("button", name="Label is wrong")).to_have_attribute(
        "aria-pressed", "true"
    )

    page.reload()
    expect(page.locator("dialog h2")).to_have_text("beetle_2.png")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator(".card .flags")).to_have_text("Label is wrong")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download marks (1)").click()
    assert "label is wrong,predictions,beetle_2.png" in download.value.path().read_text("utf-8")

    page.get_by_role("link", name="Clear filters").click()
    expect(page.locator(".card")).to_have_count(7)
    page.fill("[name=score_min]", "0.85")
    expect(page.locator(".card")).to_have_count(2)
    page.go_back()
    expect(page.locator(".card")).to_have_count(7)
    expect(page.locator("[name=score_min]")).to_have_value("")
    assert all(address.startswith(url) for address in page.requests_made)


def test_zoom_pan_layers_and_keys(page, show, tmp_path):
    gt, results = flawed()
    show(gt, results, at="?sort=score&item=t2", image_dir=photos(tmp_path / "photos"))
    photo, circles = page.locator("dialog img"), page.locator("circle.tolerance:not(.outer)")
    expect(photo).to_have_js_property("naturalWidth", 640)
    expect(circles.first).to_be_hidden()
    page.get_by_label("tolerance").check()

    def scale_of_the_photo_under_its_label():
        box, circle = photo.bounding_box(), circles.first.bounding_box()
        scale = box["width"] / 640
        centre = [(circle[a] + circle["width"] / 2 - box[a]) / scale for a in "xy"]
        assert centre == pytest.approx(gt["annotations"][2]["keypoints"][:2], abs=0.5)
        return scale

    fitted = scale_of_the_photo_under_its_label()
    page.mouse.move(300, 300)
    page.mouse.wheel(0, -300)
    page.wait_for_function(
        f"() => document.querySelector('dialog img').getBoundingClientRect().width > {700 * fitted}"
    )
    assert scale_of_the_photo_under_its_label() > 1.5 * fitted
    before = photo.bounding_box()["x"]
    page.mouse.down()
    page.mouse.move(380, 330)
    page.mouse.up()
    assert photo.bounding_box()["x"] == pytest.approx(before + 80, abs=0.1)
    page.keyboard.press("f")
    assert scale_of_the_photo_under_its_label() == pytest.approx(fitted)

    page.get_by_label("photo").uncheck()
    expect(photo).to_be_hidden()
    for key, name in (("ArrowRight", "t3"), ("ArrowRight", "t4"), ("ArrowLeft", "t3")):
        page.keyboard.press(key)
        expect(page.locator("dialog")).to_have_attribute("data-item", name)
        assert f"item={name}&" in page.url
    expect(photo).to_be_hidden()
    # Faster than the page can load: the mark still goes to the instance that the keys lead to.
    page.evaluate(
        "['ArrowLeft', 'ArrowLeft', 'm'].forEach((key) => "
        "document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true })))"
    )
    expect(page.locator('.card[data-key="item=t1"] .flags')).to_have_text("Model is wrong")


def test_two_models_with_hostile_names_and_no_photos(page, show, tmp_path):
    gt, a = flawed()
    name = '<img src=x onerror="document.title=1">&"\u202e'
    gt["images"][0]["file_name"] = gt["categories"][0]["name"] = name
    gt["categories"][0]["keypoints"][1] = name
    b = as_results(beetles(3)[1])
    files = [write(tmp_path / run / "results.json", r) for run, r in (("old", a), ("new", b))]
    show(write(tmp_path / "gt.json", gt), *files, at="?model=a&kind=swap")
    expect(page.locator("header .model .name")).to_have_text(
        ["old/results.json", "new/results.json"]
    )
    expect(page.locator(".notice:visible")).to_contain_text(str(tmp_path))
    page.locator("aside").get_by_role("link", name="<img src=x").click()
    expect(page.locator(".summary")).to_contain_text("1 swap error at <img src=x")
    expect(page.locator(".card .caption b")).to_have_text(["OKS 0.87", "OKS 1.00"])
    page.click(".card")
    expect(page.locator("dialog .panel")).to_have_count(2)
    expect(page.locator("dialog h2")).to_contain_text(name[:-1])
    assert not page.locator("img").count()


def test_a_suspect_label_stands_beside_its_correction(page, show):
    gt, _ = beetles(30)
    gt["annotations"][7]["keypoints"][0] += 130
    show(gt)
    page.get_by_role("link", name="Suspect labels").click()
    expect(page.locator(".card").first).to_contain_text("1. Displaced")
    page.locator(".card").first.click()
    expect(page.locator("dl")).to_contain_text("annotation 7 of")
    expect(page.locator(".panel-title")).to_have_text(["As labelled", "Suspected correction"])
    assert float(page.locator("dialog tbody td").nth(2).inner_text()) == pytest.approx(130, abs=15)
    page.keyboard.press("l")
    expect(page.get_by_text("Download marks (1)")).to_be_attached()


def test_names_and_buttons_fit_on_a_phone(page, show, tmp_path):
    gt, a = flawed()
    for image in gt["images"]:
        image["file_name"] = f"labeled-data/a_long_name_of_a_video/{image['file_name']}"
    for annotation in gt["annotations"]:
        annotation["track_id"] = f"beetle{annotation['id']}"
    files = [write(tmp_path / run / "results.json", a) for run in ("old", "new")]
    page.set_viewport_size({"width": 360, "height": 780})
    show(write(tmp_path / "gt.json", gt), *files, at="?outcome=matched")
    overflows = "all => all.map((element) => element.scrollWidth > element.clientWidth)"
    for selector in ("html", "header .name", ".source .name + .name"):
        assert set(page.locator(selector).evaluate_all(overflows)) == {False}
    page.click(".card")
    expect(page.locator("dialog .panel")).to_have_count(2)
    upper, lower = (panel.bounding_box() for panel in page.locator("dialog .panel").all())
    assert upper["x"] == lower["x"] and upper["width"] > 300
    assert page.locator("dialog, .verdicts").evaluate_all(overflows) == [False, False]


def test_an_address_that_does_not_fit_still_gives_a_page(page, show):
    show(*flawed(), at="?page=abc&keypoint=wing&item=t99&oks_min=.9&zoom=x&hide=wings")
    expect(page.locator(".card")).to_have_count(2)
    for value in ("'abc' for page", "'wing' for keypoint", "'t99' for item"):
        expect(page.locator("#trouble")).to_contain_text(value)
    assert "keypoint" not in page.url and "oks_min=.9" in page.url
    assert len(page.errors) == 3 and all("400" in error for error in page.errors)
    page.errors.clear()
    page.fill("[name=oks_min]", "")
    for typed in (".85", "0,85"):
        page.fill("[name=score_min]", "")
        expect(page.locator(".card")).to_have_count(7)
        page.locator("[name=score_min]").press_sequentially(typed, delay=150)
        expect(page.locator(".card")).to_have_count(2)
        expect(page.locator("[name=score_min]")).to_have_value(typed)
        expect(page.locator("#trouble")).to_be_hidden()


def test_the_view_outlasts_a_reload_and_the_filters_a_change_of_tab(page, show, tmp_path):
    show(*flawed(), at="?sort=size&outcome=matched&item=t0", image_dir=photos(tmp_path / "photos"))
    photo, dialog = page.locator("dialog img"), page.locator("dialog")
    page.get_by_label("tolerance").check()
    page.get_by_label("names").uncheck()
    page.keyboard.press("+")
    page.wait_for_url("**zoom=**")
    before = photo.bounding_box()
    page.reload()
    expect(page.get_by_label("tolerance")).to_be_checked()
    expect(page.get_by_label("names")).not_to_be_checked()
    expect(photo).to_have_js_property("naturalWidth", 640)
    page.wait_for_function("() => document.querySelector('dialog img').style.transform")
    assert photo.bounding_box() == pytest.approx(before, abs=0.5)

    order = page.locator(".card").evaluate_all("all => all.map((c) => c.dataset.key.slice(5))")
    page.locator(f'.card[data-key="item={order[0]}"]').dispatch_event("click")
    expect(dialog).to_have_attribute("data-item", order[0])
    page.get_by_role("button", name="Next").focus()
    for _ in range(3):
        page.keyboard.press("Enter")
    expect(dialog).to_have_attribute("data-item", order[3])
    assert "zoom" not in page.url and "hide=names" in page.url and "show=tolerance" in page.url

    page.keyboard.press("Escape")
    page.get_by_role("link", name="Suspect labels").click()
    expect(page.locator("#total")).to_contain_text("finding")
    page.get_by_role("link", name="Instances").click()
    expect(page.locator(".card .sorted")).to_have_text(["size 110 px"] * 5)


def test_enter_turns_page_after_page(page, show):
    show(beetles(80)[0])
    page.get_by_role("link", name="Next").focus()
    for number in (2, 3, 4):
        page.keyboard.press("Enter")
        expect(page.locator(".pager")).to_contain_text(f"Page {number} of 4")


def test_a_label_lost_to_the_cap_links_its_prediction(page, show):
    show(*flawed(), at="?outcome=capped&image=beetle_2", max_detections=1)
    expect(page.locator(".card")).to_contain_text("not scored, OKS 1.00")
    page.click(".card")
    page.get_by_role("link", name="prediction 3").click()
    expect(page.locator("dl")).to_contain_text("has 2 predictions, and the cap keeps the 1")
    expect(page.get_by_role("link", name="annotation 3")).to_be_visible()


def test_the_grid_follows_the_marks_of_this_tab_and_of_another_viewer(page, show, viewing):
    show(*flawed(), at="?marked=none&sort=score&item=t0")
    other = viewing(*flawed())
    other.put("api/marks", json=other.get("api/cases/t4").json()["marks"]["label"])
    page.keyboard.press("l")
    expect(page.locator(".card")).to_have_count(5)
    page.keyboard.press("ArrowRight")
    expect(page.locator("dialog")).to_have_attribute("data-item", "t1")
    assert other.get("api/marks").json()["cases"] == {"t4": ["label"], "t0": ["label"]}


def test_a_tab_that_outlasts_a_restart_marks_what_it_shows(page):
    gt, results = flawed()
    with posegauge.view(gt, results, browser=False, block=False) as first:
        page.goto(f"{first.url}?item=t2")
        expect(page.locator("dialog h2")).to_have_text("beetle_2.png")
        page.wait_for_load_state("networkidle")
    del gt["annotations"][:2]
    port = urlsplit(first.url).port
    with posegauge.view(gt, results, browser=False, block=False, port=port):
        page.keyboard.press("l")
        expect(page.locator("#trouble")).to_contain_text("was saved on the instance that you saw")
        marked = page.locator(".card", has_text="Label is wrong")
        expect(marked).to_contain_text("beetle_2.png")
        expect(marked).to_have_attribute("data-key", "item=t0")


def test_a_page_past_the_last_leaves_the_address(page, show):
    show(*flawed(), at="?page=999&oks_min=.9")
    expect(page.locator(".card")).to_have_count(2)
    assert "page=" not in page.url and "oks_min=.9" in page.url


def test_on_a_phone_the_note_of_a_missing_photo_stands_below_the_pose(page, show):
    page.set_viewport_size({"width": 390, "height": 844})
    show(*flawed(), at="?item=t2")
    panel, note = (page.locator(part).bounding_box() for part in (".panel", ".stage-note"))
    assert panel["height"] > 200 and note["y"] >= panel["y"] + panel["height"]
