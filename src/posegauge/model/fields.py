"""The fields of records that scoring does not use, such as a camera or a species."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

Record = Mapping[str, Any]


class Fields:
    """A record per instance, fetched on first use: most runs never ask, and parsing is slow."""

    def __init__(
        self, fetch: Callable[[], Sequence[Record]] | None = None, document: Record | None = None
    ) -> None:
        self._fetch = fetch
        # What stands around the records, such as COCO's info, licenses and categories.
        self.document = document or {}

    @cached_property
    def records(self) -> Sequence[Record]:
        """Empty if the source has no records of its own."""
        return () if self._fetch is None else self._fetch()

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.records for name in _flat(record)))

    def column(self, name: str) -> list[Any] | None:
        """A value per instance, None where it is absent; None if no record has the field."""
        values = [_flat(record).get(name) for record in self.records]
        return values if any(value is not None for value in values) else None


def _flat(record: Record) -> Record:
    """Give a record with its attributes among its own fields.

    CVAT keeps what its users add under "attributes".
    """
    attributes = record.get("attributes")
    return {**attributes, **record} if isinstance(attributes, Mapping) else record
