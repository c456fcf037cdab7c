"""The recipes of docs/server.md, as they stand there."""

import re
import shutil
import socket
import ssl
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from tests.conftest import need
from tests.server.running import CONTENT, EXPECTED, values
from tests.support import exactly

PAGE = (Path(__file__).parents[2] / "docs" / "server.md").read_text("utf-8")


def block(words):
    return next(b for b in re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL) if words in b)


@pytest.fixture
def example(server):
    server.config.write_text(block("data_dir ="))
    (server.folder / "secret.json").rename(server.folder / "gt.json")
    return server.launch()


def test_the_example_can_be_backed_up_and_restored(example):
    need(shutil.which("sqlite3"), "the sqlite3 command")
    submission = example.scored(token := example.token())["id"]
    subprocess.run(["sh", "-ec", block(".backup")], cwd=example.folder, check=True)
    example.kill()
    shutil.rmtree(example.folder / "server-data")
    (example.folder / "backup").rename(example.folder / "server-data")
    assert values(example.launch().outcome(token, submission)) == exactly(EXPECTED)
    assert (example.folder / "server-data" / "submissions" / submission).read_bytes() == CONTENT


def test_the_proxy(example):
    need(shutil.which("nginx") and shutil.which("openssl"), "nginx and openssl")
    folder = example.folder
    certify = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        ["openssl", *certify.split(), *names], cwd=folder, check=True, capture_output=True
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    location = block("proxy_pass").replace("http://127.0.0.1:8000", example.address)
    paths = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {} http {"
        + "".join(f"{kind}_temp_path {kind};" for kind in paths)
        + f"access_log off; server {{ listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem;"
        + f"ssl_certificate_key key.pem; {location} }} }}"
    )
    proxy = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf"])
    trust = ssl.create_default_context(cafile=folder / "cert.pem")
    try:
        while not (folder / "nginx.pid").exists():
            assert proxy.poll() is None
            time.sleep(0.05)
        with httpx.Client(
            base_url=f"https://127.0.0.1:{port}", verify=trust, trust_env=False, timeout=60
        ) as client:
            # Past nginx's default limit of 1 MB.
            large = {"file": CONTENT + b" " * 3 * 2**20}
            answer = client.post("/upload", data={"token": example.token()}, files=large)
            assert "secure" in answer.headers["Set-Cookie"].lower()
            assert "Submissions of red" in client.send(answer.next_request).text
    finally:
        proxy.terminate()
        proxy.wait()
