"""The marks on the files that a viewer shows: setting them, listing them and their download."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import printable
from posegauge.output.spreadsheet import render_csv
from posegauge.viewer import records
from posegauge.viewer.marks.finding import CaseIndex, FoundMark
from posegauge.viewer.marks.storage import Mark, MarkFolder, file_name
from posegauge.viewer.marks.version_1 import migrate
from posegauge.viewer.models import Models

COLUMNS = (
    *("mark", "model", "image", "image_id", "individual", "category"),
    *("truth", "truth_id", "prediction", "outcome", "oks", "pixel_error"),
)


class Marks:
    """The marks on these files. Each use reads the folder, so that all viewers agree."""

    def __init__(self, models: Models) -> None:
        self._models, self._index, self._folder = models, CaseIndex(models), MarkFolder()
        self._found: dict[str, FoundMark | None] = {}
        self._lock = threading.RLock()
        # This cannot wait for the page: once a label is mended, they cannot be found.
        self._unsaved, self._problems = migrate(models, self._folder)

    def drafts(self, name: str) -> dict[str, Mark]:
        """Give each mark that a case can get, for "label" and for the letters of its models.

        The page sends one back to set it. It says in full what it is on, so it lands there even
        if the viewer has since been restarted on other files.
        """
        with self._lock:
            return self._index.drafts(name)

    def add(self, mark: Mark) -> None:
        with self._lock:
            self._folder.add(mark)
            self._remove(self._files_saying(mark) - {file_name(mark)})

    def remove(self, mark: Mark) -> None:
        with self._lock:
            self._remove(self._files_saying(mark))

    def by_case(self) -> dict[str, list[str]]:
        """Give whom each marked case is blamed on."""
        return self._by_case(self._distinct())

    def summary(self) -> Row:
        """Give what the page needs. ``count`` includes the marks that only the download has."""
        with self._lock:
            marks = self._distinct()
            return {
                "cases": self._by_case(marks),
                "changed": [found.case for found in marks if found.changed],
                "count": len(marks),
                "problems": list(map(printable, [*self._problems, *self._folder.unreadable])),
            }

    def to_csv(self) -> bytes:
        return render_csv(list(map(self._csv_row, self._distinct())), COLUMNS).encode("utf-8-sig")

    def _on_these_labels(self) -> dict[str, FoundMark]:
        with self._lock:
            marks = self._unsaved | self._folder.marks()
            for file in marks.keys() - self._found.keys():
                self._found[file] = self._index.find(marks[file])
            return {file: found for file in marks if (found := self._found[file])}

    def _distinct(self) -> list[FoundMark]:
        """Keep one of the marks that say the same, as those made on two versions of a file do."""
        distinct: dict[object, FoundMark] = {}
        for file, found in self._on_these_labels().items():
            shown = found.case and found.blamed
            distinct.setdefault((found.case, found.blamed) if shown else file, found)
        return list(distinct.values())

    def _files_saying(self, mark: Mark) -> set[str]:
        wanted = self._index.find(mark)
        names = self._case_names(wanted) if wanted and wanted.blamed else []
        return {file_name(mark)} | {
            file
            for file, found in self._on_these_labels().items()
            if wanted and found.blamed == wanted.blamed and found.case in names
        }

    def _remove(self, files: set[str]) -> None:
        for file in files:
            self._folder.remove(file)
            self._unsaved.pop(file, None)

    def _by_case(self, marks: Sequence[FoundMark]) -> dict[str, list[str]]:
        blamed: dict[str, list[str]] = {}
        for found in marks:
            for name in self._case_names(found):
                if found.blamed and found.blamed not in blamed.get(name, ()):
                    blamed.setdefault(name, []).append(found.blamed)
        return blamed

    def _case_names(self, found: FoundMark) -> list[str]:
        """Give the names of a mark's case: a false positive of both models has two."""
        if found.case is None:
            return []
        having = self._models.cases_named(found.case).values()
        return list(dict.fromkeys([found.case, *(cases.name(case) for cases, case in having)]))

    def _csv_row(self, found: FoundMark) -> Row:
        mark, images = found.mark, self._models.dataset.images
        row: Row = {"mark": f"{mark.wrong} is wrong"}
        if found.image is None:
            row |= {"image": mark.image.file_name, "image_id": mark.image.id}
        else:
            row |= {"image": images.file_name(found.image), "image_id": images.id(found.image)}
        having = self._models.cases_named(found.case) if found.case else {}
        letter = found.letter if mark.model else max(having, default=None)
        if letter in having:
            return row | {"model": self._models[letter].name} | records.case_cells(*having[letter])
        labels = self._models.all_labels
        if found.case and (case := labels.find(found.case)) is not None:
            row |= records.case_cells(labels, case)
        if mark.model:
            row |= {"model": mark.model.name, "prediction": mark.model.record}
            row |= {"outcome": "not shown"}
        if mark.label and not found.case:
            label = mark.label.in_image[mark.label.place]
            row |= {"individual": label.individual, "category": label.category}
            row |= {"outcome": "label removed"}
        return row
