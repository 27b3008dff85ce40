"""The host of a sandbox that is used from Python: `host.py strategy|extism|monty`.

All three call the same functions. Each imports its own package alone, since starting is timed too.
"""

import asyncio
import json
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, Protocol

LANES = 50
SLOW_SECONDS = 0.1
LOOP = asyncio.new_event_loop()

calls: list[None] = []
lanes = asyncio.Semaphore(LANES)
never = asyncio.Event()


def add(a: int, b: int) -> int:
    calls.append(None)
    return a + b


async def slow(n: int) -> int:
    calls.append(None)
    async with lanes:
        await asyncio.sleep(SLOW_SECONDS)
    return n


async def hold() -> None:
    calls.append(None)
    await never.wait()


def on_loop(work: Coroutine[Any, Any, Any]) -> Any:
    return asyncio.run_coroutine_threadsafe(work, LOOP).result()


class Sandbox(Protocol):
    def runner(self, source: str) -> Callable[[], Any]:
        """Gives what runs `source` to its end, in a fresh sandbox."""

    def start(self, source: str) -> None:
        """Starts `source` in a fresh sandbox, and leaves it."""


class Strategy:
    def __init__(self) -> None:
        import strategy_runtime

        self.package, self.tools = strategy_runtime, strategy_runtime.Tools([add, slow, hold])

    def runner(self, source: str) -> Callable[[], Any]:
        # As with the others, a program that calls nothing is given nothing.
        options: Any = {"tools": self.tools, "concurrency": LANES} if "tool" in source else {}
        return lambda: self.package.run(source, **options).output

    def start(self, source: str) -> None:
        asyncio.run_coroutine_threadsafe(self.package.run_async(source, tools=self.tools), LOOP)


class Extism:
    def __init__(self) -> None:
        import extism
        from extism.extism import CompiledPlugin

        def answer(request: Any) -> dict[str, Any]:
            if request["tool"] == "add":
                return {"ok": add(**request["args"])}
            return {"ok": on_loop(slow(**request["args"]) if request["tool"] == "slow" else hold())}

        @extism.host_fn()  # type: ignore[untyped-decorator]
        def dispatch(text: str) -> str:
            request = json.loads(text)
            # A plug-in waits for each call, so its host must fan out for it.
            if isinstance(request, list):
                with ThreadPoolExecutor(LANES) as threads:
                    reply: Any = list(threads.map(answer, request))
            else:
                reply = answer(request)
            text = json.dumps(reply, separators=(",", ":"))
            return text + " " * (-len(text) % 8)

        self.plugin = extism.Plugin
        self.compiled = cache(lambda source: CompiledPlugin(source.encode()))

    def runner(self, source: str) -> Callable[[], Any]:
        compiled = self.compiled(source)
        return lambda: self.plugin(compiled).call("run", b"") or None

    def start(self, source: str) -> None:
        threading.Thread(target=self.runner(source), daemon=True).start()


class Monty:
    """Each session has a worker process from a warm pool."""

    def __init__(self) -> None:
        import pydantic_monty

        self.pool = pydantic_monty.Monty().__enter__()

        async def open_pool() -> Any:
            return await pydantic_monty.AsyncMonty(max_processes=1000).__aenter__()

        self.async_pool = on_loop(open_pool())

    def runner(self, source: str) -> Callable[[], Any]:
        def run() -> Any:
            with self.pool.checkout(limits={"max_suspensions": 10_000}) as session:
                return session.feed_run(source, external_lookup={"add": add})

        return (lambda: on_loop(self.run_async(source))) if "await" in source else run

    async def run_async(self, source: str) -> Any:
        async with self.async_pool.checkout() as session:
            return await session.feed_run(source, external_lookup={"slow": slow, "hold": hold})

    def start(self, source: str) -> None:
        asyncio.run_coroutine_threadsafe(self.run_async(source), LOOP)


def serve(sandbox: Sandbox, request: dict[str, Any]) -> dict[str, Any]:
    calls.clear()
    if "hold" in request:
        for _ in range(request["hold"]):
            sandbox.start(request["source"])
        deadline = time.monotonic() + 60
        while len(calls) < request["hold"]:
            assert time.monotonic() < deadline, f"only {len(calls)} runs are waiting"
            time.sleep(0.01)
        return {}
    run, output = sandbox.runner(request["source"]), None
    start = time.perf_counter()
    for _ in range(request["repeat"]):
        output = run()
    return {"seconds": time.perf_counter() - start, "output": output, "calls": len(calls)}


def main() -> None:
    threading.Thread(target=LOOP.run_forever, daemon=True).start()
    kinds: dict[str, Callable[[], Sandbox]]
    kinds = {"strategy": Strategy, "extism": Extism, "monty": Monty}
    sandbox = kinds[sys.argv[1]]()
    for line in sys.stdin:
        print(json.dumps(serve(sandbox, json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
