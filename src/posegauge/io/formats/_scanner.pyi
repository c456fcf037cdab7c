from collections.abc import Sequence
from typing import Any

from posegauge._utils.arrays import Ints

ABSENT: int
SPELLED: int

def use_vectors(wanted: bool) -> None: ...

class Scanner:
    pieces: int
    def __init__(
        self,
        labels: Sequence[str],
        numbers: Sequence[str],
        noted: Sequence[str],
        content: bytes | memoryview | None,
        start: int,
        size: int,
        piece_bytes: int,
        lines: bool = False,
    ) -> None: ...
    def work(self, file: int, most: int) -> None: ...
    def result(self) -> tuple[int, int, dict[str, tuple[Ints, Any]]] | None: ...
