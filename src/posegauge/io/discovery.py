"""Telling a project from other paths. Nothing is parsed, so this needs no extra."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

from posegauge._utils.files import PathLike
from posegauge._utils.text import quoted
from posegauge.io.source import Source

Tool = Literal["DeepLabCut", "SLEAP", "Lightning Pose"]

_SLEAP_CONFIGS = ("training_config.json", "training_config.yaml")
_CONFIGS = (*_SLEAP_CONFIGS, "config.yaml", "config.yml", ".hydra/config.yaml")
# Ultralytics' data files are often called config.yaml too.
_KEYS: dict[Tool, str] = {
    "DeepLabCut": r"(?m)(^|\r)(Task|bodyparts|multianimalbodyparts) *:",
    "Lightning Pose": r"\scsv_file *:",
}
# Where the tools put their model folders: models/NAME, or outputs/DATE/TIME.
_MODEL_FOLDERS = ("*/", "models/*/", "outputs/*/", "outputs/*/*/", "[0-9]*-*/*/")


class Config(NamedTuple):
    """The file of settings that marks a project or a model folder."""

    tool: Tool
    path: Path

    @property
    def folder(self) -> Path:
        folder = self.path.parent
        return folder.parent if folder.name == ".hydra" else folder


def find_config(path: PathLike) -> Config | None:
    """Find the settings of a project or model folder, given that folder or the file itself."""
    given = Path(os.path.abspath(path))
    for file in [given / name for name in _CONFIGS] if given.is_dir() else [given]:
        if not os.path.isfile(file):
            continue
        if file.name in _SLEAP_CONFIGS:
            return Config("SLEAP", file)
        if file.suffix.lower() in (".yaml", ".yml"):
            head = Source(file).head
            if tool := next((tool for tool, key in _KEYS.items() if re.search(key, head)), None):
                return Config(tool, file)
    return None


def configs_in(path: PathLike) -> list[Config]:
    """List the settings of a project, or of the model folders in a folder; else none."""
    given = find_config(path)
    # Lightning Pose's data folder may hold a config too, beside the models trained from it.
    if given and (given.tool != "Lightning Pose" or any(given.folder.glob("predictions*.csv"))):
        return [given]
    root = given.folder if given else Path(path)
    folders = {folder for pattern in _MODEL_FOLDERS for folder in root.glob(pattern)}
    found = filter(None, (find_config(folder) for folder in sorted(folders) if folder.is_dir()))
    models = [c for c in dict.fromkeys(found) if c.tool != "DeepLabCut" and c != given]
    if not given and os.path.isfile(labels := Path(os.path.abspath(root)) / "CollectedData.csv"):
        # Before any training, only its labels mark Lightning Pose's data folder.
        given = Config("Lightning Pose", labels)
    return models or ([given] if given else [])


def is_project(source: Any, *, expected: bool = False) -> bool:
    """Tell a project by its settings; a folder ``expected`` to be one is told what it lacks."""
    if not isinstance(source, str | os.PathLike):
        return False
    folder = os.path.isdir(source)
    if not folder and not str(source).lower().endswith((".yaml", ".yml", "training_config.json")):
        return False
    return (folder and expected) or bool(configs_in(source))


def is_yolo_settings(source: Any) -> bool:
    """Tell a YOLO data.yaml, or a folder that holds one. It has splits, and is no project."""
    return isinstance(source, str | os.PathLike) and yolo_settings_at(Path(source)) is not None


def yolo_settings_at(path: Path) -> Source | None:
    """Give the data.yaml of a YOLO pose data set, if the path is one or a folder that holds one."""
    files = map(Source, sorted(path.glob("*.y*ml")) if path.is_dir() else [path])
    return next((f for f in files if f.suffix in (".yaml", ".yml") and "kpt_shape" in f.head), None)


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
                f"posegauge evaluate {quoted(str(folder))}. In Python, use posegauge.load.",
            )
