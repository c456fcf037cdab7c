"""From a case to a mark that stands by itself, and from a stored mark back to its case."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from posegauge.viewer.marks.identity import ImageIndex, LabelIndex, ModelIndex
from posegauge.viewer.marks.storage import VERSION, Mark
from posegauge.viewer.models import Models


class FoundMark(NamedTuple):
    """A mark on these labels, with its image, its case's name and its model's letter.

    Each is None if these files do not have it. ``changed`` says that the label has other points
    than when it was marked.
    """

    mark: Mark
    image: int | None = None
    case: str | None = None
    letter: str | None = None
    changed: bool = False

    @property
    def blamed(self) -> str | None:
        return "label" if self.mark.wrong == "label" else self.letter


class CaseIndex:
    """A case is blamed on the "label", or on the model "a" or "b"."""

    def __init__(self, models: Models) -> None:
        self._models = models

    def drafts(self, name: str) -> dict[str, Mark]:
        """Give each mark that a case can get, by whom it blames."""
        models, having = self._models, self._models.cases_named(name)
        cases = models.all_labels if name.startswith("t") else having[name[0]][0]
        if (case := cases.find(name)) is None:
            return {}
        image = int(cases.images[case])
        label = self._labels.describe(image, int(name[1:])) if name.startswith("t") else None
        described = {
            letter: self._predictions[letter].describe(image, int(own.pose_rows[at]))
            for letter, (own, at) in having.items()
            if letter in self._predictions
        }
        place = self._images.name(image), self._labels.file, label
        return {
            "label": Mark(VERSION, "label", *place, described.get(name[0])),
            **{key: Mark(VERSION, "model", *place, model) for key, model in described.items()},
        }

    def find(self, mark: Mark) -> FoundMark | None:
        """Find what a mark is on; None for a mark on another data set."""
        file, image = mark.labels, self._images.find(mark.image)
        if image is not None:
            found = self._in_image(mark, image, renamed=False)
            return found if found.case or self._labels.is_version_of(file) else None
        image = self._images.with_id(mark.image)
        if image is not None and (found := self._in_image(mark, image, renamed=True)).case:
            return found
        # In a file of its own, a subset of the images has removed nothing.
        same_file = file.path is not None and file.path == self._labels.file.path
        return FoundMark(mark) if same_file and self._labels.is_version_of(file) else None

    def _in_image(self, mark: Mark, image: int, *, renamed: bool) -> FoundMark:
        """In an image that has only its id in common, only the very same points count."""
        found = FoundMark(mark, image, letter=self._letter(mark, image))
        if mark.label is not None:
            if label := self._labels.find(image, mark.label, None if renamed else mark.labels):
                return found._replace(case=f"t{label.row}", changed=label.changed)
        elif found.letter and mark.model:
            cases = self._models[found.letter].cases
            row = self._predictions[found.letter].find(image, mark.model)
            if row is not None and (case := cases.find(f"{found.letter}{row}")) is not None:
                return found._replace(case=cases.name(case))
        return found

    def _letter(self, mark: Mark, image: int) -> str | None:
        if (model := mark.model) is None:
            return None
        same = [key for key, index in self._predictions.items() if index.is_same(image, model)]
        # Two files may hold the same predictions.
        same.sort(key=lambda key: self._predictions[key].origin != model.origin)
        return next(iter(same), None)

    @cached_property
    def _images(self) -> ImageIndex:
        return ImageIndex(self._models.dataset.images)

    @cached_property
    def _labels(self) -> LabelIndex:
        return LabelIndex(self._models.all_labels, self._images)

    @cached_property
    def _predictions(self) -> dict[str, ModelIndex]:
        return {model.cases.letter: ModelIndex(model) for model in self._models.with_predictions}
