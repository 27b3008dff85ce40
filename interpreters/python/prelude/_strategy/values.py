"""Values to and from JSON. A value is written exactly, or refused with its place."""

import dataclasses
import json.encoder
import json.scanner
import math
from collections import deque
from collections.abc import Awaitable, Iterable, Iterator, Mapping, MappingView, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

import _host

# As in the host, and in values.c.
MAX_DEPTH = 100

# `json.dumps` builds one of these for each value, which takes longer than writing a small one.
_write = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
    None, None, json.encoder.encode_basestring, None, ":", ",", False, False, False
)
_read = json.scanner.make_scanner(json.JSONDecoder())  # type: ignore[arg-type]

_REMEDIES: dict[type, str] = {
    bytes: "decode it, or use base64",
    bytearray: "decode it, or use base64",
    timedelta: "use .total_seconds()",
    Awaitable: "await it",
    Iterator: "make it a list",
    BaseException: "use str() of it",
}


class _Unfit(Exception):
    def __init__(self, kind: type[Exception], problem: str) -> None:
        self.kind = kind
        self.problem = problem
        self.steps: list[object] = []


def decode(text: str) -> Any:
    return _read(text.lstrip(), 0)[0]


def encode(value: object, name: str) -> str:
    """Writes a value, which an error calls `name`."""
    if not _host.is_plain(value):
        value = _plain_or_raise(value, name)
    return "".join(_write(value, 0))


def _plain_or_raise(value: object, name: str) -> object:
    try:
        return _plain(value, 0)
    except _Unfit as unfit:
        steps = [f"[{step!r:.60}]" for step in reversed(unfit.steps)]
        place = "".join(steps if len(steps) <= 12 else [*steps[:12], "…"])
        error = unfit.kind(f"{name}{place} {unfit.problem}")
    raise error


def _plain(value: object, depth: int) -> object:
    if isinstance(value, Enum):
        return _plain(value.value, depth)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, int | float):
        return _number(value)
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise _Unfit(ValueError, f"is {value}, which JSON cannot hold")
        return format(value, "f")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID | PurePath):
        return _text(str(value))
    if depth == MAX_DEPTH:
        raise _Unfit(ValueError, f"nests deeper than {MAX_DEPTH} levels, or contains itself")
    if isinstance(value, Mapping):
        return _object(value.items(), depth)
    if isinstance(value, list | tuple | deque | range | MappingView):
        return _array(value, depth)  # type: ignore[arg-type]
    if isinstance(value, Set):
        return _array(_ordered(value), depth)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value)]
        return _object(((name, getattr(value, name)) for name in names), depth)
    remedy = next((text for kind, text in _REMEDIES.items() if isinstance(value, kind)), None)
    problem = f"is of type {type(value).__name__}, which has no JSON form"
    raise _Unfit(TypeError, f"{problem}: {remedy}" if remedy else problem)


def _text(text: str) -> str:
    text = str.__str__(text)
    if not _host.is_plain(text):
        raise _Unfit(ValueError, "holds half of a surrogate pair, which is not text")
    return text


def _number(number: int | float) -> int | float:
    if isinstance(number, float):
        if not math.isfinite(number):
            raise _Unfit(ValueError, f"is {number}, which JSON cannot hold")
    elif not -(2**63) <= number < 2**64:
        raise _Unfit(ValueError, "does not fit 64 bits: send it as a string")
    return number


def _ordered(members: Iterable[Any]) -> list[object]:
    try:
        return sorted(members)
    except TypeError:
        return sorted(members, key=repr)


def _member(step: object, value: object, depth: int) -> object:
    try:
        return _plain(value, depth + 1)
    except _Unfit as unfit:
        unfit.steps.append(step)
        raise


def _array(items: Iterable[object], depth: int) -> list[object]:
    return [_member(index, item, depth) for index, item in enumerate(items)]


def _object(pairs: Iterable[tuple[object, object]], depth: int) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        name = _key(key)
        if name in fields:
            raise _Unfit(ValueError, f"has two keys that are both {name!r:.60} in JSON")
        fields[name] = _member(key, value, depth)
    return fields


def _key(key: object) -> str:
    try:
        # At the greatest depth, so that anything with members is refused.
        name = _plain(key, MAX_DEPTH)
    except _Unfit:
        problem = f"has the key {key!r:.60}, which JSON cannot hold: make it a string"
        raise _Unfit(TypeError, problem) from None
    return name if isinstance(name, str) else "".join(_write(name, 0))
