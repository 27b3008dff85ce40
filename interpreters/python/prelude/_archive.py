"""Imports from the archive that pack.py wrote. It runs before there is a standard library."""

import _frozen_importlib
import marshal
import sys
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType

# Where these files say that they are. No such folder exists.
ROOT = "/.python/"

index: dict[str, tuple[int, int]] = {}
_bytes = memoryview(b"")


def read(name: str) -> bytes:
    start, end = index[name]
    return zlib.decompress(_bytes[start:end])


def _file_of(module: str) -> str | None:
    stem = module.replace(".", "/")
    for file in (f"{stem}/__init__.py", f"{stem}.py"):
        if file in index:
            return file
    return None


class ArchiveImporter:
    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        file = _file_of(name)
        if file is None:
            return None
        spec = _frozen_importlib.ModuleSpec(name, self, origin=ROOT + file)  # type: ignore[arg-type]
        spec.has_location = True
        if file.endswith("/__init__.py"):
            spec.submodule_search_locations = []
        return spec

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        exec(self.get_code(module.__name__), module.__dict__)

    def get_code(self, name: str) -> "CodeType":
        file = _file_of(name)
        if file is None:
            raise ImportError(f"the standard library has no module {name!r}", name=name)
        code: CodeType = marshal.loads(read(file))
        return code

    def get_source(self, name: str) -> None:
        return None


def install(archive: memoryview) -> None:
    global _bytes
    _bytes = archive
    index.update(marshal.loads(archive[int.from_bytes(archive[-4:]) : -4]))
    sys.meta_path.append(ArchiveImporter())
