"""The instances tab: pages of cases, one case in its image, and the marks on them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from posegauge._utils.arrays import Floats, Ints, Row, plain
from posegauge._utils.text import printable
from posegauge.dataset.preparation import prepare_truth
from posegauge.io.photos.photos import Photos
from posegauge.model.arguments import invalid
from posegauge.model.selection import in_split
from posegauge.output.spreadsheet import csv_text
from posegauge.viewer import records
from posegauge.viewer.cases import Cases
from posegauge.viewer.marks import Blamed, Marks
from posegauge.viewer.models import Model, labels_alone
from posegauge.viewer.pictures import reference
from posegauge.viewer.selection import SORTS, Filter, Selection

PAGE = 48
MARK_COLUMNS = (
    *("mark", "model", "image", "image_id", "individual", "category"),
    *("truth", "truth_id", "prediction", "outcome", "oks", "pixel_error"),
)


class Gallery:
    """``models`` are one or two; for labels alone, one without predictions."""

    def __init__(self, models: Sequence[Model], photos: Photos) -> None:
        self.models = {model.cases.letter: model for model in models}
        self.dataset, self.photos = models[0].cases.dataset, photos
        predictions = [model.cases.dataset.predictions for model in models]
        self.marks = Marks([self.dataset.truth, *(p for p in predictions if p is not None)])
        self.split = None if predictions[0] is None else predictions[0].origin.get("split")
        has = {
            "labels": True,
            "model": predictions[0] is not None,
            "oks": all(model.cases.diagnosed for model in models),
            "two models": len(models) == 2,
        }
        self.sorts = {name: sort for name, sort in SORTS.items() if has[sort.needs]}

    def page(self, wanted: Filter) -> Row:
        selection, order = self._selected(wanted)
        chosen, paging = paged(order, wanted.page)
        cases = [self._case(selection, case, whole=False) for case in chosen.tolist()]
        return {**paging, "items": cases, "counts": selection.counts()}

    def case(self, name: str, wanted: Filter) -> Row:
        """A case with all else in its image, and its neighbours among those that pass."""
        if name[:1] in self.models:
            wanted = replace(wanted, model=name[0])
        selection, order = self._selected(wanted)
        if (case := selection.cases.find(name)) is None:
            raise invalid("case", name, "one that these files have")
        place = neighbours(order, case, selection.cases.name)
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

    def mark(self, name: str, blamed: Collection[Blamed]) -> None:
        if not self._cases_named(name):
            raise invalid("case", name, "one that these files have")
        if not set(blamed) <= {"label", *self.models}:
            raise invalid("The mark", blamed, "on the label or on a model that is shown")
        self.marks.set(name, blamed)

    def marks_csv(self) -> bytes:
        return csv_text(MARK_COLUMNS, self._mark_rows()).encode("utf-8-sig")

    @cached_property
    def all_labels(self) -> Cases:
        """Cases that hold every label, also those outside a project's split."""
        if self.dataset.truth.in_split is None:
            return self.models["a"].cases
        return labels_alone(
            prepare_truth(in_split(self.dataset.truth, None), self.dataset.settings)
        ).cases

    def _cases_named(self, name: str) -> dict[str, tuple[Cases, int]]:
        """Find a case in each model, or else among the labels outside the split."""
        found = {key: (m.cases, m.cases.find(name)) for key, m in self.models.items()}
        if all(case is None for _, case in found.values()):
            found = {"a": (self.all_labels, self.all_labels.find(name))}
        return {key: (cases, case) for key, (cases, case) in found.items() if case is not None}

    def _selected(self, wanted: Filter) -> tuple[Selection, Ints]:
        letter, sort = wanted.model or max(self.models), wanted.sort or next(iter(self.sorts))
        for name, value, choices in (("model", letter, self.models), ("sort", sort, self.sorts)):
            if value not in choices:
                raise invalid(name, value, f"one of {', '.join(choices)}")
        other = next((m.cases for key, m in self.models.items() if key != letter), None)
        names = self._image_names if wanted.image else []
        marks = self.marks.by_case() if wanted.marked else {}
        selection = Selection(self.models[letter].cases, other, wanted, names, marks)
        return selection, selection.ordered(self.sorts[sort])

    def _case(self, selection: Selection, case: int, *, whole: bool) -> Row:
        cases, image = selection.cases, int(selection.cases.images[case])
        name, sides = cases.name(case), []
        for model in self.models.values():
            found = case if model.cases is cases else model.cases.find(name)
            side = records.side_of(model.cases, found)
            if whole:
                side["others"] = records.others_of(model.cases, image, found)
            elif found is not None and (name[0] != "t" or "swap" in side["kinds"]):
                # A swap, or a lone prediction, means little without the labels around it.
                side["others"] = records.labels_near(model.cases, found)
            sides.append(side)
        return {
            "name": name,
            "case": name,
            "skeleton": int(cases.categories[case]),
            "size": plain(cases.sizes[case]),
            "image": self.image(image),
            "label": records.label_of(cases, case),
            "sides": sides,
        }

    def _mark_rows(self) -> Iterator[Sequence[object]]:
        images = self.dataset.images
        for name, blamed in self.marks.by_case().items():
            having = self._cases_named(name)
            for who in blamed if having else ():
                letter = who if who in having else max(having)
                cases, case = having[letter]
                label, side = records.label_of(cases, case) or {}, records.side_of(cases, case)
                prediction, image = side["prediction"] or {}, int(cases.images[case])
                yield (
                    "label is wrong" if who == "label" else "model is wrong",
                    self.models[letter].name,
                    images.file_name(image),
                    images.id(image),
                    (label or prediction)["individual"],
                    cases.place(case)[0].category.name,
                    *(label.get("row"), label.get("id"), prediction.get("row")),
                    *(side["outcome"], side["oks"], side["pixel_error"]),
                )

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
    """An item's place from 1, its page, and the items on either side; None if it is not listed."""
    if (at := next(iter(np.flatnonzero(order == item).tolist()), None)) is None:
        return {"total": len(order), "position": None}
    return {
        "total": len(order),
        "position": at + 1,
        "page": at // PAGE + 1,
        "previous": name(int(order[at - 1])) if at else None,
        "next": name(int(order[at + 1])) if at + 1 < len(order) else None,
    }
