"""The standard library's types that JSON carries as text: dates, decimals, UUIDs and paths."""

import datetime
import decimal
import pathlib
import uuid
from collections.abc import Callable
from typing import Any

# A datetime is a date too, so it comes first.
_FORMATS: dict[type, str] = {
    datetime.datetime: "date-time",
    datetime.date: "date",
    datetime.time: "time",
    decimal.Decimal: "decimal",
    uuid.UUID: "uuid",
    pathlib.PurePath: "path",
}


def format_of(hint: Any) -> str | None:
    """The JSON Schema `format` of a class, if it is one of these."""
    if not isinstance(hint, type):
        return None
    return next((name for cls, name in _FORMATS.items() if issubclass(hint, cls)), None)


def to_text(value: Any) -> str:
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def from_text(cls: Any) -> Callable[[Any], Any]:
    """The function that makes an instance from JSON, or raises `ValueError`."""
    make = _decimal if issubclass(cls, decimal.Decimal) else getattr(cls, "fromisoformat", cls)

    def read(value: Any) -> Any:
        try:
            return make(value)
        except (ValueError, decimal.InvalidOperation):
            raise ValueError(f"{value!r:.100} is not a {format_of(cls)}") from None

    return read


def _decimal(value: str | float) -> decimal.Decimal:
    # By way of its text, 0.1 stays 0.1.
    number = decimal.Decimal(str(value))
    if not number.is_finite():
        raise ValueError(value)
    return number
