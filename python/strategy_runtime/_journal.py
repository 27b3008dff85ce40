"""What a run leaves behind: its `Report`, its `Journal`, and the `Store` that keeps journals."""

import functools
import os
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from . import _native
from ._records import Call, Diagnostic, Outcome, Record, Usage, Waiting
from ._serving import decision
from ._strategy import Strategy

# Journals that are pickled together share one copy of their module.
_modules: weakref.WeakValueDictionary[str, Strategy] = weakref.WeakValueDictionary()
_INTERPRETERS = {name: Strategy("", language=name) for name, _ in _native.Strategy.languages()}
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}


class Report(Record):
    """What came of a run. A run that was stopped keeps its logs, metrics, events and calls."""

    outcome: Outcome
    output: Any
    error: Diagnostic | None
    warnings: list[Diagnostic]
    calls: list[Call]
    waiting: list[Waiting]
    usage: Usage
    stdout: str
    stderr: str
    logs_truncated: bool
    metrics: dict[str, float]
    events: list[Record]
    exit_code: int | None
    run_id: str
    strategy: str
    seed: int
    cell: int | None
    """If the run is a cell of a REPL, its number there, from 1."""
    divergence: Record | None
    """Only in a replay that did not match: where it left the record."""
    journal: Path | None
    """The journal's file, unless that is in memory."""

    _parts: ClassVar = {
        "outcome": Outcome,
        "error": Diagnostic,
        "warnings": Diagnostic,
        "calls": Call,
        "waiting": Waiting,
        "usage": Usage,
        "events": Record,
        "faults": Record,
        "divergence": Record,
        "journal": Path,
    }

    def __init__(self, native: _native.Report) -> None:
        self._native = native
        self.outcome, self.output = _OUTCOMES[native.outcome()], native.output()

    @functools.cached_property
    def _fields(self) -> dict[str, Any]:  # type: ignore[override]
        return self._native.fields()

    @functools.cached_property
    def record(self) -> "Journal":
        """The run's journal, to replay, resume or export."""
        return Journal._of(self._native.record())

    @property
    def ok(self) -> bool:
        """Whether the outcome is `ok`."""
        return self.outcome is Outcome.OK

    def to_html(self) -> str:
        """The run as one offline page, as `strategy show --html` writes it."""
        return self.record.to_html()

    def __getstate__(self) -> dict[str, Any]:
        return {"_fields": self._fields, "record": self.record}

    def __repr__(self) -> str:
        return self._show("outcome", "output" if self.ok else "error", "run_id")


class Journal:
    """The record of one run, in a file or in memory. Pickling one copies it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._native = _native.Journal.open(path)

    @classmethod
    def _of(cls, native: _native.Journal) -> Self:
        journal = cls.__new__(cls)
        journal._native = native
        return journal

    @property
    def run_id(self) -> str:
        """Its run's id."""
        return self._native.run_id()

    @property
    def path(self) -> Path | None:
        """Its file, unless it is in memory."""
        return self._native.path()

    def report(self) -> Report:
        """The run's report, read without running anything."""
        return Report(self._native.report())

    def calls(self) -> list[Record]:
        """Each call's `seq`, `tool`, `args`, `effect`, `status`, and `result` or `error`."""
        return list(map(Record, self._native.calls()))

    def verify(self) -> Record:
        """Checks the hash chain, and raises `Error` if a line was edited, removed or moved."""
        return Record(self._native.verify())

    def export(self) -> bytes:
        """The journal with its module inside: a file that replays on any machine."""
        return self._native.export()

    def to_html(self) -> str:
        """The run as one offline page, as `strategy show --html` writes it."""
        return self._native.html()

    def __getstate__(self) -> tuple[bytes, Strategy]:
        if digest := self._native.own_module_hash():
            module = _modules[digest] = _modules.get(digest) or Strategy._of(self._native.module())
        else:
            module = _INTERPRETERS[self._native.language() or "rhai"]
        return self._native.lines(), module

    def __setstate__(self, state: tuple[bytes, Strategy]) -> None:
        lines, module = state
        self._native = _native.Journal.from_lines(lines, module._native)

    def __repr__(self) -> str:
        return f"Journal(run_id={self.run_id!r}, path={self.path!r})"


Recorded = Journal | Report | str | os.PathLike[str]


class Store:
    """A folder of runs. With no folder, it is the one that the `strategy` command uses."""

    def __init__(self, folder: "str | os.PathLike[str] | Store | None" = None) -> None:
        self._native: _native.Store = _native.Store(
            folder.path if isinstance(folder, Store) else folder
        )

    @property
    def path(self) -> Path:
        """Its folder."""
        return self._native.path()

    def find(self, run: Recorded) -> Journal:
        """Opens a run by its id, a unique prefix of that, `"last"`, or a journal's path."""
        if isinstance(run, Report | Journal):
            return run.record if isinstance(run, Report) else run
        return Journal._of(self._native.find(run)) if isinstance(run, str) else Journal(run)

    def runs(self, *, limit: int | None = None) -> list[Record]:
        """Its runs in brief, the newest first."""
        return list(map(Record, self._native.runs(limit)))

    def keep(self, run: Recorded) -> Journal:
        """Copies a journal in, from memory or another store, unless its run is here already."""
        return Journal._of(self._native.keep(self.find(run)._native))

    def decide(self, run: Recorded, waiting: Mapping[str, Any], answer: bool | str) -> None:
        """Answers one of a suspended run's `waiting`, as an approver would. A resume acts on it."""
        self._native.decide(self.find(run)._native, waiting, decision(answer))

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.path,)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"
