"""The functions of src/host.c. Messages are JSON, as docs/reference/interpreters.md defines."""

from typing import NoReturn

def source() -> str: ...
def input() -> str: ...
def arguments() -> list[str]: ...
def environment() -> list[str]:
    """Each variable as NAME=VALUE."""

def preopen(fd: int, /) -> str | None:
    """The name of the granted directory that has this descriptor."""

def dispatch(request: str, /) -> str: ...
def resolve(name: str, /) -> str: ...
def call_start(request: str, /) -> int: ...
def call_wait(timeout_ns: int, /) -> tuple[int, str] | None:
    """A call's number and its reply, or None if the time ran out first."""

def call_cancel(seq: int, /) -> None: ...
def output(json: str, /) -> None: ...
def fail(json: str, /) -> NoReturn: ...
def raise_error(json: str, /) -> None:
    """Fails a REPL's cell, and returns."""

def cell_number() -> int: ...
def opened_writer() -> bool:
    """Whether a file has been opened for writing since this was last asked."""

def note(json: str, /) -> None: ...
def out_of_memory() -> None:
    """Ends the run at its memory limit. It returns only if there is no limit."""

def is_plain(value: object, /) -> bool:
    """Whether `json` writes the value exactly as it stands."""

def caller_awaits() -> bool:
    """Whether the result of the function that asks goes straight to an `await`."""

def finalizable_objects() -> list[object]:
    """The objects made since the snapshot that have a finalizer."""
