"""The work behind `strategy_runtime.chaos`."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Unpack

from . import _native
from ._journal import Recorded
from ._options import InLanguage, Options, Patterns, StrPath, several
from ._records import Record
from ._runtime import Runtime, runtime_of
from ._session import Plan, Session
from ._strategy import Source, native_strategy


class Trying(InLanguage, total=False):
    """The flags of `strategy chaos`, beside those that every run takes."""

    trials: int
    seed: int | None
    faults: Patterns
    fail_on: Patterns | None
    check: Source | None
    live: bool
    threads: int | None
    args: Sequence[str]
    tools_from: Recorded | None


class CampaignOptions(Options, Trying, total=False):
    runtime: Runtime | None


class Results(Record):
    """What came of a campaign."""

    passed: bool
    summary: str
    seed: int
    trials: int
    verdicts: dict[str, int]
    failures: list[Record]
    untested: list[dict[str, Any]]
    assumed_idempotent: list[dict[str, Any]]
    baseline: Record
    matrix: list[Record]
    samples: list[Record]

    _parts: ClassVar = dict.fromkeys(("failures", "baseline", "matrix", "samples"), Record)

    def __init__(self, native: _native.CampaignResults) -> None:
        super().__init__(native.fields())
        self._native = native

    def save(self, folder: StrPath) -> None:
        """Writes each failure's `schedule`, which repeats it when given to a run."""
        saved = Results(self._native.saved(folder))
        self.__dict__ = vars(saved)

    def to_markdown(self) -> str:
        """A summary for a pull request."""
        return self._native.to_markdown()

    def to_junit(self) -> str:
        """JUnit XML."""
        return self._native.to_junit()

    def to_html(self) -> str:
        """One page that needs no network."""
        return self._native.to_html()

    def __repr__(self) -> str:
        return self._show("passed", "summary", "trials", "seed", "verdicts")


def run(strategy: Source, input: Any = None, **options: Unpack[CampaignOptions]) -> Results:
    """Runs a clean baseline on the real tools, then trials under faults from its record."""
    return _plan(strategy, input, options).perform()


async def run_async(
    strategy: Source, input: Any = None, **options: Unpack[CampaignOptions]
) -> Results:
    """As `run`."""
    return await _plan(strategy, input, options).perform_async()


def _plan(strategy: Source, input: Any, options: Mapping[str, Any]) -> Plan[Results]:
    known = CampaignOptions.__optional_keys__
    return Plan(options, known, lambda it: _campaign(it, strategy, input, options).run(), Results)


def _verdicts(given: Patterns | None) -> list[str] | None:
    """As `--fail-on` reads them. `None` must stay so, as with an empty list no verdict fails."""
    if given is None:
        return None
    return [name for it in several(given) for name in str(it).split(",") if name != "none"]


def _campaign(
    session: Session, strategy: Source, input: Any, options: Mapping[str, Any]
) -> _native.Campaign:
    own = {name: options.get(name) for name in ("args", "seed", "trials", "live", "threads")}
    own |= {"faults": several(options.get("faults")), "fail_on": _verdicts(options.get("fail_on"))}
    runtime, check, record = runtime_of(options), options.get("check"), options.get("tools_from")
    return _native.Campaign(
        runtime._for(options),
        session.setup,
        native_strategy(strategy, options.get("language")),
        input,
        own,
        None if check is None else native_strategy(check, options.get("language")),
        None if record is None else runtime._find(record, options),
    )
