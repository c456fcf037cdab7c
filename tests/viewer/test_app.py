import csv
import io
import signal
import socket
import subprocess
import sys
import threading

import httpx
import pytest
from PIL import Image

import posegauge
from tests.support import POSEGAUGE, refusal, run, write
from tests.viewer.beetles import flawed, photos


def picture(response):
    return Image.open(io.BytesIO(response.raise_for_status().content))


def marks_of(client):
    return list(csv.DictReader(io.StringIO(client.get("marks.csv").content.decode("utf-8-sig"))))


def test_only_this_machine_s_names_are_answered(viewing):
    client = viewing(*flawed())
    assert client.base_url.host == "127.0.0.1"
    for path in ("", "api/cases", "static/main.js", "marks.csv"):
        assert client.get(path, headers={"Host": "localhost:9"}).status_code == 200
        assert client.get(path, headers={"Host": "viewer.example"}).status_code == 400


def test_pictures_whole_and_cropped(viewing, tmp_path):
    client = viewing(*flawed(), image_dir=photos(tmp_path / "photos"))
    assert picture(client.get("pictures/0")).size == (640, 480)
    crop = picture(client.get("pictures/0", params={"left": 200, "top": -100, "side": 200}))
    assert crop.getpixel((120, 360)) == pytest.approx((255, 0, 0, 255), abs=6)
    assert crop.getpixel((360, 360)) == pytest.approx((0, 0, 255, 255), abs=6)
    assert crop.getpixel((120, 120))[3] == 0
    beside = picture(client.get("pictures/0", params={"left": 1e6, "top": 0, "side": 50}))
    assert beside.getextrema()[3] == (0, 0)


def test_only_the_data_set_s_own_pictures_are_served(viewing, tmp_path):
    gt, results = flawed()
    folder = photos(tmp_path / "photos")
    (folder / "beetle_3.png").rename(tmp_path / "private.png")
    gt["images"][2]["file_name"] = "../private.png"
    client = viewing(gt, results, image_dir=folder)
    for path in ("pictures/2", "pictures/3", "pictures/-1", "pictures/beetle_1.png"):
        assert client.get(path).is_client_error
    assert str(folder) in client.get("api/cases/t4").json()["image"]["missing"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("api/cases?keypoint=wing", "wing"),
        ("api/cases?sort=worse", "worse"),
        ("api/cases?model=b", "model"),
        ("api/cases?oks_min=much", "oks_min"),
        ("api/cases/t99", "t99"),
        ("api/findings/0", "finding"),
        ("api/timelines/tracks/a", "tracks"),
    ],
)
def test_an_address_from_other_files_is_explained(viewing, path, cause):
    response = viewing(*flawed()).get(path)
    assert response.status_code == 400 and cause in response.text


def test_marks_outlast_the_viewer_and_leave_the_inputs_alone(viewing, tmp_path):
    gt, results = flawed()
    gt["images"][1]["file_name"] = "=1+1.png"
    files = write(tmp_path / "in" / "gt.json", gt), write(tmp_path / "in" / "run.json", results)
    before = [file.read_bytes() for file in files]
    client = viewing(*files)
    for name, blamed in (("t2", ["label"]), ("t0", ["a"]), ("a5", ["a"]), ("t0", [])):
        client.put(f"api/marks/{name}", json=blamed).raise_for_status()
    assert client.put("api/marks/t99", json=["label"]).status_code == 400
    assert client.put("api/marks/t1", json=["b"]).status_code == 400

    again = viewing(*files)
    keys = ("mark", "model", "image", "truth", "truth_id", "prediction", "outcome")
    assert [[row[key] for key in keys] for row in marks_of(again)] == [
        ["label is wrong", "run.json", "'=1+1.png", "2", "3", "2", "matched"],
        ["model is wrong", "run.json", "beetle_3.png", "", "", "5", "extra"],
    ]
    for marked, total in (("label", 1), ("model", 1), ("any", 2), ("none", 5)):
        assert again.get("api/cases", params={"marked": marked}).json()["total"] == total
    assert [file.read_bytes() for file in sorted(files[0].parent.iterdir())] == before
    assert marks_of(viewing(gt, results[1:])) == []


def test_damaged_marks_are_named_and_not_overwritten(viewing, app_folder):
    client = viewing(*flawed())
    client.put("api/marks/t0", json=["label"])
    (file,) = app_folder.rglob("*.json")
    file.write_text("{")
    assert str(file) in client.put("api/marks/t1", json=["label"]).text
    assert file.read_text() == "{"
    assert client.get("api/cases").json()["total"] == 7


def test_the_audit_waits_for_its_tab_and_runs_once(viewing, monkeypatch):
    gt, _ = flawed()
    gt["annotations"].append({**gt["annotations"][3], "id": 77})
    calls = []
    monkeypatch.setattr(
        "posegauge.viewer.contents.audit", lambda *d: calls.append(d) or posegauge.audit(*d)
    )
    client = viewing(gt)
    client.get("api/overview"), client.get("api/cases")
    assert not calls
    (finding,) = client.get("api/findings").json()["items"]
    assert (finding["kind"], finding["image"]["name"]) == ("duplicate", "beetle_2.png")
    assert finding["correction"]["points"] == finding["label"]["points"]
    assert "duplicate" in client.get("suspects.csv").text
    assert len(calls) == 1


def test_a_taken_port_is_refused_and_a_closed_one_is_free():
    with posegauge.view(*flawed(), browser=False, block=False) as viewer:
        port = httpx.URL(viewer.url).port
        assert refusal(posegauge.view, *flawed(), port=port).code == "port-unavailable"
    socket.create_server(("127.0.0.1", port)).close()


def test_closing_does_not_wait_for_a_slow_tab_and_logs_nothing(monkeypatch, caplog):
    started, released = threading.Event(), threading.Event()
    monkeypatch.setattr(
        "posegauge.viewer.contents.audit", lambda *_: started.set() or released.wait(60)
    )
    viewer = posegauge.view(*flawed(), browser=False, block=False)
    with socket.create_connection(("127.0.0.1", httpx.URL(viewer.url).port)) as connection:
        connection.sendall(b"GET /api/findings HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert started.wait(60)
        viewer.close()
    released.set()
    assert not caplog.records


def test_a_mistyped_image_folder_is_refused(sample):
    done = run("view", sample / "gt.json", "--image-dir", sample / "fotos")
    assert done.exit_code == 2 and "fotos" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a signal")
def test_the_command_serves_a_project_until_ctrl_c(data, tmp_path):
    command = [*POSEGAUGE, "view", data / "projects" / "reaching", "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as cli:
        try:
            with httpx.Client(
                base_url=cli.stdout.readline().split()[-1], trust_env=False
            ) as client:
                overview, page = (client.get(f"api/{p}").json() for p in ("overview", "cases"))
                size = picture(client.get(page["items"][0]["image"]["address"])).size
        finally:
            cli.send_signal(signal.SIGINT)
        assert cli.wait(30) == 0 and "Traceback" not in cli.stderr.read()
    assert (overview["split"], page["total"], size) == ("test", 3, (832, 747))
