"""The script of this run: its text, its code, and places in it."""

import ast
import dis
import linecache
from collections import Counter
from collections.abc import Iterator
from types import CodeType

# The builtin that rewritten calls go through, since a script may have its own `tool`.
AWAITABLE = "__awaitable__"

# The functions of asyncio that take awaitables.
_SCHEDULERS = {
    *("gather", "create_task", "ensure_future", "wait_for", "as_completed", "shield"),
    "run_until_complete",
}

name = ""
lines: list[str] = []


def load(file_name: str, text: str) -> None:
    global name, lines
    name = file_name
    lines = [line + "\n" for line in text.split("\n")]
    linecache.cache[name] = (len(text), None, lines, name)


def parse(text: str) -> ast.Module:
    if "\0" in text:
        before = text[: text.index("\0")].split("\n")
        place = (name, len(before), len(before[-1]) + 1, None)
        raise SyntaxError("the script holds a NUL character", place)
    tree = compile(text, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, ast.Module)
    return tree


def build(tree: ast.Module, text: str) -> CodeType:
    """Code whose value is the script's output, or a coroutine of it. This changes `tree`."""
    _return_last_expression(tree.body, calls_count=True)
    if "asyncio" in text and ("tool(" in text or "tool.raw(" in text):
        for call in list(scheduled_calls(tree)):
            if getattr(without_raw(call.func), "id", None) == "tool":
                through = ast.copy_location(ast.Name(AWAITABLE, ast.Load()), call.func)
                call.func = ast.copy_location(ast.Call(through, [call.func], []), call.func)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        code: CodeType = compile(tree, name, "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        # Unlike the parser, the compiler counts bytes.
        error.offset = column(error.lineno or 1, (error.offset or 1) - 1)
        raise
    return code


def without_raw(function: ast.expr) -> ast.expr:
    """The `tool` of `tool.raw`. Anything else is given back."""
    if isinstance(function, ast.Attribute) and function.attr == "raw":
        return function.value
    return function


def _return_last_expression(block: list[ast.stmt], calls_count: bool) -> None:
    last = block[-1] if block else None
    branches: list[list[ast.stmt]] = []
    if isinstance(last, ast.Expr):
        if calls_count or not isinstance(last.value, ast.Call):
            block[-1] = ast.copy_location(ast.Return(last.value), last)
    elif isinstance(last, ast.If):
        branches = [last.body, last.orelse]
    elif isinstance(last, ast.Try):
        branches = [last.orelse or last.body, *(handler.body for handler in last.handlers)]
    elif isinstance(last, ast.Match):
        branches = [case.body for case in last.cases]
    elif isinstance(last, ast.With | ast.AsyncWith):
        # A call there is made for its effect, as in `file.write(…)` or `group.create_task(…)`.
        branches, calls_count = [last.body], False
    for branch in branches:
        _return_last_expression(branch, calls_count)


def scheduled_calls(tree: ast.AST) -> Iterator[ast.Call]:
    """The calls whose results are handed to asyncio, in place or through a variable."""
    held: dict[str, list[ast.expr]] = {}
    bindings: Counter[str] = Counter()
    pending: list[ast.expr] = []
    for node in ast.walk(tree):
        match node:
            case ast.Name(variable, ast.Store()) | ast.arg(variable):
                bindings[variable] += 1
            case ast.Assign([ast.Name(variable)], value):
                held.setdefault(variable, []).append(value)
            case ast.Call(ast.Attribute(ast.Name(variable), "append"), [value]):
                held.setdefault(variable, []).append(value)
            case ast.Call() if _is_scheduler(node):
                pending += node.args if _called_name(node) == "gather" else node.args[:1]
    while pending:
        value = pending.pop()
        if isinstance(value, ast.Call):
            yield value
        elif isinstance(value, ast.Starred):
            pending.append(value.value)
        elif isinstance(value, ast.List | ast.Tuple | ast.Set):
            pending += value.elts
        elif isinstance(value, ast.ListComp | ast.SetComp | ast.GeneratorExp):
            pending.append(value.elt)
        # A name that is bound twice may hold a result at one time and an awaitable at another.
        elif isinstance(value, ast.Name) and bindings[value.id] == 1:
            pending += held.pop(value.id, [])


def _called_name(call: ast.Call) -> str | None:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def _is_scheduler(call: ast.Call) -> bool:
    """A tool may be named `create_task` too, and its arguments are values."""
    owner = getattr(call.func, "value", None)
    while isinstance(owner, ast.Attribute | ast.Subscript):
        owner = owner.value
    return _called_name(call) in _SCHEDULERS and getattr(owner, "id", None) != "tools"


def column(line: int, byte_offset: int) -> int:
    """CPython counts bytes from 0, and a diagnostic counts characters from 1."""
    text = lines[line - 1] if 0 < line <= len(lines) else ""
    return len(text.encode()[:byte_offset].decode(errors="ignore")) + 1


def origin_of(coroutine: object) -> int | None:
    """The line of the script on which a coroutine was made."""
    origin = getattr(coroutine, "cr_origin", None) or ()
    return next((line for file, line, _ in origin if file == name), None)


def output_line(code: CodeType) -> int | None:
    """The line that gives the script's output, if only one can."""
    steps = dis.get_instructions(code)
    found = {
        step.positions.lineno for step in steps if step.opname == "RETURN_VALUE" and step.positions
    }
    return found.pop() if len(found) == 1 else None
