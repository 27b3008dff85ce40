"""Keeps the tests' runs and compiled code out of the user's own folders."""

import os

import pytest

import strategy_runtime
from support import LANGUAGES


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["STRATEGY_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ.setdefault("STRATEGY_CACHE", str(tmp_path_factory.mktemp("cache")))
    # No test should have to allow for compiling an interpreter.
    for language in LANGUAGES:
        assert strategy_runtime.run("1", language=language, compile_timeout="10m").ok
