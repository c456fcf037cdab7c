import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from posegauge.output.blocks import Report
from posegauge.output.html import render_page
from tests.support import CASES, POSEGAUGE, beetles, control, exactly, run, write

FILES = CASES / "control" / "gt.json", CASES / "control" / "dt.json"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, signals and terminals")


def test_evaluate_states_its_settings(data):
    done = run("evaluate", data / "coco" / "gt.json", data / "coco" / "pred_a.json")
    assert done.stdout.startswith("AP is 0.3049") and len(done.stdout.splitlines()) < 24
    assert done.stdout.splitlines()[3].split() == ["AP", "0.50-0.95", "all", "0.3049"]
    assert "the area field" in done.stdout and "coco preset" in done.stdout
    assert "0.026 0.025" not in done.stdout
    assert "0.026 0.025" in run("evaluate", *FILES, "--verbose").stdout
    assert (done.exit_code, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "case, gate, status",
    [
        *[
            ("control", "AP=0.46", 0),
            ("control", "ap50 = 0,76", 1),
            ("no-medium-people", "APm=0", 1),
        ],
        *[("control", gate, 2) for gate in ("mAP=0.1", "AP=70", "AP", "AP=nan")],
    ],
)
def test_gates(case, gate, status):
    assert (
        run(
            "evaluate", CASES / case / "gt.json", CASES / case / "dt.json", "--fail-under", gate
        ).exit_code
        == status
    )


@pytest.mark.parametrize(
    "typed", ["0.04,0.06,0.06,0.09,0.09", "[.04, .06, .06, .09, 9e-2]", "0,04;0,06;0,06;0,09;0,09"]
)
def test_sigmas_as_typed(typed):
    case = CASES / "five-keypoints-with-sigmas"
    done = run("evaluate", case / "gt.json", case / "dt.json", "--sigmas", typed, "--json")
    assert json.loads(done.stdout)["settings"]["sigmas"] == [0.04, 0.06, 0.06, 0.09, 0.09]


@pytest.mark.parametrize(
    "arguments",
    [
        *[
            ("--sigmas", "0"),
            ("--sigmas", "nan"),
            ("--skeleton", "dog"),
            ("--max-detections", "0"),
            ("--threads", "-1"),
        ],
        *[
            ("--thresholds", "50"),
            ("--area-range", "small=9,1"),
            ("--match-threshold", "0.51"),
            ("--target-precision", "90"),
        ],
    ],
)
def test_bad_options_are_refused_in_a_few_lines(arguments):
    done = run("evaluate", *FILES, *arguments)
    assert (done.exit_code, done.stdout) == (2, "") and 0 < len(done.stderr.splitlines()) < 6


def test_every_document_has_the_common_keys(sample):
    gt, second, a, b = (
        sample / f"{n}.json" for n in ("gt", "second_annotation", "model_a", "model_b")
    )
    for arguments, keys in (
        (
            ("evaluate", gt, a, "--match-threshold", "0.5", "--sigma-sweep"),
            {"metrics", "score_threshold", "sigma_sweep"},
        ),
        (
            ("diagnose", gt, a, "--breakdowns"),
            {
                "thresholds",
                "steps",
                "area_ranges",
                "cumulative",
                "isolated",
                "counts",
                "breakdowns",
            },
        ),
        (("compare", gt, a, b), {"metrics", "confidence", "resamples", "seed"}),
        (("calibrate", gt, second), {"keypoints", "sigmas", "pairs", "agreement"}),
    ):
        document = json.loads(run(*arguments, "--json").stdout)
        assert keys | {"schema_version", "settings", "warnings", "per_category"} <= set(document)
        assert document["warnings"] == []
        assert list(document["per_category"]) == ["person"]
        assert run(*arguments).exit_code == 0


def test_names_cannot_steer_the_terminal(tmp_path):
    gt = beetles(names=["a\x1b[2J", "b\r\n", "\ud800"])[0]
    gt["categories"][0]["name"] = "\x1b]0;title\x07"
    files = write(tmp_path / "gt\x1b.json", gt), write(tmp_path / "dt\x1b.json", [])
    for arguments in (("distances", "--by-visibility"), ("diagnose", "--breakdowns"), ("check",)):
        done = subprocess.run([*POSEGAUGE, *arguments, *files], capture_output=True)
        assert b"\\x1b" in done.stdout and not {0x1B, 0x07} & set(done.stdout + done.stderr)


def test_inputs_are_never_overwritten(tmp_path):
    gt = write(tmp_path / "gt.json", control()[0])
    for arguments in (
        ("convert", gt, "-o", gt),
        ("calibrate", gt, FILES[0], "-o", gt),
        ("demo", "-o", tmp_path),
    ):
        assert "output-is-input" in run(*arguments).stderr
    assert json.loads(gt.read_text()) == control()[0]


@pytest.fixture(scope="module")
def demo_without_report(tmp_path_factory):
    """Give the demo's folder and what it prints, where the report's extra is missing."""
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "vl_convert", None)
        return folder, run("demo", "-o", folder).stdout


def test_the_demo_ends_by_naming_its_report(demo_without_report, tmp_path):
    # The demo must also run in a folder that an earlier one has left.
    shutil.copytree(demo_without_report[0], tmp_path / "demo")
    (tmp_path / "demo" / "report.html").write_bytes(render_page(Report("Earlier", "", [], [])))
    done = run("demo", "-o", tmp_path / "demo")
    assert done.stdout.splitlines()[-1].endswith("report.html") and "synthetic" in done.stdout
    assert (tmp_path / "demo" / "report.html").stat().st_size > 10**6
    assert run("token", tmp_path / "demo" / "server.toml", "red").exit_code == 0


def test_the_demo_shows_what_its_commands_print(demo_without_report, tmp_path, monkeypatch):
    folder, shown = demo_without_report
    assert "vl-convert-python" in shown.splitlines()[-1]
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "demo"))
    steps = shown.partition("\n\nTo look through")[0].split("\n\n$ posegauge ")[1:]
    for step in steps:
        words, _, lines = step.partition("\n")
        printed = run(*words.split()).stdout
        assert printed.startswith(lines), words
    assert {"explain", "audit", "track", "screen"} < {step.split()[0] for step in steps}


def test_ctrl_c_during_the_imports_ends_quietly():
    code = (
        "import runpy, signal, sys; sys.addaudithook(lambda event, what: event == 'import' "
        "and what[0] == 'click' and signal.raise_signal(signal.SIGINT)); "
        "runpy.run_module('posegauge', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    done = run("report", *FILES, "-o", tmp_path / "r.html")
    assert (
        done.exit_code == 2 and done.stderr.count("\n") == 1 and "vl-convert-python" in done.stderr
    )


def test_evaluating_imports_no_extra():
    code = (
        "import posegauge.cli.evaluate, sys; posegauge.Evaluator(sys.argv[1]).compute(); "
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, FILES[0]], text=True).split()
    assert "numpy" in modules and not {"torch", "rich", "pandas", "jinja2", "distributed"} & set(
        modules
    )


@posix
@pytest.mark.parametrize("side", [0, 1])
def test_input_from_a_pipe(side):
    paths = ["/dev/stdin" if index == side else path for index, path in enumerate(FILES)]
    printed = subprocess.check_output(
        [*POSEGAUGE, "evaluate", *paths, "--json"], input=FILES[side].read_bytes()
    )
    assert list(json.loads(printed)["metrics"].values()) == exactly(control()[2])


@posix
def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*POSEGAUGE, "evaluate", *FILES], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@posix
def test_a_terminal_gets_a_progress_bar_and_ctrl_c_ends_it(sample):
    terminal, own_end = os.openpty()
    files = (sample / f"{name}.json" for name in ("gt", "model_a", "model_b"))
    with subprocess.Popen(
        [*POSEGAUGE, "compare", *files, "--resamples", "100000"],
        stderr=own_end,
        env={**os.environ, "TERM": "xterm"},
    ) as process:
        os.close(own_end)
        shown = b""
        while b"Resampling" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(terminal)
