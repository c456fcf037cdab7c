"""The files of a screening. One is open at a time, as a hundred videos do not fit in memory."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from posegauge.analyses.screen.reading import read_recordings
from posegauge.analyses.screen.recording import Recording
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import stand_in_for
from posegauge.dataset.settings import Settings
from posegauge.model.problems import Problem

Contents = tuple[list[Recording], list[Problem]]


class PredictionFiles:
    def __init__(self, sources: Sequence[Any], settings: Settings) -> None:
        self.paths, self._settings = sources, settings
        self._open: tuple[int, Contents] | None = None
        # A file that cannot be read is still an input.
        self.opened = {
            *settings.files,
            *(Path(s) for s in sources if isinstance(s, str | os.PathLike)),
        }

    def read(self, source: int) -> Contents:
        last = self._open
        if last is None or last[0] != source:
            last = self._open = None
            last = self._open = source, read_recordings(self.paths[source], self._settings)
            self.opened.update(*(recording.predictions.files for recording in last[1][0]))
        return last[1]

    def dataset(self, source: int) -> Dataset:
        recordings, _ = self.read(source)
        return stand_in_for(recordings[0].predictions, self._settings)
