"""Draws the manual's pictures from synthetic data. Needs the test extra and Chromium."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from posegauge.diagnosis.errors import KINDS
from posegauge.drawing import poses as drawing
from posegauge.drawing.charts.style import COLOURS, FONT
from posegauge.drawing.poses import NEIGHBOUR, PREDICTION, RIVAL, SIDE, TRUTH, Pose
from posegauge.sample.figures import SKELETON, figure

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
        page = browser.new_page(viewport={"width": 1000, "height": 735})
        page.goto(Path(folder, "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]")
        page.screenshot(path=HERE / "report.png")


if __name__ == "__main__":
    errors()
    report()
