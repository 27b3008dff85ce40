"""The package's exceptions: one that it raises, and two that tools do."""

from pathlib import Path
from typing import Any


class Error(Exception):
    """The host could not do what was asked. A strategy that fails gives a report, not this.

    `kind` is `invalid`, `damaged`, `busy`, `baseline` or `host`, and more may come.
    """

    def __init__(
        self,
        message: str,
        kind: str = "invalid",
        file: Path | None = None,
        line: int | None = None,
        help: str | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.file, self.line, self.help = kind, file, line, help


class ToolError(Exception):
    """Raise it in a tool to choose exactly the error that the guest gets."""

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
        self.retry_after_ms = None if retry_after is None else round(retry_after * 1000)
        self.data = data


class Suspend(Exception):
    """Raise it in a tool that has no answer yet and has done nothing. A resume calls it again."""
