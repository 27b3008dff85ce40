"""Chaos campaigns: find the smallest fault that breaks a strategy."""

from ._chaos import Results, run, run_async

__all__ = ["Results", "run", "run_async"]
