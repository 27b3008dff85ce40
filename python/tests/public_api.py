"""The package's public API as text, which is the same on every version of Python."""

import collections.abc
import enum
import importlib
import inspect
import pkgutil
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any

import strategy_runtime

# The protocols that callers rely on without naming a method.
_PROTOCOLS = {"__enter__", "__aenter__", "__getitem__", "__iter__", "__len__"}


def modules() -> list[types.ModuleType]:
    found = sorted(module.name for module in pkgutil.iter_modules(strategy_runtime.__path__))
    public = [f"strategy_runtime.{name}" for name in found if not name.startswith("_")]
    return [strategy_runtime, *map(importlib.import_module, public)]


def describe() -> str:
    lines: list[str] = []
    option_sets: dict[str, type] = {}
    for module in modules():
        lines.append(f"module {module.__name__}")
        for name in sorted(module.__all__):
            item = getattr(module, name)
            show = _class if isinstance(item, type) else _function
            lines += (f"    {line}" for line in show(name, item, option_sets))
    for name, options in sorted(option_sets.items()):
        lines.append(f"options {name}")
        hints = typing.get_type_hints(options)
        lines += (f"    {key}: {_hint(hints[key])}" for key in sorted(hints))
    return "\n".join(lines) + "\n"


def _class(name: str, cls: type, option_sets: dict[str, type]) -> Iterator[str]:
    # What a private base has is shown as the class's own.
    private = [base for base in cls.__bases__ if base.__name__.startswith("_")]
    shown = [base for it in (cls, *private) for base in it.__bases__ if base not in private]
    bases = ", ".join(base.__name__ for base in shown if base is not object)
    members = {name: it for owner in (*private, cls) for name, it in vars(owner).items()}
    yield f"class {name}({bases})" if bases else f"class {name}"
    if issubclass(cls, enum.Enum):
        yield from (f"    {member.name} = {member.value!r}" for member in cls)
        return
    for field, hint in sorted(typing.get_type_hints(cls).items()):
        if not field.startswith("_"):
            yield f"    {field}: {_hint(hint)}"
    # Only the package makes results.
    special = _PROTOCOLS if issubclass(cls, strategy_runtime.Record) else {*_PROTOCOLS, "__init__"}
    for member, value in sorted(members.items()):
        if member.startswith("_") and member not in special:
            continue
        if callable(value):
            yield from (f"    {line}" for line in _function(member, value, option_sets))
        elif getter := getattr(value, "fget", None) or getattr(value, "func", None):
            yield f"    {member}: {_hint(typing.get_type_hints(getter)['return'])}"
        else:
            yield (
                f"    {member}" if inspect.isdatadescriptor(value) else f"    {member} = {value!r}"
            )


def _function(name: str, function: Callable[..., Any], sets: dict[str, type]) -> Iterator[str]:
    hints, signature = typing.get_type_hints(function), inspect.signature(function)
    for hint in hints.values():
        if typing.get_origin(hint) is typing.Unpack:
            sets.update((options.__name__, options) for options in typing.get_args(hint))

    def shown(key: str) -> Any:
        return _Text(_hint(hints[key])) if key in hints else signature.empty

    parameters = [it.replace(annotation=shown(it.name)) for it in signature.parameters.values()]
    signature = signature.replace(parameters=parameters, return_annotation=shown("return"))
    yield f"{'async def' if inspect.iscoroutinefunction(function) else 'def'} {name}{signature}"


class _Text(str):
    """Prints without quotes in a signature."""

    __repr__ = str.__str__


def _hint(hint: Any) -> str:
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return " | ".join(sorted(map(_hint, args), key=lambda it: (it == "None", it)))
    if origin is typing.Literal:
        return f"Literal{list(args)}"
    if origin is collections.abc.Callable and isinstance(args[0], list):
        return f"Callable[[{', '.join(map(_hint, args[0]))}], {_hint(args[1])}]"
    if origin is not None:
        return f"{_hint(origin)}[{', '.join(map(_hint, args))}]"
    if hint in (None, type(None), ...):
        return "..." if hint is ... else "None"
    return hint if isinstance(hint, str) else hint.__name__
