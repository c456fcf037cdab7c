from collections.abc import Sequence

from posegauge._utils.arrays import Floats, Ints

class Scanner:
    def __init__(self, numeric: Sequence[str], noted: Sequence[str]) -> None: ...
    def scan(
        self, text: bytes | memoryview, start: int
    ) -> tuple[int, int, dict[str, tuple[Ints | int, Floats]]] | None: ...
