"""Times a trivial cell in our REPLs and in sessions of Monty and Eryx, and then a rebuild.

All are used from Python, in this one process. Each cell adds one to a variable, and is checked.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from statistics import median
from typing import Any

import eryx
import pydantic_monty

import strategy_runtime

# Runs one cell, and gives its value.
Cell = Callable[[str], Any]

# The cells whose median stands for "cell 10", and as many for the last.
WINDOW = 20


@contextmanager
def ours(language: str, store: str | None) -> Iterator[Cell]:
    with strategy_runtime.Repl(language=language, store=store) as repl:
        yield lambda source: repl.run(source).output


@contextmanager
def monty(pool: Any) -> Iterator[Cell]:
    with pool.checkout() as session:
        yield session.feed_run


@contextmanager
def eryx_session() -> Iterator[Cell]:
    session = eryx.Session()
    yield lambda source: session.execute(source).result


def time_cells(run: Cell, first: str, cell: str, count: int) -> list[float]:
    run(first)
    seconds = []
    for expected in range(1, count + 1):
        start = time.perf_counter()
        value = run(cell)
        seconds.append(time.perf_counter() - start)
        assert value == expected, f"cell {expected} gave {value!r}"
    return seconds


def compare(store: str, pool: Any, count: int, turns: int) -> None:
    python = ("n = 0", "n += 1\nn")
    javascript = ("let n = 0", "n += 1")
    sessions: dict[str, tuple[Callable[[], Any], tuple[str, str]]] = {
        "strategy, Python": (partial(ours, "python", None), python),
        "strategy, Python, with a store": (partial(ours, "python", store), python),
        "strategy, JavaScript": (partial(ours, "javascript", None), javascript),
        "strategy, JavaScript, with a store": (partial(ours, "javascript", store), javascript),
        "pydantic-monty": (partial(monty, pool), python),
        "Eryx": (eryx_session, ("n = 0", "n += 1\nresult = n")),
    }
    early: dict[str, list[float]] = {name: [] for name in sessions}
    late: dict[str, list[float]] = {name: [] for name in sessions}
    # They take turns, so that a busy moment of the machine falls on all alike.
    for _, (name, (opened, (first, cell))) in itertools.product(range(turns), sessions.items()):
        with opened() as run:
            seconds = time_cells(run, first, cell, count)
        early[name].append(median(seconds[:WINDOW]))
        late[name].append(median(seconds[-WINDOW:]))
    print(f"| Session | cell 10, ms | cell {count:,}, ms |\n|---|--:|--:|")
    for name in sessions:
        print(f"| {name} | {median(early[name]) * 1e3:.3f} | {median(late[name]) * 1e3:.3f} |")


def rebuild_seconds(store: str, language: str, cells: int) -> float:
    """The first cell of another runtime, which has loaded the interpreter but has no such REPL."""
    with strategy_runtime.Repl(language=language, store=store) as repl:
        repl.run("n = 0" if language == "python" else "let n = 0")
        for _ in range(cells - 1):
            repl.run("n += 1")
    other = strategy_runtime.Runtime(store=store, pool=1)
    other.run("1", language=language)
    again = strategy_runtime.Repl(repl.name, runtime=other, language=language)
    start = time.perf_counter()
    report = again.run("n")
    seconds = time.perf_counter() - start
    assert report.output == cells - 1, report
    return seconds


def rebuilds(store: str, count: int, turns: int) -> None:
    print("\n| A rebuild of | Python, ms | JavaScript, ms |\n|---|--:|--:|")
    for cells in sorted({10, count // 10, count}):
        times = [
            median(rebuild_seconds(store, language, cells) for _ in range(turns))
            for language in ("python", "javascript")
        ]
        print(f"| {cells:,} cells | {times[0] * 1e3:.1f} | {times[1] * 1e3:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one turn of 100 cells")
    count, turns = (100, 1) if parser.parse_args().quick else (1000, 9)
    with ExitStack() as stack:
        store = stack.enter_context(tempfile.TemporaryDirectory())
        compare(store, stack.enter_context(pydantic_monty.Monty()), count, turns)
        rebuilds(store, count, turns)


if __name__ == "__main__":
    main()
