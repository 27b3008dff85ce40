"""`Tool` and `Tools`: Python functions, a dispatcher, MCP servers and a model, for guests."""

import contextlib
import inspect
import os
import weakref
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self

from . import _native, _threads
from ._errors import ToolError
from ._records import Elicitation
from ._schema import Parameters, Schema, fixed_names, parameters_of, result_schema

Function = Callable[..., Any]
_Answer = Mapping[str, Any] | bool | None
Respondent = Callable[[Elicitation], Awaitable[_Answer] | _Answer]
Dispatcher = Callable[[str, Any], Any]
McpConfig = str | os.PathLike[str] | Mapping[str, Any]

_parameters: weakref.WeakKeyDictionary[Function, Parameters] = weakref.WeakKeyDictionary()


class Tool:
    """A function, with what its signature cannot say.

    It counts as a write unless `effect` is `"read"`. A `schema` takes the place of its
    parameters' hints.
    """

    def __init__(
        self,
        function: Function,
        *,
        effect: Literal["read", "write"] = "write",
        description: str | None = None,
        schema: Schema | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"a tool is a function, not {type(function).__name__}")
        self._function, self._effect = function, effect
        documented = getattr(function, "func", function)
        self._description = description or inspect.cleandoc(documented.__doc__ or "")
        self._fixed = fixed_names(function)
        if schema is None:
            self._parameters = _read(function)
        else:
            self._parameters = Parameters(schema, result=result_schema(function))

    def _call(self, args: Any) -> Any:
        _, revive, positional, _ = self._parameters
        if type(args) is not dict:
            return self._function(*args) if type(args) is list else self._function(args)
        if self._fixed and (taken := self._fixed.intersection(args)):
            raise ToolError(f"unknown argument `{min(taken)}`", kind="invalid_args")
        if revive:
            try:
                args = revive(args)
            except (TypeError, ValueError) as error:
                raise ToolError(f"wrong arguments: {error}", kind="invalid_args") from error
        if positional:
            leading = [args.pop(it.name, it.default) for it in positional]
            return self._function(*leading, **args)
        return self._function(**args)


Functions = Mapping[str, Function | Tool] | Sequence[Function | Tool]


def _read(function: Function) -> Parameters:
    # Not every callable can be hashed, or weakly referred to.
    with contextlib.suppress(KeyError, TypeError):
        return _parameters[function]
    try:
        parameters = parameters_of(function)
    except TypeError as error:
        remedy = "change the hint, or pass Tool(function, schema=...)"
        raise TypeError(f"{function!r} cannot be a tool: {error}; {remedy}") from None
    with contextlib.suppress(TypeError):
        _parameters[function] = parameters
    return parameters


class Tools:
    """Tools for many runs: schemas are compiled once, and MCP servers stay up until `close`.

    Its functions are allowed. Whatever else it offers needs `allow`. Each value of `secrets` is
    replaced with `[redacted:NAME]` in whatever a tool answers.
    """

    def __init__(
        self,
        functions: Functions = (),
        *,
        dispatch: Dispatcher | None = None,
        mcp: McpConfig | Iterable[McpConfig] = (),
        model: Mapping[str, Any] | None = None,
        on_elicitation: Respondent | None = None,
        secrets: Mapping[str, str] | None = None,
    ) -> None:
        self._secrets = _named_secrets(secrets or {})
        configs = [mcp] if isinstance(mcp, str | os.PathLike | Mapping) else list(mcp)
        self._mcp = [it if isinstance(it, Mapping) else os.fspath(it) for it in configs]
        self._functions, self._dispatch, self._model = _by_name(functions), dispatch, model
        self._on_elicitation = on_elicitation
        self._connect()

    def _connect(self) -> None:
        functions = [
            (
                name,
                tool._description,
                tool._parameters.schema,
                tool._effect,
                tool._parameters.result,
            )
            for name, tool in self._functions.items()
        ]
        dispatches, elicits = self._dispatch is not None, self._on_elicitation is not None
        self._native = _native.Tools(
            (functions, dispatches, elicits, self._mcp, self._model, self._secrets)
        )

    def _call(self, name: str, args: Any) -> Any:
        tool = self._functions.get(name)
        if tool is None and self._dispatch is not None:
            return self._dispatch(name, args)
        return self._functions[name]._call(args)

    def close(self) -> None:
        """Ends the MCP servers that were started. Using one again starts it again."""
        if self._mcp:
            _threads.wait(self._native.close())

    async def close_async(self) -> None:
        """As `close`."""
        if self._mcp:
            await _threads.wait_async(self._native.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close_async()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()


def _named_secrets(secrets: Mapping[str, str]) -> list[tuple[str, str]]:
    # The parser's own message would quote the value.
    if isinstance(secrets, Mapping) and all(isinstance(it, str) for it in secrets.values()):
        return list(secrets.items())
    raise TypeError('`secrets` is a dict of names and strings, as in {"DB_PASSWORD": password}')


def _by_name(functions: Functions) -> dict[str, Tool]:
    if callable(functions):
        raise TypeError("`tools` is a dict or a list of functions; a dispatcher goes in `dispatch`")
    given = functions.items() if isinstance(functions, Mapping) else ((None, f) for f in functions)
    tools: dict[str, Tool] = {}
    for name, function in given:
        tool = function if isinstance(function, Tool) else Tool(function)
        if name is None:
            name = getattr(tool._function, "__name__", "")
            if not name.isidentifier() or name in tools:
                raise TypeError(f"{tool._function!r} has no name of its own; pass tools as a dict")
        # The name is also the pattern that allows it, and must allow nothing else.
        if "*" in name:
            raise ValueError(f"a tool's name cannot hold a *: {name!r}")
        tools[name] = tool
    return tools
