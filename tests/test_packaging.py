"""What pyproject.toml declares is what the code needs."""

import re
import sys
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/posegauge"
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
EXTRAS = SETTINGS["project"]["optional-dependencies"]


def brought_by(extra):
    names = set()
    for requirement in map(Requirement, EXTRAS[extra]):
        if requirement.name == "posegauge":
            names = names.union(*map(brought_by, requirement.extras))
        else:
            names.add(canonicalize_name(requirement.name))
    return names


def test_the_extra_that_a_message_names_brings_the_missing_module():
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    calls = re.findall(r'\brequire\("(\w+)", (.*)', source)
    # Python 3.10's packages_distributions misses the wheels that have no top_level.txt.
    owners = {}
    for package in distributions():
        for module in {Path(file.parts[0]).stem for file in package.files or ()}:
            owners.setdefault(module, []).append(package.name)
    assert calls
    for extra, modules in calls:
        for module in re.findall(r'"(\w+)"', modules):
            names = set(map(canonicalize_name, owners.get(module, [module])))
            assert names & brought_by(extra), f"{extra} lacks {module}"


def test_all_has_every_feature_but_torchmetrics():
    features = set(EXTRAS) - {"all", "torchmetrics", "docs", "test", "benchmark"}
    assert brought_by("all") == set().union(*map(brought_by, features))


def test_every_asset_goes_into_the_wheel():
    patterns = SETTINGS["tool"]["setuptools"]["package-data"]["*"]
    code = {".py", ".pyc", ".pyx", ".pxd", ".h", ".so", ".pyd"}
    assets = {p for p in PACKAGE.rglob("[!.]*") if p.is_file() and p.suffix not in code}
    assert PACKAGE / "viewer/static/index.html" in assets
    assert [path for path in assets if not any(map(path.match, patterns))] == []
