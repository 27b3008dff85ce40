"""Python functions, dispatchers and MCP servers as tools."""

import asyncio
import contextvars
import dataclasses
import datetime
import enum
import functools
import gc
import http.server
import json
import math
import os
import threading
import weakref
from typing import Annotated, Literal, NotRequired, TypedDict

import pydantic
import pytest

import strategy_runtime as sr
from support import PATIENCE, eventually, mock_server, servers_alive


def call(function, args):
    """The reply that a guest gets."""
    return sr.run('try_tool("f", input)', args, tools={"f": function}).output


def test_only_the_functions_passed_are_allowed():
    script = '["a", "a.b", "echo"].map(|name| try_tool(name).error?.kind)'
    assert sr.run(script, tools={"a": lambda: 1}).output == [None, "denied", None]
    assert sr.run(script).output == ["denied", "denied", None]
    with pytest.raises(ValueError, match=r"cannot hold a \*"):
        sr.run("1", tools={"*": lambda: 1})


def test_a_dispatcher_gets_only_what_the_allowlist_lets_through():
    seen = []
    script = '[try_tool("crm.get", #{id: 1}), try_tool("crm.drop"), try_tool("os.run")]'
    dispatch = lambda name, args: seen.append((name, args))  # noqa: E731
    report = sr.run(script, dispatch=dispatch, allow="crm.*", deny=["crm.drop"])
    assert [call.status for call in report.calls] == ["ok", "denied", "denied"]
    sr.run(script, dispatch=dispatch)
    assert seen == [("crm.get", {"id": 1})]


def test_a_list_of_functions_goes_by_their_names():
    assert sr.run('tool("sqrt", #{x: 9})', tools=[math.sqrt]).output == 3
    with pytest.raises(TypeError, match="pass tools as a dict"):
        sr.Tools([lambda: 1])


def test_hints_become_a_schema_that_is_checked_before_the_call():
    def find(name: Annotated[str, "Who"], sort: Literal["up"] = "up", ids: list[int] | None = None):
        """Finds people."""
        return name

    listed = {tool["name"]: tool for tool in sr.catalogue(tools=[find]).tools}["find"]
    assert (listed["description"], listed["effect"]) == ("Finds people.", "write")
    assert listed["input_schema"] == {
        "type": "object",
        "required": ["name"],
        "properties": {
            "name": {"type": "string", "description": "Who"},
            "sort": {"enum": ["up"]},
            "ids": {"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"type": "null"}]},
        },
    }
    assert call(find, {"name": "a", "ids": [1]}) == {"ok": "a"}
    for wrong in ({}, {"name": 1}, {"name": "a", "ids": ["1"]}, {"name": "a", "srot": "up"}, [1]):
        assert call(find, wrong)["error"]["kind"] == "invalid_args"


class Size(enum.Enum):
    SMALL = "s"


@dataclasses.dataclass
class Box:
    size: Size
    corner: tuple[int, int] = (0, 0)


class Label(TypedDict):
    text: str
    note: "NotRequired[str]"


class Item(pydantic.BaseModel):
    sold: datetime.date


class Order(pydantic.BaseModel):
    items: list[Item]


def test_arguments_arrive_as_the_types_that_are_hinted():
    got = []

    def pack(boxes: dict[str, Box], label: "Label", order: Order | None, tags: set[str]):
        got.extend([boxes, label, order, tags])
        return order

    order = {"items": [{"sold": "2020-01-02"}]}
    boxes = {"a": {"size": "s", "corner": [1, 2]}}
    args = {"boxes": boxes, "label": {"text": "t"}, "order": order, "tags": ["x"]}
    assert call(pack, args) == {"ok": order}
    assert got == [{"a": Box(Size.SMALL, (1, 2))}, {"text": "t"}, Order(**order), {"x"}]
    for wrong in ({"label": {}}, {"order": {"items": [{"sold": "soon"}]}}):
        assert call(pack, args | wrong)["error"]["kind"] == "invalid_args"


def test_a_hint_that_json_cannot_hold_is_refused_unless_there_is_a_schema():
    def on(day: complex):
        return day

    with pytest.raises(TypeError, match=r"JSON cannot hold .*complex"):
        sr.Tool(on)
    assert call(sr.Tool(on, schema={"required": ["day"]}), {"day": "x"}) == {"ok": "x"}


def test_any_callable_is_a_tool():
    class Counter:
        def add(self, n: "int", unknown: "OnlyForTheTypeChecker" = None):  # noqa: F821
            return n + 1

        __call__ = add

    assert call(Counter().add, {"n": 1}) == call(Counter(), {"n": 1}) == {"ok": 2}
    assert call(functools.partial(Counter.add, None), {"n": 1}) == {"ok": 2}
    assert call(lambda **all: all, {"any": 1}) == {"ok": {"any": 1}}
    assert call(max, [1, 2]) == call(lambda *all: len(all), [0, 0]) == {"ok": 2}


def test_a_guest_cannot_override_what_a_partial_binds():
    for function in (lambda user, n: user, lambda **given: given["user"]):
        bound = functools.partial(function, user="ada")
        for tool in (bound, sr.Tool(bound, schema={})):
            assert call(tool, {"n": 1}) == {"ok": "ada"}
            assert call(tool, {"n": 1, "user": "root"})["error"]["kind"] == "invalid_args"


@pytest.mark.parametrize("raised", [ValueError("boom"), SystemExit("boom")])
def test_an_exception_is_a_failed_call_that_the_guest_can_catch(raised):
    def plain():
        raise raised

    async def asynchronous():
        raise raised

    script = 'let seen = (); try { tool("f") } catch (error) { seen = error } seen'
    for function in (plain, asynchronous):
        report = sr.run(script, tools={"f": function})
        message = f"{type(raised).__name__}: boom"
        assert report.output == {"kind": "failed", "message": message, "maybe_applied": True}
        assert (report.outcome, report.calls[0].status) == ("ok", "failed")


def test_an_exception_that_cannot_be_told_is_still_a_failed_call():
    def odd():
        raise OSError(os.fsdecode(b"\xff"))

    assert call(odd, {})["error"]["kind"] == "failed"


def test_a_tool_error_reaches_the_guest_as_written():
    def busy():
        raise sr.ToolError("slow down", kind="rate_limited", retry_after=1.5, data={"left": 0})

    assert call(busy, {})["error"] == {
        "kind": "rate_limited",
        "message": "slow down",
        "maybe_applied": False,
        "retry_after_ms": 1500,
        "data": {"left": 0},
    }


def test_a_batch_of_blocking_tools_runs_at_once():
    together = threading.Barrier(8, timeout=PATIENCE)
    script = 'tools(input.map(|i| #{tool: "meet"})).map(|reply| reply.ok)'
    report = sr.run(script, [0] * 8, tools={"meet": lambda: together.wait()}, timeout=2 * PATIENCE)
    assert sorted(report.output) == list(range(8))


def test_tools_see_the_callers_context_and_their_calls_id():
    user = contextvars.ContextVar("user")

    async def later():
        return [user.get(), sr.call_id()]

    user.set("ada")
    tools = {"now": lambda: [user.get(), sr.call_id()], "later": later}
    report = sr.run('[tool("now"), tool("later")]', tools=tools)
    assert report.output == [["ada", f"{report.run_id}:{seq}"] for seq in (1, 2)]


def test_async_tools_run_on_the_callers_loop_and_runs_overlap():
    async def main():
        loop, together = asyncio.get_running_loop(), asyncio.Barrier(50)

        async def meet():
            await together.wait()
            return asyncio.get_running_loop() is loop

        runs = [sr.run_async('tool("meet")', tools=[meet]) for _ in range(50)]
        return [report.output for report in await asyncio.gather(*runs)]

    assert asyncio.run(main()) == [True] * 50


def test_a_tool_can_run_a_strategy():
    def down(n):
        return n and 1 + sr.run('tool("down", #{n: input - 1})', n, tools=[down]).output

    assert down(5) == 5


def test_a_finished_run_lets_go_of_its_tools():
    def tool():
        return 1

    reference, report = weakref.ref(tool), sr.run('tool("tool")', tools=[tool])
    del tool
    assert eventually(lambda: sr.run("1").ok and gc.collect() >= 0 and reference() is None)
    assert report.output == 1


def test_a_models_settings_are_checked_and_it_needs_allow():
    model = {"api": "openai", "name": "local", "url": "http://127.0.0.1:9/v1"}
    for allow, is_listed in (("model.*", True), ((), False)):
        names = [tool["name"] for tool in sr.catalogue(model=model, allow=allow).tools]
        assert ("model.complete" in names) == is_listed
    with pytest.raises(sr.Error, match="did you mean `name`"):
        sr.Tools(model=model | {"nmae": "x"})


ECHO = 'try_tool("mock.echo", #{n: 1})'


def test_mcp_servers_need_allow_and_last_as_long_as_their_tools(tmp_path):
    log = tmp_path / "log"
    with sr.Tools(mcp=mock_server(log)) as tools:
        assert sr.run(ECHO, tools=tools).calls[0].status == "denied"
        for _ in range(2):
            assert sr.run(ECHO, tools=tools, allow="mock.*").output == {"ok": {"n": 1}}
        assert servers_alive(log) == [True]
    assert servers_alive(log) == [False]


def test_servers_named_for_one_run_end_with_it(tmp_path):
    log, config, policy = tmp_path / "log", tmp_path / "mcp.json", tmp_path / "policy.toml"
    config.write_text(json.dumps(mock_server(log)))
    policy.write_text('mcp = "mcp.json"\n[tools]\nallow = ["mock.*"]')
    assert sr.run(ECHO, mcp=config, allow="mock.*").calls[0].status == "ok"
    assert asyncio.run(sr.run_async(ECHO, policy=policy)).calls[0].status == "ok"
    assert servers_alive(log) == [False, False]


def test_arguments_reach_their_own_parameters_with_their_own_types():
    def spaced(start: int = 1, stop: int = 3, /, label: int | str = "") -> list:
        return [*range(start, stop), label]

    report = sr.run('tool("spaced", #{stop: 8.0 / 2.0, label: "x"})', tools=[spaced])
    assert report.output == [1, 2, 3, "x"]


def test_a_dispatcher_that_is_false_is_still_used():
    class Registry(dict):
        def __call__(self, name, args):
            return name

    assert sr.run('tool("a.b")', dispatch=Registry(), allow="a.*").output == "a.b"


def test_a_secret_is_taken_out_of_results_and_exceptions():
    def connect():
        raise OSError("no route to db://me:hunter2-9@db")

    tools = sr.Tools(
        {"show": lambda: ["hunter2-9"], "connect": connect}, secrets={"DB": "hunter2-9"}
    )
    report = sr.run('[tool("show"), try_tool("connect").error.message]', tools=tools)
    assert report.output == [["[redacted:DB]"], "OSError: no route to db://me:[redacted:DB]@db"]
    assert b"hunter2" not in report.record.export()
    with pytest.raises(sr.Error, match="under 4 bytes"):
        sr.Tools(secrets={"DB": ""})
    with pytest.raises(TypeError, match="dict of names"):
        sr.Tools(secrets=["hunter2-9"])


def test_a_rest_entry_is_given_as_a_server_is(tmp_path):
    (tmp_path / "order.json").write_text('{"id": 7}')
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        shop = {"type": "rest", "url": f"http://127.0.0.1:{server.server_port}"}
        script = 'tool("shop.get", #{path: "/order.json"}).body'
        report = sr.run(script, mcp={"mcpServers": {"shop": shop}}, allow="shop.get")
    assert report.output == {"id": 7}
