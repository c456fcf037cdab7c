"""The user's verdicts on cases, kept in a file of their own, away from the inputs."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

import click
import msgspec

from posegauge._utils.files import write_whole
from posegauge.model.inputs import Instances
from posegauge.model.problems import refusal

# Who is wrong: the label, model A or model B.
Blamed = Literal["label", "a", "b"]


class Marks:
    """The file is named after the inputs' poses: other poses would give its rows other meanings.

    It is read at every use, so two viewers on the same inputs share their marks.
    """

    def __init__(self, inputs: Iterable[Instances]) -> None:
        digest = hashlib.sha256()
        for instances in inputs:
            digest.update(ascii(instances.image_ids.tolist()).encode())
            digest.update(instances.keypoints.values.tobytes())
        self.path = Path(click.get_app_dir("posegauge"), "marks", f"{digest.hexdigest()[:24]}.json")
        self._lock = threading.Lock()

    def by_case(self) -> dict[str, list[Blamed]]:
        """In the order in which the cases were first marked."""
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=dict[str, list[Blamed]])
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except msgspec.DecodeError:
            raise refusal(
                "file-unreadable",
                f"{self.path} should hold your marks, but is damaged. Move it away to start anew.",
            ) from None

    def set(self, case: str, blamed: Collection[Blamed]) -> None:
        with self._lock:
            marks = {**self.by_case(), case: sorted(set(blamed))}
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(self.path, msgspec.json.encode({c: on for c, on in marks.items() if on}))
