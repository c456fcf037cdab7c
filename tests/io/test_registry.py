"""Another package adds a reader."""

import json
import os
import subprocess

from tests.support import CASES, POSEGAUGE, control, exactly

PACKAGE = """
import json, posegauge

def read(path):
    rows = json.loads(path.read_text()[::-1])
    columns = ([row[key] for row in rows] for key in ("image_id", "keypoints", "score"))
    return posegauge.Predictions.from_arrays(*columns)

READER = posegauge.Reader("backwards", lambda path: path.suffix == ".csv", read_predictions=read)
"""


def test_an_installed_reader_serves_the_command(tmp_path):
    (tmp_path / "backwards.py").write_text(PACKAGE)
    (info := tmp_path / "backwards-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: backwards\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[posegauge.readers]\nbackwards = backwards:READER\n")
    _, results, expected = control()
    (tmp_path / "model.csv").write_text(json.dumps(results)[::-1])
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    command = [*POSEGAUGE, "evaluate", CASES / "control/gt.json", tmp_path / "model.csv", "--json"]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": path})
    assert list(json.loads(printed)["metrics"].values()) == exactly(expected)
