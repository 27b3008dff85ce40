"""Runs the common paths before the snapshot.

CPython fills caches and rewrites instructions as it first runs them. A run that finds this done
writes to fewer of the snapshot's pages.
"""

import asyncio
import itertools
import linecache
from collections.abc import Callable
from typing import Any

import _host

from . import calls

_SCRIPTS = [
    'rows = [{"n": n, "half": n / 2} for n in range(3)]\n{"rows": rows, "input": input}',
    'tool("echo", {"n": 1})\ntool("echo", n=1)',
    """
import asyncio, json
async def one(n):
    return await tools.a.b_c(n=n)
await tool("echo", n=1)
json.loads(json.dumps(await asyncio.gather(one(1), one(2))))
""",
    """
import asyncio
async def main():
    return await tools.a.b(n=1)
asyncio.run(main())
""",
]
_ROUNDS = 20


def run(run_script: Callable[[], None]) -> None:
    """Runs each script against a stand-in for the host, and then forgets that it did."""
    reply = '{"ok":"a.b"}'
    started: list[int] = []
    numbers = itertools.count(1)

    def call_start(request: str) -> int:
        started.append(next(numbers))
        return started[-1]

    def fail(report: str) -> None:
        raise RuntimeError(report)

    real = vars(_host).copy()
    stand_ins: dict[str, Any] = {
        "source": itertools.cycle(_SCRIPTS).__next__,
        "input": lambda: '{"n":[1]}',
        "arguments": lambda: ["warm-up"],
        "dispatch": lambda request: reply,
        "resolve": lambda name: reply,
        "call_start": call_start,
        "call_wait": lambda timeout_ns: (started.pop(0), reply),
        "output": lambda json: None,
        "fail": fail,
    }
    vars(_host).update(stand_ins)
    for _ in range(_ROUNDS * len(_SCRIPTS)):
        run_script()
    vars(_host).update(real)
    calls.exact_names.clear()
    linecache.clearcache()
    asyncio.set_event_loop_policy(type(asyncio.get_event_loop_policy())())
