"""The base of every result."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from posegauge._utils.version import SCHEMA_VERSION, VERSION
from posegauge.model.problems import Problem


class Document:
    """What every result has: its settings, its warnings, a text form and a JSON form."""

    def __init__(self, settings: dict[str, Any], warnings: Iterable[Problem]) -> None:
        self.settings = settings
        self.warnings = tuple(dict.fromkeys(warnings))

    def __repr__(self) -> str:
        return str(self)

    def _document(self, **figures: Any) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "posegauge_version": VERSION,
            **copy.deepcopy(figures),
            "settings": copy.deepcopy(self.settings),
            "warnings": [warning.to_dict() for warning in self.warnings],
        }
