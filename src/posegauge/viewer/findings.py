"""The findings of ``audit``, each with its suspected correction."""

from __future__ import annotations

import msgspec
import numpy as np

from posegauge._utils.arrays import Ints, Row
from posegauge._utils.text import printable
from posegauge.analyses.audit.findings import KINDS
from posegauge.analyses.audit.result import Audit, bound_lines, summary_line
from posegauge.model.ids import as_ids, find_ids
from posegauge.model.inputs import record_row
from posegauge.model.keywords import for_the_reader
from posegauge.viewer import records
from posegauge.viewer.address import IN_THESE_FILES, AddressError, one_of
from posegauge.viewer.gallery import Gallery, neighbours, paged


class FindingFilter(msgspec.Struct, frozen=True):
    """The query of the tab's address. ``everything`` adds the findings that are no suspects."""

    kind: str | None = None
    everything: bool = False
    page: int = 1


class SuspectLabels:
    """A finding is named by its rank, from 1."""

    def __init__(self, audit: Audit, gallery: Gallery) -> None:
        self.audit, self._gallery = audit, gallery
        self._cases = gallery.models.all_labels
        dataset = self._cases.dataset
        self._kinds = np.array([finding["kind"] for finding in audit.findings], str)
        self._images = find_ids(as_ids([f["image"] for f in audit.findings]), dataset.images.ids)
        self._categories = {category.name: at for at, category in enumerate(dataset.categories)}

    def page(self, wanted: FindingFilter) -> Row:
        chosen, paging = paged(self._listed(wanted.kind, wanted.everything), wanted.page)
        notes = [*bound_lines(self.audit), *self.audit.notes]
        if (split := self._gallery.split) not in (None, "all"):
            notes.insert(0, f"All labels were examined, and not only the {split} frames.")
        return {
            **paging,
            "items": [self._finding(at) for at in chosen.tolist()],
            "kinds": {
                name: {"meaning": meaning, "count": len(self._listed(name, wanted.everything))}
                for name, meaning in KINDS.items()
            },
            "summary": summary_line(self.audit),
            "notes": [printable(for_the_reader(note)) for note in notes],
        }

    def finding(self, rank: str, wanted: FindingFilter) -> Row:
        if not (rank.isdecimal() and len(rank) < 19 and 1 <= int(rank) <= len(self._kinds)):
            raise AddressError("item", rank, IN_THESE_FILES)
        at, cases = int(rank) - 1, self._cases
        place = neighbours(self._listed(wanted.kind, wanted.everything), at, lambda n: str(n + 1))
        finding = self._finding(at)
        name = finding["case"]
        labels = records.others_in_image(cases, self._images[at], name and cases.find(name))[
            "labels"
        ]
        return {
            **finding,
            **place,
            "others": {"labels": labels, "predictions": []},
            "marks": self._gallery.marks.drafts(name) if name else {},
        }

    def _listed(self, kind: str | None, everything: bool) -> Ints:
        kinds = self._kinds if everything else self._kinds[: len(self.audit.suspects)]
        if one_of("kind", kind, KINDS) is None:
            return np.arange(len(kinds))
        return np.flatnonzero(kinds == kind)

    def _finding(self, at: int) -> Row:
        finding = self.audit.findings[at]
        skeleton, number = self._categories[finding["category"]], finding["truth"]
        truth = self._cases.dataset.truth
        row = None if number is None else record_row(truth, number, finding["image"])
        names = self._cases.dataset.categories[skeleton].skeleton.keypoints
        case = None if row is None else self._cases.find(f"t{row}")
        label = None if case is None else records.case_label(self._cases, case)
        concerned = set(finding["keypoints"]) if finding["kind"] != "duplicate" and label else ()
        return {
            "name": str(at + 1),
            "case": label and label["case"],
            "skeleton": self._cases.first_skeleton + skeleton,
            "image": self._gallery.image(int(self._images[at])),
            "label": label,
            "correction": finding["suggested"]
            and {"skeleton": self._cases.first_skeleton + skeleton, "points": finding["suggested"]},
            "keypoints": [at for at, name in enumerate(names) if name in concerned],
            "kind": finding["kind"],
            "score": finding["score"],
            "suspect": at < len(self.audit.suspects),
            "reason": printable(finding["reason"]),
        }
