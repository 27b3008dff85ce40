"""The bytes that a model reads for tasks of 1, 5 and 50 calls over 50 tools."""

import json
import sys
import tempfile
from typing import Any

from harness import HERE, fresh_environment, stdio, text_of
from mcp import Client

Step = tuple[str, dict[str, Any]]

CRM = str(HERE / "crm_server.py")
SIZES = (1, 5, 50)
QUERY = "list and get tickets"

# Each task sums the hours of tickets: of one by its id, or of as many as a first call lists.
PYTHON = (
    "(await tools.crm.get_ticket(id=1))['hours']",
    "ids = (await tools.crm.list_tickets(limit=%d))['ids']\n"
    "sum([(await tools.crm.get_ticket(id=i))['hours'] for i in ids])",
)
TYPESCRIPT = (
    "return (await tools.crm.get_ticket({id: 1})).hours",
    "const {ids} = await tools.crm.list_tickets({limit: %d});\n"
    "const all = await Promise.all(ids.map((id) => tools.crm.get_ticket({id})));\n"
    "return all.reduce((sum, ticket) => sum + ticket.hours, 0)",
)
FASTMCP = (
    "return (await call_tool('get_ticket', {'id': 1}))['hours']",
    "total = 0\nfor i in (await call_tool('list_tickets', {'limit': %d}))['ids']:\n"
    "    total += (await call_tool('get_ticket', {'id': i}))['hours']\nreturn total",
)


def script(forms: tuple[str, str], calls: int) -> str:
    return forms[0] if calls == 1 else forms[1] % (calls - 1)


def needed(calls: int) -> list[str]:
    return ["get_ticket"] if calls == 1 else ["list_tickets", "get_ticket"]


def tickets(calls: int) -> range:
    return range(1, max(calls, 2))


async def listing(client: Client) -> int:
    """What clients put in a prompt: names, descriptions, input schemas and instructions."""
    tools = (await client.list_tools()).tools
    shown = [(tool.name, tool.description, tool.input_schema) for tool in tools]
    text = json.dumps(shown, separators=(",", ":"), ensure_ascii=False)
    return len((text + (client.instructions or "")).encode())


async def replies(client: Client, steps: list[Step]) -> list[str]:
    results = [await client.call_tool(*step) for step in steps]
    assert not any(result.is_error for result in results), results
    return [text_of(result) for result in results]


async def in_code(client: Client, steps: list[Step], calls: int) -> int:
    """Takes the steps, whose first must find the tools and whose last must give the answer."""
    texts = await replies(client, steps)
    assert all(name in texts[0] for name in needed(calls)), texts[0]
    answer = json.loads(texts[-1])
    answer = answer["output"] if isinstance(answer, dict) else answer
    assert answer == sum(number % 7 for number in tickets(calls)), texts[-1]
    return len("".join(texts).encode())


async def directly(client: Client, calls: int) -> int:
    steps: list[Step] = [("list_tickets", {"limit": calls - 1})] if calls > 1 else []
    steps += [("get_ticket", {"id": number}) for number in tickets(calls)]
    return len("".join(await replies(client, steps)).encode())


def fastmcp_steps(calls: int, is_short: bool) -> list[Step]:
    run: Step = ("execute", {"code": script(FASTMCP, calls)})
    if is_short:
        return [("search", {"query": QUERY, "detail": "detailed", "limit": 5}), run]
    return [("search", {"query": QUERY}), ("get_schema", {"tools": needed(calls)}), run]


async def context(binary: str, _scale: float) -> bool:
    print(f"Bytes that a model reads over 50 tools: the list, then in all for {SIZES} calls")
    ours: list[list[int]] = []
    theirs: list[list[int]] = []

    async def row(label: str, client: Client, read: list[int]) -> list[int]:
        listed = await listing(client)
        totals = [listed + size for size in read]
        print(f"  {label:<44}", *(f"{size:7}" for size in [listed, *totals]))
        return totals

    with fresh_environment() as env, tempfile.NamedTemporaryFile("w") as servers:
        async with Client(stdio(env, sys.executable, CRM)) as client:
            read = [await directly(client, calls) for calls in SIZES]
            theirs.append(await row("the tools, exposed directly", client, read))
        async with Client(stdio(env, sys.executable, CRM, "code-mode")) as client:
            for label, is_short in [("search, get_schema", False), ("5 detailed matches", True)]:
                read = [await in_code(client, fastmcp_steps(n, is_short), n) for n in SIZES]
                theirs.append(await row(f"FastMCP's code mode: {label}", client, read))

        json.dump({"mcpServers": {"crm": {"command": sys.executable, "args": [CRM]}}}, servers)
        servers.flush()
        flags = ("--mcp", servers.name, "--allow", "crm.*")
        for language, forms in [("python", PYTHON), ("typescript", TYPESCRIPT)]:
            async with Client(
                stdio(env, binary, "serve", "--language", language, *flags)
            ) as client:
                # A search does not wait long for a server that is starting, and a call does.
                await replies(client, [("run_script", {"script": forms[0]})])
                search: Step = ("search_tools", {"query": QUERY})
                read = [
                    await in_code(client, [search, ("run_script", {"script": script(forms, n)})], n)
                    for n in SIZES
                ]
                ours.append(await row(f"serve --language {language}", client, read))
    return all(here[at] < there[at] for here in ours for there in theirs for at in (1, 2))
