"""A HUD 0.5 environment whose episodes go wrong as their arguments say.

`at` names a method, and `how` is `die`, `hang`, or the JSON that stands for the rest of its reply.
"""

import json
import sys
from typing import Any

PROMPT = {"name": "odd:one", "arguments": [{"name": "at"}, {"name": "how"}]}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
        "serverInfo": {"name": "broken", "version": "1"},
    },
    "tools/list": {"tools": []},
    "prompts/list": {"prompts": [PROMPT, {"name": "no_scenario"}, 7]},
    "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": "?"}}]},
    "tools/call": {"content": []},
    "resources/read": {"contents": [{"uri": "odd:one", "text": '{"reward": 1}'}]},
}


def main() -> None:
    plan: dict[str, Any] = {}
    for line in sys.stdin:
        request = json.loads(line)
        method = request["method"]
        if method == "prompts/get":
            plan = request["params"]["arguments"]
        how = plan["how"] if plan.get("at") == method else None
        if how == "die":
            sys.exit(3)
        if "id" in request and how != "hang":
            rest = json.loads(how) if how else {"result": RESULTS[method]}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **rest}), flush=True)


if __name__ == "__main__":
    main()
