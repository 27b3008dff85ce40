"""A server on the official Python SDK that asks its user, has resources, and adds tools.

usage: asking.py stdio|http|sse [modern]. Over HTTP it prints its port. With `modern` it refuses
`initialize`, so that a client has to speak protocol 2026-07-28.
"""

import json
import socket
import sys
from typing import Any

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp_types import InputRequiredResult
from pydantic import BaseModel

TRANSPORT, IS_MODERN = sys.argv[1], "modern" in sys.argv
server = MCPServer("asking")


class Order(BaseModel):
    count: int
    colour: str = "red"


@server.tool()
async def order(context: Context) -> str | InputRequiredResult:
    """Asks for an order, and returns the answer."""
    if not IS_MODERN:
        answer = await context.elicit("How many?", Order)
        content = answer.data.model_dump() if answer.action == "accept" else None
        return json.dumps({"action": answer.action, "content": content})
    if not context.input_responses:
        form = {
            "mode": "form",
            "message": "How many?",
            "requestedSchema": Order.model_json_schema(),
        }
        question = {"method": "elicitation/create", "params": form}
        return InputRequiredResult.model_validate({"inputRequests": {"q": question}})
    given: Any = context.input_responses["q"]
    return json.dumps({"action": given.action, "content": given.content})


@server.tool()
async def count(context: Context) -> int | InputRequiredResult:
    """Has the client come back three times, with nothing but the state."""
    rounds = int(context.request_state or 0)
    return rounds if rounds == 3 else InputRequiredResult(request_state=str(rounds + 1))


@server.tool()
async def grow(name: str, context: Context) -> None:
    """Adds a tool, and announces it."""
    server.add_tool(lambda: "grown", name=name)
    await context.notify_tools_changed()


@server.resource("note://today", mime_type="text/plain")
def today() -> str:
    return "water the plants"


@server.resource("user://{name}", mime_type="application/octet-stream")
def user(name: str) -> bytes:
    return name.encode()


def without_initialize(app: Any) -> Any:
    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "http" and b"mcp-method" not in dict(scope["headers"]):
            await send({"type": "http.response.start", "status": 400})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    return guarded


if TRANSPORT == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if TRANSPORT == "sse" else server.streamable_http_app()
    config = uvicorn.Config(without_initialize(app) if IS_MODERN else app, log_level="critical")
    uvicorn.Server(config).run([listener])
