"""`Session`: one call of the package's, from its options to the end of what it started."""

import asyncio
import concurrent.futures
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Generic, Self, TypeVar

from . import _native, _threads
from ._errors import Error
from ._options import policy_table, refuse_unknown
from ._serving import Server
from ._tools import Tools

T = TypeVar("T")

# How long cancelled async tools get to clean up before the caller has its answer.
_GRACE_SECONDS = 0.25
OTHER_SOURCES = frozenset({"dispatch", "mcp", "model", "on_elicitation"})


def tools_of(options: Mapping[str, Any]) -> Tools | None:
    given = options.get("tools")
    if OTHER_SOURCES.isdisjoint(options) and (given is None or isinstance(given, Tools)):
        return given
    # A dispatcher may be a registry that is empty for now, and so false.
    others = {name: options.get(name) for name in sorted(OTHER_SOURCES)}
    more: dict[str, Any] = {name: it for name, it in others.items() if it or callable(it)}
    if not isinstance(given, Tools):
        return Tools(given or (), **more) if given or more else None
    if more:
        raise TypeError(f"with a Tools object, give {' and '.join(more)} to Tools(...)")
    return given


class Session:
    """A policy and tools bound to one caller. Leaving it ends its servers and async tools."""

    def __init__(
        self, options: Mapping[str, Any], loop: asyncio.AbstractEventLoop | None = None
    ) -> None:
        if loop is None:
            _threads.refuse_to_block_tools()
        tools, approver = tools_of(options), options.get("approver")
        self._server = Server(tools, approver, loop)
        self.setup = _native.Setup(
            options.get("policy"),
            policy_table(options, tools._functions if tools else ()),
            tools._native if tools else None,
            self._server,
            approver is not None,
            options.get("cancel"),
        )
        self._loop = loop
        self._others: list[Session] = []
        self._own_tools = None if tools is options.get("tools") else tools
        if tools or approver:
            _threads.expect_errands()

    def also(self, options: Mapping[str, Any]) -> _native.Setup:
        """A second party's setup, which ends with this one."""
        self._others.append(Session(options, self._loop))
        return self._others[-1].setup

    def wait(self, job: _native.Job) -> Any:
        return _threads.wait(job, self.setup.cancel)

    async def wait_async(self, job: _native.Job) -> Any:
        return await _threads.wait_async(job, self.setup.cancel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._server.unfinished:
            concurrent.futures.wait(self._server.unfinished.copy(), _GRACE_SECONDS)
        if closing := self.setup.close():
            _threads.wait(closing)
        if self._own_tools:
            self._own_tools.close()
        for other in self._others:
            other.__exit__()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if going := [asyncio.wrap_future(it) for it in self._server.unfinished.copy()]:
            await asyncio.wait(going, timeout=_GRACE_SECONDS)
        if closing := self.setup.close():
            await _threads.wait_async(closing)
        if self._own_tools:
            await self._own_tools.close_async()
        for other in self._others:
            await other.__aexit__()


@dataclasses.dataclass(slots=True)
class Plan(Generic[T]):
    """An operation, written once for its plain and its async form."""

    options: Mapping[str, Any]
    known: frozenset[str]
    start: Callable[[Session], _native.Job]
    wrap: Callable[[Any], T]

    def perform(self) -> T:
        refuse_unknown(self.options, self.known)
        with Session(self.options) as session:
            return self._finish(session.wait(self.start(session)))

    async def perform_async(self) -> T:
        refuse_unknown(self.options, self.known)
        async with Session(self.options, asyncio.get_running_loop()) as session:
            return self._finish(await session.wait_async(self.start(session)))

    def _finish(self, result: Any) -> T:
        if result is None:
            raise Error("it was cancelled", kind="host")
        return self.wrap(result)
