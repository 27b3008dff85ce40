"""Calls one tool of `strategy serve`, as an agent would, and prints the result.

Usage: python3 client.py TOOL ARGUMENTS_AS_JSON
"""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Any

SERVE = ["strategy", "serve", "--language", "python", "--policy", "policy.toml"]


def send(server: subprocess.Popen[str], **message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)


def request(server: subprocess.Popen[str], method: str, **params: Any) -> Any:
    send(server, id=method, method=method, params=params)
    for line in server.stdout or []:
        reply = json.loads(line)
        if reply.get("id") == method:
            return reply["result"] if "result" in reply else sys.exit(reply["error"]["message"])
    sys.exit("the server ended without an answer")


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with subprocess.Popen(
        SERVE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        about = {"name": "client.py", "version": "1"}
        request(
            server, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about
        )
        send(server, method="notifications/initialized")
        result = request(server, "tools/call", name=sys.argv[1], arguments=json.loads(sys.argv[2]))
    print(result["content"][0]["text"])


if __name__ == "__main__":
    main()
