"""Starting the servers under test, and a bare HTTP client that costs next to nothing."""

import asyncio
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp import StdioServerParameters

HERE = Path(__file__).parent
VERSION = "2026-07-28"
QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}


@dataclass
class Served:
    pid: int
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/mcp"

    def memory_mib(self, field: str = "VmRSS") -> float:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


@contextlib.contextmanager
def fresh_environment() -> Iterator[dict[str, str]]:
    """An environment with a run store of its own, and no telemetry."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("OTEL_", "STRATEGY_TOKEN"))}
    with tempfile.TemporaryDirectory() as store:
        yield kept | QUIET | {"STRATEGY_HOME": store}


def stdio(env: dict[str, str], command: str, *args: str) -> StdioServerParameters:
    return StdioServerParameters(command=command, args=list(args), env=env)


def text_of(result: Any) -> str:
    return "".join(block.text for block in result.content)


@contextlib.contextmanager
def child(command: list[str]) -> Iterator["subprocess.Popen[bytes]"]:
    with (
        fresh_environment() as env,
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()


@contextlib.contextmanager
def strategy_http(binary: str, *flags: str) -> Iterator[Served]:
    with child([binary, "serve", "--http", "127.0.0.1:0", "--json", *flags]) as process:
        assert process.stdout is not None
        url: str = json.loads(process.stdout.readline())["url"]
        yield Served(process.pid, int(url.removesuffix("/mcp").rpartition(":")[2]))


@contextlib.contextmanager
def fastmcp_http() -> Iterator[Served]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with child([sys.executable, str(HERE / "fastmcp_server.py"), str(port)]) as process:
        deadline = time.monotonic() + 60
        while True:
            with contextlib.suppress(ConnectionError):
                socket.create_connection(("127.0.0.1", port)).close()
                break
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("FastMCP did not start")
            time.sleep(0.1)
        yield Served(process.pid, port)


@dataclass
class Bare:
    """One kept-alive connection, speaking the protocol that needs no session."""

    port: int
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        meta = {
            "io.modelcontextprotocol/protocolVersion": VERSION,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
        }
        params = {"name": tool, "arguments": arguments, "_meta": meta}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        self.writer.write(
            f"POST /mcp HTTP/1.1\r\nhost: 127.0.0.1:{self.port}\r\n"
            "content-type: application/json\r\naccept: application/json, text/event-stream\r\n"
            f"mcp-protocol-version: {VERSION}\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n"
            f"content-length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        length = int(head.partition(b"content-length:")[2].partition(b"\r")[0])
        result: dict[str, Any] = json.loads(await self.reader.readexactly(length))["result"]
        return result

    async def run(self, script: str) -> dict[str, Any]:
        """The report, or the refusal."""
        result = await self.call("run_script", {"script": script})
        report: dict[str, Any] = result.get("structuredContent", result)
        return report


@contextlib.asynccontextmanager
async def bare(server: Served) -> AsyncIterator[Bare]:
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    try:
        yield Bare(server.port, reader, writer)
    finally:
        writer.close()
