"""What Python does as it exits, without the cost of freeing every object."""

import asyncio
import atexit
import inspect
import io
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator
from types import CoroutineType, GeneratorType
from typing import Any

import _host

from . import script
from .loop import abandon_tasks
from .notes import Diagnostic, diagnostic, held, send, warn

# A file is closed before the one that it writes to.
_CLOSING_ORDER = (io.TextIOWrapper, object, io.BufferedWriter, io.BufferedRandom, io.FileIO)


def finish() -> None:
    """Runs exit handlers, reports what was never awaited, and closes files, which may raise."""
    if atexit._ncallbacks():
        atexit._run_exitfuncs()
    # The first handler is the module's own.
    if len(logging._handlerList) > 1:  # type: ignore[attr-defined]
        logging.shutdown()
    objects: list[Any] = _host.finalizable_objects()
    for loop in objects:
        if isinstance(loop, asyncio.BaseEventLoop) and not loop.is_closed():
            abandon_tasks(loop)
            loop.close()
    files = []
    for item in objects:
        if isinstance(item, CoroutineType):
            if inspect.getcoroutinestate(item) == inspect.CORO_CREATED:
                held.append(_never_awaited(item))
        elif isinstance(item, io.IOBase):
            files.append(item)
        elif hasattr(type(item), "__del__") and not isinstance(item, GeneratorType):
            _finalize(item)
    for file in open_files(files):
        file.close()


def open_files(files: Iterable[io.IOBase]) -> Iterator[io.IOBase]:
    """Those that are open, each before the one that it writes to."""
    return filter(_is_open_file, sorted(files, key=_closing_rank))


def _finalize(item: Any) -> None:
    try:
        item.__del__()
    except Exception as error:
        warn("an error could not be raised", error=error)


def _closing_rank(file: io.IOBase) -> int:
    return _CLOSING_ORDER.index(type(file) if type(file) in _CLOSING_ORDER else object)


def _is_open_file(file: Any) -> bool:
    if isinstance(file, io.StringIO | io.BytesIO):
        return False
    try:
        # The standard streams are still needed for a traceback.
        if not file.closed and getattr(file, "name", None) in (0, 1, 2, "<stdout>", "<stderr>"):
            file.flush()
            return False
        return not file.closed
    except (ValueError, AttributeError):
        # It was detached from its buffer, or never opened.
        return False


def _never_awaited(coroutine: "CoroutineType[Any, Any, Any]") -> Diagnostic:
    is_call = coroutine.cr_code.co_filename.endswith("/_strategy/calls.py")
    name = coroutine.__qualname__
    message = (
        f"the call to `{name}` was never awaited, so it was never made"
        if is_call
        else f"`{name}(…)` was never awaited, so it never ran"
    )
    return diagnostic(message, script.origin_of(coroutine), help="write `await` before it")


def _warn_never_awaited(coroutine: "CoroutineType[Any, Any, Any]") -> None:
    # A task that is stopped drops the coroutines that it had yet to await.
    if held:
        held.append(_never_awaited(coroutine))
    else:
        send("warning", _never_awaited(coroutine))


def _warn_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    warn("an error could not be raised", error=unraisable.exc_value)


def install() -> None:
    # Enough to see past `tools` to the line of the script.
    sys.set_coroutine_origin_tracking_depth(3)
    warnings._warn_unawaited_coroutine = _warn_never_awaited  # type: ignore[attr-defined]
    sys.unraisablehook = _warn_unraisable
