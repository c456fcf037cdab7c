"""The result of ``audit``."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.output import PathLike, write_whole
from posegauge._utils.spreadsheet import csv_text
from posegauge.auditing.findings import KINDS, SUSPECT
from posegauge.formats.destination import protect_inputs
from posegauge.model.arguments import whole_number
from posegauge.model.document import Document
from posegauge.model.problems import Problem

_COLUMNS = (
    *("score", "kind", "file_name", "video", "frame", "individual", "annotation_id", "category"),
    *("keypoints", "reason", "image", "truth"),
)


class Audit(Document):
    """The annotations of a ground truth, likeliest to be mislabelled first.

    Attributes:
        findings: a dict for each annotation that could be scored, and each instance that seems
            to lack one. ``truth`` is the position in the source, from 0, and None for the kind
            "missing". ``score`` runs from 0 to 1; it ranks, and is no probability. ``kind``,
            ``keypoints`` and ``reason`` say what would be wrong; ``image``, ``file_name``,
            ``video``, ``frame``, ``individual``, ``annotation_id`` and ``category`` say where.
            ``points`` is the label and ``suggested`` its suspected correction, each K pairs of x
            and y with None where there is no point. A duplicate's ``suggested`` is the pose of
            its twin, ``other_truth``; what is impossible has none.
        suspects: the findings with a score of at least 0.5.
        counts: of the ``annotations`` with a labelled keypoint, those ``scored``, the
            ``suspects``, and the suspects ``by_kind``.
        ap_bounds: for each model its ``name``, ``AP``, ``AP_ignoring_suspects`` and the
            ``change``. That bounds what these labels cost, and is no score to report.
        notes: sentences on what could not be looked for, and why.

    Example:
        >>> import posegauge
        >>> found = posegauge.audit("gt.json")
        >>> found.findings[0]["kind"]
        'mirrored'
        >>> found.save("suspects.csv", top=50)
    """

    def __init__(
        self,
        *,
        findings: list[Row],
        annotations: int,
        ap_bounds: list[Row],
        notes: Iterable[str],
        inputs: Iterable[Path | None],
        settings: dict[str, Any],
        warnings: Iterable[Problem],
    ) -> None:
        super().__init__(settings, warnings)
        self.findings, self.ap_bounds = findings, ap_bounds
        self.notes, self._inputs = list(dict.fromkeys(notes)), tuple(inputs)
        self.suspects = [finding for finding in findings if finding["score"] >= SUSPECT]
        kinds = [suspect["kind"] for suspect in self.suspects]
        self.counts: Row = {
            "annotations": annotations,
            "scored": sum(finding["truth"] is not None for finding in findings),
            "suspects": len(kinds),
            "by_kind": {kind: kinds.count(kind) for kind in KINDS},
        }

    def to_dict(self, *, top: int | None = None) -> dict[str, Any]:
        """The document that ``--json`` prints, with all findings or the first ``top``."""
        document = self._document(counts=self.counts, ap_bounds=self.ap_bounds, notes=self.notes)
        return {**document, "findings": [dict(finding) for finding in self._first(top)]}

    def to_csv(self, *, top: int | None = None) -> str:
        """The findings, or the first ``top``, as the text of a CSV file, without the poses."""
        rows = (
            {**row, "score": round(row["score"], 4), "keypoints": "; ".join(row["keypoints"])}
            for row in self._first(top)
        )
        cells = ([rank, *(row[name] for name in _COLUMNS)] for rank, row in enumerate(rows, 1))
        return csv_text(("rank", *_COLUMNS), cells)

    def save(self, path: PathLike, *, top: int | None = None) -> None:
        """Write ``to_csv`` to a file, which must not be one of those audited."""
        protect_inputs(path, self._inputs)
        write_whole(path, self.to_csv(top=top).encode("utf-8-sig"))

    def _first(self, top: int | None) -> list[Row]:
        return self.findings[: whole_number("top", top, len(self.findings), 0)]

    def __str__(self) -> str:
        from posegauge.auditing.display import audit_text

        return audit_text(self)
