from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

import posegauge

# As patient as clicks are; the default of 5 s fails on a busy machine.
expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def app_folder(tmp_path, monkeypatch):
    """Marks go here, and not among the user's own."""
    folder = tmp_path / "settings"
    monkeypatch.setattr("click.get_app_dir", lambda _: str(folder))
    return folder


@pytest.fixture
def viewing():
    """Starts a viewer, and gives a client for it."""
    with ExitStack() as stack:

        def start(*sources, **options):
            viewer = posegauge.view(*sources, browser=False, block=False, **options)
            stack.enter_context(viewer)
            return stack.enter_context(httpx.Client(base_url=viewer.url, trust_env=False))

        yield start
