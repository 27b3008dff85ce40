"""A shop on FastAPI, below /v1 on loopback. It prints its port, and ends when its input does."""

import os
import socket
import sys
import threading
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import (
    Cookie,
    Depends,
    FastAPI,
    Form,
    Header,
    HTTPException,
    Query,
    Request,
    Response,
    UploadFile,
)
from pydantic import BaseModel, Field

TOKEN = "shop-token-0123456789"


def authorise(authorization: Annotated[str, Header()]) -> None:
    if authorization != f"Bearer {TOKEN}":
        raise HTTPException(401, f"{authorization[:12]}… is not valid")


class Line(BaseModel):
    sku: str
    quantity: int = Field(gt=0)
    parts: list["Line"] = []


class NewOrder(BaseModel):
    lines: list[Line]
    note: str | None = None
    speed: Literal["slow", "fast"] = "slow"


class Order(NewOrder):
    id: int


shop = FastAPI(dependencies=[Depends(authorise)])
orders: dict[int, Order] = {}
keys: dict[str, Order] = {}


@shop.post("/orders/", status_code=201, operation_id="create_order")
def create_order(new: NewOrder, idempotency_key: Annotated[str | None, Header()] = None) -> Order:
    """Places an order."""
    if idempotency_key in keys:
        return keys[idempotency_key]
    order = orders[len(orders) + 1] = Order(id=len(orders) + 1, **new.model_dump())
    if idempotency_key:
        keys[idempotency_key] = order
    return order


@shop.get("/orders/", operation_id="list_orders")
def list_orders(ids: Annotated[list[int] | None, Query()] = None) -> list[Order]:
    return [order for order in orders.values() if ids is None or order.id in ids]


@shop.get("/orders/{order_id}")
def get_order(order_id: int) -> Order:
    if order_id not in orders:
        raise HTTPException(404, "no such order")
    return orders[order_id]


@shop.delete("/orders/{order_id}", status_code=204, operation_id="delete_order")
def delete_order(order_id: int) -> None:
    del orders[order_id]


@shop.get("/keys", operation_id="list_keys")
def list_keys() -> list[str]:
    return list(keys)


@shop.get("/customers/{name}", operation_id="get_customer")
def get_customer(
    name: str,
    x_region: Annotated[str | None, Header()] = None,
    theme: Annotated[str | None, Cookie()] = None,
) -> dict[str, str | None]:
    return {"name": name, "region": x_region, "theme": theme}


@shop.get("/customers/{name}/card", operation_id="get_card")
def get_card(name: str) -> str:
    return f"the card of {name}"


@shop.post("/feedback", operation_id="send_feedback")
def send_feedback(text: Annotated[str, Form()], stars: Annotated[int, Form()]) -> list[Any]:
    return [text, stars]


@shop.post("/attachments", operation_id="attach")
async def attach(file: UploadFile, label: Annotated[str, Form()]) -> list[str]:
    return [(await file.read()).decode(), label]


@shop.get("/mirror", operation_id="mirror")
def mirror(request: Request, response: Response) -> dict[str, str]:
    response.headers["x-seen"] = request.headers["authorization"]
    response.set_cookie("session", "made-from-the-token")
    return dict(request.headers)


def main() -> None:
    site = FastAPI()
    site.mount("/v1", shop)
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    uvicorn.Server(uvicorn.Config(site, log_level="critical")).run([listener])


if __name__ == "__main__":
    main()
