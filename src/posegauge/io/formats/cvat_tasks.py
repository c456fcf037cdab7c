"""Which image, or which frame of which video, a shape of a CVAT export is on."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from posegauge._utils.text import quoted
from posegauge.io.formats import labelling
from posegauge.io.formats.pose_table import Picture, frame, picture
from posegauge.io.source import Source
from posegauge.model.ids import as_id

_FRAME = re.compile(r"frame_(\d{1,18})(\.\w+)?")


class _Task(NamedTuple):
    name: str
    # Without its folder and ending; empty for a task of images.
    video: str
    fields: dict[str, Any]
    # What the export adds to the numbers of its frames, and the numbers that its video has.
    offset: int = 0
    frames: range | None = None


class Tasks:
    """The tasks of a project, or the one task or job that was exported."""

    def __init__(self, root: Any, source: Source) -> None:
        self._source = source
        self._tasks = dict(_project_tasks(root.findall("meta/project/tasks/task"), source))
        self._only = _Task(
            root.findtext("meta/task/name") or "",
            _stem(root.findtext("meta/*/source") or root.findtext("meta/source")),
            next(map(_size, root.iterfind("meta//original_size")), {}),
        )
        if len(self._tasks) == 1:
            (self._only,) = self._tasks.values()

    def images(self, elements: Sequence[Any]) -> Iterator[Picture]:
        """Name the images of an export "for images", where a video's are frame_000000 and so on."""
        uses = Counter(element.get("name") for element in elements)
        for element in elements:
            name, task_id = element.get("name", ""), element.get("task_id")
            fields = _size(element) | _subset(element.get("subset"))
            if self._tasks.get(task_id, self._only).video and (found := _FRAME.fullmatch(name)):
                yield self.frame(task_id, int(found[1]), **fields)
            elif uses[name] > 1 and task_id:
                yield picture(f"task {task_id}/{name}", **fields)
            else:
                yield picture(name, **fields)

    def frame(self, task_id: str | None, number: int, **fields: Any) -> Picture:
        task = self._tasks.get(task_id, self._only)
        if task.frames is not None and number - task.offset in task.frames:
            number -= task.offset
        elif task.frames is not None and number not in task.frames:
            raise self._source.refusal(
                "structure-invalid",
                f"frame {number} is not among those of its task {quoted(task.name)}. Export that "
                "task by itself.",
            )
        return frame(task.video or task.name, number, **(task.fields | fields))

    def check_listed(self, task_ids: Iterable[str | None]) -> None:
        if len(used := set(task_ids)) > 1 and not used <= self._tasks.keys():
            raise self._source.refusal(
                "structure-invalid",
                "it holds the videos of several tasks, whose frames are numbered through, and does "
                "not list those tasks. Export each task by itself.",
            )


def _project_tasks(elements: Sequence[Any], source: Source) -> Iterator[tuple[str | None, _Task]]:
    """A project numbers its frames through the tasks of each subset, skipped frames included."""
    tasks: dict[str | None, _Task] = {}
    offsets: Counter[str | None] = Counter()
    for element in elements:
        task_id, subset = element.findtext("id"), element.findtext("subset")
        start, size = (
            int(labelling.number(element.findtext(key) or 0, f"a task's {key}", source))
            for key in ("start_frame", "size")
        )
        step = re.search(r"step\s*=\s*([1-9]\d{0,8})", element.findtext("frame_filter") or "")
        end = start + size * (int(step[1]) if step else 1)
        tasks[task_id] = _Task(
            element.findtext("name") or f"task {task_id}",
            _stem(element.findtext("source")),
            next(map(_size, element.iterfind("original_size")), {}) | _subset(subset),
            offsets[subset],
            range(start, end) if size else None,
        )
        offsets[subset] += end
    # Tasks may be stretches of one video. Where they overlap, they are two videos of one name.
    twice = {
        a.video or a.name
        for a, b in combinations(tasks.values(), 2)
        if (a.video or a.name) == (b.video or b.name) and _overlap(a.frames, b.frames)
    }
    for task_id, task in tasks.items():
        if (task.video or task.name) in twice:
            video = task.video and f"task {task_id}/{task.video}"
            task = task._replace(name=f"task {task_id}/{task.name}", video=video)
        yield task_id, task


def _overlap(one: range | None, other: range | None) -> bool:
    return one is None or other is None or max(one.start, other.start) < min(one.stop, other.stop)


def _stem(file: str | None) -> str:
    return PurePosixPath((file or "").replace("\\", "/")).stem


def _subset(name: str | None) -> dict[str, Any]:
    return {"subset": name} if name else {}


def _size(element: Any) -> dict[str, Any]:
    sides = {side: element.get(side) or element.findtext(side) for side in ("width", "height")}
    return {side: as_id(value) for side, value in sides.items() if value}
