"""The figures that a project's table prints."""

import posegauge


def test_a_runs_capped_error_is_that_of_the_other_commands(data):
    # These runs have different test frames, and so different caps.
    pups = data / "projects" / "pups"
    lines = str(posegauge.evaluate_project(pups)).splitlines()
    (line,) = (line for line in lines if line.startswith("shuffle1"))
    alone = posegauge.table(pups, run="shuffle1", metrics="capped_error").rows[0]
    assert f"{alone['metrics']['capped_error']:.2f}" in line.split()


def test_figures_that_would_belie_the_ranking_give_way_to_those_under_one_cap(data):
    result = posegauge.evaluate_project(data / "projects" / "pups")
    assert "newest run's cap" not in " ".join(str(result).split())
    result.runs[0]["splits"]["test"]["capped_error"] = 0.77
    text = " ".join(str(result).split())
    assert "newest run's cap" in text and " 0.77 " not in text
