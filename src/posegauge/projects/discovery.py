"""Telling a project from other paths. Nothing is parsed, so this needs no extra."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from posegauge._utils.output import PathLike
from posegauge.formats.source import Source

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
        return self.path.parents[self.path.parent.name == ".hydra"]


def config_of(path: PathLike) -> Config | None:
    """Of a project or model folder, given as that folder or as the file itself."""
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
    """Of a project, or of the model folders in a folder; empty for any other path."""
    given = config_of(path)
    # Lightning Pose's data folder may hold a config too, beside the models trained from it.
    if given and (given.tool != "Lightning Pose" or any(given.folder.glob("predictions*.csv"))):
        return [given]
    root = given.folder if given else Path(path)
    folders = {folder for pattern in _MODEL_FOLDERS for folder in root.glob(pattern)}
    found = filter(None, (config_of(folder) for folder in sorted(folders) if folder.is_dir()))
    models = [c for c in dict.fromkeys(found) if c.tool != "DeepLabCut" and c != given]
    return models or ([given] if given else [])
