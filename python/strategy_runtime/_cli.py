"""The `strategy` command."""

import signal
import sys
from pathlib import Path

from . import _native


def main() -> int:
    # Python's own handler only sets a flag, which nothing would look at until the command ends.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv, Path(sys.argv[0]).absolute())


def installed_command() -> Path | None:
    """The command that was installed with this very package; one on PATH may be another version."""
    site = Path(__file__).parent.parent
    # PREFIX/lib/pythonX.Y/site-packages, or else the folder of `pip install --target`.
    prefix = site.parent.parent.parent if site.name.endswith("-packages") else site
    command = prefix / "bin" / "strategy"
    return command if command.is_file() else None
