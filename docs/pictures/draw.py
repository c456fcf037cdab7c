"""Draws the manual's pictures from synthetic data. Needs the test extra and Chromium."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

import posegauge
from posegauge.analyses.diagnose.charts import overview
from posegauge.analyses.diagnose.errors import KINDS
from posegauge.cli.sample.figures import SKELETON, figure
from posegauge.cli.sample.files import sample
from posegauge.output import poses as drawing
from posegauge.output.charts import COLOURS, FONT, MUTED
from posegauge.output.pictures import render_picture
from posegauge.output.poses import NEIGHBOUR, PREDICTION, RIVAL, SIDE, TRUTH, Pose

HERE = Path(__file__).parent
SCENE, SKIN = (960, 720), "#b98d6a"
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


def planted_faults():
    """Diagnose and tune the demo's model B, with faults added that decoding often has."""
    random, files = np.random.default_rng(0), sample()
    for result in files["model_b.json"]:
        points = np.reshape(result["keypoints"], (-1, 3)) + np.array([1.0, 1.0, 0])
        points[random.random(len(points)) < 0.04] = 0
        result.update(keypoints=points.ravel().tolist(), score=random.uniform(0.3, 1))
    dataset = posegauge.load(files["gt.json"], files["model_b.json"])
    posegauge.tune(dataset).save(HERE / "tuning.svg")
    losses = overview.ap_lost(posegauge.diagnose(dataset))
    lines = ["Each bar is the AP that one kind of error costs.", "Together they are 1 minus AP."]
    title = {"text": losses.title, "subtitle": lines, "fontSize": 14, "subtitleColor": MUTED}
    titled = replace(losses, spec=losses.spec | {"title": title, "width": 620, "height": 210})
    (HERE / "diagnosis.svg").write_bytes(render_picture(titled, ".svg"))


def standing(random):
    """Two or three figures in a row, near enough to be taken for each other."""
    people = []
    for place in range(random.integers(2, 4)):
        points = figure(random)
        points = points * random.uniform(250, 290) / np.ptp(points[:, 1])
        feet = (320 + 140 * place + random.normal(0, 8), 490 + random.normal(0, 8))
        people.append(points - (points[0, 0], points[:, 1].max()) + feet)
    return people


def painted(people, random):
    """A synthetic photo: dolls before a plain wall."""
    hue, size = random.choice((30, 150, 190, 215, 260)), (2 * SCENE[0], 2 * SCENE[1])
    photo = Image.new("RGB", size, f"hsl({hue}, 32%, 84%)")
    pen = ImageDraw.Draw(photo)
    pen.rectangle([0, 860, *size], f"hsl({hue}, 20%, 70%)")

    def limb(start, stop, girth, colour):
        for centre in np.linspace(start, stop, 60):
            pen.ellipse([*(centre - girth), *(centre + girth)], colour)

    for points in 2 * np.array(people):
        shirt, feet = f"hsl({random.integers(360)}, 24%, 36%)", points[15:].mean(axis=0)
        pen.ellipse([*(feet - (130, 6)), *(feet + np.array([130, 40]))], f"hsl({hue}, 18%, 62%)")
        for a, b in ((11, 13), (13, 15), (12, 14), (14, 16), (11, 12)):
            limb(points[a], points[b], 24, "#39404f")
        limb(points[0], points[5:7].mean(axis=0), 17, SKIN)
        pen.polygon(points[[5, 6, 12, 11]].ravel().tolist(), shirt)
        for a, b in ((5, 6), (5, 11), (6, 12), (5, 7), (7, 9), (6, 8), (8, 10)):
            limb(points[a], points[b], 19, shirt)
        for joint, girth in ((0, 44), (9, 20), (10, 20)):
            limb(points[joint], points[joint], girth, SKIN)
    return photo.reduce(2)


def mistaken(random, points, neighbour, area):
    """A prediction with one plain mistake in an arm or a leg."""
    guess, side = points.copy(), random.integers(2)
    limb = np.array([(7, 9), (13, 15)][random.integers(2)])
    near = limb + (neighbour[0, 0] < points[0, 0])
    match random.integers(5):
        case 0:
            guess[limb], guess[limb + 1] = points[limb + 1], points[limb]
        case 1:
            guess[near] = neighbour[2 * limb + 1 - near]
        case 2:
            guess[limb + side] += np.outer((0.6, 1), (60 - 120 * side, -65))
    return guess + random.normal(0, 0.4, guess.shape) * np.c_[[*SKELETON.sigmas]] * np.sqrt(area)


def record(image, points, **more):
    keypoints = np.c_[points, np.full(len(points), 2)].ravel().tolist()
    return {"image_id": image, "category_id": 1, "keypoints": keypoints, **more}


def viewer():
    random, truths, results = np.random.default_rng(4), [], []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        for image in range(120):
            people = standing(random)
            painted(people, random).save(Path(folder, f"synthetic_{image:03d}.jpg"), quality=92)
            for place, points in enumerate(people):
                area = 0.6 * np.ptp(points, axis=0).prod()
                truths.append(record(image, points, id=len(truths) + 1, area=area))
                for _ in range(random.choice(3, p=(0.02, 0.96, 0.02))):
                    guess = mistaken(random, points, people[abs(place - 1)], area)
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
        page = browser.new_page(viewport={"width": 1280, "height": 716}, device_scale_factor=1.5)
        with posegauge.view(*files, browser=False, block=False) as shown:
            page.goto(f"{shown.url}?outcome=matched&oks_max=0.9&sort=score")
            for card in range(10):
                page.wait_for_function("(card) => document.images[card]?.complete", arg=card)
            page.wait_for_load_state("networkidle")
            page.screenshot(path=HERE / "viewer.png")


if __name__ == "__main__":
    errors()
    report()
    planted_faults()
    viewer()
