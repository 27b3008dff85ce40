"""Measures `strategy serve` on loopback, and exits with 1 if it misses a target. Linux only."""

import argparse
import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from context import context
from harness import HERE, bare, fastmcp_http, fresh_environment, stdio, strategy_http, text_of
from hostile import hostile
from mcp import Client
from search import search

Call = Callable[[], Awaitable[object]]

OURS = ("run_script", {"script": "6 * 7"})
THEIRS = ("execute", {"code": "return 6 * 7"})


async def race(label: str, ours: Call, theirs: Call, rounds: int) -> float:
    """Times the two in turns, so that both meet the same machine, and gives their ratio."""
    times: list[list[float]] = [[], []]
    for _ in range(rounds + 1):
        for call, taken in zip((ours, theirs), times, strict=True):
            for _ in range(10):
                started = time.perf_counter()
                await call()
                taken.append((time.perf_counter() - started) * 1000)
    here, there = (statistics.median(taken[10:]) for taken in times)
    print(f"  {label:<30} {here:6.2f} ms, FastMCP {there:6.2f} ms: {there / here:.1f}x")
    return there / here


async def speed(binary: str, scale: float) -> bool:
    print("A trivial script, median (target: 3x with each client)")
    rounds, ratios = max(1, int(30 * scale)), []

    async def with_sdk(label: str, ours: Any, theirs: Any) -> None:
        async with Client(ours) as here, Client(theirs) as there:
            assert (await here.call_tool(*OURS)).structured_content["output"] == 42
            assert text_of(await there.call_tool(*THEIRS)) == "42"
            calls = partial(here.call_tool, *OURS), partial(there.call_tool, *THEIRS)
            ratios.append(await race(label, *calls, rounds))

    with fresh_environment() as env:
        baseline = stdio(env, sys.executable, str(HERE / "fastmcp_server.py"))
        await with_sdk("Python SDK, stdio", stdio(env, binary, "serve"), baseline)
    with strategy_http(binary) as ours, fastmcp_http() as theirs:
        await with_sdk("Python SDK, HTTP", ours.url, theirs.url)
        async with bare(ours) as here, bare(theirs) as there:
            assert (await there.call(*THEIRS))["content"][0]["text"] == "42"
            calls = partial(here.call, *OURS), partial(there.call, *THEIRS)
            ratios.append(await race("bare client, HTTP", *calls, rounds))
    return min(ratios) >= 3


async def memory(binary: str, scale: float) -> bool:
    total = max(80, int(100_000 * scale) // 80 * 80)
    print(f"Resident memory over {total} requests (target: within 10% after the first fifth)")
    sizes: list[float] = []
    # A small store, so that removing old runs is part of what is measured.
    with strategy_http(binary, "--max-store", "128MiB") as server:

        async def send(count: int) -> None:
            async with bare(server) as client:
                for _ in range(count):
                    report = await client.run("6 * 7")
                    assert report.get("output") == 42, report

        await send(1)
        started = time.monotonic()
        while len(sizes) < 10 and time.monotonic() - started < 90:
            await asyncio.gather(*(send(total // 80) for _ in range(8)))
            sizes.append(server.memory_mib())
        done = total // 10 * len(sizes)
        rate = done / (time.monotonic() - started)
    print("  MiB after each tenth:", " ".join(f"{size:.1f}" for size in sizes))
    print(f"  {done} requests, {rate:.0f} a second from 8 clients")
    return done == total and sizes[-1] <= sizes[1] * 1.1


def main() -> int:
    parts = {part.__name__: part for part in (speed, hostile, memory, context, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a release build of `strategy`")
    parser.add_argument("--scale", type=float, default=1.0, help="a share of the usual counts")
    parser.add_argument("--only", choices=parts, help="run one part")
    flags = parser.parse_args()
    missed = []
    for name in [flags.only] if flags.only else parts:
        if not asyncio.run(asyncio.wait_for(parts[name](flags.binary, flags.scale), 900)):
            missed.append(name)
    print(f"missed: {', '.join(missed)}" if missed else "every target was met")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
