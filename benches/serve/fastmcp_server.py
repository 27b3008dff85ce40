"""FastMCP's code mode with one tool behind it: on stdio, or on the loopback port that is given."""

import sys

from fastmcp import FastMCP
from fastmcp.experimental.transforms.code_mode import CodeMode

server = FastMCP("baseline", transforms=[CodeMode()])


@server.tool
def echo(n: int) -> int:
    """Returns its argument."""
    return n


if __name__ == "__main__":
    if len(sys.argv) > 1:
        port = int(sys.argv[1])
        server.run("http", host="127.0.0.1", port=port, show_banner=False, log_level="error")
    else:
        server.run(show_banner=False, log_level="error")
