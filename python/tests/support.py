"""What several test modules share."""

import json
import os
import subprocess
import sys
import sysconfig
import textwrap
import time
from pathlib import Path

from strategy_runtime import _native

ROOT = Path(__file__).parents[2]
COMMAND = Path(sysconfig.get_path("scripts"), "strategy")
SHOP = ROOT / "strategies/shop"
LANGUAGES = {name: endings[0] for name, endings in _native.Strategy.languages()}

# Tells "stopped" from "hung", even on a busy machine.
PATIENCE = 60
ENDLESS = {"timeout": "none", "fuel": "none"}

HELLO_WAT = rb"""(module
  (import "strategy_v1" "output" (func $output (param i32 i32)))
  (memory (export "memory") 1) (data (i32.const 0) "\"hi\"")
  (func (export "_start") (call $output (i32.const 0) (i32.const 4))))"""


def conformance(language: str, case: str) -> str:
    """The language's script of this case, which tests/it/conformance.rs describes."""
    (file,) = ROOT.glob(f"interpreters/*/conformance/{case}.{LANGUAGES[language]}")
    return file.read_text()


def python(source: str) -> subprocess.Popen[str]:
    """A new interpreter that runs `source` with the package as `sr`."""
    program = "import strategy_runtime as sr\n" + textwrap.dedent(source)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", program], text=True, **pipes)


def finish(child: subprocess.Popen[str]) -> tuple[int, str, str]:
    try:
        out, err = child.communicate(timeout=PATIENCE)
    finally:
        child.kill()
    return child.returncode, out, err


def eventually(condition) -> bool:
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(condition())


def given_time(attempt):
    """The first result of `attempt`, which is given ever more seconds to use as a limit.

    It answers None when the limit fell before the guest got to the point that the test is about.
    """
    for seconds in (0.3, 1.5, 4, 8):
        if (result := attempt(seconds)) is not None:
            return result
    raise AssertionError("it never got far enough")


def mock_server(log):
    args = [str(ROOT / "tests/servers/mock.py"), "--log", str(log)]
    return {"mcpServers": {"mock": {"command": sys.executable, "args": args}}}


def servers_alive(log):
    """For each server that has started, whether it still runs."""

    def is_alive(pid):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        return True

    lines = map(json.loads, log.read_text().splitlines())
    return [is_alive(line["pids"][0]) for line in lines if "pids" in line]
