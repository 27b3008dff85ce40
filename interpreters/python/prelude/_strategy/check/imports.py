"""Imports of modules that are not here."""

import ast
import importlib.util
import sys

from ..unavailable import advice_for_module, reason_for_module
from .tree import Parents, ancestors, report


def check_imports(tree: ast.Module, parents: Parents) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules = [node.module]
        else:
            continue
        if any(isinstance(up, ast.Try | ast.If) for up in ancestors(node, parents)):
            # The script may well have another way.
            continue
        for module in modules:
            # Looking for a package's member would run the package.
            top = module.partition(".")[0]
            if top not in sys.modules and importlib.util.find_spec(top) is None:
                kind = "error" if reason_for_module(top) else "warning"
                report(kind, node, f"there is no module `{top}`", advice_for_module(top))
