"""Scenarios: strategies that set a task, wait for a solver's answer, and grade it."""

from ._scenario import Episode, Results, Scenario, load

__all__ = ["Episode", "Results", "Scenario", "load"]
