"""The result of ``audit``."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.files import PathLike
from posegauge._utils.text import ap_text, counted
from posegauge.analyses.audit.findings import KINDS, SUSPECT, Finding
from posegauge.analyses.result import Result
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.wording import departure_note
from posegauge.model.arguments import whole_number
from posegauge.model.frames import is_made_up
from posegauge.model.problems import Problem
from posegauge.output.blocks import Block, Details, Lines, Table
from posegauge.output.paths import distinct_names
from posegauge.output.spreadsheet import render_csv

_SHOWN, _SHOWN_IN_DETAIL = 6, 30
_COLUMNS = (
    *("score", "kind", "file_name", "video", "frame", "individual", "annotation_id", "category"),
    *("keypoints", "reason", "image", "truth", "source"),
)


class Audit(Result):
    """The annotations of a ground truth, likeliest to be mislabelled first.

    Attributes:
        findings: a dict for each annotation that could be scored, and each instance that seems
            to lack one. ``truth`` is the position in the file ``source``, from 0, and None for the
            kind "missing". ``score`` runs from 0 to 1; it ranks, and is no probability. ``kind``,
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

    title = "Suspected label faults"

    def __init__(
        self,
        *,
        ranked: list[Finding],
        labels: Dataset,
        annotations: int,
        ap_bounds: list[Row],
        notes: Iterable[str],
        datasets: Sequence[Dataset],
        settings: dict[str, Any],
        warnings: Iterable[Problem],
    ) -> None:
        super().__init__(datasets, settings, warnings)
        self._ranked, self._labels, self.ap_bounds = ranked, labels, ap_bounds
        self.notes = list(dict.fromkeys(notes))
        # How many findings are shown and saved unasked, as the command has it with --top.
        self.top: int | None = None
        kinds = [finding.kind for finding in ranked if finding.score >= SUSPECT]
        self.counts: Row = {
            "annotations": annotations,
            "scored": sum(finding.truth is not None for finding in ranked),
            "suspects": len(kinds),
            "by_kind": {kind: kinds.count(kind) for kind in KINDS},
        }

    @cached_property
    def findings(self) -> list[Row]:
        return self._rows(len(self._ranked))

    @cached_property
    def suspects(self) -> list[Row]:
        return self._rows(self.counts["suspects"])

    def to_dict(self, *, top: int | None = None) -> dict[str, Any]:
        """The document that ``--json`` prints, with all findings or the first ``top``."""
        document = self._document(counts=self.counts, ap_bounds=self.ap_bounds, notes=self.notes)
        return {**document, "findings": self._first(top)}

    def to_csv(self, *, top: int | None = None) -> str:
        """The findings, or the first ``top``, as the text of a CSV file, without the poses."""
        return render_csv(self._with_top(top).records(), self.record_columns())

    def save(self, path: PathLike, *, top: int | None = None) -> None:
        """Write the findings, or the first ``top``, as .csv, .json, .md, .tex, .html or .pdf."""
        Result.save(self._with_top(top), path)

    def _shown_rows(self) -> list[Row]:
        return self._rows(min(self.counts["suspects"], _SHOWN) if self.top is None else self.top)

    def next_step(self) -> str:
        if not self._ranked:
            return "'posegauge view' draws the labels, so that you can look through them."
        return _next_step(self.counts["suspects"], len(self._shown_rows()))

    def blocks(self) -> list[Block]:
        suspects = self.counts["suspects"]
        shown = self._shown_rows()
        following = self._rows(_SHOWN_IN_DETAIL)[len(shown) :] if self.top is None else []
        weak = f"Scores under {SUSPECT} are no suspects, only the next in line."
        return [
            Lines("verdict", [summary_line(self)]),
            *_finding_table(shown, 1, weak if len(shown) > suspects else ""),
            Details(_finding_table(following, len(shown) + 1, weak)),
            Lines("findings", bound_lines(self)),
            Lines("notes", self.notes),
        ]

    def records(self) -> list[Row]:
        return [
            {
                **row,
                "rank": rank,
                "score": round(row["score"], 4),
                "keypoints": "; ".join(row["keypoints"]),
            }
            for rank, row in enumerate(self._first(None), 1)
        ]

    def record_columns(self) -> Sequence[str]:
        return "rank", *_COLUMNS

    def _with_top(self, top: int | None) -> Audit:
        shown = copy.copy(self)
        shown.top = self.top if top is None else whole_number("top", top, 0, 0)
        return shown

    def _first(self, top: int | None) -> list[Row]:
        return self._rows(
            whole_number("top", self.top if top is None else top, len(self._ranked), 0)
        )

    def _rows(self, count: int) -> list[Row]:
        """Spell out only the findings that are asked for: all take as long as finding them."""
        return [finding.row(self._labels) for finding in self._ranked[:count]]


def _next_step(suspects: int, shown: int) -> str:
    if not suspects:
        return "--top 20 lists the least usual labels all the same."
    rest = f", and -o FILE.csv lists all {suspects:,}" if suspects > shown else ""
    return f"look before you change a label. 'posegauge view' draws them{rest}."


def summary_line(audit: Audit) -> str:
    counts = audit.counts
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts["by_kind"].items() if count)
    among = f"among {counted(counts['annotations'], 'annotation')} with keypoints"
    line = (
        f"{counted(counts['suspects'], 'suspect')} {among}: {kinds}."
        if kinds
        else f"No suspects {among}."
    )
    if counts["annotations"] and not counts["scored"]:
        line += " Only impossible and repeated labels were looked for, and no shape was judged."
    elif unscored := counts["annotations"] - counts["scored"]:
        line += f" The shape of {unscored:,} could not be judged."
    return line


def bound_lines(audit: Audit) -> list[str]:
    """Sentences on what the suspects do to each model's AP; none without models or suspects."""
    if not audit.ap_bounds or not audit.counts["suspects"]:
        return []
    names = distinct_names(bound["name"] for bound in audit.ap_bounds)
    lines = [
        f"{names[bound['name']]}: AP is {ap_text(bound['AP'])}, and changes by "
        f"{ap_text(bound['change'], signed=True)} when the suspects are ignored."
        for bound in audit.ap_bounds
    ]
    lines.append("That is a bound and no better score, as the predictions helped to choose them.")
    return [*lines, *filter(None, [departure_note(audit.settings)])]


def describe_place(finding: Row) -> str:
    """The image and the instance, as the labelling tool names them."""
    if finding["video"] is not None and (not finding["file_name"] or is_made_up(finding)):
        image = f"{finding['video']}, frame {finding['frame']}"
    else:
        image = finding["file_name"] or f"image {finding['image']}"
    for key, words in (("individual", ""), ("annotation_id", "id "), ("truth", "annotation ")):
        if finding[key] is not None:
            return f"{image}, {words}{finding[key]}"
    return str(image)


def _finding_table(findings: Sequence[Row], first: int, note: str) -> list[Block]:
    rows = [
        (str(rank), f"{row['score']:.2f}", row["kind"], f"{describe_place(row)}: {row['reason']}")
        for rank, row in enumerate(findings, first)
    ]
    return [Table(("", "score", "kind", "label"), rows, 3, prose=True, note=note)] if rows else []
