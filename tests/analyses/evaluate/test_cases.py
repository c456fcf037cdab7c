"""Small invented inputs, each with its expected outcome."""

import json

import pytest

from tests.support import CASES, exactly, read, run


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda case: case.name)
def test_case(case):
    expected, files = read(case / "expect.json"), (next(case.glob("gt.*")), next(case.glob("dt.*")))
    done, checked = (
        run(command, *files, *expected["args"], "--json") for command in ("evaluate", "check")
    )
    if expected["outcome"] == "refusal":
        assert (done.exit_code, done.stdout) == (2, "")
        assert len(done.stderr.splitlines()) < 5
        said = done.stderr
    else:
        document = json.loads(done.stdout)
        figures = [value for name, value in document["metrics"].items() if name[0] == "A"]
        assert figures == exactly(expected.get("stats", [None] * 10))
        assert bool(document["warnings"]) == (expected["outcome"] == "scores+warning")
        said = " ".join(warning["message"] for warning in document["warnings"])
    assert any(
        word in said.replace(str(case), "").lower() for word in expected.get("mentions", [""])
    )
    assert checked.exit_code == (expected["outcome"] != "scores")
