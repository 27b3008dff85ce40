"""`Runtime`, and the functions that use the process's own."""

import os
import threading
from collections.abc import Mapping
from typing import Any, Unpack

from . import _native
from ._cli import installed_command
from ._errors import Error
from ._journal import Journal, Recorded, Report, Store
from ._options import (
    CheckOptions,
    InLanguage,
    Limits,
    OnUnknown,
    Options,
    RunOptions,
    StrPath,
    several,
)
from ._records import Findings, Record
from ._session import Plan, Session
from ._strategy import Source, Strategy, native_strategy

OPTIONS = Options.__optional_keys__
RUN_OPTIONS = RunOptions.__optional_keys__
_RUN_ONLY = RUN_OPTIONS - OPTIONS - {"language"}


class ReplayOptions(Limits, InLanguage, total=False):
    cancel: _native.Cancel | None
    store: StrPath | Store | None


class Runtime:
    """The engines and the compiled code that runs share. It serves any number of threads.

    Journals stay in memory unless there is a `store`. Compiled code is kept in `cache`, which is
    the user's cache folder if `True`. Modules are compiled in a child process that can be killed:
    `compile_helper` is the `strategy` command to use, or `False` to compile in this process.
    """

    store: Store | None

    def __init__(
        self,
        *,
        store: StrPath | Store | None = None,
        cache: StrPath | bool = True,
        pool: int = 256,
        compile_helper: StrPath | bool = True,
    ) -> None:
        folder = None if isinstance(cache, bool) else cache
        helper = installed_command() if compile_helper is True else compile_helper or None
        self._native = _native.Runtime(bool(cache), folder, pool, helper)
        self.store = None if store is None else Store(store)
        if self.store:
            self._native = self._native.with_store(self.store._native)

    def compile(
        self, source: Source, *, name: str | None = None, language: str | None = None
    ) -> Strategy:
        """Compiles a strategy now, and raises `Error` if it could not start."""
        strategy = Strategy(source, name=name, language=language)
        for error in self.check(strategy, dispatch=lambda name, args: None, allow="*").errors:
            raise Error(f"{strategy.name}: {error}", line=error.line, help=error.help)
        return strategy

    def run(self, strategy: Source, input: Any = None, **options: Unpack[RunOptions]) -> Report:
        """Runs a strategy in a fresh sandbox. One that fails or hits a limit gives a report too."""
        return self._run(strategy, input, options).perform()

    async def run_async(
        self, strategy: Source, input: Any = None, **options: Unpack[RunOptions]
    ) -> Report:
        """As `run`. Async tools run on the caller's loop, and cancelling the task stops the run."""
        return await self._run(strategy, input, options).perform_async()

    def resume(
        self,
        run: Recorded,
        *,
        on_unknown: OnUnknown = "suspend",
        replace_policy: bool = False,
        **options: Unpack[Options],
    ) -> Report:
        """Continues a run that was suspended or stopped. Give it its tools and grants again.

        Its `deny`, `ask`, mode and rules still hold, unless `replace_policy` is true.
        """
        return self._resume(run, on_unknown, replace_policy, options).perform()

    async def resume_async(
        self,
        run: Recorded,
        *,
        on_unknown: OnUnknown = "suspend",
        replace_policy: bool = False,
        **options: Unpack[Options],
    ) -> Report:
        """As `resume`."""
        return await self._resume(run, on_unknown, replace_policy, options).perform_async()

    def replay(
        self, run: Recorded, *, strategy: Source | None = None, **options: Unpack[ReplayOptions]
    ) -> Report:
        """Re-executes a run, or a changed `strategy`, from the record alone: see `divergence`."""
        return self._replay(run, strategy, options).perform()

    async def replay_async(
        self, run: Recorded, *, strategy: Source | None = None, **options: Unpack[ReplayOptions]
    ) -> Report:
        """As `replay`."""
        return await self._replay(run, strategy, options).perform_async()

    def check(self, strategy: Source, **options: Unpack[CheckOptions]) -> Findings:
        """Finds mistakes, such as a tool that is not allowed, without running anything."""
        return self._check(strategy, options).perform()

    async def check_async(self, strategy: Source, **options: Unpack[CheckOptions]) -> Findings:
        """As `check`."""
        return await self._check(strategy, options).perform_async()

    def _for(self, options: Mapping[str, Any]) -> _native.Runtime:
        store = options.get("store")
        return self._native if store is None else self._native.with_store(Store(store)._native)

    def _store(self, options: Mapping[str, Any]) -> Store:
        return Store(options.get("store") or self.store)

    def _find(self, run: Recorded, options: Mapping[str, Any]) -> _native.Journal:
        if isinstance(run, Report | Journal):
            return (run.record if isinstance(run, Report) else run)._native
        return self._store(options).find(run)._native

    def _start(
        self,
        setup: _native.Setup,
        strategy: Source,
        input: Any,
        options: Mapping[str, Any],
        repl: str | None = None,
    ) -> _native.Job:
        program = native_strategy(strategy, options.get("language"))
        own: dict[str, Any] = {} if repl is None else {"repl": repl}
        if _RUN_ONLY.isdisjoint(options):
            return self._for(options).run(setup, program, input, own, None, None)
        own |= {name: value for name, value in options.items() if name in _RUN_ONLY}
        schedule, record = own.pop("schedule", None), own.pop("tools_from", None)
        if "inject" in own:
            own["inject"] = several(own["inject"])
        record = None if record is None else self._find(record, options)
        return self._for(options).run(setup, program, input, own, schedule, record)

    def _run(self, strategy: Source, input: Any, options: Mapping[str, Any]) -> Plan[Report]:
        def start(session: Session) -> _native.Job:
            return self._start(session.setup, strategy, input, options)

        return Plan(options, RUN_OPTIONS, start, Report)

    def _resume(
        self, run: Recorded, unknown: str, replace: bool, options: Mapping[str, Any]
    ) -> Plan[Report]:
        runtime, journal = self._for(options), self._find(run, options)
        return Plan(
            options, OPTIONS, lambda it: runtime.resume(it.setup, journal, unknown, replace), Report
        )

    def _replay(
        self, run: Recorded, strategy: Source | None, options: Mapping[str, Any]
    ) -> Plan[Report]:
        runtime, journal = self._for(options), self._find(run, options)
        changed = None if strategy is None else native_strategy(strategy, options.get("language"))
        known = ReplayOptions.__optional_keys__
        return Plan(options, known, lambda it: runtime.replay(it.setup, journal, changed), Report)

    def _check(self, strategy: Source, options: Mapping[str, Any]) -> Plan[Findings]:
        program = native_strategy(strategy, options.get("language"))
        known = CheckOptions.__optional_keys__
        return Plan(options, known, lambda it: self._native.check(it.setup, program), Findings)


_shared: Runtime | None = None
_starting = threading.Lock()


def shared() -> Runtime:
    """The process's own runtime, made on first use."""
    global _shared
    if _shared is None:
        with _starting:
            _shared = _shared or Runtime()
    return _shared


def runtime_of(options: Mapping[str, Any]) -> Runtime:
    return options.get("runtime") or shared()


def _after_fork() -> None:
    global _shared, _starting
    _shared, _starting = None, threading.Lock()


os.register_at_fork(after_in_child=_after_fork)


def run(strategy: Source, input: Any = None, **options: Unpack[RunOptions]) -> Report:
    """Runs a strategy in a fresh sandbox, on the process's one warm runtime.

    Functions in `tools` are allowed, and beyond the built-ins nothing else is. The journal stays
    in memory unless there is a `store`. A strategy that fails or hits a limit gives a report too.
    """
    return shared()._run(strategy, input, options).perform()


async def run_async(strategy: Source, input: Any = None, **options: Unpack[RunOptions]) -> Report:
    """As `run`. Async tools run on the caller's loop, and cancelling the task stops the run."""
    return await shared().run_async(strategy, input, **options)


def resume(
    run: Recorded,
    *,
    on_unknown: OnUnknown = "suspend",
    replace_policy: bool = False,
    **options: Unpack[Options],
) -> Report:
    """`Runtime.resume` on the process's runtime."""
    return shared().resume(run, on_unknown=on_unknown, replace_policy=replace_policy, **options)


async def resume_async(
    run: Recorded,
    *,
    on_unknown: OnUnknown = "suspend",
    replace_policy: bool = False,
    **options: Unpack[Options],
) -> Report:
    """As `resume`."""
    return await shared().resume_async(
        run, on_unknown=on_unknown, replace_policy=replace_policy, **options
    )


def replay(
    run: Recorded, *, strategy: Source | None = None, **options: Unpack[ReplayOptions]
) -> Report:
    """`Runtime.replay` on the process's runtime."""
    return shared().replay(run, strategy=strategy, **options)


async def replay_async(
    run: Recorded, *, strategy: Source | None = None, **options: Unpack[ReplayOptions]
) -> Report:
    """As `replay`."""
    return await shared().replay_async(run, strategy=strategy, **options)


def check(strategy: Source, **options: Unpack[CheckOptions]) -> Findings:
    """`Runtime.check` on the process's runtime."""
    return shared().check(strategy, **options)


async def check_async(strategy: Source, **options: Unpack[CheckOptions]) -> Findings:
    """As `check`."""
    return await shared().check_async(strategy, **options)


def catalogue(**options: Unpack[Options]) -> Record:
    """The `tools` that these options allow, with their schemas, and those `unavailable`."""
    return Plan(options, OPTIONS, lambda it: it.setup.catalogue(), Record).perform()
