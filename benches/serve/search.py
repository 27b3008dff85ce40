"""How well a search ranks among 2,033 tools.

The tools are the methods of 21 of Google's APIs, in Google's own words, from the discovery
documents in `google-api-python-client`. The queries in `queries.tsv` are model-labelled, and
the ranking was not tuned on them.
"""

import json
import re
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from fastmcp import Client as FastClient
from fastmcp import FastMCP
from fastmcp.experimental.transforms.code_mode import CodeMode
from fastmcp.tools import Tool
from harness import HERE, fresh_environment, stdio, text_of
from mcp import Client

Json = dict[str, Any]
Search = Callable[[str], Awaitable[list[str]]]

APIS = [
    "gmail.v1",
    "calendar.v3",
    "drive.v3",
    "sheets.v4",
    "docs.v1",
    "slides.v1",
    "tasks.v1",
    "people.v1",
    "youtube.v3",
    "chat.v1",
    "classroom.v1",
    "blogger.v3",
    "storage.v1",
    "bigquery.v2",
    "pubsub.v1",
    "sqladmin.v1",
    "dns.v1",
    "admin.directory_v1",
    "translate.v2",
    "secretmanager.v1",
    "compute.v1",
]
LISTED = HERE.parent.parent / "tests/servers/listed.py"
DEPTH = 10


def methods(resource: Json, prefix: str = "") -> Iterator[Json]:
    for name, method in resource.get("methods", {}).items():
        properties = {
            key: {"type": "string", "description": parameter.get("description", "")}
            for key, parameter in method.get("parameters", {}).items()
        }
        yield {
            "name": prefix + name,
            "description": method.get("description", ""),
            "inputSchema": {"type": "object", "properties": properties},
        }
    for name, inner in resource.get("resources", {}).items():
        yield from methods(inner, f"{prefix}{name}_")


def catalogue() -> dict[str, list[Json]]:
    documents = "googleapiclient/discovery_cache/documents"
    folder = Path(str(distribution("google-api-python-client").locate_file(documents)))
    read = {api: json.loads((folder / f"{api}.json").read_bytes()) for api in APIS}
    return {api.partition(".")[0]: list(methods(document)) for api, document in read.items()}


def labelled() -> list[tuple[str, set[str]]]:
    """Each query, and the tools of which any one answers it."""
    rows = (line.split("\t") for line in (HERE / "queries.tsv").read_text().splitlines())
    return [(query, set(names.split())) for query, names in rows]


async def score(label: str, search: Search) -> float:
    """Prints the figures, and gives the mean reciprocal rank."""
    ranks = []
    for query, right in labelled():
        found = (await search(query))[:DEPTH]
        ranks.append(next((at for at, name in enumerate(found, 1) if name in right), None))
    hits = [rank for rank in ranks if rank]
    reciprocal = sum(1 / rank for rank in hits) / len(ranks)
    shares = (sum(rank <= top for rank in hits) / len(ranks) for top in (1, 5))
    print(f"  {label:<26}", *(f"{share:4.0%}" for share in shares), f"{reciprocal:5.2f}")
    return reciprocal


async def in_lean(client: Client, query: str) -> list[str]:
    text = text_of(await client.call_tool("search_tools", {"query": query, "limit": DEPTH}))
    return re.findall(r"^tools\.([\w.]+)\(", text, re.MULTILINE)


async def in_full(client: Client, query: str) -> list[str]:
    result = await client.call_tool("search_tools", {"query": query, "limit": DEPTH})
    return [tool["name"] for tool in result.structured_content["tools"]]


async def in_fastmcp(client: "FastClient[Any]", query: str) -> list[str]:
    text = text_of(await client.call_tool("search", {"query": query, "limit": DEPTH}))
    return [name.replace("_", ".", 1) for name in re.findall(r"^- (\w+)", text, re.MULTILINE)]


def fastmcp_with(servers: dict[str, list[Json]]) -> FastMCP[Any]:
    fastmcp: FastMCP[Any] = FastMCP("google", transforms=[CodeMode()])
    for server, tools in servers.items():
        for tool in tools:
            name, schema = f"{server}_{tool['name']}", tool["inputSchema"]
            fastmcp.add_tool(Tool(name=name, description=tool["description"], parameters=schema))
    return fastmcp


async def search(binary: str, _scale: float) -> bool:
    servers = catalogue()
    names = {f"{server}.{tool['name']}" for server, tools in servers.items() for tool in tools}
    assert all(right <= names for _, right in labelled()), "a label names no tool"
    print(f"Search among {len(names)} tools: right first, in the first five, and MRR@{DEPTH}")
    scores = []
    with fresh_environment() as env, tempfile.TemporaryDirectory() as scratch:
        entries = {}
        for server, tools in servers.items():
            file = Path(scratch, f"{server}.json")
            file.write_text(json.dumps(tools))
            entries[server] = {"command": sys.executable, "args": [str(LISTED), str(file)]}
        config = Path(scratch, "servers.json")
        config.write_text(json.dumps({"mcpServers": entries}))
        serve = ("serve", "--mcp", str(config), "--allow", "*")
        for flags, ask in [(("--language", "python"), in_lean), ((), in_full)]:
            async with Client(stdio(env, binary, *serve, *flags)) as client:
                while "still starting" in text_of(await client.call_tool("search_tools", {})):
                    pass
                scores.append(await score(" ".join(("serve", *flags)), partial(ask, client)))
    async with FastClient(fastmcp_with(servers)) as fast:
        scores.append(await score("FastMCP's code mode", partial(in_fastmcp, fast)))
    return scores[0] > max(scores[1:])
