"""The annotations that break one of the rules which ``check`` warns of."""

from __future__ import annotations

from posegauge._utils.text import counted, quoted
from posegauge.analyses.audit.findings import SUSPECT, Finding, evidence_score, keypoint_names_in
from posegauge.dataset.checks.label_checks import RULES, duplicate, twins
from posegauge.dataset.dataset import Dataset, JoinedCategory
from posegauge.model.inputs import GroundTruth, record_numbers

# A rule that this many annotations break, and this share of them, points at the whole file.
_HABIT_COUNT, _HABIT_SHARE = 50, 0.2
# From this many and this share it may be a custom, such as guessing points past the image's edge.
# Those are suspects still, but do not push the rarer faults down the list.
_CUSTOM_COUNT, _CUSTOM_SHARE = 10, 0.02
_MOST_NAMES = 4
# The mean distance, in spans, up to which two poses may be one instance; the log odds of a copy.
_TWIN_DISTANCE, _COPY_EVIDENCE = 0.05, 20


def by_rule(category: JoinedCategory, dataset: Dataset, notes: list[str]) -> list[Finding]:
    """One finding for each annotation, of the first rule that it breaks, with every reason."""
    found: dict[int | None, Finding] = {}
    for finding in _impossible(category, dataset, notes) + _duplicates(category, dataset):
        first = found.setdefault(finding.truth, finding)
        if first.score == SUSPECT < finding.score:
            first = found[finding.truth] = finding
        # A point off the image is outside its box too, and that is no news.
        if first is not finding and (finding.keypoints & ~first.keypoints).any():
            keypoints = first.keypoints | (finding.keypoints & (finding.twin is None))
            reason = f"{first.reason} {finding.reason}"
            found[finding.truth] = first._replace(keypoints=keypoints, reason=reason)
    return list(found.values())


def _impossible(category: JoinedCategory, dataset: Dataset, notes: list[str]) -> list[Finding]:
    findings, images = [], category.truths.images
    labelled = (category.truth_extents.counts > 0).sum()
    habit = max(_HABIT_COUNT, _HABIT_SHARE * labelled)
    for rule in (rule for rule in RULES if rule is not duplicate):
        truths, keypoints = rule.breaches(category, dataset)
        if len(truths) > habit:
            notes.append(
                f"{counted(len(truths), 'annotation')} of {quoted(category.name)} have "
                f"{rule.fault.what}. So many point to how the file was written, and are not listed "
                "one by one. Mend that first, and run the audit again."
            )
            continue
        score = SUSPECT if len(truths) >= max(_CUSTOM_COUNT, _CUSTOM_SHARE * labelled) else 1.0
        for truth, wrong in zip(truths.tolist(), keypoints, strict=True):
            reason = rule.reason.format(_in_words(keypoint_names_in(category, wrong)))
            findings.append(
                Finding(category, truth, int(images[truth]), "impossible", wrong, score, reason)
            )
    return findings


def _duplicates(category: JoinedCategory, dataset: Dataset) -> list[Finding]:
    truths, labelled = category.truths, category.truths.labelled
    later, earlier, apart = twins(category, _TWIN_DISTANCE, parts=True)
    scores = evidence_score(_COPY_EVIDENCE * (1 - apart / _TWIN_DISTANCE))
    return [
        Finding(
            category,
            truth,
            int(truths.images[truth]),
            "duplicate",
            labelled[truth] & labelled[twin],
            score,
            duplicate.reason.format(_called(dataset.truth, int(truths.rows[twin]))),
            truths.positions(twin),
            twin,
        )
        for truth, twin, score in zip(
            later.tolist(), earlier.tolist(), scores.tolist(), strict=True
        )
    ]


def _called(truth: GroundTruth, row: int) -> str:
    """Name an annotation as the labelling tool does, or else by its number."""
    for column, words in ((truth.tracks, "the individual"), (truth.ids, "the annotation with id")):
        if column is not None and column.item(row) is not None:
            return f"{words} {quoted(column.item(row))}"
    return f"annotation {record_numbers(truth, row)}"


def _in_words(names: list[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + rest
