"""Results: the JSON that `strategy --json` prints, with its keys as attributes too."""

import enum
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar


class Outcome(enum.StrEnum):
    """How a run ended. Each equals its string."""

    OK = "ok"
    FAILED = "failed"
    TIMEOUT = "timeout"
    OUT_OF_FUEL = "out_of_fuel"
    MEMORY_LIMIT = "memory_limit"
    STACK_OVERFLOW = "stack_overflow"
    CALL_LIMIT = "call_limit"
    MESSAGE_LIMIT = "message_limit"
    DISK_LIMIT = "disk_limit"
    JOURNAL_LIMIT = "journal_limit"
    CANCELLED = "cancelled"
    SUSPENDED = "suspended"
    HOST_ERROR = "host_error"
    INTERRUPTED = "interrupted"
    RUNNING = "running"


class Record(Mapping[str, Any]):
    """A JSON object. `record["key"]` is plain JSON, and `record.key` is typed where it can be."""

    _parts: ClassVar[Mapping[str, Callable[[Any], Any]]] = {}
    """The types of the fields that are not plain JSON, or of their items."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def to_dict(self) -> dict[str, Any]:
        """The object itself, ready for `json.dumps`."""
        return dict(self._fields)

    def __getattr__(self, name: str) -> Any:
        is_declared = name in type(self).__annotations__
        if name.startswith("_") or not (is_declared or name in self._fields):
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        value, part = self._fields.get(name), self._parts.get(name)
        if part and value is not None:
            value = list(map(part, value)) if isinstance(value, list) else part(value)
        vars(self)[name] = value
        return value

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return self._show(*self._fields)

    def _show(self, *names: str) -> str:
        shown = ", ".join(f"{name}={self.get(name)!r}" for name in names)
        return f"{type(self).__name__}({shown})"


class Diagnostic(Record):
    """A fault in a strategy. Its text may be the guest's."""

    message: str
    line: int | None
    column: int | None
    help: str | None

    def __str__(self) -> str:
        place = f"line {self.line}: " if self.line else ""
        return place + self.message + (f" ({self.help})" if self.help else "")


class Call(Record):
    """One tool call in brief. `Journal.calls` has the arguments and results."""

    seq: int
    tool: str
    status: str
    start_ms: float
    duration_ms: float
    error: str | None


class Usage(Record):
    """What a run used."""

    fuel: int
    wall_ms: float
    memory_bytes: int
    calls: int
    disk_bytes: int
    journal_bytes: int


class Waiting(Record):
    """A call, or a change to a file, that waits for someone."""

    id: str
    seq: int | None
    tool: str
    args: Any
    reason: str


class Elicitation(Record):
    """An MCP server's question to the user: a form with this `schema`, or a `url` to visit."""

    server: str
    tool: str | None
    message: str
    schema: dict[str, Any] | None
    url: str | None


class Findings(Record):
    """What `check` found."""

    errors: list[Diagnostic]
    warnings: list[Diagnostic]

    _parts: ClassVar = {"errors": Diagnostic, "warnings": Diagnostic}
