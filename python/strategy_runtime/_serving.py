"""Answering one caller's requests: calling its tools and its approver, plain or async."""

import asyncio
import concurrent.futures
import contextvars
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from . import _native, _threads
from ._errors import Suspend, ToolError
from ._records import Elicitation, Waiting
from ._tools import Tools

Approver = Callable[[Waiting], Awaitable[bool | str | None] | bool | str | None]

# The function that gave the awaitable has run, and may have acted or started a task that will.
_CANCELLED = {"kind": "failed", "message": "the tool was cancelled", "maybe_applied": True}

_log = logging.getLogger("strategy_runtime")
_request: contextvars.ContextVar[_native.Request] = contextvars.ContextVar("request")


def call_id() -> str:
    """Inside a tool, its call's `RUN:SEQ`. A resume keeps it, so it is an idempotency key."""
    request = _request.get(None)
    if request is None or (found := request.id()) is None:
        raise RuntimeError("call_id() works only inside a tool")
    return found


def decision(answer: object) -> Any:
    """An approver's answer as the library spells it. Only `True` itself approves."""
    if answer is True:
        return "approve"
    if answer is False or isinstance(answer, str):
        return {"reject": answer or "the approver said no"}
    if answer is None:
        return "defer"
    raise TypeError(f"an approver gives True, False, a reason to refuse or None, not {answer!r}")


def _elicitation_answer(answer: object) -> Any:
    """What `on_elicitation` gave, as `request.rs` reads it."""
    if answer is True or isinstance(answer, Mapping):
        return {"accept": dict(answer) if isinstance(answer, Mapping) else None}
    if answer is False or answer is None:
        return "cancel" if answer is None else "decline"
    raise TypeError(f"on_elicitation gives a dict of fields, True, False or None, not {answer!r}")


class Server:
    """Each request runs in a copy of the caller's context, and if it is async, on `loop`."""

    def __init__(
        self, tools: Tools | None, approver: Approver | None, loop: asyncio.AbstractEventLoop | None
    ) -> None:
        self._tools, self._approver, self._loop = tools, approver, loop
        self._context = contextvars.copy_context()
        self.unfinished: set[concurrent.futures.Future[None]] = set()
        """One for each async tool that is still going."""

    def __call__(self, request: _native.Request) -> Any:
        return self._context.copy().run(self._serve, request)

    def _serve(self, request: _native.Request) -> Any:
        name, args, is_awaited = request.open()
        if not is_awaited:
            return None
        _request.set(request)
        result: Any
        try:
            spell = None
            if name is not None:
                result = self._tools and self._tools._call(name, args)
            elif "server" in args and self._tools and self._tools._on_elicitation:
                spell, result = _elicitation_answer, self._tools._on_elicitation(Elicitation(args))
            else:
                spell, result = decision, self._approver and self._approver(Waiting(args))
            if hasattr(result, "__await__"):
                return self._spawn(request, name, result, spell)
            if spell:
                result = spell(result)
        except BaseException as error:
            return request.fail(_describe(name, error), True)
        return request.answer(result, True)

    def _spawn(
        self,
        request: _native.Request,
        name: str | None,
        pending: Any,
        spell: Callable[[object], Any] | None,
    ) -> None:
        loop = self._loop or _threads.background_loop()
        finished: concurrent.futures.Future[None] = concurrent.futures.Future()

        async def settle() -> None:
            _threads.tool_loop.set(loop)
            try:
                result = await pending
                request.answer(spell(result) if spell else result, False)
            except BaseException as error:
                request.fail(_describe(name, error), False)
                if isinstance(error, KeyboardInterrupt | GeneratorExit):
                    raise

        def finish(_: object) -> None:
            # The task may have been cancelled before its first step.
            request.fail(_CANCELLED, False)
            if inspect.iscoroutine(pending):
                pending.close()
            self.unfinished.discard(finished)
            finished.set_result(None)

        def begin() -> None:
            task = loop.create_task(settle())
            task.add_done_callback(finish)
            request.if_abandoned(lambda _: _threads.tell(loop, task.cancel))

        self.unfinished.add(finished)
        loop.call_soon_threadsafe(begin)


def _describe(name: str | None, error: BaseException) -> dict[str, Any] | None:
    """What the guest is told. The traceback goes only to the host's log."""
    if name is None:
        if not isinstance(error, asyncio.CancelledError):
            _log.error(
                "the approver or on_elicitation raised, so it gave no answer", exc_info=error
            )
        return None
    if isinstance(error, Suspend):
        return None
    if isinstance(error, ToolError):
        fields = {name: getattr(error, name) for name in ("kind", "maybe_applied", "data")}
        return fields | {"message": str(error), "retry_after_ms": error._retry_after_ms}
    _log.info("the tool %r raised", name, exc_info=error)
    message = "".join(traceback.format_exception_only(error)).strip()
    # Nothing says how far the tool got.
    return {"kind": "failed", "message": message, "maybe_applied": True}
