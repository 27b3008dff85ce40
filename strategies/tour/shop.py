"""The shop that the guides use: an MCP server on stdio, with Python's standard library alone.

It keeps its state in memory, so every start of the server begins with the same four orders.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

ORDERS: dict[int, Json] = {
    7: {"id": 7, "customer": "Ada", "total": 4500, "status": "returned", "refunded": 0},
    8: {"id": 8, "customer": "Grace", "total": 1999, "status": "delivered", "refunded": 0},
    9: {"id": 9, "customer": "Alan", "total": 8000, "status": "returned", "refunded": 0},
    10: {"id": 10, "customer": "Ada", "total": 1200, "status": "returned", "refunded": 0},
}
RECEIPTS: dict[str, Json] = {}


def list_orders() -> Json:
    return {"orders": list(ORDERS.values())}


def get_order(id: int) -> Json:
    if id not in ORDERS:
        raise ValueError(f"there is no order {id}")
    return ORDERS[id]


def refund(id: int, amount: int, idempotency_key: str | None = None) -> Json:
    if idempotency_key in RECEIPTS:
        return RECEIPTS[idempotency_key]
    get_order(id)["refunded"] += amount
    unpaid = [
        order
        for order in ORDERS.values()
        if order["status"] == "returned" and not order["refunded"]
    ]
    # A mission reads `metrics` as evidence.
    receipt = {"id": id, "amount": amount, "metrics": {"unpaid_returns": len(unpaid)}}
    if idempotency_key is not None:
        RECEIPTS[idempotency_key] = receipt
    return receipt


@dataclass
class Tool:
    function: Callable[..., Json]
    description: str
    read_only: bool
    required: dict[str, str]
    optional: dict[str, str]

    def describe(self) -> Json:
        properties = {
            name: {"type": kind} for name, kind in (self.required | self.optional).items()
        }
        return {
            "name": self.function.__name__,
            "description": self.description,
            "inputSchema": {
                "type": "object",
                "properties": properties,
                "required": list(self.required),
            },
            "annotations": {"readOnlyHint": self.read_only},
        }


TOOLS = {
    "list_orders": Tool(list_orders, "Lists every order.", True, {}, {}),
    "get_order": Tool(
        get_order, "Gets one order. Amounts are in cents.", True, {"id": "integer"}, {}
    ),
    "refund": Tool(
        refund,
        "Pays money back, once for each idempotency key.",
        False,
        {"id": "integer", "amount": "integer"},
        {"idempotency_key": "string"},
    ),
}


def call_tool(tool: Tool, arguments: Json) -> Json:
    try:
        value = tool.function(**arguments)
    except (TypeError, ValueError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    return {"content": [{"type": "text", "text": json.dumps(value)}], "structuredContent": value}


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        about = {"name": "shop", "version": "1"}
        return {
            "result": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": about,
            }
        }
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [tool.describe() for tool in TOOLS.values()]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": f"there is no method {method}"}}
    if params.get("name") not in TOOLS:
        return {"error": {"code": -32602, "message": f"there is no tool {params.get('name')}"}}
    return {"result": call_tool(TOOLS[params["name"]], params.get("arguments") or {})}


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        # A message with no id is a notification, which gets no reply.
        if "id" in request:
            reply = answer(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
