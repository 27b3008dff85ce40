"""The code tool for pydantic-ai. It needs the `pydantic-ai` extra."""

from ._pydantic_ai import CodeToolset

__all__ = ["CodeToolset"]
