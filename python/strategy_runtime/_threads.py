"""The daemon threads that run tools, and waiting for the native side's jobs."""

import asyncio
import contextlib
import contextvars
import os
import threading
from collections.abc import Callable
from typing import Any

from . import _native

# How soon a thread that waits for a job notices Ctrl-C.
_TICK_SECONDS = 0.05
_IDLE_SECONDS = 30.0

tool_loop: contextvars.ContextVar[asyncio.AbstractEventLoop] = contextvars.ContextVar("tool_loop")
"""Inside an async tool or approver, the loop that it runs on."""


class _Workers:
    """Keeps one thread waiting for errands, however many are stuck in tools."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle = 0
        self._loop: asyncio.AbstractEventLoop | None = None

    def keep_one_idle(self) -> None:
        if self._idle:
            return
        with self._lock:
            if not self._idle:
                threading.Thread(target=self._work, name="strategy-tool", daemon=True).start()
                self._idle += 1

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                loop = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name="strategy-loop", daemon=True).start()
                self._loop = loop
            return self._loop

    def _work(self) -> None:
        while True:
            errand = _native.next_errand(_IDLE_SECONDS)
            with self._lock:
                if errand is None and self._idle == 1:
                    continue
                self._idle -= 1
            if errand is None:
                return
            # With no thread to be had, errands wait for a busy one.
            with contextlib.suppress(RuntimeError):
                self.keep_one_idle()
            while errand:
                errand = errand[0](errand[1])
            with self._lock:
                self._idle += 1


_workers = _Workers()


def _after_fork() -> None:
    global _workers
    _workers = _Workers()
    _native.after_fork()


os.register_at_fork(after_in_child=_after_fork)


def expect_errands() -> None:
    _workers.keep_one_idle()


def background_loop() -> asyncio.AbstractEventLoop:
    """Where async tools run when their caller has no loop. It lasts, as their clients may."""
    return _workers.loop()


def tell(loop: asyncio.AbstractEventLoop, action: Callable[[], object]) -> None:
    """Has `loop` do `action`, unless it has closed."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(action)


def refuse_to_block_tools() -> None:
    """Waiting on a tool's loop would stall every async tool there, the awaited run's own too."""
    loop = tool_loop.get(None)
    if loop is not None and loop is asyncio._get_running_loop():
        raise RuntimeError(
            "a plain call would block the loop that this async tool runs on; "
            "await its _async form, such as run_async, or pass it to asyncio.to_thread"
        )


def wait(job: _native.Job, stop: Callable[[], None] = lambda: None) -> Any:
    """The job's result. On Ctrl-C it calls `stop`, and lets the job put its ending on record."""
    try:
        while not job.wait(_TICK_SECONDS):
            pass
    except BaseException:
        stop()
        while not job.wait(_TICK_SECONDS):
            pass
        raise
    return job.result()


async def wait_async(job: _native.Job, stop: Callable[[], None] = lambda: None) -> Any:
    """As `wait`, with the task's cancellation in place of Ctrl-C."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    expect_errands()
    job.start(lambda _: tell(loop, ended.set))
    try:
        await ended.wait()
    except asyncio.CancelledError:
        stop()
        await ended.wait()
        raise
    except BaseException:
        stop()
        raise
    return job.result()
