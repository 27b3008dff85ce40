"""asyncio's event loop, waiting on tool calls where the usual one waits on sockets."""

import asyncio
import heapq
import math
from collections import deque
from collections.abc import Coroutine
from types import FrameType
from typing import Any

import _host

from . import script
from .notes import diagnostic, held, warn

# Each look for answers is a line in the journal, so a loop with work to do seldom looks.
_BUSY_TURNS_PER_LOOK = 8
_LONGEST_WAIT_SECONDS = 1e9

# The started calls, by number. They belong to the run, and may outlive a loop.
_replies: dict[int, asyncio.Future[str]] = {}


class Deadlock(RuntimeError):
    __module__ = "builtins"

    def __init__(self, frame: FrameType | None) -> None:
        super().__init__("every task is waiting, and no call or timer is left to wake one")
        self.frame = frame


class EventLoop(asyncio.BaseEventLoop):
    _ready: deque[asyncio.Handle]
    _scheduled: list[Any]
    _stopping: bool
    _timer_cancelled_count: int

    def __init__(self) -> None:
        super().__init__()
        self.is_abandoning_tasks = False
        self._busy_turns = 0

    def has_other_work(self) -> bool:
        return bool(self._ready or self._scheduled or self._stopping or _replies)

    def _run_once(self) -> None:
        """As in the base class, but it reads the clock, which is recorded, only for a timer."""
        self._drop_cancelled_timers()
        if self._ready or self._stopping:
            self._busy_turns += 1
            if self._busy_turns % _BUSY_TURNS_PER_LOOK == 0:
                _collect_answered()
        else:
            self._busy_turns = 0
            self._wait()
        if self._scheduled:
            self._ready_timers(self.time())
        for _ in range(len(self._ready)):
            handle = self._ready.popleft()
            if not handle.cancelled():
                handle._run()

    def _wait(self) -> None:
        if self._scheduled:
            seconds = min(self._scheduled[0].when() - self.time(), _LONGEST_WAIT_SECONDS)
            if seconds > 0:
                _collect(math.ceil(seconds * 1e9))
            else:
                _collect_answered()
        elif _replies:
            _collect(-1)
        else:
            frames = (waiting_frame(task) for task in _oldest_first(self))
            raise Deadlock(next(filter(None, frames), None))

    def _ready_timers(self, now: float) -> None:
        # Written so that a timer set for NaN is due at once, and not never.
        while self._scheduled and not self._scheduled[0].when() > now:
            timer = heapq.heappop(self._scheduled)
            timer._scheduled = False
            self._timer_cancelled_count -= timer.cancelled()
            self._ready.append(timer)

    def _drop_cancelled_timers(self) -> None:
        if self._timer_cancelled_count > 100 + len(self._scheduled) // 2:
            self._scheduled = sorted(timer for timer in self._scheduled if not timer.cancelled())
            self._timer_cancelled_count = 0
        while self._scheduled and self._scheduled[0].cancelled():
            heapq.heappop(self._scheduled)._scheduled = False
            self._timer_cancelled_count -= 1

    def _write_to_self(self) -> None:
        """There is no other thread to wake the loop from."""

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error is None:
            warn(context["message"])
        elif "future" in context:
            warn("a task failed, and nothing awaited it", error=error)
        else:
            warn("a callback failed", error=error)


class EventLoopPolicy(asyncio.events.BaseDefaultEventLoopPolicy):
    _loop_factory = EventLoop


def _collect(timeout_ns: int) -> bool:
    answer = _host.call_wait(timeout_ns)
    if answer is None:
        return False
    seq, text = answer
    reply = _replies.pop(seq, None)
    if reply is not None and not reply.done() and not reply.get_loop().is_closed():
        reply.set_result(text)
    return True


def _collect_answered() -> None:
    while _replies and _collect(0):
        pass


async def exchange(request: str) -> str:
    """Makes a call, and lets other tasks run until it is answered."""
    loop = asyncio.events._get_running_loop()
    # With nothing to overlap or to cancel it, a blocking call does the same in fewer steps.
    if not isinstance(loop, EventLoop) or not loop.has_other_work():
        return _host.dispatch(request)
    seq = _host.call_start(request)
    reply: asyncio.Future[str] = loop.create_future()
    _replies[seq] = reply
    try:
        return await reply
    except asyncio.CancelledError:
        # A call that nobody chose to cancel is left to end, so that its effect is known.
        if _replies.get(seq) is reply:
            del _replies[seq]
            if not loop.is_abandoning_tasks:
                _host.call_cancel(seq)
        raise


def _oldest_first(loop: asyncio.AbstractEventLoop) -> list[asyncio.Task[Any]]:
    # Tasks are named Task-1, Task-2 and so on.
    return sorted(asyncio.all_tasks(loop), key=lambda task: (len(task.get_name()), task.get_name()))


def waiting_frame(task: asyncio.Task[Any]) -> FrameType | None:
    """The innermost frame of the script in which the task waits."""
    found = None
    coroutine: Any = task.get_coro()
    while frame := getattr(coroutine, "cr_frame", None):
        if frame.f_code.co_filename == script.name:
            found = frame
        coroutine = coroutine.cr_await
    return found


_cancel_all_tasks = asyncio.runners._cancel_all_tasks  # type: ignore[attr-defined]


def abandon_tasks(loop: asyncio.AbstractEventLoop) -> None:
    """Cancels the tasks that outlive the main one, as `asyncio.run` does, and says so."""
    tasks = _oldest_first(loop)
    if not tasks:
        return
    for task in tasks:
        if not task.cancelling():
            _warn_abandoned(task)
    if isinstance(loop, EventLoop):
        # Those that the script has cancelled cancel their calls first.
        if any(task.cancelling() for task in tasks):
            loop.call_soon(loop.stop)
            loop.run_forever()
        loop.is_abandoning_tasks = True
    _cancel_all_tasks(loop)


def _warn_abandoned(task: asyncio.Task[Any]) -> None:
    coroutine = task.get_coro()
    what = getattr(coroutine, "__qualname__", task.get_name())
    # That is the script itself, which a deadlock leaves waiting.
    if what != "<module>":
        message = f"the task `{what}` was not awaited to its end, so it was stopped"
        held.append(diagnostic(message, script.origin_of(coroutine), help="await it, or cancel it"))


def run(main: Coroutine[Any, Any, Any]) -> Any:
    """Runs a script that awaits at its top level."""
    loop = EventLoop()
    asyncio.set_event_loop(loop)
    try:
        return loop.run_until_complete(main)
    finally:
        abandon_tasks(loop)
        if loop._asyncgens:  # type: ignore[attr-defined]
            loop.run_until_complete(loop.shutdown_asyncgens())
        asyncio.set_event_loop(None)
        loop.close()


def forget_calls() -> None:
    """The host has seen them to their end, and numbers the next cell's calls from 1 again."""
    _replies.clear()


def install() -> None:
    asyncio.set_event_loop_policy(EventLoopPolicy())  # type: ignore[abstract]
    asyncio.runners._cancel_all_tasks = abandon_tasks  # type: ignore[attr-defined]
