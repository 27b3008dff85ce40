"""Compiles the standard library and the prelude into the archive that the interpreter embeds.

usage: pack.py CPYTHON_SOURCE TZDATA_WHEEL LICENCES OUTPUT_FOLDER

It must run on the version of CPython that it packs. prelude/_archive.py reads the result.
"""

import ast
import marshal
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

PRELUDE = Path(__file__).parent / "prelude"

# docs/reference/python-scripts.md gives the reasons.
LEFT_OUT = {
    *("ctypes", "curses", "multiprocessing", "pty", "sqlite3", "ssl", "tkinter", "tty"),
    *("ensurepip", "idlelib", "pydoc_data", "turtle", "turtledemo", "venv"),
    *("antigravity", "webbrowser", "test", "site-packages", "__phello__", "__hello__"),
    *("_aix_support", "_android_support", "_apple_support", "_ios_support", "_osx_support"),
}


def without_docstrings(tree: ast.Module) -> ast.Module:
    """`-OO` would take the assertions too."""
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
            and ast.get_docstring(node) is not None
        ):
            node.body = node.body[1:] or [ast.copy_location(ast.Pass(), node.body[0])]
    return tree


def compiled(file: Path, name: str) -> bytes:
    tree = without_docstrings(ast.parse(file.read_bytes()))
    # `warnings` knows the frames of an import by these words.
    shown = "<frozen importlib._bootstrap_archive>" if name == "_archive.py" else f"/.python/{name}"
    return marshal.dumps(compile(tree, shown, "exec", dont_inherit=True))


def is_left_out(name: Path) -> bool:
    if name.parts[0] == "_pyrepl":
        # Of the interactive prompt, `pydoc` needs this much.
        return name.stem not in ("__init__", "pager")
    return name.parts[0].removesuffix(".py") in LEFT_OUT or name.stem == "__main__"


def modules(folder: Path) -> Iterator[tuple[str, bytes]]:
    for file in sorted(folder.rglob("*.py")):
        name = file.relative_to(folder)
        if not is_left_out(name):
            yield name.as_posix(), compiled(file, name.as_posix())


def time_zones(wheel: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(wheel) as package:
        for zone in sorted(package.read("tzdata/zones").decode().split()):
            yield f"zones/{zone}", package.read(f"tzdata/zoneinfo/{zone}")


def archive(files: dict[str, bytes]) -> bytes:
    """Each file compressed by itself, an index of where they lie, and where that index starts."""
    body = bytearray()
    spans: dict[bytes, tuple[int, int]] = {}
    for content in files.values():
        if content not in spans:
            start = len(body)
            body += zlib.compress(content, 9)
            spans[content] = (start, len(body))
    index = {name: spans[content] for name, content in files.items()}
    return bytes(body) + marshal.dumps(index) + len(body).to_bytes(4)


def main() -> None:
    cpython, tzdata, licences, output = map(Path, sys.argv[1:])
    files = dict([*modules(cpython / "Lib"), *modules(PRELUDE), *time_zones(tzdata)])
    files["_sysconfigdata__wasi_wasm32-wasi.py"] = files.pop("_sysconfigdata.py")
    files["licences"] = licences.read_bytes()
    (output / "importer.bin").write_bytes(files.pop("_archive.py"))
    (output / "archive.bin").write_bytes(archive(files))


if __name__ == "__main__":
    main()
