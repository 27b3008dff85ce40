"""A server on the official Python SDK, whose tools log an effect and then go wrong.

usage: sdk_server.py EFFECTS stdio|sse|json. Over HTTP it prints its port.
"""

import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.exceptions import MCPError
from pydantic import BaseModel

EFFECTS, TRANSPORT = sys.argv[1:]
server = MCPServer("sdk")


class Confirmation(BaseModel):
    sure: bool


@server.tool()
async def write(then: str, code: int, context: Context) -> str:
    """Logs an effect, and then asks the user, rejects the call with `code`, throws or exits."""
    with open(EFFECTS, "a", encoding="utf-8") as file:
        file.write("{}\n")
    if then == "ask":
        await context.elicit("Are you sure?", Confirmation)
    elif then == "reject":
        raise MCPError(code, "changed my mind")
    elif then == "exit":
        os._exit(3)
    raise ValueError("it went wrong halfway")


@server.tool(structured_output=False)
def rows() -> list[dict[str, int]]:
    """Returns a list, which the SDK sends as one text block for each item."""
    return [{"id": 1}, {"id": 2}]


if TRANSPORT == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.streamable_http_app(json_response=TRANSPORT == "json")
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
