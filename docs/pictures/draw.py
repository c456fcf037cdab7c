"""Draws the manual's pictures from synthetic data. Needs the test extra and Chromium."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

import posegauge
from posegauge.diagnosis.errors import KINDS
from posegauge.drawing import poses as drawing
from posegauge.drawing.charts.style import COLOURS, FONT
from posegauge.drawing.poses import NEIGHBOUR, PREDICTION, RIVAL, SIDE, TRUTH, Pose
from posegauge.sample.figures import HEIGHT, SKELETON, WIDTH, figure, predicted

HERE = Path(__file__).parent
KEY = (
    "White: truth",
    "Dark blue: prediction",
    "Light blue: scored higher",
    "Grey: neighbour",
    "Large dot: the error",
)


def panels():
    truth = figure(np.random.default_rng(3))
    truth = (truth - truth.mean(axis=0)) * 165 / np.ptp(truth[:, 1]) + (80, 85)
    neighbour = truth + np.array([72, 4])

    def moved(places):
        points = truth + np.array([2, 1])
        points[list(places)] = list(places.values())
        return [Pose(truth, TRUTH), Pose(points, PREDICTION)], list(places)

    worse = truth + np.random.default_rng(1).normal(6, 5, truth.shape)
    yield "jitter", *moved({9: truth[9] + (9, 7)}), []
    yield "inversion", *moved({15: truth[16], 16: truth[15]}), []
    yield "swap", *moved({15: neighbour[15]}), [Pose(neighbour, NEIGHBOUR)]
    yield "miss", *moved({9: truth[9] + (50, -65)}), []
    yield "score", [*moved({0: truth[0]})[0], Pose(worse, RIVAL)], [], []
    yield "false_positive", [Pose(truth, PREDICTION)], [], []
    yield "false_negative", [Pose(truth, TRUTH)], [], []


def errors():
    parts = ['<rect width="850" height="470" fill="white"/>']
    for place, (kind, poses, faulty, behind) in enumerate(panels()):
        x, y = 10 + 210 * (place % 4), 28 + 232 * (place // 4)
        svg = drawing.drawing(
            poses, SKELETON.limbs, faulty, COLOURS[kind], drawing.Window(0, 0, SIDE), None, behind
        )
        parts.append(f'<text x="{x}" y="{y - 7}" font-weight="bold">{KINDS[kind].title}</text>')
        parts.append(svg.replace("<svg ", f'<svg x="{x}" y="{y}" width="{SIDE}" height="{SIDE}" '))
    parts += [f'<text x="655" y="{315 + 22 * n}">{line}</text>' for n, line in enumerate(KEY)]
    head = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 850 470" font-family="{FONT}"'
    (HERE / "errors.svg").write_text(f'<svg {head} font-size="14">{"".join(parts)}</svg>\n')


def report():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        subprocess.run(
            [sys.executable, "-m", "posegauge", "demo", "-o", folder],
            check=True,
            capture_output=True,
        )
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 810})
        page.goto(Path(folder, "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]")
        page.screenshot(path=HERE / "report.png")


def painted(people, random):
    """A synthetic photo: wooden dolls before a plain wall."""
    hue, size = random.integers(90, 240), (2 * WIDTH, 2 * HEIGHT)
    wall, floor = (Image.new("RGB", size, f"hsl({hue}, 16%, {light}%)") for light in (70, 48))
    photo = Image.composite(floor, wall, Image.linear_gradient("L").resize(size))
    pen = ImageDraw.Draw(photo)
    for points in people:
        points, shade = 2 * points, f"hsl({random.integers(360)}, 28%, 24%)"
        girth = np.ptp(points[:, 1]) / 24
        pen.polygon(points[[5, 6, 12, 11]].ravel().tolist(), shade)
        for a, b in (limb for limb in SKELETON.limbs if min(limb) >= 5):
            for centre in np.linspace(points[a], points[b], 40):
                pen.ellipse([*(centre - girth), *(centre + girth)], shade)
        pen.ellipse([*(points[0] - 1.9 * girth), *(points[0] + 1.9 * girth)], "#9c7a5e")
    return photo.reduce(2)


def record(image, points, **more):
    keypoints = np.c_[points, np.full(len(points), 2)].ravel().tolist()
    return {"image_id": image, "category_id": 1, "keypoints": keypoints, **more}


def viewer():
    random, truths, results = np.random.default_rng(4), [], []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        for image in range(120):
            people = [figure(random) for _ in range(random.integers(1, 4))]
            painted(people, random).save(Path(folder, f"synthetic_{image:03d}.jpg"), quality=92)
            for points in people:
                area = 0.6 * np.ptp(points, axis=0).prod()
                truths.append(record(image, points, id=len(truths) + 1, area=area))
                for _ in range(random.choice(3, p=(0.03, 0.89, 0.08))):
                    guess = predicted(random, points, people[0], area, 0.55)
                    results.append(record(image, guess, score=random.uniform(0.4, 1)))
        gt = {
            "images": [{"id": n, "file_name": f"synthetic_{n:03d}.jpg"} for n in range(120)],
            "categories": [{"id": 1, "name": "doll", "keypoints": SKELETON.keypoints}],
            "annotations": truths,
        }
        files = [Path(folder, name) for name in ("synthetic.json", "model.json")]
        for file, content in zip(files, (gt, results), strict=True):
            file.write_text(json.dumps(content))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 712})
        with posegauge.view(*files, browser=False, block=False) as shown:
            page.goto(f"{shown.url}?kind=inversion")
            page.wait_for_function("() => document.images[9]?.complete")
            page.wait_for_load_state("networkidle")
            page.screenshot(path=HERE / "viewer.png")


if __name__ == "__main__":
    errors()
    report()
    viewer()
