"""What every step can do."""

from __future__ import annotations

from typing import ClassVar

from posegauge._utils.arrays import Row
from posegauge.analyses.tune.batch import Batch
from posegauge.analyses.tune.examples import Examples
from posegauge.analyses.tune.stored import Entry
from posegauge.model.skeleton import Skeleton


class Step:
    """One remedy, with the numbers that it was fitted to.

    Attributes:
        name: in ``--steps``, the JSON and the recipe.
        nothing: what is said when it finds nothing to mend.
        advice: its usual ``remedy``.
        needs_sigmas: whether it bears on AP alone, and not on the capped error.
    """

    name: ClassVar[str]
    nothing: ClassVar[str]
    advice: ClassVar[str]
    needs_sigmas: ClassVar[bool] = True

    @property
    def is_stand_in(self) -> bool:
        return False

    @classmethod
    def fit(cls, batch: Batch, examples: Examples) -> Step | None:
        """Learn it from predictions and their labels; None if there is nothing to mend."""
        raise NotImplementedError

    @classmethod
    def stand_in(cls, batch: Batch, examples: Examples) -> Step | None:
        """Give what must be done without this step, beside predictions that have had it."""
        return None

    @classmethod
    def read(cls, entry: Entry, skeleton: Skeleton) -> Step:
        """Read what ``to_dict`` gave, or refuse it."""
        raise NotImplementedError

    def to_dict(self) -> Row:
        raise NotImplementedError

    def apply(self, batch: Batch) -> Batch:
        raise NotImplementedError

    def describe(self, batch: Batch) -> str:
        """Say in a sentence what it found in these predictions."""
        raise NotImplementedError

    def remedy(self) -> str:
        """Say where in the user's own code what it found usually comes from."""
        return self.advice
