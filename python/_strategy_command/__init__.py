"""The `strategy` command. It stands outside the package, whose imports take longer than a run."""

import os
import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def main() -> int:
    package = os.path.join(os.path.dirname(__path__[0]), "strategy_runtime")
    spec = PathFinder.find_spec("strategy_runtime._native", [package])
    if not (spec and spec.loader):
        raise ImportError(f"{package} has no native module")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    # Python's own handler only sets a flag, which nothing would look at until the command ends.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    status: int = native.main(sys.argv, os.path.abspath(sys.argv[0]))
    return status
