"""Finds a script's mistakes, and runs none of it."""

import ast
import warnings

from .. import script
from ..notes import diagnostic, place_of, send, summary
from .awaits import check_awaits
from .imports import check_imports
from .names import check_names
from .tool_calls import note_calls


def check(text: str) -> None:
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SyntaxWarning)
            code = script.build(script.parse(text), text)
            tree = script.parse(text)
    except (SyntaxError, RecursionError, MemoryError) as error:
        send("error", diagnostic(summary(error), *place_of(error)))
        return
    for warning in caught:
        send("warning", diagnostic(str(warning.message), warning.lineno))
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    check_names(code)
    check_imports(tree, parents)
    check_awaits(tree, parents)
    note_calls(tree, parents)
