import pytest

from tests.server.running import Server


@pytest.fixture
def server(tmp_path):
    running = Server(tmp_path)
    yield running
    running.kill()
