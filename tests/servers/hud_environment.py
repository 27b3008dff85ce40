"""A real HUD 0.5 environment, over stdio."""

import os
from collections.abc import AsyncGenerator
from typing import Any

from hud import Environment

Steps = AsyncGenerator[Any, Any]

env = Environment("my_shop")
state = {"count": 0}


@env.tool()
def add(amount: int) -> int:
    """Adds to the counter."""
    state["count"] += amount
    return state["count"]


@env.tool()
def crash() -> None:
    """Ends the server."""
    os._exit(3)


@env.scenario()
async def count(to: int, by: list[int] | None = None, word: str = "done") -> Steps:
    """Count up"""
    if to < 0:
        raise ValueError("cannot count down")
    state["count"] = sum(by or [])
    answer = yield f"{to - state['count']}"
    yield 0.5 * (state["count"] == to) + 0.25 * (answer == word)


@env.scenario()
async def unsure() -> Steps:
    yield "?"
    yield float("nan")


if __name__ == "__main__":
    env.run(transport="stdio", show_banner=False)
