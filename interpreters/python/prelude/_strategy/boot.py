"""What main.c calls: `prepare` before the snapshot, and one of the others after it."""

import _random
import _sitebuiltins
import atexit
import builtins
import gc
import importlib
import inspect
import logging
import os
import random
import sys
import time
from collections.abc import Callable, Coroutine
from types import CodeType
from typing import Any

import _archive
import _host

from . import calls, cell, ending, loop, notes, script, unavailable, warm_up, zones
from .failure import describe
from .values import decode, encode

# Importing these costs a run nothing, since they are in the snapshot.
_PRELOADED = """
    _strptime base64 bisect calendar copy csv difflib encodings.ascii encodings.cp1252
    encodings.latin_1 encodings.utf_8_sig fnmatch fractions glob hashlib hmac html pprint secrets
    statistics string struct textwrap unicodedata urllib.parse xml.etree.ElementTree
"""

_FIRST_PREOPEN = 3

# Taken now, so that a cell which replaces it cannot pass off its failure as success.
_raise_error = _host.raise_error

# Runs a script that awaits at its top level.
_Drive = Callable[[Coroutine[Any, Any, Any]], object]


class _LoggingStart:
    """Stands for the time at which `logging` was imported, which is before the run."""

    def __rsub__(self, now_ns: int) -> int:
        return time.monotonic_ns()


def prepare() -> None:
    for module in _PRELOADED.split():
        importlib.import_module(module)
    for part in (ending, loop, unavailable, zones):
        part.install()
    notes.hide_our_frames()
    logging._startTime = _LoggingStart()  # type: ignore[attr-defined]
    # `ending.finish` does their work only when there is some.
    atexit._clear()
    sys.executable = ""
    vars(builtins).update(
        calls.API,
        exit=_sitebuiltins.Quitter("exit", "EOF"),
        quit=_sitebuiltins.Quitter("quit", "EOF"),
        license=lambda: print(_archive.read("licences").decode()),
    )
    vars(builtins)[script.AWAITABLE] = calls.awaitable_form
    namespace = vars(sys.modules["__main__"])
    blank = namespace.copy()
    # A script's end looks at every object that is not frozen.
    gc.freeze()
    warm_up.run(run_script)
    namespace.clear()
    namespace.update(blank)
    gc.unfreeze()
    gc.collect()
    gc.freeze()


def _load_script(name: str | None = None) -> str:
    """Replaces what the snapshot froze with what belongs to this run, and gives the script."""
    sys.argv = _host.arguments()
    for variable in _host.environment():
        name, _, value = variable.partition("=")
        os.environ._data[os.fsencode(name)] = os.fsencode(value)  # type: ignore[attr-defined]
    fd = _FIRST_PREOPEN
    while (folder := _host.preopen(fd)) is not None:
        if folder.startswith("/.lib/") and folder not in sys.path:
            sys.path.append(folder)
        fd += 1
    text = _host.source()
    script.load(name or sys.argv[0], text)
    return text


def _evaluate(code: CodeType, drive: _Drive) -> object:
    namespace = vars(sys.modules["__main__"])
    namespace["__file__"] = script.name
    namespace["input"] = decode(_host.input())
    try:
        value = eval(code, namespace)
        return drive(value) if code.co_flags & inspect.CO_COROUTINE else value
    except SystemExit as exit:
        if exit.code not in (None, 0):
            raise
        return None


def _execute(text: str, drive: _Drive, finish: Callable[[], None]) -> str | None:
    """Runs the script and gives the host its output, or else returns its error."""
    failure = code = None
    has_value = False
    try:
        code = script.build(script.parse(text), text)
        value = _evaluate(code, drive)
        has_value = True
        _host.output(encode(value, "the output"))
    except BaseException as error:
        failure = error
    # A value that cannot be written has no frame of the script to point to.
    output_line = script.output_line(code) if failure is not None and code and has_value else None
    try:
        finish()
    except BaseException as error:
        if failure is None:
            failure = error
    if failure is None:
        notes.send_held()
        return None
    notes.held.clear()
    return describe(failure, output_line)


def _seed_random() -> None:
    _random.Random.seed(random._inst, int.from_bytes(os.urandom(32)))


def run_script() -> None:
    text = _load_script()
    _seed_random()
    if (error := _execute(text, loop.run, ending.finish)) is not None:
        _host.fail(error)
        # Reached only if the script has replaced `fail`. main.c then fails the run.
        raise RuntimeError(error)


def run_cell() -> None:
    # Only once, so that a seed which a cell sets holds for the next.
    if not cell.has_begun:
        _seed_random()
    text = _load_script(cell.begin())
    if (error := _execute(text, cell.drive, cell.finish)) is not None:
        _raise_error(error)


def check_script() -> None:
    from .check import check

    check(_load_script())
