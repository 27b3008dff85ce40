"""Times the installed package beside pydantic-monty and Extism, and on Ray beside one process.

    pip install . -r benches/python/requirements.txt && python benches/python/bench.py

All three sandboxes call the same Python function in the same process. Journals are in memory.
"""

import argparse
import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import extism
import pydantic_monty
from extism.extism import CompiledPlugin

import strategy_runtime as sr

ROUNDS = 7
CALLS = 1000

# Each export makes CALLS calls. `json` passes what ours passes; `ints` is the cheapest call there.
EXTISM_GUEST = f"""(module
  (import "extism:host/env" "alloc" (func $alloc (param i64) (result i64)))
  (import "extism:host/env" "free" (func $free (param i64)))
  (import "extism:host/env" "store_u64" (func $store (param i64 i64)))
  (import "extism:host/user" "add_json" (func $add_json (param i64) (result i64)))
  (import "extism:host/user" "add_ints" (func $add_ints (param i64 i64) (result i64)))
  (memory 1) (data (i32.const 0) "{{\\"a\\": 1, \\"b\\": 2}}")
  (func (export "nothing") (result i32) (i32.const 0))
  (func $once (export "once") (result i32) (local $args i64)
    (local.set $args (call $alloc (i64.const 16)))
    (call $store (local.get $args) (i64.load (i32.const 0)))
    (call $store (i64.add (local.get $args) (i64.const 8)) (i64.load (i32.const 8)))
    (call $free (call $add_json (local.get $args)))
    (call $free (local.get $args))
    (i32.const 0))
  (func (export "json") (result i32) (local $n i32)
    (loop $again
      (drop (call $once))
      (local.set $n (i32.add (local.get $n) (i32.const 1)))
      (br_if $again (i32.lt_u (local.get $n) (i32.const {CALLS}))))
    (i32.const 0))
  (func (export "ints") (result i32) (local $n i32)
    (loop $again
      (drop (call $add_ints (i64.const 1) (i64.const 2)))
      (local.set $n (i32.add (local.get $n) (i32.const 1)))
      (br_if $again (i32.lt_u (local.get $n) (i32.const {CALLS}))))
    (i32.const 0)))""".encode()

WASM_GUEST = f"""(module
  (import "strategy_v1" "dispatch" (func $dispatch (param i32 i32) (result i32)))
  (import "strategy_v1" "reply" (func $reply (param i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "{{\\"tool\\":\\"add\\",\\"args\\":{{\\"a\\":1,\\"b\\":2}}}}")
  (func (export "_start") (local $n i32)
    (loop $again
      (drop (call $dispatch (i32.const 0) (i32.const 35)))
      (call $reply (i32.const 64))
      (local.set $n (i32.add (local.get $n) (i32.const 1)))
      (br_if $again (i32.lt_u (local.get $n) (i32.const {CALLS})))))) """.encode()

added = 0


def add(a, b):
    global added
    added += 1
    return a + b


@extism.host_fn()
def add_json(args: str) -> str:
    return json.dumps(add(**json.loads(args)))


@extism.host_fn(signature=([extism.ValType.I64] * 2, [extism.ValType.I64]))
def add_ints(plugin, inputs, outputs, *_):
    outputs[0].value = add(inputs[0].value, inputs[1].value)


def seconds_for(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def race(title, contestants, calls, budget):
    """Prints the median microseconds a call, or a run. Rounds alternate, to share the noise."""
    rounds = {name: [] for name in contestants}
    for name, action in contestants.items():
        before = added
        action()
        assert added - before == calls, f"{name} made {added - before} calls"
    for _ in range(ROUNDS):
        for name, action in contestants.items():
            times = []
            while sum(times) < budget:
                times += [seconds_for(action) for _ in range(len(times) + 1)]
            rounds[name].append(statistics.median(times) / max(calls, 1) * 1e6)
    medians = {name: statistics.median(times) for name, times in rounds.items()}
    print(f"\n| {title} | µs | against the first |\n|---|--:|--:|")
    for name, median in medians.items():
        print(f"| {name} | {median:.1f} | {median / next(iter(medians.values())):.2f}x |")


def sandboxes(budget):
    tools, compiled = sr.Tools([add]), CompiledPlugin(EXTISM_GUEST)
    plugin, module = extism.Plugin(compiled), sr.Strategy(WASM_GUEST)

    def ours(strategy, **options):
        report = sr.run(strategy, **options)
        assert report.ok, report

    with pydantic_monty.Monty() as pool:

        def monty(code, **options):
            with pool.checkout(limits={"max_suspensions": 2 * CALLS} if options else None) as it:
                it.feed_run(code, **options)

        lookup = {"external_lookup": {"add": add}}
        fresh = {
            "strategy, Rhai": lambda: ours("1 + 1"),
            "Monty, warm pool": lambda: monty("1 + 1"),
            "Extism, precompiled": lambda: extism.Plugin(compiled).call("nothing", b""),
        }
        race("A fresh sandbox", fresh, 0, budget)
        once = {
            "strategy, with Tools": lambda: ours('tool("add", #{a: 1, b: 2})', tools=tools),
            "strategy, with a list": lambda: ours('tool("add", #{a: 1, b: 2})', tools=[add]),
            "Monty, warm pool": lambda: monty("add(a=1, b=2)", **lookup),
            "Extism, precompiled": lambda: extism.Plugin(compiled).call("once", b""),
        }
        race("A fresh sandbox and one call", once, 1, budget)
        script = f'for i in 0..{CALLS} {{ tool("add", #{{a: 1, b: 2}}) }}'
        many = {
            "strategy, Rhai": lambda: ours(script, tools=tools),
            "strategy, WASM": lambda: ours(module, tools=tools),
            "Monty": lambda: monty(f"for _ in range({CALLS}): add(a=1, b=2)", **lookup),
            "Extism, JSON": lambda: plugin.call("json", b""),
            "Extism, two integers": lambda: plugin.call("ints", b""),
        }
        race(f"A tool call, of {CALLS} in a run", many, CALLS, budget)


def threads(steps):
    def spin(_):
        assert sr.run(f"let n = 0; while n < {steps} {{ n += 1 }}").ok

    with ThreadPoolExecutor(2) as pool:
        apart = min(seconds_for(lambda: list(map(spin, range(2)))) for _ in range(3))
        together = min(seconds_for(lambda: list(pool.map(spin, range(2)))) for _ in range(3))
    print(f"\nTwo guests: {apart:.2f} s in turn, {together:.2f} s on two threads")


def on_ray(sizes):
    sys.path.insert(0, str(Path(__file__).parents[2] / "python/tests"))
    from loopback_cluster import two_nodes

    script = sr.Strategy('tool("add", #{a: input, b: 1})')
    tools = sr.Tools({"add": sr.Tool(lambda a, b: a + b, effect="read")})

    def timed(reports, size):
        start = time.perf_counter()
        assert sum(report.output for report in reports) == size * (size + 1) // 2
        return time.perf_counter() - start

    with two_nodes():
        from strategy_runtime import ray

        ray.map(script, range(100), tools=tools, remote={"scheduling_strategy": "SPREAD"})
        print("\n| Runs | One process, s | Two Ray nodes, s | Overhead a run, µs |")
        print("|--:|--:|--:|--:|")
        for size in sizes:
            here = timed((sr.run(script, n, tools=tools) for n in range(size)), size)
            there = timed(ray.imap(script, range(size), tools=tools), size)
            print(f"| {size} | {here:.2f} | {there:.2f} | {(there - here) / size * 1e6:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--quick", action="store_true", help="only show that it works")
    parser.add_argument("--no-ray", action="store_true", help="leave Ray out")
    flags = parser.parse_args()
    sandboxes(0.001 if flags.quick else 0.1)
    threads(10_000 if flags.quick else 3_000_000)
    if not flags.no_ray:
        on_ray([10, 100] if flags.quick else [1000, 100_000])
