"""Each tool's protocol against the figures that the tool itself gave on real files."""

import pytest

import posegauge
from tests.support import read

CASES = 20


@pytest.mark.parametrize("index", range(CASES))
def test_a_tools_protocol_gives_the_tools_figures(shared, data, index):
    cases = read(shared / "golden" / "tool-metrics.json")
    assert len(cases) == CASES
    case = cases[index]
    result = posegauge.evaluate(
        data / case["gt"],
        data / case["predictions"],
        protocol=case["protocol"],
        sigmas=float(case["args"][1]) if "--sigmas" in case["args"] else None,
        only_predicted_images="--only-predicted-images" in case["args"],
    )
    assert list(result.metrics) == list(case["metrics"])
    assert result.metrics == pytest.approx(case["metrics"], abs=1e-6)
