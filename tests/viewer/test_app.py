import io
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import pytest
from PIL import Image

import posegauge
from tests.support import POSEGAUGE, beetles, refusal, run
from tests.viewer.beetles import flawed, photos


def picture(response):
    return Image.open(io.BytesIO(response.raise_for_status().content))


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
    ("path", "key"),
    [
        ("api/cases?keypoint=wing", "keypoint"),
        ("api/cases?sort=worse", "sort"),
        ("api/cases?model=b", "model"),
        ("api/cases?oks_min=much", "oks_min"),
        ("api/cases?size_max=nan", "size_max"),
        ("api/cases?page=abc", "page"),
        ("api/cases?marked=maybe", "marked"),
        ("api/cases/t99", "item"),
        ("api/cases/a%2Fb", "item"),
        ("api/findings/0", "item"),
        ("api/findings/first", "item"),
        ("api/findings?kind=swap", "kind"),
        ("api/findings?everything=all", "everything"),
        ("api/timelines/tracks/a?start=x", "start"),
        ("api/timelines/tracks/a", "tab"),
    ],
)
def test_an_address_from_other_files_is_explained(viewing, path, key):
    response = viewing(*flawed()).get(path)
    assert (response.status_code, response.headers["Unusable-Key"]) == (400, key)
    assert response.text.startswith("The address had ") and f" for {key}, " in response.text


def test_the_audit_and_the_photos_see_past_the_split(viewing, data, tmp_path):
    """The cages' images have the same names, and only one cage has photos."""
    project = shutil.copytree(data / "projects/pups", tmp_path / "pups", copy_function=shutil.copy)
    for folder in (project, *filter(Path.is_dir, project.rglob("*"))):
        folder.chmod(0o755)
    for name in posegauge.load(project).images.file_names():
        Image.new("RGB", (640, 480)).save(project / "labeled-data/cage_a" / Path(name).name)
    for options in ({}, {"image_dir": project / "labeled-data/cage_a"}):
        client = viewing(project, **options)
        images = [item["image"] for item in client.get("api/cases").json()["items"]]
        shown = {(Path(image["name"]).parent.name, "address" in image) for image in images}
        assert shown == {("cage_a", True), ("cage_b", False)}
    summary = viewing(data / "projects/reaching").get("api/findings").json()["summary"]
    assert "55 annotations" in summary


def test_a_finding_has_the_keypoints_that_the_model_lacks(viewing):
    gt, predictions = beetles(30)
    gt["annotations"][7]["keypoints"][0] += 130
    names = gt["categories"][0]["keypoints"]
    fewer = posegauge.Predictions.from_arrays(
        predictions["image_id"],
        predictions["keypoints"][:, 1:],
        predictions["score"],
        keypoint_names=names[1:],
    )
    client = viewing(gt, fewer)
    skeletons = client.get("api/overview").json()["skeletons"]
    finding = client.get("api/findings/1").json()
    assert finding["label"]["points"][0] == gt["annotations"][7]["keypoints"][:2]
    for pose in (finding, finding["label"], finding["correction"]):
        assert skeletons[pose["skeleton"]]["keypoints"] == names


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
    started, released, finished = (threading.Event() for _ in range(3))

    def slow_audit(*datasets):
        started.set()
        released.wait(60)
        finished.set()
        return posegauge.audit(*datasets)

    monkeypatch.setattr("posegauge.viewer.contents.audit", slow_audit)
    viewer = posegauge.view(*flawed(), browser=False, block=False)
    with socket.create_connection(("127.0.0.1", httpx.URL(viewer.url).port)) as connection:
        connection.sendall(b"GET /api/findings HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert started.wait(60)
        viewer.close()
    assert not finished.is_set()
    socket.create_server(("127.0.0.1", httpx.URL(viewer.url).port)).close()
    released.set()
    viewer.wait()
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
