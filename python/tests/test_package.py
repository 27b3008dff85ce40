"""What the wheel installs: the command, the compile helper, and an embedding that uses it."""

import asyncio
import json
import re
import runpy
import signal
import subprocess

import pytest
from fastmcp import Client
from fastmcp.exceptions import ToolError

import strategy_runtime as sr
from support import COMMAND, HELLO_WAT, ROOT, finish


def strategy(*args):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([COMMAND, *args], text=True, **pipes)


def test_the_command_compiles_runs_and_exits_with_its_status(tmp_path, monkeypatch):
    monkeypatch.setenv("STRATEGY_CACHE", str(tmp_path / "cache"))
    (tmp_path / "hello.wat").write_bytes(HELLO_WAT)
    status, out, _ = finish(strategy("run", tmp_path / "hello.wat", "--json"))
    assert (status, json.loads(out)["output"]) == (0, "hi")
    assert finish(strategy("run", tmp_path / "missing.wat"))[0] == 2
    assert finish(strategy("--version"))[1] == f"strategy {sr.__version__}\n"


def test_the_command_does_not_wait_for_the_package_to_be_imported(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    status, _, imports = finish(strategy("--version"))
    assert (status, "_strategy_command" in imports, "asyncio" in imports) == (0, True, False)


def test_the_command_replays_what_python_ran(tmp_path):
    report = sr.run('tool("f")', tools={"f": lambda: 7}, store=tmp_path)
    status, out, _ = finish(strategy("replay", report.journal, "--json"))
    assert (status, json.loads(out)["output"]) == (0, 7)


def test_ctrl_c_cancels_the_command(tmp_path):
    (tmp_path / "spin.rhai").write_text('print("started"); loop {}')
    child = strategy("run", tmp_path / "spin.rhai", "--timeout", "10m", "--fuel", "none")
    assert "started" in child.stderr.readline()
    child.send_signal(signal.SIGINT)
    status, _, err = finish(child)
    assert (status, "Traceback" in err) == (130, False)


def test_modules_are_compiled_by_the_installed_command(tmp_path):
    assert sr._cli.installed_command() == COMMAND
    for helper in (True, False):
        assert sr.Runtime(cache=False, pool=0, compile_helper=helper).run(HELLO_WAT).ok
    with pytest.raises(sr.Error, match="compile helper"):
        sr.Runtime(cache=False, pool=0, compile_helper=tmp_path / "missing").run(HELLO_WAT)


def test_no_guest_may_write_where_the_compile_helper_is():
    with pytest.raises(sr.Error, match="bin"):
        sr.run("1", dir_rw=COMMAND.parent.parent)


def test_the_fastmcp_example_runs_scripts():
    server = runpy.run_path(ROOT / "python/examples/fastmcp_server.py")["server"]
    script = """
        let open = || tool("orders.list", #{status: "open"}).len();
        let before = open.call();
        tool("orders.ship", #{order_id: 1});
        [before, open.call()]
    """

    async def main():
        async with Client(server) as client:
            assert "orders.ship" in (await client.list_tools())[0].description
            result = await client.call_tool("run_script", {"script": script})
            assert result.data["output"] == [2, 1]
            with pytest.raises(ToolError, match="there is no order 9"):
                await client.call_tool("run_script", {"script": script.replace("1", "9")})

    asyncio.run(main())


@pytest.mark.parametrize("page", ["docs/reference/python.md", "docs/guides/embedding.md"])
def test_the_manuals_examples_run(monkeypatch, page):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
