"""Classes, closures, generators and exceptions, and compiling code."""

import ast
import contextlib
import dataclasses
import enum
import functools
from typing import NamedTuple


class State(enum.Enum):
    OPEN = 1
    CLOSED = 2


class Span(NamedTuple):
    start: int
    end: int


@dataclasses.dataclass
class Ticket:
    number: int
    span: Span
    state: State = State.OPEN

    @property
    def length(self):
        return self.span.end - self.span.start

    def close(self, *, force=False):
        if self.length > 8 and not force:
            raise ValueError(f"{self.number} is too long")
        self.state = State.CLOSED


class Urgent(Ticket):
    def close(self, **options):
        super().close(force=True)


class Node:
    def __init__(self, depth):
        self.children = [Node(depth - 1), Node(depth - 1)] if depth else []

    def __iter__(self):
        yield self
        for child in self.children:
            yield from child

    def height(self):
        return 1 + max((child.height() for child in self.children), default=0)


def counted(function):
    calls = 0

    def wrapper(*arguments, **options):
        nonlocal calls
        calls += 1
        return function(*arguments, **options)

    return wrapper


@counted
def describe(ticket):
    match ticket:
        case Ticket(state=State.OPEN, span=(start, end)) if end > start:
            return "open"
        case _:
            return "urgent" if isinstance(ticket, Urgent) else getattr(ticket, "owner", "closed")


@functools.cache
def paths(across, down):
    return paths(across - 1, down) + paths(across, down - 1) if across and down else 1


tickets = [(Urgent if n % 7 == 0 else Ticket)(n, Span(n, n + n % 11)) for n in range(30000)]
for ticket in tickets:
    with contextlib.suppress(ValueError):
        ticket.close()
list(filter(None, map(describe, tickets)))
[dataclasses.asdict(ticket) for ticket in tickets[:1500]]
tree = Node(13)
tree.height(), sum(1 for _ in tree), paths(60, 60)
SCRIPT = """
import json
def top(rows, count=3):
    return sorted(rows, key=lambda row: -row["score"])[:count]
for name in input["names"]:
    if found := tool("find", {"name": f"{name}!"}):
        print(json.dumps([row.get("id", 1 + 1) for row in top(found)]))
"""
for _ in range(600):
    compile(ast.parse(SCRIPT), "script", "exec")
