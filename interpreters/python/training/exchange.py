"""Calling tools, and the formats that their data comes in."""

import asyncio
import base64
import csv
import hashlib
import io
import json
import struct
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

START = datetime(2025, 1, 1, tzinfo=UTC)


def contact(number):
    return {
        "key": number * 1009,
        "email": f"user{number}@example.org",
        "about": 'Said "hi"\n' if number % 9 else "Café owner",
        "seen": (START + timedelta(hours=number)).isoformat(),
        "score": round(number / 3, 2),
        "flags": [True, None, number % 3],
        "address": {"zip": str(10000 + number), "floor": number % 12},
    }


def as_table(contacts):
    table = io.StringIO()
    writer = csv.DictWriter(table, list(contacts[0]))
    writer.writeheader()
    writer.writerows(contacts)
    rows = list(csv.DictReader(io.StringIO(table.getvalue())))
    return [(float(row["score"]), datetime.fromisoformat(row["seen"]).date()) for row in rows]


async def look_up(number, limit):
    async with limit:
        found = await tools.crm.find(id=number)
        return await tool("crm.update", {"id": found["id"], "tags": ["new"]})


async def main():
    limit = asyncio.Semaphore(20)
    return await asyncio.gather(*(look_up(number, limit) for number in range(1500)))


contacts = [contact(number) for number in range(4000)]
for indent in (None, None, None, 2):
    text = json.dumps(contacts, indent=indent, sort_keys=indent is None)
    json.loads(text)
as_table(contacts)
hashlib.sha256(base64.b64decode(base64.b64encode(text.encode()))).hexdigest()
b"".join(struct.pack("<Id", item["key"], item["score"]) for item in contacts).hex()
feed = "".join(f'<entry id="{item["key"]}">{item["email"]}</entry>' for item in contacts)
[entry.get("id") for entry in ElementTree.fromstring(f"<feed>{feed}</feed>")]
for item in contacts:
    tool("crm.save", item)
tool("crm.save-all", {"contacts": contacts})
asyncio.run(main())
