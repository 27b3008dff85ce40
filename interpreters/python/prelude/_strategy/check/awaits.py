"""Coroutines that are dropped, or used as if they were their results."""

import ast

from .tree import Bindings, Parents, report, root_of, scope_of

_OF_ASYNCIO = {"sleep", "gather", "wait", "wait_for"}
_OF_COROUTINES = {"close", "send", "throw"}
# Functions that have no use for a coroutine.
_TAKE_VALUES = {"len", "sum", "sorted", "list", "dict", "int", "float", "min", "max", "enumerate"}


def check_awaits(tree: ast.Module, parents: Parents) -> None:
    bindings = Bindings(parents)
    reads: dict[ast.AST, list[ast.Name]] = {}
    for node in parents:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            for binding in bindings.of(node)[:1]:
                reads.setdefault(binding, []).append(node)

    def is_misused(call: ast.Call) -> bool:
        parent = parents[call]
        if not isinstance(parent, ast.Assign):
            return _is_used_as_value(call, parents)
        target = parent.targets[0]
        if isinstance(target, ast.Tuple):
            return True
        if not isinstance(target, ast.Name) or len(bindings.of(target)) > 1:
            return False
        if isinstance(scope_of(target, parents), ast.ClassDef) or target.id in shared:
            return False
        return all(_is_used_as_value(read, parents) for read in reads.get(target, []))

    shared = {
        name
        for node in parents
        if isinstance(node, ast.Global | ast.Nonlocal)
        for name in node.names
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _gives_awaitable(node, bindings) and is_misused(node):
            message = f"`{ast.unparse(node.func)}(…)` is never awaited"
            report("error", node, message, "write `await` before it")


def _gives_awaitable(call: ast.Call, bindings: Bindings) -> bool:
    function = call.func
    if isinstance(function, ast.Name):
        definitions = bindings.of(function)
        return len(definitions) == 1 and _is_coroutine_function(definitions[0])
    if isinstance(function, ast.Attribute) and getattr(function.value, "id", "") == "asyncio":
        return function.attr in _OF_ASYNCIO
    return bindings.is_builtin(root_of(function), "tools")


def _is_coroutine_function(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.AsyncFunctionDef)
        and not node.decorator_list
        and not any(isinstance(inner, ast.Yield) for inner in ast.walk(node))
    )


def _is_used_as_value(node: ast.expr, parents: Parents) -> bool:
    parent = parents[node]
    if isinstance(parent, ast.Attribute):
        of_futures = {"cancel", "cancelled", "done", "result", "exception", "add_done_callback"}
        return parent.attr not in _OF_COROUTINES | of_futures and not parent.attr.startswith("cr_")
    if isinstance(parent, ast.Subscript):
        return parent.value is node
    if isinstance(parent, ast.For | ast.comprehension):
        return parent.iter is node
    if isinstance(parent, ast.Call):
        return getattr(parent.func, "id", None) in _TAKE_VALUES
    if isinstance(parent, ast.Return):
        return isinstance(scope_of(parent, parents), ast.Module)
    if isinstance(parent, ast.Dict | ast.List | ast.Tuple | ast.ListComp):
        # A collection of them is fine, unless it is dropped or is the script's output.
        return isinstance(parents[parent], ast.Expr | ast.Return) and _is_used_as_value(
            parent, parents
        )
    if isinstance(parent, ast.If | ast.While):
        return True
    return isinstance(parent, ast.Expr | ast.BinOp | ast.FormattedValue | ast.Starred)
