"""The remedies, in the order in which they are fitted and applied."""

from posegauge.analyses.tune.steps.fill import Fill
from posegauge.analyses.tune.steps.join import Join
from posegauge.analyses.tune.steps.rescore import Rescore
from posegauge.analyses.tune.steps.shift import Shift
from posegauge.analyses.tune.steps.step import Step
from posegauge.analyses.tune.steps.suppress import Suppress

STEPS: dict[str, type[Step]] = {step.name: step for step in (Shift, Join, Fill, Suppress, Rescore)}

__all__ = ["STEPS", "Rescore", "Step"]
