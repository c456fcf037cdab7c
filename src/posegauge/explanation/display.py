"""An explanation as text."""

from __future__ import annotations

import textwrap

from posegauge._utils.text import WIDTH, ap_text, table, wrapped
from posegauge.evaluation.display import departure_note
from posegauge.explanation.result import Explanation
from posegauge.explanation.rules import TITLES

Table = tuple[tuple[str, ...], list[tuple[str, ...]]]


def headline(explanation: Explanation) -> str:
    changed = ", ".join(explanation.settings["departures"])
    return (
        f"AP is {ap_text(explanation.coco_ap)} by COCO's rules and {ap_text(explanation.tool_ap)} "
        f"by {_whose(explanation)} ({explanation.settings['reproduces']})"
        f"{f', here with {changed}' * bool(changed)}."
    )


def steps_table(explanation: Explanation) -> Table:
    """The header and the rows; the last column holds whole sentences."""
    start = "COCO's rules."
    if explanation.borrows_sigmas:
        start = f"COCO's rules, with {_whose(explanation)} sigmas, as the files give none."
    rows: list[tuple[str, ...]] = [
        (TITLES[s["rule"]], ap_text(s["AP"]), ap_text(s["change"], signed=True), s["description"])
        for s in explanation.steps
    ]
    first = ("COCO", ap_text(explanation.coco_ap), "", start)
    return ("rule", "AP", "change", "what changes"), [first, *rows]


def conclusions(explanation: Explanation) -> list[str]:
    """Which rule matters most, how far to trust the sizes, and which number to publish."""
    return [_weightiest(explanation), _to_publish(explanation)] + [
        note for note in [departure_note(explanation.settings)] if note
    ]


def summary(explanation: Explanation) -> str:
    header, rows = steps_table(explanation)
    figures = table(header[:-1], [row[:-1] for row in rows]).splitlines()
    margin = max(map(len, figures)) + 2
    lines = [
        textwrap.fill(
            row[-1], WIDTH, initial_indent=start.ljust(margin), subsequent_indent=" " * margin
        )
        for start, row in zip(figures, (header, *rows), strict=True)
    ]
    closing = map(wrapped, conclusions(explanation))
    return "\n\n".join([wrapped(headline(explanation)), "\n".join(lines), *closing])


def _whose(explanation: Explanation) -> str:
    return explanation.tool + ("'" if explanation.tool.endswith("s") else "'s")


def _weightiest(explanation: Explanation) -> str:
    if explanation.largest is None:
        return "No rule moves AP on these files."
    change = next(s["change"] for s in explanation.steps if s["rule"] == explanation.largest)
    return (
        f"For these files the rule that matters most is '{TITLES[explanation.largest]}' "
        f"({ap_text(change, signed=True)}). Each step comes on top of those before it, so the "
        "sizes depend on the order; their sum does not."
    )


def _to_publish(explanation: Explanation) -> str:
    if explanation.coco_ap is None or explanation.tool_ap is None:
        return (
            "There is no AP to compare, as one set of rules leaves no label to score; a pose of "
            "one point, for example, spans no area. Publish the error in pixels "
            "('posegauge distances')."
        )
    coco, codes = ap_text(explanation.coco_ap), {warning.code for warning in explanation.warnings}
    if explanation.borrows_sigmas or "sigmas-for-people" in codes:
        whose = "a tool's default" if explanation.borrows_sigmas else "for people"
        return (
            f"Publish COCO's AP, {coco}, and state the sigmas: they are {whose} and were "
            "not measured on this skeleton ('posegauge calibrate' does that), so no AP here "
            f"compares with one on other data. Add the error in pixels ('posegauge distances'). "
            f"{_of_the_tool(explanation)}"
        )
    return (
        f"Publish COCO's AP, {coco}: benchmarks and papers use those rules. "
        f"{_of_the_tool(explanation)}"
    )


def _of_the_tool(explanation: Explanation) -> str:
    figure = ap_text(explanation.tool_ap)
    if explanation.settings["departures"]:
        return (
            f"{explanation.tool} with its defaults need not print {figure}. To explain what it "
            "prints, give no option but --protocol."
        )
    if figure == ap_text(explanation.coco_ap):
        return f"{_whose(explanation)} figure is the same here, but need not be for other files."
    return f"Give {figure} only beside other figures from {explanation.tool}, and name its version."
