"""Ending a run on an exception that the script did not catch."""

import asyncio
import contextlib
import sys
import traceback

import _host

from .hints import hint_for
from .loop import Deadlock
from .notes import diagnostic, place_in, place_of, summary
from .values import encode

# Of a longer traceback, only the innermost are shown.
_MOST_FRAMES = 100

# How CPython refuses a size that 32 bits cannot count.
_TOO_LARGE = (
    "cannot fit 'int' into an index-sized integer",
    "repeated string is too long",
    "repeated bytes are too long",
    "too many digits in integer",
)


def describe(error: BaseException, fallback_line: int | None) -> str:
    """Prints the traceback, and gives the error as the host takes it."""
    if isinstance(error, OverflowError) and error.args and error.args[0] in _TOO_LARGE:
        _host.out_of_memory()
    cause = _first_of_group(error)
    line, column = place_of(cause)
    if line is None:
        line, column = place_of(error)
    if isinstance(error, Deadlock) and error.frame is not None:
        line, column = place_in(error.frame.f_code, error.frame.f_lasti)
    if line is None and fallback_line is not None:
        line, column = fallback_line, 1
    report = diagnostic(_message(cause), line, column, hint_for(cause, line))
    if isinstance(cause, RecursionError) or _is_parser_overflow(cause):
        report["stack_overflow"] = True
    if not isinstance(error, SystemExit) and _has_frames(error):
        # The script may have closed or replaced the stream.
        with contextlib.suppress(Exception):
            traceback.print_exception(error, limit=-_MOST_FRAMES, file=sys.__stderr__)
    return encode(report, "the error")


def _is_parser_overflow(error: BaseException) -> bool:
    return type(error) is MemoryError and str(error).startswith("Parser stack overflowed")


def _has_frames(error: BaseException) -> bool:
    return bool(traceback.extract_tb(error.__traceback__, limit=1))


def _first_of_group(error: BaseException) -> BaseException:
    """A group's own message only counts its members."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _message(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        if isinstance(error.code, int):
            return f"the script exited with status {int(error.code)}"
        return str(error.code)
    if isinstance(error, TimeoutError) and isinstance(error.__cause__, asyncio.CancelledError):
        return "TimeoutError: what was awaited did not end in time"
    return summary(error)
