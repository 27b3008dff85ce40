"""An MCP server's question to the user."""

import asyncio
import json
import os
from pathlib import Path

import pytest

import strategy_runtime as sr

ROOT = Path(__file__).parents[2]
SERVERS = Path(os.environ.get("STRATEGY_TEST_SERVERS", ROOT / "target/test-servers"))
ENTRY = {
    "command": str(SERVERS / "python/bin/python"),
    "args": [str(ROOT / "tests/servers/asking.py"), "stdio"],
}
OPTIONS = {"mcp": {"mcpServers": {"s": ENTRY}}, "allow": "s.*", "timeout": 120}
SCRIPT = 'tool("s.order").result'


def fail(question):
    raise RuntimeError("no")


@pytest.mark.parametrize(
    ("answer", "action"),
    [(lambda _: False, "decline"), (lambda _: None, "cancel"), (fail, "cancel")],
)
def test_only_an_answer_accepts(answer, action):
    report = sr.run(SCRIPT, on_elicitation=answer, **OPTIONS)
    assert json.loads(report.output)["action"] == action


def test_an_async_callback_fills_in_the_form_beside_an_approver():
    asked = []

    async def answer(question):
        asked.append(question)
        return {"count": 2}

    run = sr.run_async(SCRIPT, on_elicitation=answer, ask="s.*", approver=lambda _: True, **OPTIONS)
    assert json.loads(asyncio.run(run).output)["content"] == {"count": 2, "colour": "red"}
    assert [(it.server, it.tool, it.message) for it in asked] == [("s", "s.order", "How many?")]
