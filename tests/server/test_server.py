"""A real server process on loopback."""

import io
import json
import os
import random
import sqlite3
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from tests.conftest import need
from tests.support import POSEGAUGE, control, exactly, reference_stats, run, write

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
        self.process = subprocess.Popen(
            [*POSEGAUGE, "serve", self.config, "--port", "0", *flags],
            stderr=subprocess.PIPE,
            text=True,
        )
        self.said = ""
        while "Serving" not in self.said:
            line = self.process.stderr.readline()
            assert line, self.said
            self.said += line
        self.address = self.said.split()[-1]
        self.client = httpx.Client(base_url=self.address, timeout=60, trust_env=False)
        return self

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

    def post(self, token, content=CONTENT, **form):
        return self.client.post(
            "/api/submissions",
            headers={"Authorization": f"Bearer {token}"},
            files={"file": ("r.json", content)},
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


@pytest.fixture
def server(tmp_path):
    own = Server(tmp_path)
    yield own
    own.kill()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def values(state):
    return list(state["metrics"].values())


def test_teams_tokens_and_the_leaderboard(server):
    red, blue = server.start().token(), server.token("blue")
    assert server.address.startswith("http://127.0.0.1:")
    best = server.scored(red, zipped({"out/r.json": CONTENT, "__MACOSX/out/._r.json": b"x"}))
    for token in (red, blue):
        server.scored(
            token, json.dumps(RESULTS[:3]).encode(), only_predicted_images="true", sigmas="1"
        )
    board = server.get("/api/leaderboard").json()
    assert [(row["team"], values(row)) for row in board] == [
        ("red", exactly(EXPECTED)),
        ("blue", exactly(reference_stats(GT, RESULTS[:3]))),
    ]
    assert [
        server.get(f"/api/submissions/{best['id']}", t).status_code
        for t in (red, blue, "", "wrong")
    ] == [200, 404, 401, 401]
    assert red.encode() not in (server.data / "posegauge.sqlite3").read_bytes()
    assert run("token", server.config, "red", "--revoke").exit_code == 0
    assert (server.post(red).status_code, server.post(blue).status_code) == (401, 202)


def test_errors_tell_nothing_of_the_truth_and_cost_no_quota(server):
    write(
        server.folder / "secret.json",
        {**GT, "annotations": [{**a, "ignore": 1} for a in GT["annotations"]]},
    )
    token = server.start(submissions_per_day=1).token()
    for change, mention in (
        ({"image_id": 9041}, "9041"),
        ({"keypoints": [1, 2]}, "keypoints"),
        ({"score": None}, "score"),
    ):
        state = server.scored(token, json.dumps([RESULTS[0] | change]).encode())
        assert (state["status"], state["metrics"]) == ("failed", None)
        assert (
            mention in state["error"]
            and "secret" not in state["error"]
            and "annotation" not in state["error"]
        )
    assert "nested" in server.scored(token, b"[" * 100_000)["error"]
    for content in (b"a,b\n1,2", b"PKnonsense", zipped({"a.json": "[]", "b.json": "[]"}), b""):
        assert server.post(token, content).status_code == 400
    state = server.scored(token)
    assert values(state) == exactly(EXPECTED) and "ignore" not in json.dumps(state)
    # The scored file, and the latest three of the four that failed.
    assert len(list((server.data / "submissions").iterdir())) == 4


def test_the_quota_holds_under_concurrent_uploads(server):
    token = server.start(submissions_per_day=3).token()
    with ThreadPoolExecutor(12) as pool:
        statuses = sorted(pool.map(lambda _: server.post(token).status_code, range(12)))
    assert statuses == [202] * 3 + [429] * 9
    assert server.post(server.token("blue")).status_code == 202


def test_size_limits(server):
    token = server.start(max_upload_mb=1, max_unpacked_mb=2).token()
    large = b"[" + b" " * 3 * 2**20 + b"]"
    form = b'--b\r\nContent-Disposition: form-data; name="file"; filename="r.json"\r\n\r\n'
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "multipart/form-data; boundary=b",
    }
    without_length = server.client.post(
        "/api/submissions", headers=headers, content=iter([form, large, b"\r\n--b--\r\n"])
    )
    assert [
        answer.status_code
        for answer in (
            server.post(token, large),
            server.post(token, zipped({"r.json": large})),
            without_length,
        )
    ] == [413] * 3


def test_the_time_limit(server):
    token = server.start(time_limit_seconds=0.01).token()
    assert "time limit" in server.scored(token)["error"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_the_memory_limit(server):
    token = server.start(memory_limit_mb=500).token()
    assert (
        "memory"
        in server.scored(token, zipped({"r.json": b"[" + b"{}," * 15_000_000 + b"{}]"}))["error"]
    )
    assert values(server.scored(token)) == exactly(EXPECTED)


def test_every_accepted_submission_survives_kills(server):
    chance, accepted = random.Random(0), []

    def upload_until_killed(token):
        try:
            for _ in range(4):
                accepted.append(server.post(token).json()["id"])
                time.sleep(0.1)
        except httpx.TransportError:
            pass

    for _ in range(6):
        token = server.start().token()
        server.get("/api/leaderboard")
        with ThreadPoolExecutor(1) as pool:
            uploading = pool.submit(upload_until_killed, token)
            time.sleep(chance.uniform(0, 0.8))
            server.kill()
        uploading.result()
    server.start()
    assert len(accepted) > 5
    assert [values(server.outcome(token, own)) for own in accepted] == [exactly(EXPECTED)] * len(
        accepted
    )
    counts = dict(server.query("SELECT submission, count(*) FROM scores GROUP BY submission"))
    assert {counts[own] for own in accepted} == {1}


@pytest.fixture
def small_disk(server):
    server.data.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", server.data]
    need(
        sys.platform == "linux" and os.geteuid() == 0 and not subprocess.run(mount).returncode,
        "the right to mount a small disk",
    )
    yield
    server.kill()
    subprocess.run(["umount", "--lazy", server.data], check=True)


@pytest.mark.parametrize("room", [0, 4096])
def test_a_full_disk(server, small_disk, room):
    """With a little room the file fits, and the database's journal does not."""
    token = server.start(submissions_per_day=2).token()
    first = server.post(token).json()["id"]
    server.outcome(token, first)
    free = os.statvfs(server.data)
    (server.data / "filler").write_bytes(b"x" * (free.f_bavail * free.f_frsize - room))
    assert server.post(token).status_code == 507
    assert values(server.get("/api/leaderboard").json()[0]) == exactly(EXPECTED)
    assert [path.name for path in (server.data / "submissions").iterdir()] == [first]
    (server.data / "filler").unlink()
    assert values(server.scored(token)) == exactly(EXPECTED)


@pytest.mark.parametrize("change", ["settings", "truth"])
def test_scores_are_never_mixed(server, change):
    token = server.start().token()
    submission = server.scored(token)["id"]
    server.kill()
    gt = {
        **GT,
        "annotations": [
            {**a, "area": a["bbox"][2] * a["bbox"][3] * 0.53} for a in GT["annotations"]
        ],
    }
    settings = (
        {"area": "box"}
        if change == "settings"
        else {"ground_truth": write(server.folder / "new.json", gt).name}
    )
    assert "--rescore" in server.start(**settings).said
    assert server.get("/api/leaderboard").json() == [] and "rescores" in server.get("/").text
    state = server.outcome(token, submission)
    assert (state["outdated"], state["metrics"]) == (True, None)
    server.kill()
    assert values(server.start("--rescore", **settings).outcome(token, submission)) == exactly(
        reference_stats(gt, RESULTS)
    )


def test_what_it_refuses_to_start_with(server):
    server.start()
    assert "Another server" in run("serve", server.config, "--port", 0).stderr
    server.kill()
    assert server.query("PRAGMA user_version") == [(1,)]
    server.query("PRAGMA user_version = 2")
    assert "newer posegauge" in run("token", server.config, "red").stderr
    server.config.write_text(server.config.read_text() + "only_predicted_images = true\n")
    assert "no setting" in run("serve", server.config).stderr


def test_the_pages(server, page):
    team, name = "<script>alert(1)</script> 팀", "<b>mine & 你的.json"
    token = server.start().token(team)
    page.goto(server.address)
    page.get_by_role("link", name="Upload", exact=True).click()
    page.get_by_label("Token").fill(token)
    page.get_by_label("Results").set_input_files(
        {"name": name, "mimeType": "application/json", "buffer": CONTENT}
    )
    page.get_by_role("button", name="Upload").click()
    page.wait_for_selector("td:text-is('done')", timeout=60_000)
    assert page.locator("tbody td").all_inner_texts()[1:4] == [name, "done", f"{EXPECTED[0]:.4f}"]
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").wait_for()
    page.get_by_role("link", name="Leaderboard").click()
    page.wait_for_selector("h2:text-is('Leaderboard')")
    assert page.locator("tbody td").all_inner_texts()[1:12] == [
        team,
        *(f"{value:.4f}" for value in EXPECTED),
    ]
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.errors == [] and all(
        url.startswith((server.address, "data:")) for url in page.requests_made
    )


def test_the_organizer_can_make_good_a_limit_that_was_too_low(server):
    token = server.start(time_limit_seconds=0.001).token()
    failed = [server.scored(token)["id"] for _ in range(4)]
    server.kill()
    (server.data / "submissions" / "stray").write_text("from a newer backup")
    server.start("--rescore")
    assert [values(server.outcome(token, own)) for own in failed[1:]] == [exactly(EXPECTED)] * 3
    assert server.outcome(token, failed[0])["status"] == "failed"
    assert (server.data / "set-aside" / "stray").exists() and "Moved 1 file" in server.said


def test_a_worker_of_another_version_scores_nothing():
    worker = [sys.executable, "-m", "posegauge.server.worker", "file", "0.0.0"]
    done = subprocess.run(worker, input=b"", capture_output=True)
    assert (done.returncode, done.stdout) == (3, b"")
