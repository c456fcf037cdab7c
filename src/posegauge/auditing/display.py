"""An audit as text."""

from __future__ import annotations

from pathlib import PurePath

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, counted, wrapped
from posegauge.auditing.findings import SUSPECT
from posegauge.auditing.result import Audit
from posegauge.evaluation.display import departure_note

_SHOWN, _SHOWN_WITHOUT_SUSPECTS = 20, 3


def audit_text(audit: Audit, top: int | None = None) -> str:
    usual = _SHOWN if audit.suspects else _SHOWN_WITHOUT_SUSPECTS
    shown = audit.findings[: usual if top is None else top]
    sure = min(len(audit.suspects), len(shown))
    entries = [_entry(rank, finding) for rank, finding in enumerate(shown, 1)]
    weak = f"Scores under {SUSPECT} are no suspects, only the next in line:"
    rest = len(audit.suspects) - sure
    more = f"{counted(rest, 'more suspect')}: see them with --top N, or all with -o FILE.csv."
    blocks = [
        wrapped(summary_line(audit)),
        "\n".join(entries[:sure]),
        "\n".join([weak, *entries[sure:]]) if entries[sure:] else "",
        more if rest else "",
        "\n".join(wrapped(line, "  ") for line in bound_lines(audit)),
        "\n".join(wrapped(note, "  ") for note in audit.notes),
    ]
    return "\n\n".join(filter(None, blocks))


def summary_line(audit: Audit) -> str:
    counts = audit.counts
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts["by_kind"].items() if count)
    among = f"among {counted(counts['annotations'], 'annotation')} with keypoints"
    line = (
        f"{counted(counts['suspects'], 'suspect')} {among}: {kinds}."
        if kinds
        else f"No suspects {among}."
    )
    if unscored := counts["annotations"] - counts["scored"]:
        line += f" {unscored:,} of the annotations could be held against the rules only."
    return line + " Look at the image before you change a label." * bool(kinds)


def bound_lines(audit: Audit) -> list[str]:
    """Sentences on what the suspects do to each model's AP; none without models or suspects."""
    if not audit.ap_bounds or not audit.suspects:
        return []
    names = [str(bound["name"]) for bound in audit.ap_bounds]
    if len(set(files := [PurePath(name).name for name in names])) == len(files):
        names = files
    lines = [
        f"{name}: AP is {ap_text(bound['AP'])}, and changes by "
        f"{ap_text(bound['change'], signed=True)} when the suspects are ignored."
        for name, bound in zip(names, audit.ap_bounds, strict=True)
    ]
    lines.append(
        "That is a bound on what these labels cost, and no better score: some suspects are hard "
        "poses that are labelled well, and the predictions helped to choose them."
    )
    return [*lines, *filter(None, [departure_note(audit.settings)])]


def place_of(finding: Row) -> str:
    """The image and the instance, as the labelling tool names them."""
    if finding["video"] is not None:
        image = f"{finding['video']}, frame {finding['frame']}"
    else:
        image = finding["file_name"] or f"image {finding['image']}"
    for key, words in (("individual", ""), ("annotation_id", "id "), ("truth", "annotation ")):
        if finding[key] is not None:
            return f"{image}, {words}{finding[key]}"
    return str(image)


def _entry(rank: int, finding: Row) -> str:
    indent = " " * 24
    head = f"{rank:>4}  {finding['score']:.2f}  {finding['kind']:<10}  {place_of(finding)}"
    return f"{wrapped(head, indent)}\n{wrapped(indent + finding['reason'], indent)}"
