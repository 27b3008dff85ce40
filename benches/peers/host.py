"""The host of a sandbox that is used from Python: `host.py NAME`.

All call the same functions. Each imports its own package alone, since starting is timed too.
"""

import asyncio
import json
import re
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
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


async def wait(ms: int) -> int:
    calls.append(None)
    await asyncio.sleep(ms / 1000)
    return ms


async def hold() -> None:
    calls.append(None)
    await never.wait()


def on_loop(work: Coroutine[Any, Any, Any]) -> Any:
    return asyncio.run_coroutine_threadsafe(work, LOOP).result()


def with_result(source: str) -> str:
    """Python whose last line, an expression, is assigned to `result`."""
    *before, last = source.strip().splitlines()
    return "\n".join([*before, f"result = {last}"])


class Sandbox(Protocol):
    def runner(self, source: str) -> Callable[[], Any]:
        """Gives what runs `source` to its end, in a fresh sandbox."""

    def start(self, source: str) -> None:
        """Starts `source` in a fresh sandbox, and leaves it."""


class Strategy:
    def __init__(self, language: str) -> None:
        import strategy_runtime

        self.package, self.language = strategy_runtime, language
        self.tools = strategy_runtime.Tools([add, slow, wait, hold])

    def spelt(self, source: str) -> str:
        """The Python work calls each tool as a function, as the peers have them."""
        if self.language != "python":
            return source
        call = r'tools["\1"](' if "await" in source else r'tool("\1", '
        return re.sub(r"\b(add|slow|wait|hold)\(", call, source)

    def runner(self, source: str) -> Callable[[], Any]:
        source = self.spelt(source)
        # As with the others, a program that calls nothing is given nothing.
        options: Any = {} if self.language == "rhai" else {"language": self.language}
        if "tool" in source:
            options |= {"tools": self.tools, "concurrency": LANES if "slow" in source else 100}
        return lambda: self.package.run(source, **options).output

    def start(self, source: str) -> None:
        options: Any = {"tools": self.tools, "language": self.language, "timeout": 600}
        run = self.package.run_async(self.spelt(source), **options)
        asyncio.run_coroutine_threadsafe(run, LOOP)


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
            lookup = {"slow": slow, "wait": wait, "hold": hold}
            return await session.feed_run(source, external_lookup=lookup)

    def start(self, source: str) -> None:
        asyncio.run_coroutine_threadsafe(self.run_async(source), LOOP)


class Eryx:
    """Each `execute` has a fresh instance, so keeping the `Sandbox` is its quickest way."""

    def __init__(self) -> None:
        import eryx

        # It calls a plain function several times faster than an async one.
        functions = {
            "add": add,
            "slow": lambda n: on_loop(slow(n)),
            "wait": lambda ms: on_loop(wait(ms)),
            "hold": lambda: on_loop(hold()),
        }
        callbacks = [{"name": name, "fn": function} for name, function in functions.items()]
        sandbox = partial(eryx.Sandbox, resource_limits=eryx.ResourceLimits.unlimited())
        self.plain, self.calling = sandbox(), sandbox(callbacks=callbacks)

    def runner(self, source: str) -> Callable[[], Any]:
        sandbox, source = self.calling if "await" in source else self.plain, with_result(source)
        return lambda: sandbox.execute(source).result

    def start(self, source: str) -> None:
        threading.Thread(target=self.runner(source), daemon=True).start()


class Native:
    """No sandbox: this process compiles the source and runs it."""

    def runner(self, source: str) -> Callable[[], Any]:
        source = with_result(source)

        def run() -> Any:
            names: dict[str, Any] = {}
            exec(source, names)
            return names["result"]

        return run

    def start(self, source: str) -> None:
        raise NotImplementedError("it has no tools to wait for")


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
    kinds = {
        "strategy": partial(Strategy, "rhai"),
        "strategy-python": partial(Strategy, "python"),
        "strategy-javascript": partial(Strategy, "javascript"),
        "extism": Extism,
        "monty": Monty,
        "eryx": Eryx,
        "native": Native,
    }
    sandbox = kinds[sys.argv[1]]()
    for line in sys.stdin:
        print(json.dumps(serve(sandbox, json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
