"""Keeps the tests' runs and compiled code out of the user's own folders."""

import os

import pytest

import strategy_runtime


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["STRATEGY_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ.setdefault("STRATEGY_CACHE", str(tmp_path_factory.mktemp("cache")))
    # No test should have to allow for compiling the interpreter.
    assert strategy_runtime.run("1", compile_timeout="10m").ok
