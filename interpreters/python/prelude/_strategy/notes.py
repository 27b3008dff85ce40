"""Diagnostics: where an exception happened in the script, and telling the host."""

import itertools
import traceback
from types import CodeType, FrameType

import _host

from . import script
from .values import encode

# The host takes no note of more than 64 KiB.
_LONGEST_TEXT = 8000

Diagnostic = dict[str, object]

# Warnings of work left undone. If the script fails, its error is the cause, and they are not sent.
held: list[Diagnostic] = []


def diagnostic(
    message: str, line: int | None = None, column: int | None = None, help: str | None = None
) -> Diagnostic:
    fields = {"message": _fit(message), "line": line, "column": column, "help": help and _fit(help)}
    return {key: value for key, value in fields.items() if value is not None}


def _fit(text: str) -> str:
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def send(kind: str, note: Diagnostic) -> None:
    _host.note(encode({kind: note}, "the note"))


def warn(
    message: str,
    *,
    line: int | None = None,
    help: str | None = None,
    error: BaseException | None = None,
) -> None:
    """Adds a warning to the run's report, with the words and the place of `error` if it has one."""
    column = None
    if error is not None:
        message = f"{message}: {summary(error)}"
        line, column = place_of(error)
    send("warning", diagnostic(message, line, column, help))


def send_held() -> None:
    while held:
        send("warning", held.pop(0))


def summary(error: BaseException) -> str:
    """The last line of a traceback."""
    kind = type(error).__name__
    try:
        text = error.msg if _is_in_script(error) else str(error)  # type: ignore[attr-defined]
        if kind == "ToolError":
            text = _tool_summary(error, text)
    except Exception:
        text = "(its message cannot be shown)"
    return f"{kind}: {text}" if text else kind


def _tool_summary(error: BaseException, text: str) -> str:
    kind, tool = getattr(error, "kind", "failed"), getattr(error, "tool", None)
    return f"{kind}: `{tool}`: {text}" if tool and tool not in text else f"{kind}: {text}"


def _is_in_script(error: BaseException) -> bool:
    return isinstance(error, SyntaxError) and error.filename == script.name


def place_of(error: BaseException) -> tuple[int | None, int | None]:
    """The line and column of the script that were running, or could not be parsed."""
    if isinstance(error, SyntaxError) and _is_in_script(error):
        return max(error.lineno or 1, 1), max(error.offset or 1, 1)
    innermost = None
    entry = error.__traceback__
    while entry is not None:
        if entry.tb_frame.f_code.co_filename == script.name:
            innermost = entry
        entry = entry.tb_next
    if innermost is None:
        return None, None
    return place_in(innermost.tb_frame.f_code, innermost.tb_lasti)


def place_in(code: CodeType, offset: int) -> tuple[int | None, int | None]:
    positions = itertools.islice(code.co_positions(), max(offset, 0) // 2, None)
    line, _, start, _ = next(positions, (None,) * 4)
    if not line:
        return None, None
    return line, script.column(line, start or 0)


def hide_our_frames() -> None:
    """Leaves the frames of what runs a script out of every traceback that is formatted."""
    hidden = ("/.python/_strategy/", "/.python/asyncio/", "<frozen importlib")
    extract = traceback.StackSummary._extract_from_extended_frame_gen  # type: ignore[attr-defined]

    def extract_shown(frames: list[tuple[FrameType, object]], **options: object) -> object:
        shown = (pair for pair in frames if not pair[0].f_code.co_filename.startswith(hidden))
        return extract(shown, **options)

    traceback.StackSummary._extract_from_extended_frame_gen = staticmethod(extract_shown)  # type: ignore[attr-defined]
