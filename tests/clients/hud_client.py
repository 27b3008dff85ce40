"""Runs a scenario with HUD's own client, once for each answer, and prints what it saw as JSON."""

import asyncio
import json
import sys
from typing import Any

from hud import Environment


async def drive(task: dict[str, Any]) -> dict[str, Any]:
    environment = Environment("harness")
    environment.connect_mcp({"strategy": task["server"]})
    async with environment:
        tools = sorted(tool.name for tool in await environment.list_tools())
        echoed = await environment.call_tool("m_echo", n=1)
        episodes = []
        for answer in task["answers"]:
            prompt = await environment.run_scenario_setup(task["scenario"], task["args"])
            await environment.submit(task["scenario"], answer)
            episodes.append([prompt, await environment.run_scenario_evaluate(task["scenario"])])
    return {"tools": tools, "echoed": json.loads(echoed.content[0].text), "episodes": episodes}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(drive(json.loads(sys.argv[1])))))
