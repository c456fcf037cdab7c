"""The figures that a project's table prints."""

import posegauge


def test_a_runs_capped_error_is_that_of_the_other_commands(data):
    # These runs have different test frames, and so different caps.
    pups = data / "projects" / "pups"
    lines = str(posegauge.evaluate_project(pups)).splitlines()
    (line,) = (line for line in lines if line.startswith("shuffle1"))
    alone = posegauge.table(pups, run="shuffle1", metrics="capped_error").rows[0]
    assert f"{alone['metrics']['capped_error']:.2f}" in line.split()
