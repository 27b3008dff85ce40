"""An MCP server on stdio whose tools are those of a JSON file. Each returns its arguments."""

import json
import sys
from pathlib import Path
from typing import Any


def result_of(request: dict[str, Any]) -> dict[str, Any] | None:
    if request["method"] == "initialize":
        about = {"serverInfo": {"name": "listed", "version": "1"}, "capabilities": {"tools": {}}}
        return about | {"protocolVersion": "2025-06-18"}
    if request["method"] == "tools/list":
        return {"tools": json.loads(Path(sys.argv[1]).read_bytes())}
    if request["method"] == "tools/call":
        return {"content": [], "structuredContent": request["params"]["arguments"]}
    return None


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        result = result_of(message)
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        body = unknown if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | body), flush=True)
