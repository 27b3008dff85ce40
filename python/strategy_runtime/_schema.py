"""Python's types as JSON: schemas from a function's hints, and its arguments from JSON."""

import contextlib
import dataclasses
import decimal
import enum
import functools
import inspect
import types
import typing
from collections import abc
from typing import Any, NamedTuple

from ._text_types import format_of, from_text, to_text

Schema = dict[str, Any]
Revive = abc.Callable[[Any], Any]

_SCALARS = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string"}
_ARRAYS = (list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
_OBJECTS = (dict, abc.Mapping, abc.MutableMapping)


class Shape(NamedTuple):
    """A hint's schema, and how to make its Python value where that is not the JSON itself."""

    schema: Schema
    revive: Revive | None = None


class Parameters(NamedTuple):
    """A function's parameters as one JSON object, and the schema of its result."""

    schema: Schema | None
    revive: Revive | None = None
    positional: tuple[inspect.Parameter, ...] = ()
    result: Schema | None = None


def plain(value: Any) -> Any:
    """One step towards JSON, for a value that is not a built-in container or scalar."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, abc.Mapping):
        return dict(value)
    if format_of(type(value)):
        return to_text(value)
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if hasattr(type(value), "model_dump"):
            return value.model_dump(mode="json")
    raise TypeError(
        f"it is of type {type(value).__name__}; "
        "give None, a bool, int, float or str, or a list or dict of those"
    )


def fixed_names(function: abc.Callable[..., Any]) -> frozenset[str]:
    """The keywords that a `partial` binds. Python lets a caller override them; a guest must not."""
    if isinstance(function, functools.partial):
        return fixed_names(function.func).union(function.keywords)
    return frozenset()


def parameters_of(function: abc.Callable[..., Any]) -> Parameters:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-ins have no signature.
        return Parameters(None)
    names, result = _globals_of(function), result_schema(function)
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    named = [parameter for parameter in named if parameter.name not in fixed_names(function)]
    kinds = {parameter.kind for parameter in parameters}
    if not named and inspect.Parameter.VAR_POSITIONAL in kinds:
        return Parameters(None, result=result)
    reader = _Reader()
    hints = {p.name: _resolve(p.annotation, names) for p in named}
    schema, revive = reader.fields(hints, [p.name for p in named if p.default is p.empty])
    if inspect.Parameter.VAR_KEYWORD in kinds:
        schema["additionalProperties"] = True
    if reader.definitions:
        schema["$defs"] = reader.definitions
    positional = tuple(p for p in named if p.kind is p.POSITIONAL_ONLY)
    return Parameters(schema, revive, positional, result)


def result_schema(function: abc.Callable[..., Any]) -> Schema | None:
    """It only informs a script's author, so a hint that cannot be read is as good as none."""
    reader = _ResultReader()
    try:
        hint = _resolve(inspect.signature(function).return_annotation, _globals_of(function))
    except Exception:
        return None
    schema = reader.shape(hint).schema
    return (schema | {"$defs": reader.definitions} if reader.definitions else schema) or None


def _globals_of(function: abc.Callable[..., Any]) -> dict[str, Any]:
    return getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})


def _resolve(hint: Any, names: dict[str, Any]) -> Any:
    """A hint that names what exists only for a type checker accepts anything."""
    if hint is inspect.Parameter.empty:
        return Any
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        return typing.get_type_hints(holder, names, include_extras=True)["hint"]
    except NameError:
        return Any


def _same(value: Any) -> Any:
    return value


def _first_fit(members: tuple[Any, ...]) -> Revive:
    """For a union of scalars and text types: text becomes the first of those that it fits."""
    *earlier, last = (from_text(member) for member in members if format_of(member))

    def revive(value: Any) -> Any:
        if not isinstance(value, str):
            is_decimal = decimal.Decimal in members and type(value) in (int, float)
            is_meant = is_decimal and type(value) not in members
            return from_text(decimal.Decimal)(value) if is_meant else value
        for read in earlier:
            with contextlib.suppress(ValueError):
                return read(value)
        return last(value)

    return revive


class _Reader:
    """Reads the hints of one function."""

    def __init__(self) -> None:
        self.definitions: Schema = {}
        self._within: set[type] = set()

    def fields(self, hints: dict[str, Any], required: abc.Iterable[str]) -> Shape:
        shapes = {name: self.shape(hint) for name, hint in hints.items()}
        properties = {name: shape.schema for name, shape in shapes.items()}
        schema = {"type": "object", "properties": properties, "required": list(required)}
        revivers = {name: shape.revive for name, shape in shapes.items() if shape.revive}
        if not revivers:
            return Shape(schema)
        return Shape(schema, lambda it: {k: revivers.get(k, _same)(v) for k, v in it.items()})

    def shape(self, hint: Any) -> Shape:
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint in (Any, object) or isinstance(hint, typing.TypeVar):
            return Shape({})
        if origin is typing.Annotated:
            schema, revive = self.shape(args[0])
            note = " ".join(note for note in args[1:] if isinstance(note, str))
            return Shape(schema | {"description": note} if note else schema, revive)
        if origin in (typing.Required, typing.NotRequired):
            return self.shape(args[0])
        if origin is typing.Literal:
            return Shape({"enum": list(args)})
        if origin in (typing.Union, types.UnionType):
            return self._union(hint, args)
        if origin in _SCALARS:
            # JSON Schema counts 2.0 as an integer, and Python does not.
            return Shape({"type": _SCALARS[origin]}, int if origin is int else None)
        if text_format := format_of(origin):
            return self._text(origin, text_format)
        if origin is tuple and args and args[-1] is not ...:
            return self._tuple(args)
        if origin in (*_ARRAYS, tuple, set, frozenset):
            schema, revive = self.shape(args[0] if args else Any)
            array, build = {"type": "array", "items": schema}, list if origin in _ARRAYS else origin
            if build is list and not revive:
                return Shape(array)
            return Shape(array, lambda items: build(map(revive or _same, items)))
        if origin in _OBJECTS and (not args or args[0] in (str, Any)):
            schema, each = self.shape(args[1] if args else Any)
            table = {"type": "object", "additionalProperties": schema or True}
            return Shape(table, each and (lambda it: {k: each(v) for k, v in it.items()}))
        for alias in ("__supertype__", "__value__"):
            if hasattr(hint, alias):
                return self.shape(getattr(hint, alias))
        return self._class(hint)

    def _text(self, cls: type, text_format: str) -> Shape:
        kind = ["string", "number"] if issubclass(cls, decimal.Decimal) else "string"
        return Shape({"type": kind, "format": text_format}, from_text(cls))

    def _union(self, hint: Any, members: tuple[Any, ...]) -> Shape:
        shapes = [self.shape(member) for member in members]
        schema = {"anyOf": [shape.schema for shape in shapes]}
        others = [member for member in members if not format_of(member)]
        if len(others) < len(members) and all(member in _SCALARS for member in others):
            return Shape(schema, None if str in others else _first_fit(members))
        is_open = sum(member is not type(None) for member in members) > 1
        # Where a value may be of another type too, a whole float is left as it came.
        revivers = (shape.revive for shape in shapes if not (is_open and shape.revive is int))
        revive = next(filter(None, revivers), None)
        if revive and is_open:
            raise TypeError(f"JSON does not say which of {hint} a value is")
        return Shape(schema, revive and (lambda value: None if value is None else revive(value)))

    def _tuple(self, members: tuple[Any, ...]) -> Shape:
        schemas, revivers = zip(*map(self.shape, members), strict=True)
        size = {"minItems": len(members), "maxItems": len(members)}
        return Shape(
            {"type": "array", "prefixItems": schemas, **size},
            lambda items: tuple((f or _same)(it) for f, it in zip(revivers, items, strict=True)),
        )

    def _class(self, hint: Any) -> Shape:
        if isinstance(hint, enum.EnumType):
            return Shape({"enum": list(map(plain, hint))}, hint)
        if hasattr(hint, "model_json_schema"):
            schema = self._model_schema(hint)
            self.definitions |= schema.pop("$defs", {})
            return Shape(schema, hint.model_validate)
        is_typed_dict = hasattr(hint, "__required_keys__")
        if not (is_typed_dict or dataclasses.is_dataclass(hint)):
            raise TypeError(f"JSON cannot hold {hint}")
        if hint in self._within:
            raise TypeError(f"{hint} contains itself")
        self._within.add(hint)
        hints = typing.get_type_hints(hint, include_extras=True)
        shape = self._typed_dict(hint, hints) if is_typed_dict else self._dataclass(hint, hints)
        self._within.remove(hint)
        return shape

    def _model_schema(self, model: Any) -> Any:
        return model.model_json_schema()

    def _typed_dict(self, cls: Any, hints: dict[str, Any]) -> Shape:
        # `__required_keys__` misses these two marks where annotations are postponed.
        def is_required(name: str) -> bool:
            mark = typing.get_origin(hints[name])
            inferred = name in cls.__required_keys__ and mark is not typing.NotRequired
            return inferred or mark is typing.Required

        return self.fields(hints, filter(is_required, hints))

    def _dataclass(self, cls: Any, hints: dict[str, Any]) -> Shape:
        fields = [field for field in dataclasses.fields(cls) if field.init]
        required = [f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING]
        schema, revive = self.fields({field.name: hints[field.name] for field in fields}, required)
        return Shape(schema, lambda value: cls(**(revive or _same)(value)))


class _ResultReader(_Reader):
    """Reads a return hint: what `plain` makes of such a value, and anything where it cannot say."""

    def shape(self, hint: Any) -> Shape:
        # Hints run other people's code, such as pydantic's, which has its own exceptions.
        try:
            return Shape(super().shape(hint).schema)
        except Exception:
            return Shape({})

    def _text(self, cls: type, text_format: str) -> Shape:
        return Shape({"type": "string", "format": text_format})

    def _model_schema(self, model: Any) -> Any:
        by_alias = model.model_config.get("serialize_by_alias", False)
        return model.model_json_schema(mode="serialization", by_alias=by_alias)

    def _dataclass(self, cls: Any, hints: dict[str, Any]) -> Shape:
        names = [field.name for field in dataclasses.fields(cls)]
        return self.fields({name: hints[name] for name in names}, names)
