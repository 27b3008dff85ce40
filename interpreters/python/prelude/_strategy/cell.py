"""What a REPL's cell does otherwise than a script, since the interpreter lives on after it."""

import asyncio
import io
import sys
import weakref
from collections.abc import Coroutine
from typing import Any

import _host

from . import calls, ending, loop

has_begun = False

# One for all cells, since a lock or a queue belongs to the loop that first waits on it.
_loop: loop.EventLoop | None = None
_files: weakref.WeakSet[io.IOBase] = weakref.WeakSet()


def begin() -> str:
    """Forgets what held only for the cell before, and gives this one's name in tracebacks."""
    global has_begun
    has_begun = True
    calls.exact_names.clear()
    loop.forget_calls()
    for folder in list(sys.path_importer_cache):
        if folder.startswith("/.lib/"):
            del sys.path_importer_cache[folder]
    return f"<cell {_host.cell_number()}>"


def drive(main: Coroutine[Any, Any, Any]) -> Any:
    """Runs a cell that awaits at its top level. Its tasks end with it."""
    global _loop
    if _loop is None or _loop.is_closed():
        _loop = loop.EventLoop()
    asyncio.set_event_loop(_loop)
    try:
        return _loop.run_until_complete(main)
    finally:
        loop.abandon_tasks(_loop)
        _loop.is_abandoning_tasks = False


def finish() -> None:
    """Flushes the files that are left open, since no exit will come to do it."""
    # Finding them takes a look at every object, so only a cell that opened one pays for that.
    if _host.opened_writer():
        _files.update(item for item in _host.finalizable_objects() if isinstance(item, io.IOBase))
    if _files:
        for file in ending.open_files(_files):
            file.flush()
