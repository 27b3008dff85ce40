"""Gives every sandbox the work in work.toml, checks each result, and prints one table.

Each sandbox sits in a host process of its own, which answers one line of JSON with another:

    {"source", "repeat"}  ->  {"seconds", "output", "calls"}   that many runs, one after another
    {"source", "hold"}    ->  {}                               once that many runs are waiting
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import isnan, nan
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).parent
BIN = Path(sys.executable).parent
WORK = tomllib.loads((HERE / "work.toml").read_text() + (HERE / "targets.toml").read_text())
# How long one turn of one sandbox lasts, unless a single run takes longer.
TURN_SECONDS = 0.1

Command = list[str | Path]


@dataclass(frozen=True)
class Sandbox:
    name: str
    language: str
    host: Command
    # Its own command, which is given a file. Without one, its host is started for a single run.
    command: Command | None = None
    module: str | None = None
    # That of its files, if it is not the name of its language.
    extension: str | None = None
    # Work that it cannot do as it is written, and what it is given instead, if anything.
    instead: dict[str, str | None] = field(default_factory=dict)

    def source(self, work: str) -> str:
        text: str = WORK[work][self.language]
        return (HERE / self.module).read_text().replace("(; WORK ;)", text) if self.module else text

    def check(self, work: str, reply: dict[str, Any], runs: int) -> None:
        output = reply["output"] if self.module else WORK[work]["output"]
        if (reply["output"], reply["calls"]) != (output, WORK[work]["calls"] * runs):
            sys.exit(f"{self.name} did `{work}` wrong: {reply}")


RUST: Command = [BIN / "rust-host"]
PYTHON: Command = [sys.executable, HERE / "host.py"]
DENO: Command = [BIN / "deno", "run"]
OURS: Command = [BIN / "strategy", "run"]
SANDBOXES = [
    Sandbox("strategy, Rhai", "rhai", [*RUST, "script"], OURS),
    Sandbox("strategy, JavaScript", "js", [*RUST, "javascript"], OURS),
    Sandbox("strategy, TypeScript", "js", [*RUST, "typescript"], OURS, extension="ts"),
    Sandbox("strategy, WASM", "wat", [*RUST, "module"], OURS, "strategy.wat"),
    Sandbox("strategy, Rhai, from Python", "rhai", [*PYTHON, "strategy"]),
    Sandbox("strategy, Python, from Python", "python", [*PYTHON, "strategy-python"], OURS),
    Sandbox("bare wasmtime", "wat", [*RUST, "wasmtime"], module="strategy.wat"),
    Sandbox("native Rhai", "rhai", [*RUST, "rhai"], instead={"rows": None}),
    Sandbox("Extism, from Python", "wat", [*PYTHON, "extism"], module="extism.wat"),
    Sandbox("pydantic-monty, from Python", "python", [*PYTHON, "monty"], [BIN / "monty"]),
    Sandbox("Eryx, from Python", "python", [*PYTHON, "eryx"], instead={"call": "awaited_call"}),
    Sandbox("Deno", "js", [*DENO, "--unstable-worker-options", HERE / "host.js"], DENO),
]


def environment(folder: Path) -> dict[str, str]:
    """Puts every cache and store in `folder`."""
    names = ["STRATEGY_CACHE", "STRATEGY_HOME", "DENO_DIR", "XDG_CACHE_HOME"]
    folders = {name: str(folder / name.lower()) for name in names}
    return {**os.environ, **folders, "DENO_NO_UPDATE_CHECK": "1"}


class Host:
    def __init__(self, sandbox: Sandbox, process: subprocess.Popen[str]) -> None:
        self.sandbox, self.process = sandbox, process

    def ask(self, work: str, **request: int) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        request_line = json.dumps({"source": self.sandbox.source(work), **request})
        print(request_line, file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        return json.loads(line) if line else sys.exit(f"{self.sandbox.name} died in `{work}`")

    def seconds(self, work: str, runs: int) -> float:
        reply = self.ask(work, repeat=runs)
        self.sandbox.check(work, reply, runs)
        return float(reply["seconds"] / runs)

    def turn(self, wanted: str) -> Callable[[], float]:
        work = self.sandbox.instead.get(wanted, wanted)
        if not work or self.sandbox.language not in WORK[work]:
            return lambda: nan
        self.seconds(work, 1)  # This one compiles.
        # A lone run is slower than one of many, so the count is worked out twice.
        runs = max(1, int(TURN_SECONDS / self.seconds(work, 1)))
        if runs > 1:
            runs = max(1, int(TURN_SECONDS / self.seconds(work, runs)))
        return partial(self.seconds, work, runs)


def private_bytes(process: int) -> int:
    """The anonymous memory and page tables of a process, and of all that it started."""
    folder = Path(f"/proc/{process}")
    fields = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    kib = sum(int(fields[name].split()[0]) for name in ("RssAnon", "VmPTE"))
    children = " ".join(file.read_text() for file in folder.glob("task/*/children")).split()
    return kib * 1024 + sum(private_bytes(int(child)) for child in children)


@contextmanager
def host(sandbox: Sandbox, folder: Path) -> Iterator[Host]:
    pipe, variables = subprocess.PIPE, environment(folder)
    with subprocess.Popen(
        sandbox.host, stdin=pipe, stdout=pipe, text=True, env=variables, process_group=0
    ) as process:
        try:
            yield Host(sandbox, process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def in_turns(turns: list[Callable[[], float]], rounds: int) -> list[float]:
    """Each one's median. They take turns, to share the machine's noise.

    The order changes, since some hosts go on working after their turn, at the next one's cost.
    """
    times: list[list[float]] = [[] for _ in turns]
    dice = random.Random(0)
    for _ in range(rounds):
        for index in dice.sample(range(len(turns)), len(turns)):
            times[index].append(turns[index]())
    return [median(column) for column in times]


def bytes_waiting(sandbox: Sandbox, folder: Path, runs: int) -> float:
    with host(sandbox, folder) as it:
        it.ask("waiting", hold=1)
        before = private_bytes(it.process.pid)
        it.ask("waiting", hold=runs)
        return (private_bytes(it.process.pid) - before) / runs


def whole_process(sandbox: Sandbox, folder: Path, cold: bool) -> float:
    """The seconds from start to exit. A cold process finds no cache and no store.

    Some of the commands print nothing, so only the exit status is checked.
    """
    source = sandbox.source("fresh").removeprefix("return ")
    file = folder / f"fresh.{sandbox.extension or sandbox.language.replace('python', 'py')}"
    file.write_text(source)
    command = [*sandbox.command, file] if sandbox.command else sandbox.host
    request = json.dumps({"source": source, "repeat": 1}).encode() + b"\n"
    variables = environment(Path(tempfile.mkdtemp(dir=folder)) if cold else folder)
    start = time.perf_counter()
    subprocess.run(command, input=request, capture_output=True, check=True, env=variables)
    return time.perf_counter() - start


def three_digits(value: float) -> str:
    if isnan(value):
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.{1 if value >= 1 else 2}f}"


def measure(folder: Path, rounds: int, waiting: int) -> dict[str, list[float]]:
    with ExitStack() as stack:
        hosts = [stack.enter_context(host(sandbox, folder)) for sandbox in SANDBOXES]
        fresh, call, fan_out, compute, rows = (
            in_turns([it.turn(work) for it in hosts], rounds)
            for work in ("fresh", "call", "fan_out", "compute", "rows")
        )

    def beyond_fresh(times: list[float], unit: float) -> list[float]:
        return [(total - start) * unit for total, start in zip(times, fresh, strict=True)]

    def processes(cold: bool, rounds: int) -> list[float]:
        turns: list[Callable[[], float]]
        turns = [partial(whole_process, sandbox, folder, cold) for sandbox in SANDBOXES]
        return [seconds * 1e3 for seconds in in_turns(turns, rounds)]

    return {
        "Fresh, µs": [seconds * 1e6 for seconds in fresh],
        "Call, µs": beyond_fresh(call, 1e6 / WORK["call"]["calls"]),
        "Fan-out, ms": [seconds * 1e3 for seconds in fan_out],
        "Compute, ms": beyond_fresh(compute, 1e3),
        "Rows, ms": beyond_fresh(rows, 1e3),
        "Waiting, KB": [bytes_waiting(sandbox, folder, waiting) / 1e3 for sandbox in SANDBOXES],
        "Warm, ms": processes(False, 5 * rounds),
        "Cold, ms": processes(True, rounds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures this product beside its peers.")
    parser.add_argument("--quick", action="store_true", help="only show that it works")
    rounds, waiting = (1, 10) if parser.parse_args().quick else (9, 200)
    # On the build's disk: the system's temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=BIN.parent) as folder:
        columns = measure(Path(folder), rounds, waiting)
    print(f"| Sandbox | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for sandbox, *row in zip(SANDBOXES, *columns.values(), strict=True):
        print(f"| {sandbox.name} | {' | '.join(map(three_digits, row))} |")


if __name__ == "__main__":
    main()
