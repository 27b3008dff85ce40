"""A guest for componentize-py: it does what tests/outside/components expects of every guest."""

import json
import random
import socket
import sys
import time

from wit_world import exports
from wit_world.imports import outcome, tools


def echo(value: object) -> str:
    return json.dumps({"tool": "echo", "args": value})


class Run(exports.Run):
    def run(self) -> None:
        given = json.load(sys.stdin)
        if given.get("fail"):
            outcome.fail("told to fail")
        if given.get("network"):
            socket.socket()
        with open(given["path"], encoding="utf-8") as file:
            text = json.loads(tools.dispatch(echo(file.read())))["ok"]
        started = tools.call_start(echo(7))
        call, reply = tools.call_wait(None)
        assert call == started
        tools.call_cancel(call)
        time.sleep(0.01)
        print(time.time(), random.SystemRandom().random())
        outcome.output(json.dumps({"text": text, "started": json.loads(reply)["ok"]}))
