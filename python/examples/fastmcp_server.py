"""An MCP server with one tool, `run_script`, through which a model scripts a shop's functions.

pip install fastmcp && python fastmcp_server.py
"""

import json
from typing import Any, Literal

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError

import strategy_runtime
from strategy_runtime import Tool, Tools

ORDERS: list[dict[str, Any]] = [
    {"id": 1, "status": "open", "cents": 1250},
    {"id": 2, "status": "shipped", "cents": 4000},
    {"id": 3, "status": "open", "cents": 300},
]


async def list_orders(status: Literal["open", "shipped"]) -> list[dict[str, Any]]:
    """The orders with this status."""
    return [order for order in ORDERS if order["status"] == status]


def ship(order_id: int) -> None:
    """Marks an order as shipped."""
    for order in ORDERS:
        if order["id"] == order_id:
            order["status"] = "shipped"
            return
    raise LookupError(f"there is no order {order_id}")


tools = Tools({"orders.list": Tool(list_orders, effect="read"), "orders.ship": ship})
offered = json.dumps(strategy_runtime.catalogue(tools=tools).tools)
server = FastMCP("shop")


@server.tool(description=f"Runs Rhai, where `tool(name, #{{arg: 1}})` calls any of: {offered}")
async def run_script(script: str) -> dict[str, Any]:
    # If the client cancels its request, this task is cancelled, and the run with it.
    report = await strategy_runtime.run_async(script, tools=tools, timeout=5, memory="64MiB")
    if not report.ok:
        raise ToolError(f"{report.outcome}: {report.error}")
    return {"output": report.output, "printed": report.stdout}


if __name__ == "__main__":
    server.run(show_banner=False)
