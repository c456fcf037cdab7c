"""Which frames a shuffle was trained on, from its Documentation_data pickle."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from posegauge._utils.text import counted
from posegauge.io.formats.pickles import read_pickle, unpacked
from posegauge.io.projects.project import Split
from posegauge.io.source import Source
from posegauge.model.file_names import path_parts
from posegauge.model.ids import Id
from posegauge.model.problems import Problem


class Division(NamedTuple):
    frames: dict[Split, set[Id]]
    warnings: tuple[Problem, ...] = ()


def read_division(
    path: Path, orders: Sequence[Sequence[Id]], labelled: set[Id], scored: set[Id]
) -> Division:
    """Divide the labelled frames into splits, whether or not they are among the ``scored`` ones.

    ``orders`` are the lists that the rows may be counted in.

    A later shuffle rewrites the iteration's labels, which moves the rows if frames were added.
    So the rows are held against the names of the training frames, which the pickle has too.

    Raises:
        ValueError: with the reason, if the split cannot be known.
    """
    names, train, test = _read(path)
    fitting = [
        rows
        for rows in sorted(orders, key=lambda rows: len(rows) != len({*train, *test}))
        if max(train + test) < len(rows) and names <= {_ending(rows[row]) for row in train}
    ]
    if fitting:
        trained, tested = ({fitting[0][row] for row in part} & labelled for part in (train, test))
        warnings = _left_over(path, len(scored - trained - tested))
        rivals = [r for r in fitting[1:] if len(r) == len(fitting[0]) and list(r) == as_merged(r)]
        if any({rows[row] for row in test} & labelled != tested for rows in rivals):
            return Division({"all": scored}, (_in_doubt(path),))
        return _division(trained, tested, warnings)
    message = (
        f"The row numbers in {path} no longer fit the labels, which were rewritten since. Its "
        "training frames are found by name instead, and all others count as test frames. "
        "DeepLabCut's own figures for this shuffle may mix the two."
    )
    trained = {frame for frame in scored if _ending(frame) in names}
    tested = scored - trained if trained else set()
    return _division(trained, tested, (Problem("split-outdated", message),))


def training_sizes(path: Path) -> dict[str, tuple[int, int]]:
    """Give the width and height of the training frames by video, where they all have the same."""
    sizes = defaultdict(set)
    try:
        with Source(path).open() as file:
            for record in read_pickle(file)[0]:
                _, height, width = map(int, map(unpacked, unpacked(record["size"])))
                sizes[_ending(_name(record["image"])).partition("/")[0]].add((width, height))
    except (ValueError, TypeError, LookupError):
        return {}
    return {video: found.pop() for video, found in sizes.items() if len(found) == 1}


def as_merged(frames: Sequence[Id]) -> list[Id]:
    """The order in which DeepLabCut writes a training set's labels."""
    return sorted(frames, key=lambda name: str(name).split("/"))


def _division(trained: set[Id], tested: set[Id], warnings: tuple[Problem, ...]) -> Division:
    if not trained and not tested:
        raise ValueError("it is for other frames than the labels have")
    frames: dict[Split, set[Id]] = {"train": trained, "test": tested}
    return Division({split: found for split, found in frames.items() if found}, warnings)


def _in_doubt(path: Path) -> Problem:
    message = (
        f"{path} gives the split by row numbers only, and the labels and the predictions list "
        "their frames in different orders. So the test frames cannot be told, and all frames are "
        "scored together. Restore the labels' order, or evaluate a new shuffle."
    )
    return Problem("split-in-doubt", message)


def _left_over(path: Path, count: int) -> tuple[Problem, ...]:
    message = (
        f"{path} puts {counted(count, 'labelled frame')} in neither the training nor the test "
        "set, so they are not scored. If they were labelled later, make a new shuffle."
    )
    return (Problem("split-incomplete", message, count=count),) if count else ()


def _read(path: Path) -> tuple[set[str], list[int], list[int]]:
    with Source(path).open() as file:
        content = read_pickle(file)
    if not isinstance(content, list | tuple) or len(content) < 3:
        raise ValueError("it holds no list of training and test frames")
    train, test = _positions(content[1]), _positions(content[2])
    if not train + test:
        raise ValueError("it names no frames")
    records = content[0] if isinstance(content[0], list) else []
    names = [_name(record.get("image")) for record in records if isinstance(record, dict)]
    return {_ending(name) for name in names if name}, train, test


def _positions(value: Any) -> list[int]:
    """Read row numbers, without the -1 that pads a split to its stated fraction."""
    items = unpacked(value)
    numbers = [unpacked(item) for item in (items if isinstance(items, list | tuple) else [None])]
    if not all(isinstance(n, int) or (isinstance(n, float) and n.is_integer()) for n in numbers):
        raise ValueError("its training and test frames are not row numbers")
    return [int(number) for number in numbers if number >= 0]


def _name(image: Any) -> str:
    """A path, or since version 2.2 its parts."""
    parts = image if isinstance(image, list | tuple) else [image]
    return "/".join(parts) if all(isinstance(part, str) for part in parts) else ""


def _ending(name: Id) -> str:
    """The video's folder and the image."""
    return "/".join(path_parts(str(name))[-2:])
