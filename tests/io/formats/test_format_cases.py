"""Small synthetic files of other tools, each with the outcome that it must have."""

import json

import pytest

from tests.conftest import SHARED
from tests.support import read, run

CASES = sorted(path.parent.name for path in SHARED.glob("format-cases/*/expect.json"))


@pytest.mark.parametrize("name", CASES or ["absent"])
def test_a_case_has_its_outcome(shared, monkeypatch, name):
    monkeypatch.chdir(shared / "format-cases" / name)
    expected = read("expect.json")
    result = run("evaluate", *expected["files"], *expected["args"], "--json")
    if expected["outcome"] == "refusal":
        assert result.exit_code != 0
        said = " ".join(result.output.split())
    else:
        assert result.exit_code == 0, result.output
        document = json.loads(result.stdout)
        said = " ".join(warning["message"] for warning in document["warnings"])
        assert bool(said) == (expected["outcome"] == "warning"), said
        if "stats" in expected:
            stats = [-1 if value is None else value for value in document["metrics"].values()]
            assert stats == pytest.approx(expected["stats"], abs=1e-9)
    if "mentions" in expected:
        assert any(word.lower() in said.lower() for word in expected["mentions"]), said
