"""The code tool for LangChain. It needs the `langchain` extra."""

from ._langchain import CodeTools

__all__ = ["CodeTools"]
