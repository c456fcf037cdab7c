import os

import pytest

from posegauge._utils.output import write_whole
from posegauge.formats.destination import protect_inputs
from tests.support import refusal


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
        refusal(protect_inputs, tmp_path / "b.json", [tmp_path / "a.json"]).code
        == "output-is-input"
    )
