import io
import shutil

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import posegauge
from tests.support import BEETLE, read, write

FRAMES, EXCHANGE = 80, 50


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """Two beetles, whose predicted tracks change places. Frame n has the grey level 3n."""
    folder, random = tmp_path_factory.mktemp("walk"), np.random.default_rng(0)
    shape, truths, results = np.array(list(BEETLE.values())) / 4, [], []
    for frame in range(FRAMES):
        for track in (0, 1):
            points = shape + random.normal((40 + frame, 40 + 80 * track), 0.2, shape.shape)
            keypoints = np.c_[points, np.ones(len(shape))].ravel().tolist()
            pose = {"image_id": frame, "category_id": 1, "keypoints": keypoints}
            truths.append({**pose, "id": len(truths) + 1, "area": 900, "track_id": track})
            results.append({**pose, "score": 0.9, "track_id": track ^ (frame >= EXCHANGE)})
    shared = {
        "images": [{"id": n, "video_id": "walk", "frame_id": n} for n in range(FRAMES)],
        "categories": [{"id": 1, "name": "beetle", "keypoints": [*BEETLE], "sigmas": [0.05] * 8}],
    }
    with av.open(str(folder / "walk.mp4"), "w") as video:
        stream = video.add_stream("mpeg4", 25, width=160, height=160, bit_rate=10**6)
        for frame in range(FRAMES):
            grey = np.full((160, 160, 3), 3 * frame, np.uint8)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(grey)))
        video.mux(stream.encode())
    sides = {"gt.json": truths, "run.json": results}
    return [write(folder / name, {**shared, "annotations": rows}) for name, rows in sides.items()]


@pytest.mark.parametrize("tab", ["tracks", "screening"])
def test_the_exchange_and_its_neighbours_come_from_the_video(viewing, walk, tab):
    client = viewing(*walk)
    timeline = client.get(f"api/timelines/{tab}/a").json()
    assert timeline["notable"][0]["frame"] == EXCHANGE
    around = client.get(f"api/timelines/{tab}/a/frames?frame={EXCHANGE}").json()
    assert [shown["frame"] for shown in around["frames"]] == list(range(48, 53))
    for shown in around["frames"][1:4]:
        photo = Image.open(io.BytesIO(client.get(shown["image"]["address"]).content))
        assert np.mean(photo) == pytest.approx(3 * shown["frame"], abs=1.49)
    stretch = client.get(f"api/timelines/{tab}/a", params={"start": 10, "stop": 19}).json()
    assert stretch["series"][0]["frames"] == list(range(10, 20)) and not stretch["notable"]
    assert client.get(f"api/timelines/{tab}/a/frames?frame={10**18}").json()["frame"] == FRAMES - 1
    assert client.get(f"frames/{tab}/a/0/{FRAMES}").status_code == 404


def test_the_ways_to_a_timeline(viewing, walk, data):
    for source, tabs, first in (
        (walk[0], ["instances", "findings"], "instances"),
        (walk[1], ["screening"], "screening"),
        (data / "deeplabcut" / "lightning_pose_video.csv", ["screening"], "screening"),
        (posegauge.screen(walk[1]), ["screening"], "screening"),
        (
            posegauge.evaluate_tracks(*walk),
            ["instances", "findings", "tracks", "screening"],
            "tracks",
        ),
    ):
        overview = viewing(source).get("api/overview").json()
        assert (overview["tabs"], overview["first_tab"]) == (tabs, first)


def test_a_click_on_the_timeline_shows_that_frame(page, viewing, walk):
    page.goto(f"{viewing(*walk).base_url}?tab=tracks")
    expect(page.locator("#frame")).to_have_text(f"Frame {EXCHANGE}.")
    box = page.locator(".chart").bounding_box()

    def place(frame):
        return box["x"] + box["width"] * (frame + 0.5) / FRAMES, box["y"] + 20

    page.mouse.click(*place(20))
    expect(page.locator(".strip .source")).to_have_text([f"Frame {n}" for n in range(18, 23)])
    expect(page.locator(".panel img")).to_have_js_property("naturalWidth", 160)
    page.get_by_role("button", name="Frame after").focus()
    for key, frame in (("ArrowRight", 21), ("Enter", 22), ("Enter", 23), ("n", EXCHANGE)):
        page.keyboard.press(key)
        expect(page.locator("#frame")).to_have_text(f"Frame {frame}.")
    page.mouse.move(*place(40))
    page.mouse.down()
    page.mouse.move(*place(60))
    page.mouse.up()
    expect(page.get_by_role("link", name="Show the whole video")).to_be_visible()
    assert "start=40&stop=60" in page.url and not page.errors


def test_tracks_without_sigmas_say_what_they_need(page, viewing, walk):
    sides = [read(path) for path in walk]
    for side in sides:
        del side["categories"][0]["sigmas"]
    page.goto(f"{viewing(*sides).base_url}?tab=tracks")
    expect(page.locator("main")).to_contain_text("sigmas=")
    page.get_by_role("link", name="Screening").click()
    expect(page.locator("#frame")).to_have_text(f"Frame {EXCHANGE}.")


def test_a_file_with_labels_and_predictions_may_be_named_twice(viewing, data):
    both = data / "video" / "dance.mp4.labels.slp"
    assert "name it twice" in viewing(both).get("api/overview").json()["notes"][0]
    assert "screening" in viewing(both, both).get("api/overview").json()["tabs"]


@pytest.mark.parametrize(
    "videos, image_dir", [(("walk", "other"), "walk.mp4"), (("day1/walk", "day2/walk"), "day1")]
)
def test_the_video_of_one_file_is_not_shown_for_another(viewing, walk, tmp_path, videos, image_dir):
    run = read(walk[1])
    for video in map(tmp_path.joinpath, videos):
        images = [image | {"video_id": video.name} for image in run["images"]]
        write(video.with_suffix(".json"), run | {"images": images})
    shutil.copy(walk[0].with_name("walk.mp4"), tmp_path / f"{videos[0]}.mp4")
    client = viewing(posegauge.screen(tmp_path), image_dir=tmp_path / image_dir)
    names = [video["name"] for video in client.get("api/timelines/screening/a").json()["videos"]]
    shown = [client.get(f"frames/screening/a/{n}/3").status_code == 200 for n in range(2)]
    assert shown == [videos[0] in name for name in names] and sum(shown) == 1
