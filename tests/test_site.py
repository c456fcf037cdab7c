"""The manual builds as a site that is whole and needs no network."""

import importlib.util
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import posegauge
from tests.conftest import need

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    need(importlib.util.find_spec("mkdocs"), "the docs extra")
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def address(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_the_api_page_has_every_public_name(site):
    shown = set(re.findall(r'id="posegauge\.([\w.]+)"', (site / "api.html").read_text("utf-8")))
    assert shown >= set(posegauge.__all__) - {"__version__"}
    assert shown >= {
        "compat.install",
        "compat.pycocotools.COCOeval.summarize",
        "compat.xtcocotools.COCOeval",
        "compat.faster_coco_eval.COCOeval_faster",
        "integrations.torchmetrics.KeypointMeanAveragePrecision",
        "integrations.ultralytics.attach",
    }


def test_no_example_is_shown_as_a_quotation(site):
    """Markdown makes three nested quotations of a ``>>>`` that is not known to be code."""
    assert "<blockquote>" not in (site / "api.html").read_text("utf-8")


def test_reading_and_searching_need_no_network(address, page):
    page.goto(address)
    page.get_by_placeholder("Search").press_sequentially("sigma")
    page.locator(".md-search-result a[href*='glossary.html']").first.click()
    page.wait_for_url("**/glossary.html*")
    assert [url for url in page.requests_made if not url.startswith(address)] == []
    assert page.errors == []


def test_the_glossary_has_the_right_similarities():
    glossary = (ROOT / "docs/glossary.md").read_text("utf-8")
    pixels, stated = (
        [float(cell) for cell in re.search(rf"^\| {row} \|(.*)\|$", glossary, re.M)[1].split("|")]
        for row in ("pixels from the label", "similarity")
    )
    found = posegauge.oks([[[0, 0, 2]]], [[[x, 0]] for x in pixels], areas=[10_000], sigmas=0.05)
    assert found.ravel() == pytest.approx(stated, abs=0.005)
