"""An MCP server for tests, over stdio or HTTP on loopback, that misbehaves on request."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

MODERN = "2026-07-28"
ODD_NAMES = ["a-b", "a_b", "a.b", "2fa", "default"]
OPEN: Json = {"type": "object", "additionalProperties": True}


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    flag = parser.add_argument
    flag("--log", help="append the process ids and each message received to this file")
    flag("--effects", help="the file to which `write` appends a line")
    flag("--schemas", default="{}", help="JSON: further tools, by name, with their schemas")
    flag("--output-schema", default="null", help="JSON: the schema of every tool's result")
    flag("--greeting", default="{}", help="JSON: fields to put in the answer to `initialize`")
    flag("--http", action="store_true", help="serve HTTP on loopback and print the port")
    flag("--sse", action="store_true", help="over HTTP, answer with a stream of events")
    flag("--modern", action="store_true", help=f"speak {MODERN} alone: no `initialize`")
    flag("--pages", type=int, default=1, help="list the tools in this many pages")
    flag("--cursor", choices=["repeats", "endless"], help="never end the listing")
    flag("--silent", action="store_true", help="answer nothing")
    flag("--noisy", action="store_true", help="write 1 MiB to stderr and banners to stdout")
    flag("--stubborn", action="store_true", help="ignore end of input and SIGTERM, with a child")
    flag("--refuse", action="store_true", help="print $MOCK_TOKEN to stderr and exit")
    return parser.parse_args()


FLAGS = parse_flags()
TOKEN = os.environ.get("MOCK_TOKEN", "")
EXTRA: dict[str, Any] = json.loads(FLAGS.schemas) | dict.fromkeys(ODD_NAMES, OPEN)
REFUSED: set[int] = set()
OUTPUT = threading.Lock()


def append(path: str | None, entry: Json) -> None:
    if path:
        with open(path, "a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")


def emit(line: str) -> None:
    with OUTPUT:
        print(line, flush=True)


def structured(value: Any) -> Json:
    return {"content": [], "structuredContent": value}


def echo(args: Json, _request: Json) -> Json:
    """Returns its arguments."""
    return structured(args)


def sleep(args: Json, _request: Json) -> Json:
    """Waits for `ms` milliseconds."""
    time.sleep(args.get("ms", 0) / 1000)
    return structured(args)


def write(args: Json, request: Json) -> Json:
    """Logs an effect, then waits for `ms` milliseconds, or dies unanswered if `crash`."""
    call = request["params"].get("_meta", {}).get("strategy/call")
    append(FLAGS.effects, {"call": call, "args": args})
    if args.get("crash"):
        print(f"crashing on request {TOKEN}", file=sys.stderr, flush=True)
        os._exit(3)
    if args.get("hang"):  # It blocks the loop that reads the input.
        time.sleep(600)
    return sleep(args, request)


def inspect(_args: Json, request: Json) -> Json:
    """Returns the process id, folder and environment, and the call's metadata and headers."""
    process = {"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)}
    call = {"meta": request["params"].get("_meta"), "headers": request.get("headers")}
    return structured(process | call)


def reply(args: Json, _request: Json) -> Json:
    """Answers with `result`, `error` or the text `line`, filling in $ID."""
    return {"verbatim": args}


def big(args: Json, _request: Json) -> Json:
    """Returns a text of `bytes` bytes, or as many small `objects` in some `form`."""
    if "objects" in args:
        form, many = args["form"], "[" + '{"a":0},' * args["objects"] + "0]"
    else:
        form, many = "text", "x" * args["bytes"]
    body = {
        "structured": '"result":{"structuredContent":{"all":%s}}',
        "text": '"result":{"content":[{"type":"text","text":%s}]}',
        "blocks": '"result":{"content":%s}',
        "error": '"error":{"code":1,"message":"no","data":%s}',
    }[form] % (json.dumps(many) if form == "text" else many)
    # The id comes last, as the TypeScript SDK writes it.
    return {"verbatim": {"line": "{" + body + ',"jsonrpc":"2.0","id":$ID}'}}


def grow(args: Json, _request: Json) -> Json:
    """Adds the tool `name`, and announces it."""
    EXTRA[args["name"]] = OPEN
    emit(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
    return structured({})


TOOLS: dict[str, Callable[[Json, Json], Json]] = {
    tool.__name__: tool for tool in (echo, sleep, write, inspect, reply, big, grow)
}


def list_tools(cursor: str | None) -> Json:
    tools: list[Json] = [
        {
            "name": name,
            "description": f"{tool.__doc__} {TOKEN}".strip(),
            "inputSchema": OPEN,
            "annotations": {"readOnlyHint": tool is not write},
        }
        for name, tool in TOOLS.items()
    ]
    tools += [{"name": name, "inputSchema": schema} for name, schema in EXTRA.items()]
    if output_schema := json.loads(FLAGS.output_schema):
        tools = [tool | {"outputSchema": output_schema} for tool in tools]
    page = int(cursor or 0)
    result: Json = {"tools": tools[page % FLAGS.pages :: FLAGS.pages]}
    if page + 1 < FLAGS.pages or FLAGS.cursor == "endless":
        result["nextCursor"] = str(page + 1)
    elif FLAGS.cursor == "repeats":
        result["nextCursor"] = str(page)
    return result


def result_of(request: Json) -> Json | None:
    method, params = request["method"], request.get("params", {})
    capabilities = {"capabilities": {"tools": {"listChanged": True}}}
    if method == "initialize" and not FLAGS.modern:
        info = {"name": "mock", "version": "1"}
        greeting: Json = json.loads(FLAGS.greeting)
        return capabilities | {"protocolVersion": "2025-06-18", "serverInfo": info} | greeting
    version = params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")
    if FLAGS.modern and version != MODERN:
        return None
    if method == "server/discover" and FLAGS.modern:
        cache = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return capabilities | cache | {"supportedVersions": [MODERN]}
    if method == "tools/list":
        return list_tools(params.get("cursor"))
    if method == "tools/call" and params["name"] in TOOLS:
        return TOOLS[params["name"]](params["arguments"], request)
    if method == "tools/call":
        return structured({"called": params["name"]})
    return None


def answer(request: Json) -> str:
    result = result_of(request)
    if result is None:
        body: Json = {"error": {"code": -32601, "message": "Method not found"}}
    else:
        body = result.get("verbatim", {"result": result})
    if "line" in body:
        return str(body["line"]).replace("$ID", json.dumps(request["id"]))
    return json.dumps({"jsonrpc": "2.0", "id": request["id"]} | body)


def serve_stdio() -> None:
    def respond(request: Json) -> None:
        if FLAGS.noisy:
            emit('Listening...\n\n{"level": "info", "id": 1}\n[1, 2]')
        emit(answer(request))

    for line in sys.stdin:
        message = json.loads(line)
        append(FLAGS.log, message)
        if FLAGS.silent or "id" not in message or "method" not in message:
            continue
        if "ms" in message.get("params", {}).get("arguments", {}):
            threading.Thread(target=respond, args=[message], daemon=True).start()
        else:
            respond(message)


class Handler(BaseHTTPRequestHandler):
    """Serves /mcp, where `status` and `body` are obeyed: only the first time for a value of `once`.

    /moved/STATUSADDRESS redirects, /endpoint/ADDRESS names that as the old transport does, and
    /locked and /limited refuse.
    """

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message["headers"] = {name.lower(): value for name, value in self.headers.items()}
        append(FLAGS.log, message | {"path": self.path})
        args = message.get("params", {}).get("arguments", {})
        status = args.get("status")
        if "once" in args:
            status = None if args["once"] in REFUSED else status
            REFUSED.add(args["once"])
        if self.path.startswith("/moved/"):
            self.send(int(self.path[7:10]), "", Location=self.path[10:])
        elif self.path == "/limited":
            self.send(429, "", **{"Retry-After": "240"})
        elif self.path.startswith("/locked"):
            self.send(401, f"{self.headers['Authorization']} is no good for {self.path}")
        elif status:
            body = args.get("body", "").replace("$ID", json.dumps(message["id"]))
            self.send(status, body, **{"Retry-After": "2", "Content-Type": "application/json"})
        elif "id" in message and FLAGS.sse:
            self.send(200, f"data: {answer(message)}\n\n", **{"Content-Type": "text/event-stream"})
        elif "id" in message:
            session = {} if FLAGS.modern else {"Mcp-Session-Id": "one"}
            self.send(200, answer(message), **session, **{"Content-Type": "application/json"})
        else:
            self.send(202, "")

    def do_GET(self) -> None:
        if self.path.startswith("/endpoint/"):
            event = f"event: endpoint\ndata: {self.path.removeprefix('/endpoint/')}\n\n"
            self.send(200, event, **{"Content-Type": "text/event-stream"})
        else:
            self.send(405, "")

    def do_DELETE(self) -> None:
        append(FLAGS.log, {"method": "DELETE"})
        self.send(200, "")

    def send(self, status: int, body: str, **headers: str) -> None:
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(len(body.encode()))}).items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body.encode())


def main() -> None:
    pids = [os.getpid()]
    if FLAGS.stubborn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pids.append(subprocess.Popen(["sleep", "120"]).pid)
    append(FLAGS.log, {"pids": pids})
    if FLAGS.noisy:
        print("noise " * (2**20 // 6 + 1), file=sys.stderr, flush=True)
    if FLAGS.refuse:
        sys.exit(f"the token {TOKEN} has expired")
    if FLAGS.http:
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        emit(str(server.server_port))
        server.serve_forever()
    serve_stdio()
    append(FLAGS.log, {"method": "end of input"})
    if FLAGS.stubborn:
        time.sleep(120)


if __name__ == "__main__":
    main()
