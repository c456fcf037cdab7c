import json
import re
import shutil

import pytest
from fastapi.testclient import TestClient

from posegauge.server.app import COOKIE, Site, create_app
from posegauge.server.config import read_config
from posegauge.server.scorer import Scorer, failure_notice
from tests.server.running import EXPECTED, GT, RESULTS, values
from tests.support import exactly, read, reference_stats, write

BOXED = {
    **GT,
    "annotations": [{**a, "area": a["bbox"][2] * a["bbox"][3] * 0.53} for a in GT["annotations"]],
}


def board(server):
    answer = server.get("/api/leaderboard")
    return {row["team"]: values(row) for row in answer.json()}, int(
        answer.headers["X-Outdated-Submissions"]
    )


@pytest.mark.parametrize("change", ["settings", "truth"])
def test_the_last_whole_ranking_stays_until_the_new_one_is_whole(server, change):
    server.start()
    teams = {"red": RESULTS, "blue": RESULTS[:5], "green": RESULTS[:3]}
    for team, results in teams.items():
        server.scored(server.token(team), json.dumps(results).encode())
    server.kill()
    old, new = (
        {t: exactly(reference_stats(gt, r)) for t, r in teams.items()} for gt in (GT, BOXED)
    )
    changed = {"ground_truth": write(server.folder / "new.json", BOXED).name}
    server.start(**{"area": "box"} if change == "settings" else changed)
    assert "Rescoring 3 submissions" in server.said and "being rescored" in server.get("/").text
    while (shown := board(server))[1]:
        assert shown[0] == old
    assert shown[0] == new != old and "being rescored" not in server.get("/").text
    server.kill()
    assert board(server.start()) == (old, 0)


def test_a_failed_rescore_ends_the_notice_and_the_organizer_is_told(server):
    red, blue = server.start().token(), server.token("blue")
    lost = server.scored(red)["id"]
    server.scored(blue, json.dumps([r for r in RESULTS if r["image_id"] == 11]).encode())
    server.kill()
    smaller = {**GT, "images": GT["images"][:1]}
    server.start(ground_truth=write(server.folder / "new.json", smaller).name).wait_for("finished")
    assert "[rescore-failed]: 1 submission" in server.said and f"{lost} of 'red'" in server.said
    assert f"\n  {lost} of 'red'" in server.said
    assert list(board(server)[0]) == ["blue"] and "being rescored" not in server.get("/").text
    error = server.outcome(red, lost)["error"]
    assert "organizer has since changed" in error and "not in the test set" in error
    assert "Check that" not in error and "Before the change" in server.get("/").text
    server.kill()
    assert "[rescore-failed]" in server.launch().said


def test_when_every_rescore_fails_the_ranking_stays_and_the_quota_is_free(server):
    token = server.start(submissions_per_day=1).token()
    server.scored(token)
    server.kill()
    smaller = {**GT, "images": GT["images"][:1]}
    new = write(server.folder / "new.json", smaller).name
    server.start(ground_truth=new, submissions_per_day=1).wait_for("finished")
    assert board(server) == ({"red": exactly(EXPECTED)}, 0)
    assert server.get("/api/leaderboard").json()[0]["outdated"]
    assert "last ranking from before the change" in server.get("/").text
    fitting = [result for result in RESULTS if result["image_id"] == 11]
    expected = exactly(reference_stats(smaller, fitting))
    assert values(server.scored(token, json.dumps(fitting).encode())) == expected
    assert board(server) == ({"red": expected}, 0)


def test_during_a_rescore_every_figure_stands_under_its_heading(server, tmp_path):
    old = server.scored(server.start().token())
    server.kill()
    server.config.write_text(f"{server.config.read_text()}area_ranges = {{tiny = [0, 99]}}\n")
    # The site without its scorer's threads, so that the old score stays due.
    scorer = Scorer(config := read_config(server.config), print)
    scorer.scores.resume(retry=False)
    with (tmp_path / "secret.json").open("rb") as file:
        new = scorer.store.accept("red", "new.json", file, 9, once=False)
    scorer.store.finish(new, {"AP": 0.5, "APtiny": 0.25}, None)
    client = TestClient(create_app(Site(config, scorer)), cookies={COOKIE: server.token()})
    page = client.get("/submissions").text
    names = re.findall(r"<th>(\w+)</th>", page)
    cells = re.findall(r"<td(?! class=.left)[^>]*>([^<]*)</td>", page)
    assert len(cells) == 2 * len(names)
    assert dict(zip(names, cells, strict=False))["APtiny"] == "0.2500"
    below = dict(zip(names, cells[len(names) :], strict=True))
    assert (below["APtiny"], below["AP50"]) == ("", f"{old['metrics']['AP50']:.4f}")
    assert 'http-equiv="refresh"' in client.get("/").text


def test_retrying_keeps_a_team_within_its_quota(server):
    token = server.start(time_limit_seconds=0.001, submissions_per_day=2).token()
    sent = [server.scored(token)["id"] for _ in range(3)]
    server.kill()
    server.start("--rescore", submissions_per_day=2)
    assert [server.outcome(token, s)["status"] for s in sent] == ["failed", "done", "done"]
    assert board(server) == ({"red": exactly(EXPECTED)}, 0)


@pytest.mark.parametrize("release", ["0f8780b", "c02a4f5"])
def test_the_data_of_a_release_comes_through_whole(server, shared, release):
    released = shared / "released" / release
    shutil.copytree(released, server.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    server.data, kept = server.folder / "server-data", read(released / "submissions.json")
    tokens, scores = (server.query(f"SELECT * FROM {table}") for table in ("tokens", "scores"))
    ((team,),) = server.query("SELECT DISTINCT team FROM submissions")
    expected = {team: exactly(values(kept[1]))}
    assert board(server.launch())[0] == expected
    server.wait_for("finished")
    assert board(server) == (expected, 0)
    assert server.query("SELECT * FROM tokens") == tokens
    assert set(scores) < set(server.query("SELECT * FROM scores"))
    kept[1]["metrics"] = exactly(kept[1]["metrics"])
    assert server.get("/api/submissions", server.token(team)).json() == kept


def test_many_failed_rescores_make_one_short_warning():
    failure = {"id": "ab", "team": "red", "file_name": "a.json", "error": "It is wrong."}
    lines = failure_notice([failure] * 500).splitlines()
    assert "500 submissions" in lines[0] and len(lines) == 7 and "495 more" in lines[-1]


def test_a_file_name_starts_no_line_of_the_organizers_log():
    failure = {"id": "ab", "team": "red", "file_name": "a\nb.json", "error": "It is wrong."}
    assert len(failure_notice([failure]).splitlines()) == 2


def test_another_cutoff_for_one_keypoint_outdates_the_scores(tmp_path):
    write(tmp_path / "gt.json", GT)
    lines = 'name = "x"\nground_truth = "gt.json"\ndata_dir = "data"\nprotocol = "deeplabcut"\n'
    bases = set()
    for cutoff in (0.5, 0.95):
        (tmp_path / "config.toml").write_text(f"{lines}cutoff = {{nose = {cutoff}}}")
        bases.add(Scorer(read_config(tmp_path / "config.toml"), print).scores.basis)
    assert len(bases) == 2
