"""`Strategy`: a program to run."""

import functools
import os
import re
from typing import Any, Self

from . import _native

_FILE_NAME = re.compile(r"(?!input\.)[\w./~-]+")
_ENDINGS = (".wasm", ".wat", *(f".{it}" for _, own in _native.Strategy.languages() for it in own))


class Strategy:
    """A script from a `str`, WebAssembly (binary or text) from `bytes`, or either from a `Path`.

    A `str` is in `language`, which is `"rhai"` by default. A file's name gives its own.
    Making one parses nothing. A runtime compiles it on first use, and keeps the code.
    """

    def __init__(
        self, source: "Source", *, name: str | None = None, language: str | None = None
    ) -> None:
        native = native_strategy(source, language)
        self._native: _native.Strategy = native if name is None else native.named(name)

    @classmethod
    def _of(cls, native: _native.Strategy) -> Self:
        strategy = cls.__new__(cls)
        strategy._native = native
        return strategy

    @property
    def name(self) -> str:
        """The name that reports show."""
        return self._native.name()

    @property
    def script(self) -> str | None:
        """Its source, if it is a script."""
        return self._native.script()

    @property
    def language(self) -> str | None:
        """The name of its language, if it is a script."""
        return self._native.language()

    def __reduce__(self) -> tuple[Any, ...]:
        script = self.script
        source = self._native.module() if script is None else script
        return functools.partial(Strategy, name=self.name, language=self.language), (source,)

    def __repr__(self) -> str:
        return f"Strategy(name={self.name!r})"


Source = Strategy | str | bytes | bytearray | memoryview | os.PathLike[str]


def native_strategy(source: Source, language: str | None = None) -> _native.Strategy:
    if isinstance(source, Strategy):
        return source._native
    if isinstance(source, str):
        if source.endswith(_ENDINGS) and _FILE_NAME.fullmatch(source):
            raise TypeError(f"a str is a script's source; for a file, pass Path({source!r})")
        return _native.Strategy.from_text(source, language)
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.Strategy.wasm(bytes(source))
    if isinstance(source, os.PathLike):
        return _native.Strategy.from_file(source)
    raise TypeError(f"a strategy is a str, bytes or a Path, not {type(source).__name__}")


def primer(language: str | None = None) -> str:
    """A language on one page, for a model's prompt. As for a `str`, the default is Rhai."""
    return _native.primer(language)
