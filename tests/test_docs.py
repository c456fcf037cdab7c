"""The manual's sh and python blocks run, in the folder that the demo leaves."""

import doctest
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
# These have tests of their own: they need torch, or are the commands that run the tests.
ELSEWHERE = re.compile(r"init_process_group|^make |^pip ", re.MULTILINE)


def examples(page):
    return re.findall(
        r"^```(sh|python)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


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


@pytest.mark.parametrize("module", ["evaluation.evaluate", "evaluation.oks", "streaming.evaluator"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"posegauge.{module}"))
    assert attempted and not failed


def test_the_troubleshooting_page_lists_just_the_codes_in_use():
    maker = r'(?:refusal|Problem|Fault|Suspect|_checks\.records|_checks\.file)\(\s*"([a-z-]+)"'
    used = {
        code
        for path in (ROOT / "src").rglob("*.py")
        for code in re.findall(maker, path.read_text("utf-8"))
    }
    listed = re.findall(
        r"^\| `([a-z-]+)` \|", PAGES["troubleshooting.md"].read_text("utf-8"), re.MULTILINE
    )
    assert set(listed) == used


def test_links_lead_somewhere():
    for page in PAGES.values():
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    assert all(
        f"docs/{name}" in PAGES["README.md"].read_text("utf-8")
        for name in PAGES
        if name != "README.md"
    )
