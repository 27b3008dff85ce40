"""Counts the pages that a fresh sandbox writes to, which the pool must then restore."""

import mmap
import re
import tempfile
from pathlib import Path

from bench import BIN, SANDBOXES, host


def dirty_pages(process: int) -> int:
    """The pool keeps them resident: in the snapshot's mapping, and the memory on either side."""
    mappings = re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{process}/smaps").read_text())
    (image,) = (at for at, mapping in enumerate(mappings) if "wasm-memory-image" in mapping)
    kib = re.findall(r"^Anonymous: +(\d+)", "\n".join(mappings[image - 1 : image + 2]), re.M)
    return sum(map(int, kib)) * 1024 // mmap.PAGESIZE


def main() -> None:
    print("| Sandbox | Pages |\n|---|--:|")
    with tempfile.TemporaryDirectory(dir=BIN.parent) as folder:
        for sandbox in SANDBOXES:
            if sandbox.name.startswith("strategy") and sandbox.command and not sandbox.module:
                with host(sandbox, Path(folder)) as it:
                    it.seconds("fresh", 1)
                    print(f"| {sandbox.name} | {dirty_pages(it.process.pid)} |")


if __name__ == "__main__":
    main()
