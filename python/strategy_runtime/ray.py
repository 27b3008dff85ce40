"""Runs, chaos campaigns and scenario cases over a Ray cluster, with a warm runtime a worker.

Ray schedules and retries. Work that may write is never retried unless it is `idempotent`.
"""

from ._ray import Lost, chaos, imap, map, run_cases

__all__ = ["Lost", "chaos", "imap", "map", "run_cases"]
