"""A real server process on loopback."""

import io
import json
import sqlite3
import subprocess
import time
import zipfile
from contextlib import closing

import httpx

from tests.support import POSEGAUGE, control, run, write

GT, RESULTS, EXPECTED = control()
CONTENT = json.dumps(RESULTS).encode()


class Server:
    def __init__(self, folder):
        self.folder, self.config, self.process, self.data = (
            folder,
            folder / "server.toml",
            None,
            folder / "data",
        )
        write(folder / "secret.json", GT)

    def start(self, *flags, **settings):
        settings = {
            "name": "Test <set>",
            "ground_truth": "secret.json",
            "data_dir": "data",
            "submissions_per_day": 50,
            **settings,
        }
        self.config.write_text(
            "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        )
        return self.launch(*flags)

    def launch(self, *flags):
        self.process = subprocess.Popen(
            [*POSEGAUGE, "serve", self.config, "--port", "0", *flags],
            stderr=subprocess.PIPE,
            text=True,
        )
        self.said = ""
        self.wait_for("Serving")
        self.address = self.said.split()[-1]
        self.client = httpx.Client(base_url=self.address, timeout=60, trust_env=False)
        return self

    def wait_for(self, words):
        while words not in self.said:
            line = self.process.stderr.readline()
            assert line, self.said
            self.said += line

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process.stderr.close()

    def token(self, team="red"):
        (token,) = run("token", self.config, team).stdout.splitlines()
        return token

    def get(self, path, token=""):
        return self.client.get(path, headers={"Authorization": f"Bearer {token}".strip()})

    def post(self, token, content=CONTENT, name="r.json", **form):
        return self.client.post(
            "/api/submissions",
            headers={"Authorization": f"Bearer {token}"},
            files={"file": (name, content)},
            data=form,
        )

    def outcome(self, token, submission):
        for _ in range(1200):
            state = self.get(f"/api/submissions/{submission}", token).json()
            if state["status"] in ("done", "failed"):
                return state
            time.sleep(0.1)
        raise AssertionError(state)

    def scored(self, token, content=CONTENT, **form):
        accepted = self.post(token, content, **form)
        assert accepted.status_code == 202
        return self.outcome(token, accepted.json()["id"])

    def query(self, statement):
        with closing(sqlite3.connect(self.data / "posegauge.sqlite3", timeout=30)) as database:
            return database.execute(statement).fetchall()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def values(state):
    return list(state["metrics"].values())
