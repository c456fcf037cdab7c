"""A lab's project, given where one file of poses belongs, is told from a broken file."""

from __future__ import annotations

import re

from posegauge._utils.text import quoted
from posegauge.formats.source import Source

# A tool, the names of its settings file, and something that only its settings say.
_SIGNS = (
    ("a Lightning Pose model", ("config.yaml",), r"(?m)^\s+csv_file\s*:"),
    ("a DeepLabCut project", ("config.yaml",), r"(?m)^(Task|(multianimal)?bodyparts)\s*:"),
    (
        "a SLEAP model",
        ("training_config.json", "training_config.yaml"),
        r'(?m)"heads"\s*:|^\s*(head_configs|data_config)\s*:|"preprocessing"\s*:',
    ),
)


def refuse_project(source: Source) -> None:
    for what, names, sign in _SIGNS:
        if source.path.is_dir():
            folder = source.path
            settings = [Source(folder / name) for name in names if (folder / name).is_file()]
        else:
            folder = source.path.parent
            named = source.suffix in (".yaml", ".yml") or source.name.endswith(names)
            settings = [source] if named else []
        if any(re.search(sign, file.head) and "kpt_shape" not in file.head for file in settings):
            raise source.refusal(
                "project-as-file",
                f"this {'is' if folder is source.path else 'holds the settings of'} {what}, not a "
                "file of labels or predictions. Give the project alone, in place of both files: "
                f"posegauge evaluate {quoted(str(folder))}. In Python, use evaluate_project, "
                "or load_run to get both sides for any other function.",
            )
