"""The result of ``explain``."""

from __future__ import annotations

from typing import Any

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text
from posegauge.analyses.explain.rules import TITLES
from posegauge.analyses.figures import Figures, why_not_ap
from posegauge.analyses.result import PICTURES, SUFFIXES, Result
from posegauge.analyses.scoring.result import Evaluation
from posegauge.dataset.wording import departure_note
from posegauge.output.blocks import Abreast, Block, Details, Figure, Lines, Table, Text
from posegauge.output.waterfall import Step, waterfall


class Explanation(Result):
    """The steps from COCO's AP to a tool's. An undefined figure is None.

    Attributes:
        coco_ap, tool_ap: the two ends; ``from`` and ``to`` in the JSON.
        steps: a dict per changed rule: its name (``rule``), a ``description``, the ``AP`` after it
            and the ``change``. The changes sum to the difference; each depends on their order.
        largest: the name of the rule that moves AP most; None if none moves it.
        tool: the tool's name, as it spells it.
        borrows_sigmas: whether COCO's AP uses the tool's sigmas, as the files give none.
        coco, evaluation: the ``Evaluation`` under COCO's rules, and under the tool's.

    Example:
        >>> import posegauge
        >>> why = posegauge.explain("gt.json", "model_a.json", protocol="sleap")
        >>> why.steps[-1]["AP"] == why.tool_ap == why.evaluation.metrics["AP"]
        True
    """

    title = "From COCO's AP to a tool's"
    suffixes = (*SUFFIXES, *PICTURES)

    def __init__(self, coco: Evaluation, evaluation: Evaluation, steps: list[Row]) -> None:
        told = {warning.code for warning in evaluation.warnings}
        more = [warning for warning in coco.warnings if warning.code not in told]
        super().__init__([evaluation.dataset], evaluation.settings, (*evaluation.warnings, *more))
        self.coco, self.evaluation, self.steps = coco, evaluation, steps
        self.coco_ap, self.tool_ap = coco.metrics["AP"], evaluation.metrics["AP"]
        moving = [step for step in steps if step["change"]]
        self.largest: str | None = (
            max(moving, key=lambda step: abs(step["change"]))["rule"] if moving else None
        )
        protocol = evaluation.dataset.protocol
        assert protocol.tool is not None and protocol.sigmas is not None
        self.tool = protocol.tool.title
        origins = {c.sigma_origin for c in coco.dataset.categories if len(c.truths)}
        self.borrows_sigmas = protocol.sigmas.origin in origins
        # Why the AP is no figure to publish, if it is none.
        self.doubt = None if self.coco_ap is None else why_not_ap([Figures(coco.dataset)])

    def to_dict(self) -> dict[str, Any]:
        """Give the document that ``--json`` prints."""
        return self._document(
            **{"from": self.coco_ap, "to": self.tool_ap},
            steps=self.steps,
            largest=self.largest,
            borrows_sigmas=self.borrows_sigmas,
            conclusions=conclusions(self),
            metrics=self.evaluation.metrics,
            coco_settings=self.coco.settings,
        )

    def blocks(self) -> list[Block]:
        moving = [step for step in self.steps if _moves(step)]
        idle = [(TITLES[s["rule"]], s["description"]) for s in self.steps if not _moves(s)]
        others = Table(("rule", "differs too, but does not move AP"), idle, prose=True)
        return [
            Text(f"{headline(self)} {_weightiest(self)}"),
            Abreast([self.chart(titled=False)]),
            *([steps_table(self, moving)] if moving else []),
            Details([others] if idle else []),
            Lines("findings", conclusions(self)[1:]),
        ]

    def records(self) -> list[Row]:
        start = {"rule": "coco", "description": "COCO's rules.", "AP": self.coco_ap, "change": None}
        return [start, *self.steps]

    def chart(self, *, titled: bool = True) -> Figure:
        notes = [
            "Each bar changes one rule, on top of those above it; the sizes depend on the order."
        ]
        if self.borrows_sigmas:
            notes.append("Both ends use the tool's sigmas.")
        if changed := self.settings["departures"]:
            notes.append(f"Unlike the tool's own figure, this one uses {', '.join(changed)}.")
        steps = [Step(TITLES[step["rule"]], step["description"], step["AP"]) for step in self.steps]
        first, last = (
            Step(name, f"All the rules of {name}", ap)
            for name, ap in (("COCO", self.coco_ap), (self.tool, self.tool_ap))
        )
        title = f"From COCO's AP to that of {self.settings['reproduces']}"
        return waterfall(title, notes, first, steps, last, titled=titled)


def headline(explanation: Explanation) -> str:
    changed = ", ".join(explanation.settings["departures"])
    options = f", here with {changed}" if changed else ""
    return (
        f"AP is {ap_text(explanation.coco_ap)} by COCO's rules and {ap_text(explanation.tool_ap)} "
        f"by {_whose(explanation)} ({explanation.settings['reproduces']}){options}."
    )


def steps_table(explanation: Explanation, steps: list[Row]) -> Table:
    start = "COCO's rules."
    if explanation.borrows_sigmas:
        start = f"COCO's rules, with {_whose(explanation)} sigmas, as the files give none."
    rows: list[tuple[str, ...]] = [
        (TITLES[s["rule"]], ap_text(s["AP"]), ap_text(s["change"], signed=True), s["description"])
        for s in steps
    ]
    first = ("COCO", ap_text(explanation.coco_ap), "", start)
    note = "Each step comes on top of those above it, so the sizes depend on the order."
    header = ("rule", "AP", "change", "what changes")
    return Table(header, [first, *rows], prose=True, note=note if len(rows) > 1 else "")


def _moves(step: Row) -> bool:
    """Tell whether a step changes AP, or leaves it undefined."""
    return bool(step["change"] != 0)


def conclusions(explanation: Explanation) -> list[str]:
    """Say which rule matters most, and which number to publish."""
    return [_weightiest(explanation), _to_publish(explanation)] + [
        note for note in [departure_note(explanation.settings)] if note
    ]


def _whose(explanation: Explanation) -> str:
    return explanation.tool + ("'" if explanation.tool.endswith("s") else "'s")


def _weightiest(explanation: Explanation) -> str:
    if explanation.largest is None:
        return "No rule moves AP on these files."
    change = next(s["change"] for s in explanation.steps if s["rule"] == explanation.largest)
    title = TITLES[explanation.largest]
    return f"The rule that matters most is '{title}' ({ap_text(change, signed=True)})."


def _to_publish(explanation: Explanation) -> str:
    if explanation.coco_ap is None or explanation.tool_ap is None:
        return (
            "There is no AP to compare, as one set of rules leaves no label to score; a pose of "
            "one point, for example, spans no area. Publish the error in pixels "
            "('posegauge distances')."
        )
    coco = ap_text(explanation.coco_ap)
    if explanation.doubt:
        return (
            f"Publish neither figure, since {explanation.doubt}. Publish the error in pixels "
            "('posegauge distances'), or first measure the sigmas ('posegauge calibrate')."
        )
    if explanation.borrows_sigmas:
        return (
            f"Publish the error in pixels ('posegauge distances'). If you add COCO's AP, {coco}, "
            "state the sigmas: they are a tool's default, and not measured on this skeleton "
            f"('posegauge calibrate' does that). {_of_the_tool(explanation)}"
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
