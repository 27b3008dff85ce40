"""The work behind `strategy_runtime.mission`."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Unpack

from . import _native, _threads
from ._journal import Store
from ._options import OnUnknown, Options, StrPath
from ._records import Record, Waiting
from ._runtime import Runtime, runtime_of
from ._session import Plan, Session


class MissionOptions(Options, total=False):
    """The flags of `strategy mission`, beside those that every run takes."""

    seed: int | None
    dry_run: bool
    trust_model: bool
    on_unknown: OnUnknown
    replace_policy: bool
    runtime: Runtime | None


class Status(Record):
    """All that is known of a mission."""

    mission_id: str
    objective: str
    status: str
    reason: str | None
    output: Any
    criteria: list[Record]
    attempts: list[Record]
    waiting: list[Waiting]
    used: Record

    _parts: ClassVar = {"criteria": Record, "attempts": Record, "waiting": Waiting, "used": Record}

    def __init__(self, native: _native.Mission) -> None:
        super().__init__(native.fields())
        self._native = native

    def to_markdown(self) -> str:
        """The mission's report."""
        return self._native.to_markdown()

    def to_html(self) -> str:
        """The report as one page that needs no network."""
        return self._native.to_html()

    def __repr__(self) -> str:
        warning = ["warning"] if self.get("warning") else []
        return self._show("mission_id", "status", "reason", "output", *warning)


def run(spec: StrPath, input: Any = None, **options: Unpack[MissionOptions]) -> Status:
    """Pursues a mission, given as TOML text or as a `Path`, until it ends, pauses or waits."""
    return _start(spec, input, options).perform()


async def run_async(spec: StrPath, input: Any = None, **options: Unpack[MissionOptions]) -> Status:
    """As `run`. Cancelling the task leaves the mission paused."""
    return await _start(spec, input, options).perform_async()


def resume(mission: str, **options: Unpack[MissionOptions]) -> Status:
    """Continues a mission by its id, a prefix of that, or `"last"`. Give it its tools again."""
    return _plan(_native.Mission.resume, (mission,), options).perform()


async def resume_async(mission: str, **options: Unpack[MissionOptions]) -> Status:
    """As `resume`."""
    return await _plan(_native.Mission.resume, (mission,), options).perform_async()


def status(mission: str, *, store: StrPath | Store | None = None) -> Status:
    """Reads a mission, which any process may be running."""
    return Status(_native.Mission.read(Store(store)._native, mission))


def history(*, store: StrPath | Store | None = None) -> list[Status]:
    """Reads every mission, the newest first."""
    return list(map(Status, _native.Mission.all(Store(store)._native)))


def pause(mission: str, *, store: StrPath | Store | None = None) -> Status:
    """Asks a mission to stop after its current attempt, and waits up to 10 seconds for that."""
    return Status(_threads.wait(_native.Mission.pause(Store(store)._native, mission)))


def abort(mission: str, *, store: StrPath | Store | None = None) -> Status:
    """Ends a mission and its children for good."""
    return Status(_threads.wait(_native.Mission.abort(Store(store)._native, mission)))


def _start(spec: StrPath, input: Any, options: Mapping[str, Any]) -> Plan[Status]:
    if isinstance(spec, str) and spec.endswith(".toml") and "=" not in spec:
        raise TypeError(f"a str is a mission's TOML; for a file, pass Path({spec!r})")
    return _plan(_native.Mission.start, (spec, input), options)


def _plan(
    begin: Callable[..., _native.Job], given: tuple[Any, ...], options: Mapping[str, Any]
) -> Plan[Status]:
    def start(session: Session) -> _native.Job:
        runtime = runtime_of(options)
        keeping = runtime._for({"store": runtime._store(options)})
        names = ("seed", "dry_run", "trust_model", "on_unknown", "replace_policy")
        own = {name: options.get(name) for name in names}
        return begin(keeping, session.setup, *given, own)

    return Plan(options, MissionOptions.__optional_keys__, start, Status)
