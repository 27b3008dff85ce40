"""Honest clients beside each kind of hostile one. The target is that no honest request fails."""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass

from harness import HERE, Served, bare, strategy_http

MOCK = HERE.parent.parent / "tests/servers/mock.py"
LOOP = "loop {}"
BOMB = 'let all = []; loop { all.push("x".repeat(1 << 20) + all.len()); }'
UNSETTLED = """let text = "x".repeat(5 << 20);
for _round in 0..3 { tool("echo", text); }
tool("m.write", #{ ms: 60000 })"""
HUGE_REPLY = 'tool("m.big", #{ bytes: 70000000 })'


@dataclass
class Attack:
    label: str
    scripts: list[str]  # One connection sends each, again and again.
    honest_clients: int
    timeout: str
    seconds: float


ATTACKS = [
    Attack("4 loops and 4 allocation bombs", [LOOP, BOMB] * 4, 56, "5s", 15),
    Attack("70 loops, more than there are turns", [LOOP] * 70, 8, "30s", 25),
    Attack("20 that fill the store with unknown writes", [UNSETTLED] * 20, 8, "5s", 30),
    Attack("one that gets 70 MB from the shared server", [HUGE_REPLY], 10, "30s", 15),
]


async def withstands(server: Served, attack: Attack, seconds: float) -> bool:
    latencies: list[float] = []
    wrong: list[object] = []
    stopped: Counter[str] = Counter()
    async with bare(server) as client:
        await client.run('tool("m.echo", #{})')
    end = time.monotonic() + seconds

    async def honest(number: int) -> None:
        async with bare(server) as client:
            while (started := time.monotonic()) < end:
                report = await client.run(f'tool("m.write", #{{ n: {number} }}).n')
                latencies.append((time.monotonic() - started) * 1000)
                if report.get("output") != number:
                    wrong.append(report)

    async def greedy(script: str) -> None:
        async with bare(server) as client:
            while True:
                stopped[(await client.run(script)).get("outcome", "refused")] += 1

    attackers = [asyncio.create_task(greedy(script)) for script in attack.scripts]
    await asyncio.gather(*map(honest, range(attack.honest_clients)))
    for attacker in attackers:
        attacker.cancel()
    peak, marks = server.memory_mib("VmHWM"), statistics.quantiles(latencies, n=100)
    print(f"  {attack.label}, for {seconds:.0f} s: {dict(stopped)}")
    print(f"    {attack.honest_clients} honest clients: {len(latencies)} requests,", end=" ")
    print(f"{len(wrong)} failed", *wrong[:1])
    print(f"    p50 {marks[49]:.0f} ms, p99 {marks[98]:.0f} ms; peak memory {peak:.0f} MiB")
    return not wrong


async def hostile(binary: str, scale: float) -> bool:
    print("Honest clients that each make a write, beside hostile ones")
    results = []
    with tempfile.NamedTemporaryFile("w") as servers:
        json.dump({"mcpServers": {"m": {"command": sys.executable, "args": [str(MOCK)]}}}, servers)
        servers.flush()
        for attack in ATTACKS:
            flags = ("--mcp", servers.name, "--allow", "m.*", "--timeout", attack.timeout)
            with strategy_http(binary, *flags) as server:
                results.append(await withstands(server, attack, max(2.0, attack.seconds * scale)))
    return all(results)
