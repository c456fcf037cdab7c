"""Reading the page's address, which people type, keep and open on other files."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import msgspec

from posegauge._utils.ragged import as_number
from posegauge._utils.text import quoted

IN_THESE_FILES = "one that these files have"

Query = TypeVar("Query", bound=msgspec.Struct)


class AddressError(ValueError):
    """One key of the address cannot be used. The page says so, and goes on without it."""

    def __init__(self, key: str, value: object, wanted: str) -> None:
        super().__init__(f"The address had {quoted(value)} for {key}, which must be {wanted}.")
        self.key = key


def read_query(kind: type[Query], texts: Mapping[str, str]) -> Query:
    """Give each field its type. Other keys, and empty ones, are passed over."""
    given = [field for field in msgspec.structs.fields(kind) if texts.get(field.name)]
    return kind(**{field.name: _value(field, texts[field.name]) for field in given})


def one_of(key: str, value: str | None, choices: Collection[str]) -> str | None:
    if value is not None and value not in choices:
        raise AddressError(key, value, IN_THESE_FILES)
    return value


def _value(field: msgspec.structs.FieldInfo, text: str) -> Any:
    if field.type == float | None:
        if not math.isfinite(number := as_number(text.replace(",", "."))):
            raise AddressError(field.name, text, "a number")
        return number
    try:
        return msgspec.convert(text, field.type, strict=False)
    except msgspec.ValidationError:
        wanted = "true or false" if field.type is bool else "a whole number"
        raise AddressError(field.name, text, wanted) from None
