"""What passes between a model and a code tool: its arguments, and the replies."""

import fnmatch
import json
import mimetypes
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import _native
from ._errors import Error
from ._schema import Schema

_TYPES: dict[str, Any] = {"string": str, "integer": int, "array": list, "object": dict}
_MIME_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)


class Media(NamedTuple):
    mime_type: str
    base64: str

    @property
    def file_name(self) -> str:
        """Some providers take no file without a name."""
        return "attachment" + (mimetypes.guess_extension(self.mime_type) or "")


class Reply(NamedTuple):
    text: str
    media: Sequence[Media] = ()
    is_error: bool = False


def reply_of(shown: Mapping[str, Any], accepted: Sequence[str]) -> Reply:
    """A provider refuses a whole request for one type that it does not take, so those stay out."""
    lines, media = [shown["text"]], []
    for number, (mime_type, data) in enumerate(shown["media"], 1):
        is_accepted = any(fnmatch.fnmatchcase(mime_type, pattern) for pattern in accepted)
        if is_accepted and _MIME_TYPE.fullmatch(mime_type):
            media.append(Media(mime_type, data))
        else:
            lines.append(f"(attachment {number} is left out: its type cannot be shown here)")
    return Reply("\n".join(lines), media, shown["is_error"])


def read_arguments(given: str | Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """A model's arguments as it meant them, or an `Error` that says what to change."""
    try:
        parsed = json.loads(given or "{}") if isinstance(given, str) else given
        arguments = _native.read_as_meant(parsed, schema)
    except (TypeError, ValueError, RecursionError) as error:
        raise Error(f"the arguments must be a JSON object: {error}") from None
    properties = schema["properties"]
    for name, value in arguments.items():
        if name not in properties:
            known = ", ".join(properties)
            raise Error(f"there is no argument {name!r:.80}; there are: {known}")
        kind = properties[name]["type"]
        if isinstance(value, bool) or not isinstance(value, _TYPES[kind]):
            raise Error(f"`{name}` must be of the type {kind}")
        if kind == "integer" and not 0 <= value < 1 << 32:
            raise Error(f"`{name}` must be from 0 to {(1 << 32) - 1}")
        items = value.values() if kind == "object" else value if kind == "array" else ()
        if not all(isinstance(item, str) for item in items):
            raise Error(f"`{name}` must hold only strings")
    return arguments
