"""The code tool in each agent framework, driven by a scripted model."""

import base64
import datetime
import json
import re
from decimal import Decimal
from typing import TypedDict

import pytest

import strategy_runtime as sr
from scripted_agents import AsyncLangChain, LangChain, OpenAiAgents, PydanticAi, refunding_models
from strategy_runtime import _code_runs
from support import ROOT, finish, mock_server, python, servers_alive


@pytest.fixture(params=[PydanticAi, OpenAiAgents, LangChain, AsyncLangChain])
def framework(request):
    return request.param


def chat_with(framework, *functions, **options):
    return framework(framework.make(*functions, **options))


class Order(TypedDict):
    id: int
    total: Decimal


async def orders(since: datetime.date) -> list[Order]:
    """Lists the orders since a day."""
    return [{"id": since.day, "total": Decimal("1.10")}]


def bank():
    paid = []

    def pay(cents: int) -> int:
        paid.append(cents)
        return cents

    return paid, {"pay": pay, "note": lambda: paid.append("note")}


def test_a_model_finds_a_function_and_scripts_it(framework):
    chat = chat_with(framework, [orders])
    assert chat.call("search_tools", query="orders").text == (
        'tools.orders(*, since: str) -> list[{"id": int, "total": str}]'
        " # Lists the orders since a day."
    )
    assert list(chat.listed) == ["search_tools", "describe_tools", "run_script", "get_run"]
    assert "Tools: orders." in chat.listed["search_tools"][0]
    assert len(json.dumps(chat.listed)) <= 4096
    assert 'since: (format "date")' in chat.call("describe_tools", names=["orders"]).text
    assert chat.call("describe_tools").text == sr.primer("python")

    script = "from datetime import date\nawait tools.orders(since=date(2020, 1, 7))"
    read = chat.call("run_script", script=script)
    handle = read.json["handle"]
    assert read.json == {"output": [{"id": 7, "total": "1.10"}], "handle": handle}
    assert len(read.text) - len('[{"id":7,"total":"1.10"}]') <= 120
    assert chat.call("get_run", run=handle, path="/calls/0/tool").json == {"value": "orders"}
    again = chat.call("run_script", script="input['rows'][0]['id']", results={"rows": handle})
    assert again.json["output"] == 7


def test_a_mistake_reaches_the_model_and_the_agent_goes_on(framework):
    paid, functions = bank()
    chat = chat_with(framework, functions)
    failed = chat.call("run_script", script="await tools.pay(cents=1)\n1 / 0").json
    assert (failed["outcome"], failed["error"]["line"]) == ("failed", 2)
    assert (failed["writes_applied"], paid) == ({"pay": 1}, [1])
    for name, arguments, said in [
        ("run_script", {"script": "def ("}, "SyntaxError"),
        ("run_script", {}, "`script` is missing"),
        ("run_script", {"code": "1"}, "there is no argument 'code'"),
        ("run_script", {"script": 1}, "`script` must be of the type string"),
        ("run_script", {"script": "1", "results": {"a": 1}}, "only strings"),
        ("run_script", {"script": "1", "results": {"a": failed["handle"]}}, "has no output"),
        ("run_script", {"script": "1", "resume": failed["handle"]}, "`resume` alone"),
        ("run_script", {"resume": failed["handle"]}, "not suspended"),
        ("search_tools", {"limit": -1}, "`limit` must be from 0"),
        ("get_run", {"run": failed["handle"], "path": "/nothing"}, "nothing"),
    ]:
        assert said in chat.call(name, **arguments).text
    assert chat.call("run_script", script="2", resume="", repl=None).json["output"] == 2


def test_a_person_approves_each_call_and_none_is_repeated(framework):
    paid, functions = bank()
    chat = chat_with(framework, functions, ask="pay")
    script = "await tools.note()\n[await tools.pay(cents=n) for n in (5, 900)]"
    first = chat.call("run_script", script=script).json
    assert (first["outcome"], paid) == ("suspended", ["note"])
    assert chat.call("run_script", resume=first["handle"]) == [("pay", {"cents": 5})]
    assert paid == ["note"]
    second = chat.decide(True).json
    assert (second["outcome"], paid) == ("suspended", ["note", 5])

    assert "not suspended where" in chat.call("run_script", resume=first["handle"]).text
    assert chat.call("run_script", resume=second["handle"]) == [("pay", {"cents": 900})]
    assert chat.decide(True).json["output"] == [5, 900]
    assert "not suspended where" in chat.call("run_script", resume=second["handle"]).text
    assert paid == ["note", 5, 900]


def test_a_refusal_reaches_the_model_and_nothing_is_sent(framework):
    paid, functions = bank()
    chat = chat_with(framework, functions, mode="ask")
    script = "import asyncio\nawait asyncio.gather(tools.pay(cents=1), tools.pay(cents=2))"
    handle = chat.call("run_script", script=script).json["handle"]
    assert chat.call("run_script", resume=handle) == [("pay", {"cents": 1}), ("pay", {"cents": 2})]
    assert ("not today" in chat.decide(False).text, paid) == (True, [])


def test_an_approval_counts_only_for_the_calls_that_were_shown(framework):
    paid, functions = bank()
    slow = chat_with(framework, functions, ask="pay")
    script = "[await tools.pay(cents=n) for n in (5, 900)]"
    handle = slow.call("run_script", script=script).json["handle"]
    quick = framework(slow.code)
    assert slow.call("run_script", resume=handle) == quick.call("run_script", resume=handle)
    quick.decide(True)
    assert ("not suspended where" in slow.decide(True).text, paid) == (True, [5])


def test_with_a_store_an_approval_outlives_the_tool(framework, tmp_path):
    paid, functions = bank()
    options = {"ask": "pay", "store": tmp_path}
    chat = chat_with(framework, functions, **options)
    script = "await tools.note()\nawait tools.pay(cents=5)"
    chat.call("run_script", resume=chat.call("run_script", script=script).json["handle"])
    chat.code = framework.make(functions, runtime=sr.Runtime(pool=0), **options)
    assert (chat.decide(True).json["output"], paid) == (5, ["note", 5])


def test_an_approver_is_asked_before_the_framework():
    paid, functions = bank()
    chat = chat_with(
        LangChain, functions, ask="pay", approver=lambda it: it.args["cents"] < 9 or None
    )
    script = "[await tools.pay(cents=n) for n in (1, 900, 2)]"
    handle = chat.call("run_script", script=script).json["handle"]
    assert chat.call("run_script", resume=handle) == [("pay", {"cents": 900})]
    assert (chat.decide(True).json["output"], paid) == ([1, 900, 2], [1, 900, 2])


@pytest.mark.parametrize("response", [True, {"decisions": []}, {"decisions": [{"type": "edit"}]}])
def test_an_answer_that_is_no_decision_approves_nothing(response):
    paid, functions = bank()
    chat = chat_with(LangChain, functions, ask="pay")
    handle = chat.call("run_script", script="await tools.pay(cents=1)").json["handle"]
    chat.call("run_script", resume=handle)
    with pytest.raises(ValueError, match="decision"):
        chat.answer(response)
    assert paid == []


def test_outside_a_graph_a_langchain_tool_runs_but_cannot_ask():
    paid, functions = bank()
    run_script = LangChain.make(functions, ask="pay")[2]
    started = json.loads(run_script.invoke({"script": "await tools.pay(cents=1)"}))
    with pytest.raises(RuntimeError, match="needs a LangGraph graph"):
        run_script.invoke({"resume": started["handle"]})
    assert paid == []


def test_a_run_in_memory_is_resumed_only_once():
    paid, functions = bank()
    code = LangChain.make(functions, ask="pay")._code
    started = json.loads(code.call("run_script", {"script": "tool('pay', cents=1)"}, {}, None).text)
    resume = (
        "run_script",
        {"resume": started["handle"]},
        {started["waiting"][0]["id"]: True},
        None,
    )
    under_way = code._step(*resume)
    assert "resumed already" in code.call(*resume).text
    assert (under_way.perform().is_error, paid) == (False, [1])


@pytest.mark.parametrize("is_stored", [False, True])
def test_only_its_whole_handle_reaches_a_run(is_stored, tmp_path):
    chat = chat_with(LangChain, store=tmp_path if is_stored else None)
    mine = chat.call("run_script", script="1").json["handle"]
    run_id, secret = mine.split(".")
    other = sr.run("2", store=tmp_path)
    for guess in (
        run_id,
        "last",
        str(other.journal),
        f"{other.run_id}.{secret}",
        f"{run_id}.{'0' * 20}",
    ):
        assert "no run has this handle" in chat.call("get_run", run=guess).text
    whole = chat.call("get_run", run=mine)
    assert (whole.json["value"]["output"], str(tmp_path) in whole.text) == (1, False)


def test_memory_forgets_finished_runs_before_suspended_ones(monkeypatch):
    monkeypatch.setattr(_code_runs, "MAX_RUNS", 2)
    chat = chat_with(LangChain, bank()[1], ask="pay")
    scripts = ("tool('pay', cents=1)", "1", "2")
    handles = [chat.call("run_script", script=script).json["handle"] for script in scripts]
    is_kept = ["value" in chat.call("get_run", run=it, path="/outcome").text for it in handles]
    assert is_kept == [True, False, True]


def test_media_reach_the_model_as_such(framework):
    png = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB")

    def block(mime_type):
        return {"uri": "x:y", "mimeType": mime_type, "blob": base64.b64encode(png).decode()}

    types = ["image/png", "application/pdf", "audio/wav"]
    functions, script = {"files": lambda: list(map(block, types))}, "await tools.files()"
    read = chat_with(framework, functions).call("run_script", script=script)
    assert read.media == [("image/png", png), ("application/pdf", png)]
    assert [it["blob"] for it in read.json["output"]] == [f"(attachment {n})" for n in (1, 2, 3)]
    assert "attachment 3 is left out" in read.text
    read = chat_with(framework, functions, media="audio/*").call("run_script", script=script)
    assert read.media == [("audio/wav", png)]


def test_a_long_output_is_cut_and_paged():
    chat = chat_with(LangChain, max_result=1024)
    first = chat.call("run_script", script="list(range(5000))").json
    assert first["cut"][0]["path"] == "/output"
    rest = chat.call("get_run", run=first["handle"], path="/output", offset="4998")
    assert rest.json["value"] == [4998, 4999]


def test_a_repl_lasts_for_its_conversation_alone(framework):
    chat = chat_with(framework, bank()[1], language="typescript", ask="pay")
    name = chat.call("run_script", script="let n: number = 40", repl="main").json.get(
        "repl", "main"
    )
    held = chat.call("run_script", script="n += await tools.pay({cents: 2})", repl=name).json
    chat.call("run_script", resume=held["handle"])
    chat.decide(True)
    assert chat.call("run_script", script="return n", repl=name).json["output"] == 42
    stranger = framework(chat.code).call("run_script", script="return n", repl="main")
    assert "ReferenceError" in stranger.json["error"]["message"]


def test_mcp_servers_are_scripted_and_then_ended(framework, tmp_path):
    log = tmp_path / "log"
    chat = chat_with(framework, mcp=mock_server(log), allow="mock.echo")
    assert chat.call("run_script", script="await tools.mock.echo(n=1)").json["output"] == {"n": 1}
    assert "Servers: mock." in chat.listed["search_tools"][0]
    # A toolset's servers end with the agent's run.
    if framework is not PydanticAi:
        with chat.code:
            assert "tools.mock.echo(" in chat.call("search_tools").text
            assert servers_alive(log) == [True]
    assert servers_alive(log) == [False]


def test_a_wrong_option_is_named_at_once(framework):
    with pytest.raises(TypeError, match="did you mean 'timeout'"):
        framework.make(timeuot=1)
    with pytest.raises(sr.Error, match="not a language"):
        framework.make(language="cobol")
    with pytest.raises(sr.Error, match="timeout"):
        framework.make(timeout="soon")
    with pytest.raises(ValueError, match="max_result is a number of bytes"):
        framework.make(max_result=1)


def test_the_package_alone_imports_no_framework():
    names = "{'agents', 'langchain_core', 'pydantic', 'pydantic_ai'}"
    assert finish(python(f"import sys; print({names} & set(sys.modules))"))[1] == "set()\n"


def test_the_guides_examples_run():
    guide = (ROOT / "docs/guides/python-agents.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    assert len(examples) == 7
    shop, *pairs = examples
    script = (
        "for it in await tools.late_orders(day='2030-01-01'): await tools.refund(order_id=it['id'])"
    )
    models = refunding_models(script)
    for model, make, approve in zip(models, pairs[::2], pairs[1::2], strict=True):
        asked = []
        names = {"model": model, "user_agrees": lambda calls, asked=asked: not asked.append(calls)}
        exec(shop + make + approve, names)
        assert (len(asked), names["refunded"]) == (1, [7])
