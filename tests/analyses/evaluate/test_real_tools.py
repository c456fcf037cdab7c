"""Each tool's protocol against the tool's own code, on synthetic input."""

import importlib.util

import pytest

import posegauge
from tests.analyses.evaluate.real_tools import ANSWERS, MODULES, STORED_SEEDS, answer, herd_for
from tests.support import read


def ours(tool, seed):
    return posegauge.evaluate(*herd_for(seed).sides(), protocol=tool).metrics


@pytest.mark.parametrize("seed", STORED_SEEDS)
@pytest.mark.parametrize("tool", MODULES)
def test_the_answers_that_the_tools_gave(tool, seed):
    assert ours(tool, seed) == pytest.approx(read(ANSWERS)[tool][seed], abs=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("tool", MODULES)
def test_the_installed_tool(tool):
    if importlib.util.find_spec(MODULES[tool]) is None:
        pytest.skip(f"{MODULES[tool]} is not installed")
    for seed in range(40):
        assert ours(tool, seed) == pytest.approx(answer(tool, seed), abs=1e-6), seed
