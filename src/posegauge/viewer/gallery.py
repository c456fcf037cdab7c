"""The instances tab: pages of cases, one case in its image, and the marks on them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from posegauge._utils.arrays import Floats, Ints, Row, plain
from posegauge._utils.text import printable
from posegauge.io.photos.photos import Photos
from posegauge.viewer import records
from posegauge.viewer.address import IN_THESE_FILES, AddressError, one_of
from posegauge.viewer.marks.marking import Marks
from posegauge.viewer.models import Models
from posegauge.viewer.pictures import reference
from posegauge.viewer.selection import SORTS, CaseFilter, CaseSelection

PAGE = 48


class Gallery:
    def __init__(self, models: Models, photos: Photos) -> None:
        self.models, self.dataset, self.photos = models, models.dataset, photos
        self.marks = Marks(models)
        predictions = self.dataset.predictions
        self.split = None if predictions is None else predictions.origin.get("split")
        has = {
            "labels": True,
            "model": predictions is not None,
            "oks": all(model.cases.diagnosed for model in models.values()),
            "two models": len(models) == 2,
        }
        self.sorts = {name: sort for name, sort in SORTS.items() if has[sort.needs]}

    def page(self, wanted: CaseFilter) -> Row:
        selection = self._selected(wanted)
        chosen, paging = paged(selection.ordered(), wanted.page)
        cases = [self._case(selection, case, whole=False) for case in chosen.tolist()]
        return {**paging, "items": cases, "counts": selection.counts()}

    def case(self, name: str, wanted: CaseFilter) -> Row:
        """Give a case with all else in its image, and its neighbours among those that pass."""
        if name[:1] in self.models:
            wanted = replace(wanted, model=name[0])
        selection = self._selected(wanted)
        if (case := selection.cases.find(name)) is None:
            raise AddressError("item", name, IN_THESE_FILES)
        place = neighbours(selection.ordered(), case, selection.cases.name)
        return {**self._case(selection, case, whole=True), **place}

    def image(self, image: int) -> Row:
        width, height = plain(self._image_sizes[image])
        return {
            "name": printable(records.image_name(self.dataset.images, image)),
            "id": records.text_at(self.dataset.images.ids, image),
            "width": width,
            "height": height,
            **reference(f"pictures/{image}", partial(self.photos.locate, image)),
        }

    def _selected(self, wanted: CaseFilter) -> CaseSelection:
        letter = one_of("model", wanted.model, self.models) or max(self.models)
        sort = self.sorts[one_of("sort", wanted.sort, self.sorts) or next(iter(self.sorts))]
        other = next((m.cases for key, m in self.models.items() if key != letter), None)
        names = self._image_names if wanted.image else []
        marks = self.marks.by_case() if wanted.marked else {}
        return CaseSelection(self.models[letter].cases, other, wanted, sort, names, marks)

    def _case(self, selection: CaseSelection, case: int, *, whole: bool) -> Row:
        cases, image = selection.cases, int(selection.cases.images[case])
        name, sides = cases.name(case), []
        having = self.models.cases_named(name)
        for letter, model in self.models.items():
            found = having[letter][1] if letter in having else None
            side = records.model_side(model.cases, found)
            if whole:
                side["others"] = records.others_in_image(model.cases, image, found)
            elif found is not None and (name[0] != "t" or "swap" in side["kinds"]):
                # A swap, or a lone prediction, means little without the labels around it.
                side["others"] = records.labels_near(model.cases, found)
            sides.append(side)
        return {
            "name": name,
            "case": name,
            "skeleton": cases.skeleton(case),
            "size": plain(cases.sizes[case]),
            "image": self.image(image),
            "label": records.case_label(cases, case),
            "sides": sides,
            "sorted_by": selection.sorted_by(case),
            "marks": self.marks.drafts(name) if whole else {},
        }

    @cached_property
    def _image_sizes(self) -> Floats:
        return self.dataset.images.sizes()

    @cached_property
    def _image_names(self) -> list[str]:
        images = self.dataset.images
        names = (records.image_name(images, image) for image in range(len(images)))
        return [name.replace("\\", "/").casefold() for name in names]


def paged(order: Ints, page: int) -> tuple[Ints, Row]:
    pages = max(-(-len(order) // PAGE), 1)
    page = min(max(page, 1), pages)
    return order[(page - 1) * PAGE :][:PAGE], {"total": len(order), "page": page, "pages": pages}


def neighbours(order: Ints, item: int, name: Callable[[int], str]) -> Row:
    """Give an item's place from 1, its page and its neighbours; no place if it is not listed."""
    if (at := next(iter(np.flatnonzero(order == item).tolist()), None)) is None:
        return {"total": len(order), "position": None}
    return {
        "total": len(order),
        "position": at + 1,
        "page": at // PAGE + 1,
        "previous": name(int(order[at - 1])) if at else None,
        "next": name(int(order[at + 1])) if at + 1 < len(order) else None,
    }
