"""What to do about the errors that come of running here, or of not knowing the API."""

import errno
import re
import sys
import traceback

from . import script
from .unavailable import NO_NETWORK, advice_for_module

_AWAIT = "a call through `tools`, or to an `async def`, needs `await` before it"
_BLOCKS = (
    "`tool(…)` has given its value already, unless it stands right after `await`; "
    "`tools[NAME](…)` gives something to await later"
)

# Each pattern is looked for in the error's message.
_BY_MESSAGE = [
    (r"'coroutine'|not coroutine", _AWAIT),
    (r"can't be used in 'await'|an awaitable is required|a coroutine was expected", _BLOCKS),
    (r"from a running event loop|loop is already running", "write `await main()` instead"),
    (r"unsupported locale setting", "the only locales here are C, POSIX and C.UTF-8"),
    (r"unknown url type: https|has no attribute 'HTTPSConnection'", NO_NETWORK),
]
_REFUSED = (errno.ENOENT, errno.EACCES, errno.EPERM, errno.EROFS)

# The names that the standard library has under another, and that people leave unimported.
_MEMBERS = {
    "collections": ("Counter", "OrderedDict", "defaultdict", "deque", "namedtuple"),
    "dataclasses": ("asdict", "dataclass"),
    "datetime": ("date", "timedelta", "timezone"),
    "decimal": ("Decimal", "ROUND_HALF_EVEN", "ROUND_HALF_UP"),
    "pathlib": ("Path",),
    "typing": ("Any", "Optional"),
    "zoneinfo": ("ZoneInfo",),
}
_LITERALS = {"true": "True", "false": "False", "null": "None"}


def hint_for_name(name: str) -> str | None:
    if name in _LITERALS:
        return f"Python writes it `{_LITERALS[name]}`"
    for module, members in _MEMBERS.items():
        if name in members:
            return f"add `from {module} import {name}`"
    return f"add `import {name}`" if name in sys.stdlib_module_names else None


def hint_for(error: BaseException, line: int | None) -> str | None:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return advice_for_module(error.name)
    if isinstance(error, RecursionError):
        return "look for recursion that never ends, or call sys.setrecursionlimit"
    if isinstance(error, NameError) and error.name and (hint := hint_for_name(error.name)):
        return hint
    if isinstance(error, NameError | AttributeError | ImportError) and (hint := _spelling(error)):
        return hint
    if isinstance(error, OSError) and error.errno in _REFUSED:
        if "temporary directory" in str(error):
            return "pass a writable granted directory as `dir`, or use io.StringIO"
        return "a script sees only the directories that it was granted, and some are read-only"
    message = str(error.args[0]) if error.args and isinstance(error.args[0], str | OSError) else ""
    text = script.lines[line - 1] if line and line <= len(script.lines) else ""
    if "object is not callable" in message and re.search(r"\binput\(", text):
        return "`input` is the run's input itself, and there is no keyboard to read"
    # asyncio hashes what it is given before it looks at whether that can be awaited.
    if message.startswith("unhashable type") and _is_raised_by_asyncio(error):
        return _BLOCKS
    return next((hint for pattern, hint in _BY_MESSAGE if re.search(pattern, message)), None)


def _is_raised_by_asyncio(error: BaseException) -> bool:
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    return files[-1:] == ["/.python/asyncio/tasks.py"]


def _spelling(error: BaseException) -> str | None:
    words = "".join(traceback.TracebackException.from_exception(error).format_exception_only())
    meant = re.search(r"Did you mean: '(.+?)'\?", words)
    return f"did you mean `{meant[1]}`?" if meant else None
