"""Tells the host of each call whose tool is named by a literal, to hold against the policy."""

import ast

from ..notes import Diagnostic, send
from ..script import without_raw
from .tree import Bindings, Parents, place, root_of


def note_calls(tree: ast.Module, parents: Parents) -> None:
    bindings = Bindings(parents)
    for node in ast.walk(tree):
        if not isinstance(node, ast.Call):
            continue
        if bindings.is_builtin(without_raw(node.func), "tool") and node.args:
            _note(node, _text(node.args[0]), node.args[1:], is_loose=False)
        elif bindings.is_builtin(root_of(node.func), "tools"):
            is_loose = any(isinstance(part, ast.Attribute) for part in ast.walk(node.func))
            _note(node, _dotted_name(node.func), node.args, is_loose)


def _note(call: ast.Call, name: str | None, args: list[ast.expr], is_loose: bool) -> None:
    if not name:
        return
    line, column = place(call)
    note: Diagnostic = {"tool": name, "loose": is_loose, "line": line, "column": column}
    keys = [keyword.arg for keyword in call.keywords]
    for value in args:
        keys += map(_text, value.keys) if isinstance(value, ast.Dict) else [None]
    if None not in keys:
        note["keys"] = keys
    send("call", note)


def _text(node: ast.expr | None) -> str | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value.encode(errors="backslashreplace").decode()
    return None


def _dotted_name(node: ast.expr) -> str | None:
    parts: list[str] = []
    while isinstance(node, ast.Attribute | ast.Subscript):
        part = node.attr if isinstance(node, ast.Attribute) else _text(node.slice)
        if part is None:
            return None
        parts.insert(0, part)
        node = node.value
    return ".".join(parts)
