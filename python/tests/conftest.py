"""Keeps the tests' runs and compiled code out of the user's own folders."""

import os

import pytest

# The agent frameworks must not report to anyone, or look for updates.
os.environ |= {
    "DO_NOT_TRACK": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["STRATEGY_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ.setdefault("STRATEGY_CACHE", str(tmp_path_factory.mktemp("cache")))
