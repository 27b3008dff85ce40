"""The runs and REPLs of a code tool. Many conversations share one tool, so each is behind a secret.

A handle is `RUN.SECRET`. The run's strategy is named after the secret's hash, so any process with
the store can check a handle. A suspended run's handle also ends in a hash of what it waits for, so
that an approval of that handle can never count for a later call.
"""

import hashlib
import json
import re
import secrets
import threading
from collections.abc import Callable
from typing import NamedTuple

from ._errors import Error
from ._journal import Report, Store
from ._records import Outcome

MAX_RUNS = 1000
MAX_BYTES = 256 << 20
MAX_REPLS = 256
_HANDLE = re.compile(r"([0-9A-Z]{26})\.([0-9a-f]{20})(?:\.[0-9a-f]{16})?")


def new_secret() -> str:
    return secrets.token_hex(10)


def strategy_name(secret: str) -> str:
    return f"script-{_hash(secret)[:24]}"


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


class KeptRun(NamedTuple):
    report: Report
    secret: str

    @property
    def is_suspended(self) -> bool:
        return self.report.outcome is Outcome.SUSPENDED

    @property
    def handle(self) -> str:
        handle = f"{self.report.run_id}.{self.secret}"
        return f"{handle}.{_hash(self.report['waiting'])[:16]}" if self.is_suspended else handle


class Runs:
    """Finds runs in the store, or if there is none, keeps the latest in memory."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._reports: dict[str, Report] = {}
        self._resumed: set[str] = set()
        self._bytes = 0

    def keep(self, report: Report) -> None:
        if self._store:
            return
        with self._lock:
            self._forget(report.run_id)
            self._bytes += report.usage.journal_bytes
            while self._reports and (len(self._reports) >= MAX_RUNS or self._bytes > MAX_BYTES):
                # Someone may still be thinking about a suspended run.
                runs = self._reports.items()
                ended = (run_id for run_id, it in runs if it.outcome is not Outcome.SUSPENDED)
                self._forget(next(ended, next(iter(self._reports))))
            self._reports[report.run_id] = report

    def _forget(self, run_id: str) -> None:
        self._resumed.discard(run_id)
        if (report := self._reports.pop(run_id, None)) is not None:
            self._bytes -= report.usage.journal_bytes

    def find(self, handle: str) -> KeptRun:
        if parts := _HANDLE.fullmatch(handle):
            report, secret = self._report(parts[1]), parts[2]
            if report is not None and report.strategy == strategy_name(secret):
                return KeptRun(report, secret)
        raise Error("no run has this handle, or it is no longer kept")

    def _report(self, run_id: str) -> Report | None:
        if not self._store:
            return self._reports.get(run_id)
        try:
            return self._store.find(run_id).report()
        except Error as error:
            # The text of this kind could name other runs.
            if error.kind == "invalid":
                return None
            raise

    def suspended(self, handle: str) -> KeptRun:
        run = self.find(handle)
        if not run.is_suspended or run.handle != handle:
            raise Error("the run is not suspended where this handle left it; get_run shows it")
        return run

    def claim(self, run: KeptRun) -> None:
        """A store locks a journal. One in memory is a value, and each resume would repeat calls."""
        if self._store:
            return
        run_id = run.report.run_id
        with self._lock:
            if run_id in self._resumed or self._reports.get(run_id) is not run.report:
                raise Error("the run has been resumed already, and may have made its calls")
            self._resumed.add(run_id)


class Repls:
    """Names each conversation's REPLs apart, and releases those that were used longest ago."""

    def __init__(self, is_stored: bool, release: Callable[[str], None]) -> None:
        self._owner = "" if is_stored else new_secret()
        self._release = release
        self._lock = threading.Lock()
        self._used: dict[str, None] = {}

    def open(self, conversation: str | None, wanted: str) -> tuple[str, str]:
        """The name by which the model finds the REPL again, and the runtime's name for it."""
        if conversation is None and not re.search(r"@[0-9a-f]{20}\Z", wanted):
            wanted = f"{wanted[:32]}@{new_secret()}"
        name = f"agent-{_hash([self._owner, conversation, wanted])[:32]}"
        with self._lock:
            self._used[name] = self._used.pop(name, None)
            if len(self._used) > MAX_REPLS:
                oldest = next(iter(self._used))
                del self._used[oldest]
                self._release(oldest)
        return wanted, name

    def release_all(self) -> None:
        while self._used:
            self._release(self._used.popitem()[0])
