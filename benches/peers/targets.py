"""Holds Python scripts to their targets of speed and memory, beside the peers and native CPython.

Every sandbox is used from Python, through the hosts and the protocol of bench.py.
"""

import argparse
import sys
import sysconfig
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean

from bench import BIN, PYTHON, WORK, Sandbox, bytes_waiting, host, in_turns, three_digits

OURS = Sandbox("strategy", "python", [*PYTHON, "strategy-python"])
MONTY = Sandbox("pydantic-monty", "python", [*PYTHON, "monty"])
ERYX = Sandbox("Eryx", "python", [*PYTHON, "eryx"])
NATIVE = Sandbox("native CPython", "python", [*PYTHON, "native"])
JAVASCRIPT = Sandbox("our JavaScript", "js", [*PYTHON, "strategy-javascript"])
SANDBOXES = [OURS, MONTY, ERYX, NATIVE, JAVASCRIPT]
COMPUTE = ["recursion", "arithmetic", "rows", "text", "json"]

# Each kind of work, and who is given it. Eryx has no blocking call.
TAKERS = {
    "fresh": SANDBOXES,
    "call": [OURS, MONTY],
    "awaited_call": [OURS, ERYX],
    **dict.fromkeys(COMPUTE, SANDBOXES),
    "chains": [OURS, MONTY, ERYX],
}

Figures = dict[str, dict[str, float]]


def measure(folder: Path, rounds: int, waiting: int) -> Figures:
    """Each kind of work's figure for each sandbox: in milliseconds, and `waiting` in KB."""
    figures: Figures = {}
    with ExitStack() as stack:
        hosts = {it.name: stack.enter_context(host(it, folder)) for it in SANDBOXES}
        for work, takers in TAKERS.items():
            print(f"measuring {work}", file=sys.stderr)
            names = [it.name for it in takers]
            turns = [hosts[name].turn(work) for name in names]
            seconds = in_turns(turns, min(rounds, 3) if work == "chains" else rounds)
            figures[work] = {name: it * 1e3 for name, it in zip(names, seconds, strict=True)}
    for work in ["call", "awaited_call", *COMPUTE]:
        figures[work] = {name: ms - figures["fresh"][name] for name, ms in figures[work].items()}
    figures["compute"] = {
        it.name: geometric_mean(figures[work][it.name] for work in COMPUTE) for it in SANDBOXES
    }
    # A waiting run is a process of Monty's and a thread of Eryx's, so those are given fewer.
    counts = [(OURS, waiting), (MONTY, waiting // 10), (ERYX, waiting // 10)]
    figures["waiting"] = {it.name: bytes_waiting(it, folder, runs) / 1e3 for it, runs in counts}
    return figures


def targets(figures: Figures) -> list[tuple[str, float, str, float]]:
    """Each target: what is measured, its figure, and the bound that it must be within."""

    def faster(work: str, peer: Sandbox) -> float:
        return figures[work][peer.name] / figures[work][OURS.name]

    chains = figures["chains"][OURS.name] / WORK["chains"]["output"]
    return [
        ("A fresh sandbox: times as fast as Eryx", faster("fresh", ERYX), ">=", 5),
        ("A fresh sandbox: times as fast as Monty", faster("fresh", MONTY), ">=", 1),
        ("A blocking call: times as fast as Monty", faster("call", MONTY), ">=", 3),
        ("An awaited call: times as fast as Eryx", faster("awaited_call", ERYX), ">=", 5),
        ("Compute: times as fast as Monty", faster("compute", MONTY), ">=", 1),
        ("Compute: times as fast as Eryx", faster("compute", ERYX), ">=", 1),
        ("Compute: times as slow as native CPython", 1 / faster("compute", NATIVE), "<=", 1.8),
        ("Compute: times as slow in our JavaScript", faster("compute", JAVASCRIPT), "<=", 1),
        ("100 chains of three calls: times the slowest chain", chains, "<=", 1.15),
        ("A waiting run: MB", figures["waiting"][OURS.name] / 1e3, "<=", 1),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Holds Python scripts to their targets.")
    parser.add_argument("--quick", action="store_true", help="only show that it works")
    rounds, waiting = (1, 20) if parser.parse_args().quick else (9, 1000)
    with tempfile.TemporaryDirectory(dir=BIN.parent) as folder:
        figures = measure(Path(folder), rounds, waiting)

    is_tuned = "--enable-optimizations" in (sysconfig.get_config_var("CONFIG_ARGS") or "")
    tuning = "with PGO" if is_tuned else "without PGO, which flatters every sandbox"
    print(f"Native CPython is {sys.version.split()[0]}, built {tuning}.\n")
    names = [it.name for it in SANDBOXES]
    print(f"| Work | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for work, row in figures.items():
        cells = [three_digits(row[name]) if name in row else "" for name in names]
        print(f"| {work}, {'KB' if work == 'waiting' else 'ms'} | {' | '.join(cells)} |")
    print("\n| Target | Measured | Bound | Met |\n|---|--:|--:|---|")
    for what, figure, relation, bound in targets(figures):
        is_met = figure >= bound if relation == ">=" else figure <= bound
        print(f"| {what} | {figure:.2f} | {relation} {bound} | {'yes' if is_met else 'NO'} |")


if __name__ == "__main__":
    main()
