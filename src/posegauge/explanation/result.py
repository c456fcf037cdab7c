"""The result of ``explain``."""

from __future__ import annotations

from typing import Any

from posegauge._utils.arrays import Row
from posegauge.evaluation.result import Evaluation, dataset_of
from posegauge.model.document import Document


class Explanation(Document):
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

    def __init__(self, coco: Evaluation, evaluation: Evaluation, steps: list[Row]) -> None:
        told = {warning.code for warning in evaluation.warnings}
        more = [warning for warning in coco.warnings if warning.code not in told]
        super().__init__(evaluation.settings, (*evaluation.warnings, *more))
        self.coco, self.evaluation, self.steps = coco, evaluation, steps
        self.coco_ap, self.tool_ap = coco.metrics["AP"], evaluation.metrics["AP"]
        moving = [step for step in steps if step["change"]]
        self.largest: str | None = (
            max(moving, key=lambda step: abs(step["change"]))["rule"] if moving else None
        )
        protocol = dataset_of(evaluation).protocol
        assert protocol.tool is not None and protocol.sigmas is not None
        self.tool = protocol.tool.title
        origins = {c.sigma_origin for c in dataset_of(coco).categories if len(c.truths)}
        self.borrows_sigmas = protocol.sigmas.origin in origins

    def to_dict(self) -> dict[str, Any]:
        """The document that ``--json`` prints."""
        from posegauge.explanation.display import conclusions

        return self._document(
            **{"from": self.coco_ap, "to": self.tool_ap},
            steps=self.steps,
            largest=self.largest,
            borrows_sigmas=self.borrows_sigmas,
            conclusions=conclusions(self),
            metrics=self.evaluation.metrics,
            coco_settings=self.coco.settings,
        )

    def __str__(self) -> str:
        from posegauge.explanation.display import summary

        return summary(self)
