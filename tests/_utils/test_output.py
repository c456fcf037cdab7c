import os
import subprocess
import sys

import pytest

from posegauge._utils.files import write_whole
from posegauge.io.destination import guard_output
from tests.support import refusal, run, write


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    target = tmp_path / "out.json"
    target.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"out\.json"):
        write_whole(target, b"new")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "old")]


def test_an_input_is_recognized_under_another_name(tmp_path):
    (tmp_path / "a.json").write_text("[]")
    (tmp_path / "b.json").hardlink_to(tmp_path / "a.json")
    assert (
        refusal(guard_output, tmp_path / "b.json", [tmp_path / "a.json"]).code == "output-is-input"
    )


def test_links_modes_and_pipes_stay_what_they_are(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    guard_output(tmp_path / "pipe", [])
    write_whole(tmp_path / "pipe", b"through")
    assert os.read(reader, 99) == b"through" and (tmp_path / "pipe").is_fifo()
    os.close(reader)


def test_termination_leaves_no_part_file(tmp_path):
    script = (
        "import os, signal; from posegauge._utils.files import write_whole;"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM); write_whole('out', b'x')"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 143
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command", ["convert a", "report a b", "table a b", "calibrate a b", "audit a"]
)
def test_a_missing_folder_is_found_before_any_input_is_read(tmp_path, command):
    name = "out.csv" if "audit" in command else "out.html"
    assert "output-unwritable" in run(*command.split(), "-o", tmp_path / "absent" / name).stderr


@pytest.mark.parametrize(
    "words", ["--\x1b]0;x", "evaluate --\x1b]0;x", "convert -o a b \x1b]0;x", "\x1b]0;x"]
)
def test_usage_errors_print_no_escapes(words):
    done = run(*words.split())
    assert done.exit_code == 2 and "\x1b" not in done.stderr and "]0;x" in done.stderr


@pytest.mark.parametrize(
    "labels",
    [
        {"shapes": [{"label": "a", "shape_type": "rectangle", "points": [[0, 0], [9, 9]]}]},
        [{"img": "a.png", "kp": [{"x": 1, "y": 2, "keypointlabels": ["nose"]}]}],
    ],
    ids=["LabelMe with boxes alone", "Label Studio's JSON-MIN"],
)
def test_labels_that_cannot_be_scored_are_labels_still(tmp_path, labels):
    assert refusal(guard_output, write(tmp_path / "a.json", labels)).code == "output-holds-labels"


def test_labels_in_a_table_named_txt_are_not_replaced(tmp_path):
    (tmp_path / "a.txt").write_text("scorer,me,me\nbodyparts,nose,nose\ncoords,x,y\na.png,1,2\n")
    assert refusal(guard_output, tmp_path / "a.txt").code == "output-holds-labels"
