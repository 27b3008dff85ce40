"""Questions about the syntax tree that several checks ask."""

import ast
from collections.abc import Iterator

from .. import script
from ..notes import diagnostic, send

Parents = dict[ast.AST, ast.AST]

_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def place(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.lineno, script.column(node.lineno, node.col_offset)


def report(kind: str, node: ast.expr | ast.stmt, message: str, help: str | None) -> None:
    send(kind, diagnostic(message, *place(node), help))


def ancestors(node: ast.AST, parents: Parents) -> Iterator[ast.AST]:
    while node in parents:
        node = parents[node]
        yield node


def scope_of(node: ast.AST, parents: Parents) -> ast.AST:
    return next(up for up in ancestors(node, parents) if isinstance(up, _SCOPES + _COMPREHENSIONS))


def _bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.alias):
        return node.asname or node.name
    return getattr(node, "name", None)


class Bindings:
    """Where each name is given a value."""

    def __init__(self, parents: Parents) -> None:
        self._parents = parents
        self._nodes: dict[tuple[ast.AST, str], list[ast.AST]] = {}
        for node in parents:
            if name := _bound_name(node):
                self._nodes.setdefault((scope_of(node, parents), name), []).append(node)

    def of(self, name: ast.Name) -> list[ast.AST]:
        """What binds the variable that `name` refers to. Nothing does, for a builtin."""
        for depth, scope in enumerate(self._scopes(name)):
            nodes = self._nodes.get((scope, name.id))
            if nodes and (depth == 0 or not isinstance(scope, ast.ClassDef)):
                return nodes
        return []

    def is_builtin(self, node: ast.AST, name: str) -> bool:
        return isinstance(node, ast.Name) and node.id == name and not self.of(node)

    def _scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = scope_of(node, self._parents)
            yield node


def root_of(node: ast.expr) -> ast.expr:
    """The `a` of `a.b["c"].d`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node
