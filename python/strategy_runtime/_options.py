"""The keyword arguments that runs share, and the policy that they spell."""

import datetime
import difflib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._journal import Journal, Report, Store
from ._native import Cancel
from ._serving import Approver
from ._tools import Dispatcher, Functions, McpConfig, Respondent, Tools

StrPath = str | os.PathLike[str]
Duration = float | str | datetime.timedelta | None
Amount = int | str | None
Patterns = str | Iterable[str]
OnUnknown = Literal["suspend", "retry", "fail"]


class Limits(TypedDict, total=False):
    """Seconds, bytes and counts, or text such as `"64MiB"`. Only `"none"` lifts a limit."""

    timeout: Duration
    fuel: Amount
    memory: Amount
    max_calls: Amount
    call_timeout: Duration
    concurrency: Amount
    max_log: Amount
    max_message: Amount
    max_disk: Amount
    max_journal: Amount
    compile_timeout: Duration


class Portable(Limits, total=False):
    """What exists, and what may be done with it. All of it can go to another process."""

    tools: Functions | Tools | None
    dispatch: Dispatcher | None
    mcp: McpConfig | Iterable[McpConfig] | None
    model: Mapping[str, Any] | None
    on_elicitation: Respondent | None
    policy: StrPath | None
    allow: Patterns
    ask: Patterns
    deny: Patterns
    trust: Patterns
    rules: Mapping[str, Mapping[str, Any]]
    mode: Literal["auto", "ask", "plan"] | None
    dir: StrPath | Iterable[StrPath]
    dir_rw: StrPath | Iterable[StrPath]
    lib: StrPath | Iterable[StrPath]
    env: Mapping[str, str]
    approver: Approver | None
    store: StrPath | Store | None


class Options(Portable, total=False):
    cancel: Cancel | None


class InLanguage(TypedDict, total=False):
    language: str | None
    """The language of each script that is given as a `str`."""


class CheckOptions(Options, InLanguage, total=False):
    pass


class Starting(InLanguage, total=False):
    """What only a new run takes."""

    args: Sequence[str]
    seed: int | None
    dry_run: bool
    inject: Patterns
    schedule: StrPath | None
    tools_from: Journal | Report | StrPath | None


class RunOptions(Options, Starting, total=False):
    pass


_LIMITS = Limits.__optional_keys__
_LISTS = ("allow", "ask", "deny", "trust")


def refuse_unknown(options: Mapping[str, Any], known: Collection[str]) -> None:
    for name in options:
        if name not in known:
            meant = difflib.get_close_matches(name, known, n=1)
            hint = "".join(f"; did you mean {it!r}?" for it in meant)
            raise TypeError(f"there is no option {name!r}{hint}")


def several(given: Any) -> list[Any]:
    """A list, from one item, many or `None`."""
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())


def settled(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with every iterator read into a list, so that they can be used again."""
    return {name: list(it) if hasattr(it, "__next__") else it for name, it in options.items()}


def policy_table(options: Mapping[str, Any], functions: Collection[str]) -> dict[str, Any]:
    """The options in the shape of a policy file, with `functions` allowed."""
    table: dict[str, Any] = {}
    for name, value in options.items():
        if value is None:
            continue
        if name in _LIMITS:
            seconds = value.total_seconds() if isinstance(value, datetime.timedelta) else value
            table.setdefault("limits", {})[name] = seconds
        elif name in _LISTS:
            table.setdefault("tools", {})[name] = several(value)
        elif name == "rules":
            table.setdefault("tools", {})[name] = value
        elif name in ("dir", "dir_rw", "lib"):
            table[name] = [os.fspath(folder) for folder in several(value)]
        elif name in ("mode", "env"):
            table[name] = value
    if functions:
        table.setdefault("tools", {}).setdefault("allow", []).extend(functions)
    return table
