"""The manual's sh and python blocks run in the demo's folder, and print what it shows."""

import doctest
import importlib
import os
import re
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import posegauge
from posegauge import compat
from posegauge.cli.group import COMMANDS
from posegauge.compat import faster_coco_eval, pycocotools, xtcocotools
from posegauge.dataset.options import OPTIONS
from posegauge.integrations import ultralytics
from posegauge.model import warnings

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
}
PUBLIC = {
    f"{module}.{name}": (module, name)
    for module, names in {
        "posegauge": set(posegauge.__all__) - {"__version__"},
        "posegauge.compat": compat.__all__,
        "posegauge.compat.pycocotools": pycocotools.__all__,
        "posegauge.compat.xtcocotools": xtcocotools.__all__,
        "posegauge.compat.faster_coco_eval": faster_coco_eval.__all__,
        "posegauge.integrations.ultralytics": ultralytics.__all__,
        "posegauge.integrations.torchmetrics": ["KeypointMeanAveragePrecision"],
    }.items()
    for name in sorted(names)
}
# These have tests of their own: they need torch, or are the commands that run the tests.
ELSEWHERE = re.compile(r"init_process_group|^make |^pip ", re.MULTILINE)


def examples(page):
    return re.findall(
        r"^```(sh|python)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def shown_lines(page):
    """Give the lines of each text block that follows an sh block, unless it holds commands."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)
    return [
        " ".join(line.split())
        for (before, _), (kind, text) in pairwise(blocks)
        if (before, kind) == ("sh", "text") and not text.startswith("posegauge ")
        for line in text.splitlines()
    ]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(not ELSEWHERE.search(code) for _, code in examples(page))],
)
def test_examples_run(sample, tmp_path, page):
    folder = shutil.copytree(sample, tmp_path / "demo")
    blocks = [(kind, code) for kind, code in examples(page) if not ELSEWHERE.search(code)]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for kind, command in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])):
        script = "\n".join(code for own, code in blocks if own == kind)
        done = subprocess.run(
            [*command, script],
            cwd=folder,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        if kind == "sh":
            printed = " ".join(f"{done.stdout} {done.stderr}".split())
            assert [line for line in shown_lines(page) if line not in printed] == []


@pytest.mark.parametrize("public", PUBLIC)
def test_every_public_name_has_an_example_that_runs(sample, tmp_path, monkeypatch, request, public):
    module, name = PUBLIC[public]
    if module.endswith("torchmetrics"):
        request.getfixturevalue("torch")
    thing = getattr(importlib.import_module(module), name)
    assert ">>>" in thing.__doc__
    if name == "attach":
        pytest.importorskip("ultralytics", reason="Ultralytics is too heavy to install for this")
    monkeypatch.chdir(shutil.copytree(sample, tmp_path / "demo"))
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(thing, name, globs={}):
        runner.run(test)
    assert runner.tries and not runner.failures


@pytest.fixture(scope="module")
def codes_in_use():
    made = r'(?:refusal|Problem|Fault|Suspect|_checks\.records|_checks\.file)\(\s*"([a-z0-9-]+)"'
    yielded = r'yield \(\s*"([a-z]+-differs?)",'
    renamed = r'\bcode="([a-z0-9-]+)"'
    return {
        code
        for path in (ROOT / "src").rglob("*.py")
        for pattern in (made, yielded, renamed)
        for code in re.findall(pattern, path.read_text("utf-8"))
    }


def test_the_troubleshooting_page_lists_each_code_in_use_once(codes_in_use):
    listed = re.findall(
        r"^\| `([a-z0-9-]+)` \|", PAGES["docs/troubleshooting.md"].read_text("utf-8"), re.MULTILINE
    )
    assert sorted(listed) == sorted(codes_in_use)


def test_only_codes_in_use_are_ranked(codes_in_use):
    assert {*warnings._GRAVE, *warnings._SLIGHT} <= codes_in_use


def test_the_reference_has_every_command_and_shared_option():
    reference = PAGES["docs/reference.md"].read_text("utf-8")
    flags = [f"--{name.replace('_', '-').removesuffix('s')}" for name in OPTIONS]
    assert [word for word in (*COMMANDS, *flags) if f"`{word}" not in reference] == []


def test_links_lead_somewhere():
    for page in PAGES.values():
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    readme = PAGES["README.md"].read_text("utf-8")
    assert [page for page in PAGES if page not in readme] == ["README.md", "docs/index.md"]
