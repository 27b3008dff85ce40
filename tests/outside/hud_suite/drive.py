"""Runs the shop's scenarios with HUD 0.6, against the `strategy` command that is its argument."""

import asyncio
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from hud.agents.base import Agent
from hud.clients import HudProtocolError, connect
from hud.eval import Run, Task
from hud.eval.run import rollout
from hud.eval.runtime import Runtime

REFUNDS = {"5000": "4500", "1999": "1999", "8000": "0", "12000": "wrong"}
EPISODES = 24


class Solver(Agent):
    """Looks the refund up, and passes it through a tool of the capability."""

    async def __call__(self, run: Run) -> None:
        tools = await run.client.open("mcp")
        names = {tool.name for tool in await tools.list_tools()}
        assert {"m_echo", "run_script"} <= names, names
        assert not {"m_write", "_hud_submit"} & names, names
        echoed = await tools.call_tool("m_echo", {"due": REFUNDS[run.prompt.split()[3]]})
        run.trace.content = json.loads(echoed.content[0].text)["output"]["due"]


async def use_the_client(runtime: Runtime) -> None:
    tasks = [Task(env="shop", id="refund", args={"order_id": n % 4 + 1}) for n in range(EPISODES)]
    runs = await asyncio.gather(*(rollout(task, Solver(), runtime=runtime) for task in tasks))
    assert [run.trace.error for run in runs] == [None] * EPISODES, [run.trace.error for run in runs]
    assert [run.reward for run in runs] == [1, 1, 1, 0] * (EPISODES // 4)

    async with connect(runtime) as client:
        assert [task["id"] for task in await client.list_tasks()] == ["refund"]
        await client.start_task("refund", {"order_id": 1})
        await client.cancel()
        [refusal] = await asyncio.gather(client.grade({"answer": "4500"}), return_exceptions=True)
        assert isinstance(refusal, HudProtocolError), refusal
        assert refusal.message == "no task in progress", refusal


def use_the_command(url: str) -> None:
    def hud(*args: str) -> str:
        command = [Path(sys.executable).with_name("hud"), "task", *args, "--url", url]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    assert "1999 cents" in hud("start", "refund", "--args", '{"order_id": 2}')
    assert float(hud("grade", "refund", "--answer", "1999")) == 1
    assert float(hud("grade", "refund", "--args", '{"order_id": 3}', "--answer", "0")) == 1


def main() -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as servers:
        mock = {"command": sys.executable, "args": [str(Path("tests/servers/mock.py").resolve())]}
        json.dump({"mcpServers": {"m": mock}}, servers)
        servers.flush()
        command = [sys.argv[1], "serve", "--scenarios", "strategies/shop/env.toml", "--hud", "0"]
        command += ["--mcp", servers.name, "--solver-allow", "m.echo", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                asyncio.run(use_the_client(Runtime(url)))
                use_the_command(url)
            finally:
                server.terminate()
    print(f"HUD's client ran {EPISODES} episodes at once, and its command two more")


if __name__ == "__main__":
    main()
