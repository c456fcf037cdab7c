"""The files of a screening. One is open at a time, as a hundred videos do not fit in memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from posegauge.dataset.options import Settings
from posegauge.model.problems import Problem
from posegauge.video.screening.reading import recordings_of
from posegauge.video.screening.recording import Recording

Contents = tuple[list[Recording], list[Problem]]


class Shelf:
    def __init__(self, sources: Sequence[Any], settings: Settings) -> None:
        self.sources, self._settings = sources, settings
        self._open: tuple[int, Contents] | None = None

    def read(self, source: int) -> Contents:
        last = self._open
        if last is None or last[0] != source:
            last = self._open = None
            last = self._open = source, recordings_of(self.sources[source], self._settings)
        return last[1]
