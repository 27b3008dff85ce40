"""Times the installed Python package on two threads, and on Ray beside one process.

pip install '.[ray]' && python benches/scale.py
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import strategy_runtime as sr


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def threads(steps: int) -> None:
    def spin(_: int) -> None:
        assert sr.run(f"let n = 0; while n < {steps} {{ n += 1 }}").ok

    with ThreadPoolExecutor(2) as pool:
        apart = min(seconds_for(lambda: list(map(spin, range(2)))) for _ in range(3))
        together = min(seconds_for(lambda: list(pool.map(spin, range(2)))) for _ in range(3))
    print(f"\nTwo guests: {apart:.2f} s in turn, {together:.2f} s on two threads")


def on_ray(sizes: list[int]) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "python/tests"))
    from loopback_cluster import two_nodes

    script = sr.Strategy('tool("add", #{a: input, b: 1})')
    tools = sr.Tools({"add": sr.Tool(lambda a, b: a + b, effect="read")})

    def timed(reports: Iterable[object], size: int) -> float:
        start = time.perf_counter()
        outputs = (report.output for report in reports if isinstance(report, sr.Report))
        assert sum(outputs) == size * (size + 1) // 2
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
    threads(10_000 if flags.quick else 30_000_000)
    if not flags.no_ray:
        on_ray([10, 100] if flags.quick else [1000, 100_000])
