"""The findings of ``audit``, each with its suspected correction."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Ints, Row
from posegauge._utils.text import printable
from posegauge.analyses.audit.findings import KINDS
from posegauge.analyses.audit.result import Audit, bound_lines, summary_line
from posegauge.model.arguments import invalid
from posegauge.model.ids import as_ids, find_ids
from posegauge.model.inputs import record_row
from posegauge.viewer import records
from posegauge.viewer.gallery import Gallery, neighbours, paged


class Findings:
    """A finding is named by its rank, from 1. ``everything`` adds those that are no suspects."""

    def __init__(self, audit: Audit, gallery: Gallery) -> None:
        self.audit, self._gallery = audit, gallery
        self._cases = gallery.all_labels
        dataset = gallery.dataset
        self._kinds = np.array([finding["kind"] for finding in audit.findings], str)
        self._images = find_ids(as_ids([f["image"] for f in audit.findings]), dataset.images.ids)
        self._categories = {category.name: at for at, category in enumerate(dataset.categories)}

    def page(self, kind: str | None, everything: bool, page: int) -> Row:
        chosen, paging = paged(self._listed(kind, everything), page)
        notes = [*bound_lines(self.audit), *self.audit.notes]
        if (split := self._gallery.split) not in (None, "all"):
            notes.insert(0, f"All labels were examined, and not only the {split} frames.")
        return {
            **paging,
            "items": [self._finding(at) for at in chosen.tolist()],
            "kinds": {
                name: {"meaning": meaning, "count": len(self._listed(name, everything))}
                for name, meaning in KINDS.items()
            },
            "summary": summary_line(self.audit),
            "notes": list(map(printable, notes)),
        }

    def finding(self, rank: int, kind: str | None, everything: bool) -> Row:
        if not 1 <= rank <= len(self.audit.findings):
            raise invalid("The finding", rank, f"from 1 to {len(self.audit.findings):,}")
        place = neighbours(self._listed(kind, everything), rank - 1, lambda at: str(at + 1))
        finding, cases = self._finding(rank - 1), self._cases
        case = finding["case"] and cases.find(finding["case"])
        labels = records.others_of(cases, self._images[rank - 1], case)["labels"]
        return {**finding, **place, "others": {"labels": labels, "predictions": []}}

    def _listed(self, kind: str | None, everything: bool) -> Ints:
        kinds = self._kinds if everything else self._kinds[: len(self.audit.suspects)]
        return np.arange(len(kinds)) if kind is None else np.flatnonzero(kinds == kind)

    def _finding(self, at: int) -> Row:
        finding = self.audit.findings[at]
        skeleton, number = self._categories[finding["category"]], finding["truth"]
        truth = self._gallery.dataset.truth
        row = None if number is None else record_row(truth, number, finding["image"])
        names = self._gallery.dataset.categories[skeleton].skeleton.keypoints
        case = None if row is None else self._cases.find(f"t{row}")
        label = None if case is None else records.label_of(self._cases, case)
        concerned = set(finding["keypoints"]) if finding["kind"] != "duplicate" and label else ()
        return {
            "name": str(at + 1),
            "case": label and label["case"],
            "skeleton": skeleton,
            "image": self._gallery.image(int(self._images[at])),
            "label": label,
            "correction": finding["suggested"]
            and {"skeleton": skeleton, "points": finding["suggested"]},
            "keypoints": [at for at, name in enumerate(names) if name in concerned],
            "kind": finding["kind"],
            "score": finding["score"],
            "suspect": at < len(self.audit.suspects),
            "reason": printable(finding["reason"]),
        }
