"""Makes many calls at once and sums up the replies. One failure spoils none of the others."""

import asyncio

given = input or {}
ids: list[int] = given.get("ids", [1, 2, 3, 4, 5, 6, 7, 8])
find = tools[given.get("tool", "echo")]

replies = await asyncio.gather(*(find(id=id) for id in ids), return_exceptions=True)

found, failed = [], []
for id, reply in zip(ids, replies, strict=True):
    if isinstance(reply, ToolError):
        failed.append({"id": id, "kind": reply.kind})
    else:
        found.append(reply)

metric("failed", len(failed))
{"found": found, "failed": failed}
