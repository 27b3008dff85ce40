"""Names that are read and never defined. The compiler has worked out which are global."""

import builtins
import difflib
import dis
import sys
from collections.abc import Iterator
from types import CodeType

from .. import script
from ..hints import hint_for_name
from ..notes import diagnostic, send

# A script that uses one of these may define names in ways that cannot be followed, or expect to
# find one missing.
_DYNAMIC = {"globals", "locals", "vars", "exec", "builtins", "NameError"}


def _all_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _all_code(constant)


def _names(instructions: list[dis.Instruction], operation: str) -> set[str]:
    return {step.argval for step in instructions if step.opname == operation}


def check_names(module: CodeType) -> None:
    bodies = [list(dis.get_instructions(code)) for code in _all_code(module)]
    defined = {*vars(builtins), *vars(sys.modules["__main__"]), "__file__", "__annotations__"}
    defined |= _names(bodies[0], "STORE_NAME")
    if any(step.argrepr == "INTRINSIC_IMPORT_STAR" for step in bodies[0]):
        return
    is_certain = True
    for body in bodies:
        defined |= _names(body, "STORE_GLOBAL")
        is_certain &= _DYNAMIC.isdisjoint(_names(body, "LOAD_NAME") | _names(body, "LOAD_GLOBAL"))
    reported: set[str] = set()
    for body in bodies:
        # A class's body has names of its own.
        known = defined | _names(body, "STORE_NAME") | reported
        for step in body:
            if step.opname in ("LOAD_NAME", "LOAD_GLOBAL") and step.argval not in known:
                known.add(step.argval)
                reported.add(step.argval)
                _report("error" if is_certain else "warning", step, defined)


def _report(kind: str, step: dis.Instruction, defined: set[str]) -> None:
    name, positions = step.argval, step.positions or dis.Positions()
    line = positions.lineno or 1
    column = script.column(line, positions.col_offset or 0)
    similar = difflib.get_close_matches(name, sorted(defined), n=1, cutoff=0.75)
    help = hint_for_name(name) or (f"did you mean `{similar[0]}`?" if similar else None)
    send(kind, diagnostic(f"`{name}` is not defined", line, column, help))
