"""Keeps the tests' runs and compiled code out of the user's own folders."""

import os

import pytest

import strategy_runtime
from support import LANGUAGES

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
    # No test should have to allow for compiling an interpreter.
    for language in LANGUAGES:
        assert strategy_runtime.run("1", language=language, compile_timeout="10m").ok
