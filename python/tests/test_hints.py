"""Dates, decimals, UUIDs and paths in tools, and return hints."""

import dataclasses
import io
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path, PurePosixPath
from uuid import UUID

import pydantic
import pytest

import strategy_runtime as sr

ID = "12345678-1234-5678-1234-567812345678"


def echo(hint, value):
    """What a tool with this hint gets, and the reply that the guest has when it returns that."""
    got = []

    def function(value: hint):
        got.append(value)
        return value

    reply = sr.run('try_tool("f", input)', {"value": value}, tools={"f": function}).output
    return got, reply


@pytest.mark.parametrize(
    ("hint", "sent", "value"),
    [
        (date, "2020-01-02", date(2020, 1, 2)),
        (datetime, "2020-01-02T03:04:05", datetime(2020, 1, 2, 3, 4, 5)),
        (datetime, "2020-01-02T03:04:05+00:00", datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)),
        (time, "03:04:00", time(3, 4)),
        (Decimal, "1.10", Decimal("1.10")),
        (UUID, ID, UUID(ID)),
        (Path, "a/b", Path("a/b")),
        (PurePosixPath, "/a", PurePosixPath("/a")),
        (list[date | None], ["2020-01-02", None], [date(2020, 1, 2), None]),
        (Path | str, "a", "a"),
        (UUID | int, 7, 7),
        (UUID | int, ID, UUID(ID)),
        (date | datetime, "2020-01-02T03:04:05", datetime(2020, 1, 2, 3, 4, 5)),
    ],
)
def test_a_value_arrives_as_its_hint_and_returns_as_it_was_sent(hint, sent, value):
    assert echo(hint, sent) == ([value], {"ok": sent})


def test_a_decimal_may_be_sent_as_a_number():
    for hint in (Decimal, Decimal | None):
        assert echo(hint, 0.1) == ([Decimal("0.1")], {"ok": "0.1"})


@pytest.mark.parametrize(
    ("hint", "sent"),
    [(date, "soon"), (date, 1), (Decimal, "a"), (Decimal, "NaN"), (UUID, "1"), (UUID | int, "a")],
)
def test_text_that_does_not_fit_never_reaches_the_function(hint, sent):
    got, reply = echo(hint, sent)
    assert (got, reply["error"]["kind"]) == ([], "invalid_args")


@dataclasses.dataclass
class Node:
    day: date
    children: "list[Node]" = dataclasses.field(default_factory=list)


class Price(pydantic.BaseModel):
    net_total: Decimal = pydantic.Field(alias="netTotal")


def output_schema(hint, **settings):
    def function() -> hint: ...

    listed = sr.catalogue(tools={"f": sr.Tool(function, **settings)}).tools
    return next(tool for tool in listed if tool["name"] == "f").get("output_schema")


def test_a_return_hint_is_the_output_schema():
    assert output_schema(int) == output_schema("int", schema={}) == {"type": "integer"}
    assert output_schema(None) == {"type": "null"}
    assert output_schema(Node) == {
        "type": "object",
        "properties": {
            "day": {"type": "string", "format": "date"},
            "children": {"type": "array", "items": {}},
        },
        "required": ["day", "children"],
    }
    assert output_schema(Price)["properties"]["net_total"]["type"] == "string"
    assert len(output_schema(Node | Price)["anyOf"]) == 2


def test_a_return_hint_that_cannot_be_read_is_no_error():
    for hint in (io.BytesIO, "OnlyForTheTypeChecker", "not a hint", dict[int, str]):
        assert output_schema(hint) is None
