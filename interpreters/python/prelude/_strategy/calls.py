"""What a script calls tools with: `tool`, `tools`, `ToolError`, `metric` and `event`."""

from collections.abc import Coroutine, Mapping
from typing import Any

import _host

from . import loop
from .values import decode, encode

_NO_ARGUMENTS: Any = object()

# The names that the host has matched to those written with `_`.
exact_names: dict[str, str] = {}


class ToolError(Exception):
    """A call that failed, or was refused."""

    __module__ = "builtins"

    def __init__(
        self,
        message: str = "",
        *,
        kind: str = "failed",
        maybe_applied: bool = False,
        retry_after_ms: int | None = None,
        data: Any = None,
        tool: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.kind = kind
        self.maybe_applied = maybe_applied
        self.retry_after_ms = retry_after_ms
        self.data = data
        self.tool = tool


def _value_of(reply_text: str, name: str) -> Any:
    reply = decode(reply_text)
    if "ok" in reply:
        return reply["ok"]
    error = reply["error"]
    raise ToolError(
        error["message"],
        kind=error["kind"],
        maybe_applied=error.get("maybe_applied", False),
        retry_after_ms=error.get("retry_after_ms"),
        data=error.get("data"),
        tool=name,
    )


def _encode_arguments(args: Any, keywords: dict[str, Any]) -> str:
    if args is _NO_ARGUMENTS:
        args = keywords
    elif keywords:
        if not isinstance(args, Mapping):
            raise TypeError(f"keywords can be added to a dict, not to {type(args).__name__}")
        args = {**args, **keywords}
    return encode(args, "args")


def _request(name: str, arguments: str, is_raw: bool = False) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a tool's name is a string, not {type(name).__name__}")
    raw = ',"raw":true' if is_raw else ""
    return f'{{"tool":{encode(name, "the name")},"args":{arguments}{raw}}}'


def _exact_name(written: str) -> str:
    if "_" not in written:
        return written
    name = exact_names.get(written) or _value_of(_host.resolve(written), written)
    if name is None:
        return written
    exact_names[written] = name
    return str(name)


async def _call(name: str, is_exact: bool, arguments: str, is_raw: bool) -> Any:
    if not is_exact:
        name = _exact_name(name)
    return _value_of(await loop.exchange(_request(name, arguments, is_raw)), name)


def _awaitable(
    name: str, is_exact: bool, arguments: str, is_raw: bool = False
) -> Coroutine[Any, Any, Any]:
    call = _call(name, is_exact, arguments, is_raw)
    # For the warning about a call that is never awaited.
    call.__qualname__ = str(name)  # type: ignore[attr-defined]
    return call


def tool(name: str, args: Any = _NO_ARGUMENTS, /, **keywords: Any) -> Any:
    """Calls a tool by its exact name. It blocks, unless the call is written after `await`."""
    arguments = _encode_arguments(args, keywords)
    if _host.caller_awaits():
        return _awaitable(name, True, arguments)
    return _value_of(_host.dispatch(_request(name, arguments)), name)


def raw(name: str, args: Any = _NO_ARGUMENTS, /, **keywords: Any) -> Any:
    """As `tool`, but gives an MCP tool's whole result, untouched."""
    arguments = _encode_arguments(args, keywords)
    if _host.caller_awaits():
        return _awaitable(name, True, arguments, is_raw=True)
    return _value_of(_host.dispatch(_request(name, arguments, is_raw=True)), name)


tool.raw = raw  # type: ignore[attr-defined]


def _awaitable_tool(name: str, args: Any = _NO_ARGUMENTS, /, **keywords: Any) -> Any:
    return _awaitable(name, True, _encode_arguments(args, keywords))


def _awaitable_raw(name: str, args: Any = _NO_ARGUMENTS, /, **keywords: Any) -> Any:
    return _awaitable(name, True, _encode_arguments(args, keywords), is_raw=True)


def awaitable_form(function: object) -> object:
    """What a function stands for among the arguments of `asyncio.gather` and the like."""
    if function is tool:
        return _awaitable_tool
    return _awaitable_raw if function is raw else function


def metric(name: str, value: Any) -> None:
    """Sets a number in the run's report."""
    # A Decimal's JSON form is a string, which a metric cannot be.
    if not isinstance(value, int) and hasattr(value, "__float__"):
        value = float(value)
    tool("report.metric", {"name": name, "value": value})


def event(name: str, data: Any = _NO_ARGUMENTS) -> None:
    """Adds an event to the run's report."""
    tool("report.event", {"name": name, "data": {} if data is _NO_ARGUMENTS else data})


class ToolPath:
    """`tools`, or a name under it. Calling one gives a coroutine, which makes the call."""

    # Any other attribute is part of a tool's name.
    __slots__ = ("__is_exact", "__name")

    # Without this, `for name in tools` would try tools[0], tools[1] and so on.
    __iter__ = None

    def __init__(self, name: str, is_exact: bool) -> None:
        self.__name = name
        self.__is_exact = is_exact

    def __getattr__(self, part: str) -> "ToolPath":
        # Libraries probe objects for names such as these.
        if part.startswith(("__", "_ToolPath", "_asyncio", "_is_coroutine")):
            raise AttributeError(part)
        return ToolPath(self.__joined(part), False)

    def __getitem__(self, part: str) -> "ToolPath":
        return ToolPath(self.__joined(part), self.__is_exact)

    def __call__(self, args: Any = _NO_ARGUMENTS, /, **keywords: Any) -> Coroutine[Any, Any, Any]:
        if not self.__name:
            raise TypeError("`tools` is not a function: write `await tools.SERVER.NAME(…)`")
        return _awaitable(self.__name, self.__is_exact, _encode_arguments(args, keywords))

    def __repr__(self) -> str:
        return f"tools[{self.__name!r}]" if self.__name else "tools"

    def __joined(self, part: str) -> str:
        return f"{self.__name}.{part}" if self.__name else part


API = {
    "tool": tool,
    "tools": ToolPath("", True),
    "ToolError": ToolError,
    "metric": metric,
    "event": event,
}
