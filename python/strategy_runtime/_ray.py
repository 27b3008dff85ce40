"""The work behind `strategy_runtime.ray`."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any, ClassVar, TypedDict, Unpack

from . import _chaos, _scenario
from ._errors import Error
from ._journal import Journal, Report, Store
from ._options import Portable, Starting, StrPath, refuse_unknown, settled, several
from ._records import Diagnostic, Outcome, Record
from ._runtime import shared
from ._session import OTHER_SOURCES, Session, tools_of
from ._spread import batches, cpus, gathered, spread
from ._strategy import Source, Strategy

_LARGEST_BATCH = 1000


class Spreading(TypedDict, total=False):
    """How work is handed to Ray."""

    batch_size: int | None
    """Runs to a task. Work that is not retried has one, so that a crash loses no more."""
    idempotent: bool
    """Your word that doing a run twice does no harm, though it may write."""
    remote: Mapping[str, Any]
    """Options for each Ray task, such as `num_cpus` or `resources`."""
    worker_store: StrPath | None
    """A folder in which workers record runs as they go, so that a lost one can be resumed."""


class MapOptions(Portable, Starting, Spreading, total=False):
    pass


class ChaosOptions(Portable, _chaos.Trying, Spreading, total=False):
    pass


class CasesOptions(Portable, _scenario.Solving, Spreading, total=False):
    pass


class Lost(Record):
    """In place of the report of a run whose worker died. Its effects may or may not have come."""

    outcome: Outcome
    output: None
    error: Diagnostic
    input: Any
    ok = False

    _parts: ClassVar = {"outcome": Outcome, "error": Diagnostic}


def map(
    strategy: Source, inputs: Iterable[Any], **options: Unpack[MapOptions]
) -> list[Report | Lost]:
    """One report for each input, in order. With a `seed`, run number `n` has `seed + n`."""
    return list(imap(strategy, inputs, **options))


def imap(
    strategy: Source, inputs: Iterable[Any], **options: Unpack[MapOptions]
) -> Iterator[Report | Lost]:
    """As `map`, for a dataset of any size: it reads and runs only a little ahead of its reader."""
    job = _Job(options, MapOptions.__optional_keys__)
    repeatable = job.is_repeatable(not options.get("dry_run") and _may_write(job.options))
    size = job.batch_size(len(inputs) if isinstance(inputs, Sized) else None, repeatable)
    work = functools.partial(_run_batch, job.strategy(strategy), job.for_workers())
    results = job.spread(work, batches(enumerate(inputs), size), job.keep, repeatable)
    with contextlib.closing(results):
        for batch, journals in results:
            if isinstance(journals, Exception):
                yield from (Lost(_loss(journals) | {"input": input}) for _, input in batch)
            else:
                yield from (journal.report() for journal in journals)


def chaos(strategy: Source, input: Any = None, **options: Unpack[ChaosOptions]) -> _chaos.Results:
    """As `strategy_runtime.chaos.run`, and with its results. The baseline runs here, once."""
    job = _Job(options, ChaosOptions.__optional_keys__)
    program = job.strategy(strategy)
    here = {**job.options, "store": job.store}
    count, live = here.setdefault("trials", 500), here.get("live")
    repeatable = job.is_repeatable(bool(live) and _may_write(here))
    size = job.batch_size(count, repeatable)
    with Session(here) as session:
        trials = session.wait(_chaos._campaign(session, program, input, here).prepare())
        there = job.for_workers() | {"tools_from": Journal._of(trials.record())}
        there["threads"] = here.get("threads") or 1
        if not live:
            there = _without_tools(there)
        work = functools.partial(_run_trials, program, input, there)
        ranges = (range(start, min(start + size, count)) for start in range(0, count, size))
        parts = []
        with contextlib.closing(job.spread(work, ranges, lambda it: it, repeatable)) as results:
            for numbers, part in results:
                if isinstance(part, Exception):
                    lost = f"trials {numbers[0]} to {numbers[-1]}"
                    raise Error(f"{lost} were lost with their worker", kind="host") from part
                parts.append(part)
        return _chaos.Results(session.wait(trials.finish(parts)))


def run_cases(
    scenario: _scenario.Scenario,
    cases: _scenario.Cases,
    *,
    seed: int | None = None,
    **options: Unpack[CasesOptions],
) -> _scenario.Results:
    """As `Scenario.run_cases`, and with its results. A lost case is `interrupted`."""

    def keep(episodes: list[_scenario.Episode]) -> list[_scenario.Episode]:
        for episode in episodes:
            episode._journals = job.keep(episode._journals)
            path = episode.record.path if episode._journals else None
            episode._fields["journal"] = path and str(path)
        return episodes

    job = _Job(options, CasesOptions.__optional_keys__)
    seed, read = scenario._read(cases, seed)
    solver = _scenario._solver(job.options)
    repeatable = job.is_repeatable(
        _may_write(job.options) or _may_write(solver[1] if solver else {})
    )
    work = functools.partial(_run_cases, scenario, job.for_workers())
    parts = batches(read, job.batch_size(len(read), repeatable))
    episodes: list[_scenario.Episode] = []
    for batch, done in job.spread(work, parts, keep, repeatable):
        is_lost = isinstance(done, Exception)
        episodes += [_lost_episode(case, done) for case in batch] if is_lost else done
    return scenario._sum_up(seed, episodes)


class _Job:
    """One call's options, parted into those for Ray, for the driver and for the runs."""

    def __init__(self, given: Mapping[str, Any], known: frozenset[str]) -> None:
        refuse_unknown(given, known)
        self.options = settled(given)
        self._how = {name: self.options.pop(name, None) for name in Spreading.__optional_keys__}
        store = self.options.pop("store", None)
        self.store = None if store is None else Store(store)
        self._cpus = cpus()
        if self.options.get("tools_from") is not None:
            self.options["tools_from"] = Store(store).find(self.options["tools_from"])
        if self.options.get("check") is not None:
            self.options["check"] = self.strategy(self.options["check"])

    def strategy(self, source: Source) -> Strategy:
        return Strategy(source, language=self.options.get("language"))

    def for_workers(self) -> dict[str, Any]:
        return {**self.options, "store": self._how["worker_store"]}

    def is_repeatable(self, may_write: bool) -> bool:
        return not may_write or bool(self._how["idempotent"])

    def batch_size(self, count: int | None, repeatable: bool) -> int:
        if self._how["batch_size"] is not None:
            return int(self._how["batch_size"])
        if not repeatable:
            return 1
        return 100 if count is None else min(_LARGEST_BATCH, count // (4 * self._cpus) + 1)

    def keep(self, journals: list[Journal]) -> list[Journal]:
        return [self.store.keep(it) for it in journals] if self.store else journals

    def spread(self, work: Any, parts: Iterable[Any], receive: Any, repeatable: bool) -> Any:
        return spread(work, parts, receive, repeatable=repeatable, remote=self._how["remote"] or {})


def _may_write(options: Mapping[str, Any]) -> bool:
    with Session(options) as session:
        return session.setup.may_write()


def _without_tools(options: dict[str, Any]) -> dict[str, Any]:
    """Trials are answered from the record, so the tools need not travel: only their names."""
    tools = tools_of(options)
    allowed = [*several(options.get("allow")), *(tools._functions if tools else ())]
    dropped = dict.fromkeys(("tools", "approver", *OTHER_SOURCES))
    return options | dropped | {"allow": allowed}


def _loss(cause: Exception) -> dict[str, Any]:
    error = {
        "message": f"the run was lost with its worker ({type(cause).__name__})",
        "help": "find out what it did before you run it again",
    }
    return {"outcome": Outcome.INTERRUPTED.value, "output": None, "error": error}


def _lost_episode(case: dict[str, Any], cause: Exception) -> _scenario.Episode:
    given = {"case": case["index"], "seed": case["seed"], "args": case["args"], "answer": None}
    unused = {"latency_ms": 0.0, "fuel": 0, "calls": 0, "metrics": {}}
    return _scenario.Episode(_loss(cause) | given | unused | {"earlier": [], "solver_runs": []})


# The rest runs on workers.


def _run_batch(strategy: Strategy, options: dict[str, Any], batch: list[tuple[int, Any]]) -> Any:
    first_seed = options.get("seed")

    def run(number: int, input: Any) -> Journal:
        seeded = options if first_seed is None else options | {"seed": first_seed + number}
        report = session.wait(shared()._start(session.setup, strategy, input, seeded))
        return Journal._of(report.record())

    with _one_session(options) as session:
        return gathered(run(number, input) for number, input in batch)


def _run_trials(strategy: Strategy, input: Any, options: dict[str, Any], numbers: range) -> Any:
    with _one_session(options) as session:
        trials = session.wait(_chaos._campaign(session, strategy, input, options).prepare())
        return session.wait(trials.run(numbers.start, numbers.stop))


def _run_cases(
    scenario: _scenario.Scenario, options: dict[str, Any], cases: list[dict[str, Any]]
) -> Any:
    with _one_session(options) as session:
        exam = scenario._exam(session, options)
        return gathered(_scenario.Episode._of(session.wait(exam.run(case))) for case in cases)


@contextlib.contextmanager
def _one_session(options: dict[str, Any]) -> Iterator[Session]:
    """A task has its own copy of the tools, whose servers must end with it."""
    with tools_of(options) or contextlib.nullcontext() as tools:
        others = dict.fromkeys(OTHER_SOURCES)
        with Session(options | others | {"tools": tools}) as session:
            yield session
