"""What a user would do with the server of one scenario: list its tools, call each, and log in
whenever the command says to.

usage: client.py URL, or client.py browse URL, which stands in for the browser.
"""

import json
import os
import pty
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

MAX_LOGINS = 3
ARGUMENTS = {"add_numbers": {"a": 2, "b": 3}}
FILE = ["--mcp", "servers.json"]


def entry(url: str) -> dict[str, Any]:
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    known = ("client_id", "client_secret", "private_key_pem", "signing_algorithm")
    oauth = {name: context[name] for name in known if name in context}
    if "client-credentials" in os.environ["MCP_CONFORMANCE_SCENARIO"]:
        oauth["grant"] = "client_credentials"
    # The suite expects this name. Nothing fetches it.
    oauth["clientMetadataUrl"] = "https://conformance-test.local/client-metadata.json"
    return {"url": url, "oauth": oauth}


def at_terminal(*args: str) -> tuple[bool, str]:
    """Runs the command, agrees to each question, and takes each field's default."""
    child, terminal = pty.fork()
    if child == 0:
        os.execv(os.environ["STRATEGY"], ["strategy", *args])
    screen = b""
    try:
        while chunk := os.read(terminal, 4096):
            screen += chunk
            line = screen.rpartition(b"\n")[2]
            if line.endswith(b"[c]ancel: "):
                os.write(terminal, b"y\n")
            elif b"or Enter for" in line and line.endswith(b": "):
                os.write(terminal, b"\n")
    except OSError:  # Linux's way to say that the other side has closed.
        pass
    return os.waitpid(child, 0)[1] == 0, screen.decode()


def use_tools() -> tuple[bool, str]:
    command = [os.environ["STRATEGY"], "tools", *FILE, "--allow", "s.*", "--json"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False)
    if listed.returncode != 0:
        return False, listed.stdout + listed.stderr
    names = [tool["name"] for tool in json.loads(listed.stdout)["tools"]]
    own = [name.removeprefix("s.") for name in names if name.startswith("s.")]
    calls = [[f"s.{name}", ARGUMENTS.get(name, {})] for name in own if "resources." not in name]
    Path("calls.rhai").write_text("for each in input { tool(each[0], each[1]); }")
    return at_terminal("run", "calls.rhai", *FILE, "--allow", "s.*", "--input", json.dumps(calls))


def main(url: str) -> int:
    Path("servers.json").write_text(json.dumps({"mcpServers": {"s": entry(url)}}))
    os.environ["BROWSER"] = f"{sys.executable} {__file__} browse"
    for logins in range(MAX_LOGINS + 1):
        is_done, said = use_tools()
        print(said, file=sys.stderr)
        if is_done or "strategy login" not in " ".join(said.split()) or logins == MAX_LOGINS:
            break
        subprocess.run([os.environ["STRATEGY"], "login", "s", *FILE], check=False)
    return 0 if is_done else 1


if sys.argv[1] == "browse":
    urllib.request.urlopen(sys.argv[2])
else:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["STRATEGY_HOME"] = f"{folder}/runs"
        sys.exit(main(sys.argv[1]))
