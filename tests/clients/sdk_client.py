"""Drives the server with the official Python SDK, and prints what it saw as JSON."""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters, types


async def drive(task: dict[str, Any]) -> dict[str, Any]:
    questions: list[object] = []
    news: list[float] = []

    async def approve(context: object, params: object) -> types.ElicitResult:
        questions.append(params)
        return types.ElicitResult(action="accept", content={"approve": True})

    async def note(progress: float, total: float | None, message: str | None) -> None:
        news.append(progress)

    server = task["server"].get("url") or StdioServerParameters(**task["server"])
    mode = "auto" if task["modern"] else "legacy"
    async with Client(server, mode=mode, elicitation_callback=approve) as client:

        async def call(name: str, **arguments: object) -> Any:
            result = await client.call_tool(name, arguments, progress_callback=note)
            return result.structured_content

        tools = (await client.list_tools()).tools
        report = await call("run_script", **task["run"])
        found = (await call("search_tools", query="read a text file"))["tools"][0]["name"]
        described = (await call("describe_tools", names=[found]))["tools"][0]
        page = await call("get_run", run=report["handle"], path="/output", offset=2)
        broken = await client.call_tool("run_script", {"script": "let = ;"})
        return {
            "version": client.protocol_version,
            "tools": [tool.name for tool in tools],
            "found": found,
            "required": described["input_schema"]["required"],
            "output": report["output"],
            "paged": page["value"],
            "questions": len(questions),
            "progressed": bool(news),
            "error_line": broken.is_error and broken.structured_content["error"]["line"],
        }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(drive(json.loads(sys.argv[1])))))
