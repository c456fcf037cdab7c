import json
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.conftest import need
from tests.server.running import CONTENT, EXPECTED, GT, RESULTS, values, zipped
from tests.support import exactly, reference_stats, run, write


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
    assert "disk is full" in run("token", server.config, "blue").stderr
    server.kill()
    assert values(server.launch().get("/api/leaderboard").json()[0]) == exactly(EXPECTED)
    (server.data / "filler").unlink()
    assert values(server.scored(token)) == exactly(EXPECTED)


def test_what_it_refuses_to_start_with(server):
    server.start()
    assert "Another server" in run("serve", server.config, "--port", 0).stderr
    server.kill()
    assert server.query("PRAGMA user_version") == [(2,)]
    server.query("PRAGMA user_version = 3")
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


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_the_memory_limit(server):
    token = server.start(memory_limit_mb=500).token()
    record = json.dumps(RESULTS[0] | {"keypoints": ["1.5"] * 51}).encode()
    large = zipped({"r.json": b"[" + b",".join([record] * 200_000) + b"]"})
    assert "memory" in server.scored(token, large)["error"]
    assert values(server.scored(token)) == exactly(EXPECTED)


@pytest.mark.parametrize("item", [b"{}", b"[]", b"0", b'{"keypoints":0}'])
def test_a_huge_file_of_something_else_is_refused_at_once(server, item):
    token = server.start().token()
    answer = server.post(token, zipped({"r.json": b"[" + b",".join([item] * 3_000_000) + b"]"}))
    assert answer.status_code == 400 and "no keypoint results" in answer.text


def test_wrong_files_get_a_remedy_and_free_the_quota_for_the_next(server):
    token = server.start(submissions_per_day=1, token_help="Write to the desk.").token()
    lines = "\n".join(map(json.dumps, RESULTS)).encode()
    wrong = {
        b"[]": "no predictions",
        json.dumps([RESULTS[0] | {"keypoints": [0.5] * 51}]).encode(): "Multiply x",
        json.dumps([RESULTS[0] | {"keypoints": [5] * 42}]).encode(): "14 points",
        json.dumps([RESULTS[0] | {"image_id": 5}]).encode(): "test split",
        lines: "mine.json: not valid JSON",
    }
    # Each is sent while the one before it is still in the queue.
    sent = [server.post(token, content, "mine.json").json()["id"] for content in wrong]
    assert values(server.scored(token, lines, name="mine.jsonl")) == exactly(EXPECTED)
    for submission, mention in zip(sent, wrong.values(), strict=True):
        assert mention in server.outcome(token, submission)["error"]
    assert server.post(token).status_code == 429
    assert "Write to the desk." in server.post("wrong").text


def test_a_file_that_can_score_nothing_fails_at_no_cost(server):
    token = server.start(submissions_per_day=1, ignore_unknown_images=True).token()
    for change, mention in [
        ({"image_id": 5}, "No prediction is for an image of the test set"),
        ({"keypoints": [0] * 51}, "No prediction has a keypoint"),
        ({"keypoints": [float("nan")] * 51}, "No prediction has a keypoint"),
    ]:
        content = json.dumps([result | change for result in RESULTS]).encode()
        assert mention in server.scored(token, content)["error"]
    assert values(server.scored(token)) == exactly(EXPECTED)


def test_the_score_rule_and_the_teams_are_listed(server):
    server.scored(server.start(score="keypoint-mean").token())
    assert "ranked by mean keypoint confidence" in server.get("/").text
    server.token("blue")
    run("token", server.config, "blue", "--revoke")
    lines = run("teams", server.config).stdout.splitlines()
    assert [line.split()[:3] for line in lines[1:]] == [["blue", "0", "0"], ["red", "1", "1"]]


def test_a_double_click_costs_one_submission(server):
    token = server.start(submissions_per_day=1).token()

    def click(_):
        return server.client.post("/upload", data={"token": token}, files={"file": CONTENT})

    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(click, range(2)))
    pages = [server.client.get(f"/{answer.headers['location']}").text for answer in answers]
    assert sorted("sent the same file" in page for page in pages) == [False, True]
    assert "used up today's quota" in server.client.get("/upload").text
    assert len(server.get("/api/submissions", token).json()) == 1
    assert len(list((server.data / "submissions").iterdir())) == 1


def test_errors_fit_a_phone(server, page):
    token = server.start().token()
    server.scored(token)
    server.scored(token, json.dumps([RESULTS[0] | {"keypoints": [5] * 42}]).encode(), name="n" * 90)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{server.address}/submissions")
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Show").click()
    box = page.locator("td.error").bounding_box()
    assert box["x"] + box["width"] <= 360 and box["width"] > 300
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
