"""Small synthetic inputs for any command, each with the outcome that it must have."""

import json

import pytest

from tests.conftest import SHARED
from tests.support import read, run

CASES = sorted(path.parent.name for path in SHARED.glob("input-cases/*/expect.json"))


def at(document, path):
    """Follow a path such as ``per_video/cage/IDF1``, in which ``#`` is a length."""
    for key in path.split("/"):
        if key == "#":
            document = len(document)
        else:
            document = document[int(key) if isinstance(document, list) else key]
    return document


def assert_figures(document, expected):
    if "stats" in expected:
        assert list(document["metrics"].values()) == pytest.approx(expected["stats"], abs=1e-9)
    for path, value in expected.get("values", {}).items():
        # Some are given to four places.
        assert at(document, path) == pytest.approx(value, abs=1e-4), path
    for path, (low, high) in expected.get("ranges", {}).items():
        assert low <= at(document, path) <= high, path
    if "larger" in expected:
        larger, smaller = (at(document, path) for path in expected["larger"])
        assert larger > smaller


@pytest.mark.parametrize("name", CASES or ["absent"])
def test_a_case_has_its_outcome(shared, monkeypatch, name):
    monkeypatch.chdir(shared / "input-cases" / name)
    expected = read("expect.json")
    command = expected.get("command", "evaluate")
    result = run(command, *expected["files"], *expected["args"], "--json")
    if expected["outcome"] == "refusal":
        assert result.exit_code != 0
        said = " ".join(result.output.split())
    else:
        assert result.exit_code == 0, result.output
        document = json.loads(result.stdout)
        said = " ".join(warning["message"] for warning in document["warnings"])
        assert said or expected["outcome"] != "warning"
        assert_figures(document, expected)
    if "mentions" in expected:
        assert any(word.lower() in said.lower() for word in expected["mentions"]), said
    assert not [word for word in expected.get("absent", ()) if word.lower() in said.lower()], said
