import importlib.util
import os
import shutil
import signal
from pathlib import Path

import pytest

from posegauge.cli.sample.files import write_sample

SHARED = Path(__file__).parents[2] / "shared"
# A shell's background jobs ignore Ctrl-C, and so would the commands that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


def need(present, what):
    """Skip where something is absent, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def shared():
    need((SHARED / "data").is_dir(), "the real files in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def torch():
    need(importlib.util.find_spec("torch"), "torch")
    return importlib.import_module("torch")


@pytest.fixture(scope="session")
def cjk_font():
    need(any(Path("/usr/share/fonts").rglob("*CJK*")), "a font for Chinese and Korean")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests leave the user's cache alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A Chromium page that notes its requests and its errors."""
    context = browser.new_context(viewport={"width": 1200, "height": 800})
    page = context.new_page()
    page.requests_made, page.errors = [], []
    page.on("request", lambda request: page.requests_made.append(request.url))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda m: m.type in ("error", "warning") and page.errors.append(m.text))
    yield page
    context.close()
