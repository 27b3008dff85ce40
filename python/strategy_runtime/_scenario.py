"""The work behind `strategy_runtime.scenario`."""

import os
import secrets
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Unpack

from . import _native
from ._errors import Error
from ._journal import Journal, Recorded
from ._options import InLanguage, Options, StrPath, refuse_unknown
from ._records import Diagnostic, Outcome, Record
from ._runtime import OPTIONS, Runtime, runtime_of
from ._session import Plan, Session
from ._strategy import Source, Strategy, native_strategy
from ._tools import Tool

Cases = StrPath | Iterable[Mapping[str, Any]]

_RELAY = Strategy('tool("solve", [input.prompt])', name="solver.rhai")
_SOLVER_OPTIONS = OPTIONS - {"approver", "cancel", "store"}


class Solving(InLanguage, total=False):
    """The other options are the scenario's alone. A solver has only its `solver_options`."""

    solver: Source | Callable[[str], Any] | Tool | None
    """A function of the prompt, plain or async, or a strategy whose input is `{prompt}`."""
    solver_options: Options


class ExamOptions(Options, Solving, total=False):
    runtime: Runtime | None


class Episode(Record):
    """What came of one case. While its outcome is `suspended`, its `prompt` awaits an answer."""

    case: int
    seed: int
    args: Any
    outcome: Outcome
    prompt: str | None
    answer: Any
    reward: float | None
    error: Diagnostic | None
    run_id: str | None
    journal: Path | None

    _parts: ClassVar = {"outcome": Outcome, "error": Diagnostic, "journal": Path}

    def __init__(self, fields: dict[str, Any], journals: Iterable[Journal] = ()) -> None:
        super().__init__(fields)
        self._journals = list(journals)

    @classmethod
    def _of(cls, native: tuple[dict[str, Any], list[_native.Journal]]) -> "Episode":
        return cls(native[0], map(Journal._of, native[1]))

    @property
    def record(self) -> Journal:
        """The journal of the scenario's run."""
        if self._journals:
            return self._journals[0]
        if self.journal is None:
            raise Error(f"case {self.case} left no journal")
        return Journal(self.journal)

    def __repr__(self) -> str:
        return self._show("case", "outcome", "prompt", "reward")


class Results(Record):
    """What came of a set of cases."""

    seed: int
    graded: int
    mean_reward: float | None
    cases: list[Episode]

    def __repr__(self) -> str:
        return self._show("scenario", "seed", "graded", "mean_reward")


class Scenario:
    """One scenario of an environment's file."""

    environment: Path
    name: str
    description: str
    schema: dict[str, Any]
    required_env: list[str]

    def __init__(self, environment: StrPath, name: str) -> None:
        self.environment, self.name = Path(environment).absolute(), name
        self._native = _native.Scenario(self.environment, name)
        self.description, self.schema, self.required_env = self._native.describe()

    def run(
        self,
        args: Mapping[str, Any] | None = None,
        *,
        answer: Any = None,
        seed: int | None = None,
        **options: Unpack[ExamOptions],
    ) -> Episode:
        """Runs one case. With no `answer` and no `solver`, it stops at the question."""
        return self._run(args, answer, seed, options).perform()

    async def run_async(
        self,
        args: Mapping[str, Any] | None = None,
        *,
        answer: Any = None,
        seed: int | None = None,
        **options: Unpack[ExamOptions],
    ) -> Episode:
        """As `run`."""
        return await self._run(args, answer, seed, options).perform_async()

    def resume(
        self,
        episode: Episode | Recorded,
        answer: Any = None,
        *,
        replace_policy: bool = False,
        **options: Unpack[ExamOptions],
    ) -> Episode:
        """Answers a suspended episode. Give the scenario its tools and grants again.

        Its restrictions and its solver's still hold, unless `replace_policy` is true.
        """
        return self._resume(episode, answer, replace_policy, options).perform()

    async def resume_async(
        self,
        episode: Episode | Recorded,
        answer: Any = None,
        *,
        replace_policy: bool = False,
        **options: Unpack[ExamOptions],
    ) -> Episode:
        """As `resume`."""
        return await self._resume(episode, answer, replace_policy, options).perform_async()

    def run_cases(
        self,
        cases: Cases,
        *,
        seed: int | None = None,
        jobs: int = 4,
        **options: Unpack[ExamOptions],
    ) -> Results:
        """Runs a file or a list of cases, `jobs` at a time."""
        return self._run_cases(cases, seed, jobs, options).perform()

    async def run_cases_async(
        self,
        cases: Cases,
        *,
        seed: int | None = None,
        jobs: int = 4,
        **options: Unpack[ExamOptions],
    ) -> Results:
        """As `run_cases`."""
        return await self._run_cases(cases, seed, jobs, options).perform_async()

    def _run(self, args: Any, answer: Any, seed: int | None, options: Any) -> Plan[Episode]:
        case = self._native.case(args or {})
        case |= {"answer": answer, "seed": case["seed"] if seed is None else seed}
        return self._plan(options, lambda exam: exam.run(case), Episode._of)

    def _resume(
        self, episode: Episode | Recorded, answer: Any, replace: bool, options: Any
    ) -> Plan[Episode]:
        run = episode.record if isinstance(episode, Episode) else episode
        journal = runtime_of(options)._find(run, options)
        return self._plan(options, lambda exam: exam.resume(journal, answer, replace), Episode._of)

    def _run_cases(self, cases: Cases, seed: int | None, jobs: int, options: Any) -> Plan[Results]:
        seed, read = self._read(cases, seed)
        return self._plan(
            options,
            lambda exam: exam.run_all(read, jobs),
            lambda episodes: self._sum_up(seed, list(map(Episode._of, episodes))),
        )

    def _read(self, cases: Cases, seed: int | None) -> tuple[int, list[dict[str, Any]]]:
        seed = secrets.randbits(53) if seed is None else seed
        if isinstance(cases, str | os.PathLike):
            source = {"file": os.path.abspath(cases)}
            return seed, [case | source for case in self._native.read_cases(cases, seed)]
        return seed, self._native.cases(list(cases), seed)

    def _sum_up(self, seed: int, episodes: list[Episode]) -> Results:
        results = Results(self._native.sum_up(seed, [episode._fields for episode in episodes]))
        results.cases = episodes
        return results

    def _plan(
        self, options: Mapping[str, Any], begin: Callable[[_native.Exam], _native.Job], wrap: Any
    ) -> Plan[Any]:
        known = ExamOptions.__optional_keys__
        return Plan(options, known, lambda session: begin(self._exam(session, options)), wrap)

    def _exam(self, session: Session, options: Mapping[str, Any]) -> _native.Exam:
        solver = _solver(options)
        language = options.get("language")
        party = solver and (native_strategy(solver[0], language), session.also(solver[1]))
        return _native.Exam(runtime_of(options)._for(options), session.setup, self._native, party)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scenario, (self.environment, self.name)

    def __repr__(self) -> str:
        return f"Scenario({str(self.environment)!r}, {self.name!r})"


def load(environment: StrPath) -> dict[str, Scenario]:
    """The scenarios of an environment's file, by name."""
    return {name: Scenario(environment, name) for name in _native.Scenario.names(environment)}


def _solver(options: Mapping[str, Any]) -> tuple[Source, Mapping[str, Any]] | None:
    """The solver as a strategy, and its options."""
    solver, its = options.get("solver"), options.get("solver_options", {})
    refuse_unknown(its, _SOLVER_OPTIONS)
    if callable(solver):
        solver = Tool(solver, schema={})
    if isinstance(solver, Tool):
        relayed = Tool(solver._function, effect=solver._effect, schema={"type": "array"})
        return _RELAY, {**its, "tools": {"solve": relayed}}
    return None if solver is None else (solver, its)
