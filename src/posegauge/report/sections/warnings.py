"""Warnings: one of each kind where it matters, and the others of its kind at the end."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from posegauge.model.problems import Problem
from posegauge.model.warnings import singles
from posegauge.output.blocks import Lines, Section, warning_lines


def first_of_each_kind(warnings: Iterable[Problem]) -> Lines:
    def first(warning: Problem) -> Problem:
        one, *others = singles([warning])
        more = f" The last section has {len(others):,} more of this kind." if others else ""
        return replace(one, text=one.text + more)

    return warning_lines(map(first, warnings))


def further_warnings(warnings: Sequence[Problem]) -> list[Section]:
    others = [single for warning in warnings for single in warning.alike[1:]]
    return [Section("warnings", "Further warnings", [warning_lines(others)])] if others else []
