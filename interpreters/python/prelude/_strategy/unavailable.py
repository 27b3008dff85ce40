"""What cannot work in the sandbox fails with the reason, and with the way that does work."""

import _socket
import _thread
import asyncio
import errno
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

NO_NETWORK = "a script has no network: call a tool that fetches what you need"
NO_THREADS = "a script has no threads: overlap calls with `await asyncio.gather(…)`"
NO_PROCESSES = "a script cannot start a process: call a tool that does the work"
_NATIVE = "it needs native code, which cannot be loaded here"

_MODULES = {
    NO_NETWORK: (
        *("aiohttp", "anthropic", "boto3", "httpx", "openai", "requests", "ssl", "_ssl"),
        *("urllib3", "webbrowser", "websockets"),
    ),
    f"{NO_PROCESSES}, or overlap calls with `await asyncio.gather(…)`": ("multiprocessing",),
    f"{_NATIVE}: use lists with `math`, `statistics` and `itertools`": (
        *("numpy", "scipy", "sklearn", "torch"),
    ),
    f"{_NATIVE}: use `csv`, lists of dicts and `collections`": ("pandas", "polars", "pyarrow"),
    f"{_NATIVE}: use dicts and `sorted`, or call a database's tool": ("duckdb", "sqlite3"),
    f"{_NATIVE}: use `xml.etree.ElementTree` or `html.parser`": ("lxml",),
    f"{_NATIVE}: use `dataclasses`": ("pydantic", "pydantic_core"),
    _NATIVE: ("PIL", "cffi", "cryptography", "ctypes", "matplotlib"),
}


def reason_for_module(name: str) -> str | None:
    """Why the module cannot work here, wherever it comes from."""
    top = name.partition(".")[0]
    reason = next((reason for reason, names in _MODULES.items() if top in names), None)
    if reason is None and top in sys.stdlib_module_names and top == name:
        return "this part of the standard library needs more of an operating system than is here"
    return reason


def advice_for_module(name: str) -> str:
    return reason_for_module(name) or (
        "a script can import the standard library, and pure Python from the run's library folders"
    )


def _refusal(make_error: Callable[[], Exception]) -> Callable[..., NoReturn]:
    def refuse(*args: object, **keywords: object) -> NoReturn:
        raise make_error()

    return refuse


def install() -> None:
    no_network = _refusal(lambda: OSError(errno.ENOTSUP, NO_NETWORK))
    no_threads = _refusal(lambda: RuntimeError(NO_THREADS))
    no_processes = _refusal(lambda: OSError(errno.ENOTSUP, NO_PROCESSES))
    lookups = ("getaddrinfo", "gethostbyaddr", "gethostbyname", "gethostbyname_ex", "gethostname")
    servers = ("create_connection", "create_server", "create_datagram_endpoint", "getaddrinfo")
    for owner, names, refusal in [
        (socket.socket, ("__init__",), no_network),
        (socket, lookups, no_network),
        (_socket, lookups, no_network),
        (asyncio.BaseEventLoop, servers, no_network),
        (threading.Thread, ("start",), no_threads),
        (_thread, ("start_new", "start_new_thread"), no_threads),
        (asyncio.BaseEventLoop, ("run_in_executor",), no_threads),
        (subprocess.Popen, ("__init__",), no_processes),
        (os, ("popen", "system"), no_processes),
        (asyncio.BaseEventLoop, ("subprocess_exec", "subprocess_shell"), no_processes),
    ]:
        for name in names:
            setattr(owner, name, refusal)
