"""`Repl`: scripts that each go on from the state of the one before."""

import secrets
import weakref
from collections.abc import Mapping
from typing import Any, Self, Unpack

from . import _native, _threads
from ._journal import Recorded, Report
from ._options import OnUnknown, Options, RunOptions, refuse_unknown, settled
from ._runtime import OPTIONS, RUN_OPTIONS, Runtime, shared
from ._session import OTHER_SOURCES, Plan, Session, tools_of
from ._strategy import Source


class Repl:
    """A series of Python, JavaScript or TypeScript cells, each with the earlier ones' variables.

    The options hold for every cell, and a cell may add to them. A `str` is Python unless there is a
    `language`. With a `store`, any process can go on with the REPL by its `name`. Without one it is
    in the runtime's memory: until it is reset, or if it has no name, until it is closed.

    >>> with Repl() as repl:
    ...     _ = repl.run("total = 40")
    ...     repl.run("total + 2").output
    42
    """

    name: str

    def __init__(
        self,
        name: str | None = None,
        *,
        runtime: Runtime | None = None,
        **options: Unpack[RunOptions],
    ) -> None:
        refuse_unknown(options, RUN_OPTIONS)
        self.name = f"repl-{secrets.token_hex(8)}" if name is None else name
        self._runtime = runtime or shared()
        self._native = self._runtime._for(options).repl(self.name)
        self._release = weakref.finalize(self, self._native.release) if name is None else None
        # Made once, so that MCP servers last from one cell to the next.
        given = settled(options)
        tools = tools_of(given)
        self._own_tools = None if tools is given.get("tools") else tools
        self._options = {key: it for key, it in given.items() if key not in OTHER_SOURCES}
        self._options |= {"tools": tools, "language": given.get("language") or "python"}

    def run(self, script: Source, input: Any = None, **options: Unpack[RunOptions]) -> Report:
        """Runs the next cell. One that raises keeps what it set, unlike one that is stopped."""
        return self._run(script, input, options).perform()

    async def run_async(
        self, script: Source, input: Any = None, **options: Unpack[RunOptions]
    ) -> Report:
        """As `run`. Async tools run on the caller's loop, and cancelling the task stops it."""
        return await self._run(script, input, options).perform_async()

    def resume(
        self, cell: Recorded, *, on_unknown: OnUnknown = "suspend", **options: Unpack[Options]
    ) -> Report:
        """Continues the latest cell, if it was suspended or stopped."""
        return self._resume(cell, on_unknown, options).perform()

    async def resume_async(
        self, cell: Recorded, *, on_unknown: OnUnknown = "suspend", **options: Unpack[Options]
    ) -> Report:
        """As `resume`."""
        return await self._resume(cell, on_unknown, options).perform_async()

    def reset(self) -> None:
        """Forgets its state, so that the next cell is a first one."""
        _threads.wait(self._native.reset())

    def close(self) -> None:
        """Stops the MCP servers that it started. A REPL with no name and no store is then gone."""
        if self._release:
            self._release()
        if self._own_tools:
            self._own_tools.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Repl({self.name!r})"

    def _with(self, more: Mapping[str, Any]) -> dict[str, Any]:
        if "store" in more:
            raise TypeError("a REPL has one store: give it to Repl(...)")
        return {**self._options, **more}

    def _run(self, script: Source, input: Any, more: Mapping[str, Any]) -> Plan[Report]:
        options = self._with(more)

        def start(session: Session) -> _native.Job:
            return self._runtime._start(session.setup, script, input, options, self.name)

        return Plan(options, RUN_OPTIONS, start, Report)

    def _resume(self, cell: Recorded, unknown: str, more: Mapping[str, Any]) -> Plan[Report]:
        refuse_unknown(more, OPTIONS)
        options = {key: it for key, it in self._with(more).items() if key in OPTIONS}
        return self._runtime._resume(cell, unknown, False, options)
