"""The code tool for the OpenAI Agents SDK. It needs the `openai-agents` extra."""

from ._openai_agents import CodeTools

__all__ = ["CodeTools"]
