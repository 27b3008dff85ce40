"""A small made-up CRM on stdio, for counting the bytes of a task of 50 calls."""

from mcp.server import MCPServer

server = MCPServer("crm", log_level="ERROR")


@server.tool()
def list_tickets() -> dict[str, list[int]]:
    """Lists the ids of all support tickets."""
    return {"ids": list(range(1, 50))}


@server.tool()
def get_ticket(id: int) -> dict[str, str | int]:
    """Gets one support ticket, with its status and the hours spent on it."""
    return {
        "id": id,
        "subject": f"Export {id} fails with a timeout",
        "customer": f"customer-{id % 9}@example.com",
        "status": "closed" if id % 3 else "open",
        "hours": id % 7,
        "body": "The nightly export stopped halfway and has to be started again by hand. " * 6,
    }


if __name__ == "__main__":
    server.run()
