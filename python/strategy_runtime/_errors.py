"""The package's exceptions: one that it raises, and two that tools do."""

from pathlib import Path
from typing import Any


class Error(Exception):
    """The host could not do what was asked. A strategy that fails gives a report, not this.

    `kind` is `invalid`, `damaged`, `busy`, `baseline` or `host`, and more may come.
    """

    kind: str
    file: Path | None
    line: int | None
    help: str | None

    def __init__(
        self,
        message: str,
        *,
        kind: str = "invalid",
        file: Path | None = None,
        line: int | None = None,
        help: str | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.file, self.line, self.help = kind, file, line, help


def from_native(
    message: str, kind: str, file: Path | None, line: int | None, help: str | None
) -> Error:
    return Error(message, kind=kind, file=file, line=line, help=help)


class ToolError(Exception):
    """Raise it in a tool to choose exactly the error that the guest gets."""

    kind: str
    maybe_applied: bool
    retry_after: float | None
    data: Any

    def __init__(
        self,
        message: str,
        *,
        kind: str = "failed",
        maybe_applied: bool = False,
        retry_after: float | None = None,
        data: Any = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.maybe_applied = kind, maybe_applied
        self.retry_after, self.data = retry_after, data
        self._retry_after_ms = None if retry_after is None else round(retry_after * 1000)


class Suspend(Exception):
    """Raise it in a tool that has no answer yet and has done nothing. A resume calls it again."""
