"""Missions: run a strategy again and again until evidence shows that a goal is met.

A mission is always kept in a store: the one given, else the one that `strategy` uses.
"""

from ._mission import Status, abort, history, pause, resume, resume_async, run, run_async, status

__all__ = [
    "Status",
    "abort",
    "history",
    "pause",
    "resume",
    "resume_async",
    "run",
    "run_async",
    "status",
]
