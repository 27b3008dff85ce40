"""Run code you don't trust against tools you care about.

>>> report = run('tool("add", #{a: 1, b: 2})', tools={"add": lambda a, b: a + b}, timeout=5)
>>> report.outcome == "ok", report.output, [call.tool for call in report.calls]
(True, 3, ['add'])
"""

from . import _native
from ._errors import Error, Suspend, ToolError
from ._journal import Journal, Report, Store
from ._native import Cancel
from ._records import Call, Diagnostic, Elicitation, Findings, Outcome, Record, Usage, Waiting
from ._repl import Repl
from ._runtime import (
    Runtime,
    catalogue,
    check,
    check_async,
    replay,
    replay_async,
    resume,
    resume_async,
    run,
    run_async,
)
from ._serving import call_id
from ._strategy import Strategy, primer
from ._tools import Tool, Tools

__version__ = _native.VERSION
__all__ = [
    "Call",
    "Cancel",
    "Diagnostic",
    "Elicitation",
    "Error",
    "Findings",
    "Journal",
    "Outcome",
    "Record",
    "Repl",
    "Report",
    "Runtime",
    "Store",
    "Strategy",
    "Suspend",
    "Tool",
    "ToolError",
    "Tools",
    "Usage",
    "Waiting",
    "call_id",
    "catalogue",
    "check",
    "check_async",
    "primer",
    "replay",
    "replay_async",
    "resume",
    "resume_async",
    "run",
    "run_async",
]
