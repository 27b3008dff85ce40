"""A made-up CRM of 50 tools on stdio. With `code-mode`, they are behind FastMCP's code mode."""

import sys
from typing import Annotated, Any, Literal

from fastmcp import FastMCP
from fastmcp.experimental.transforms.code_mode import CodeMode
from pydantic import BaseModel, Field

KINDS = [
    "ticket",
    "customer",
    "invoice",
    "order",
    "product",
    "contract",
    "lead",
    "meeting",
    "note",
    "shipment",
]
Status = Literal["open", "closed"]


class Record(BaseModel):
    id: int
    subject: str
    owner: str
    status: Status
    hours: int
    body: str


class Ids(BaseModel):
    ids: list[int]


def record(number: int) -> Record:
    return Record(
        id=number,
        subject=f"Export {number} fails with a timeout",
        owner=f"agent-{number % 9}@example.com",
        status="closed" if number % 3 else "open",
        hours=number % 7,
        body="The nightly export stopped halfway and has to be started again by hand.",
    )


def add_tools(server: FastMCP[Any], kind: str) -> None:
    @server.tool(name=f"list_{kind}s", description=f"Lists the ids of the newest {kind}s.")
    def list_ids(limit: Annotated[int, Field(description="How many to give.")] = 20) -> Ids:
        return Ids(ids=list(range(1, limit + 1)))

    @server.tool(name=f"get_{kind}", description=f"Gets one {kind}, with its status and hours.")
    def get(id: int) -> Record:
        return record(id)

    @server.tool(name=f"create_{kind}", description=f"Creates a {kind}, which starts as open.")
    def create(subject: str, owner: str, body: str = "") -> Record:
        return record(99).model_copy(update={"subject": subject, "owner": owner, "body": body})

    @server.tool(name=f"update_{kind}", description=f"Changes the status of a {kind}.")
    def update(id: int, status: Status) -> Record:
        return record(id).model_copy(update={"status": status})

    @server.tool(name=f"delete_{kind}", description=f"Deletes a {kind} for good.")
    def delete(id: int) -> Ids:
        return Ids(ids=[id])


if __name__ == "__main__":
    crm: FastMCP[Any] = FastMCP("crm", transforms=[CodeMode()] if "code-mode" in sys.argv else [])
    for name in KINDS:
        add_tools(crm, name)
    crm.run(show_banner=False, log_level="error")
