"""Whatever is public must keep working, so no name becomes or stops being public by accident."""

import os
import sys
from unittest import mock

import pytest

import public_api
import strategy_runtime as sr
from strategy_runtime import scenario
from support import ROOT

SNAPSHOT = ROOT / "api/python.txt"


@pytest.fixture(autouse=True)
def _without_ray(monkeypatch):
    """Ray reads its settings on import, so only the cluster's own tests may import it."""
    unloaded = [name for name in ("ray", "_ray", "_spread") if not hasattr(sr, name)]
    monkeypatch.setitem(sys.modules, "ray", mock.MagicMock())
    yield
    for name in unloaded:
        sys.modules.pop(f"strategy_runtime.{name}", None)
        vars(sr).pop(name, None)


def test_the_public_api_is_as_listed():
    if os.environ.get("STRATEGY_UPDATE_API"):
        SNAPSHOT.write_text(public_api.describe())
    remedy = "if this is meant, run STRATEGY_UPDATE_API=1 scripts/test-python -k test_api"
    assert public_api.describe().splitlines() == SNAPSHOT.read_text().splitlines(), remedy


def test_no_module_has_a_public_name_that_it_does_not_list():
    modules = public_api.modules()
    for module in modules:
        names = vars(module).items()
        public = [name for name, it in names if not name.startswith("_") and it not in modules]
        assert sorted(public) == sorted(module.__all__), module.__name__


def test_no_object_has_a_public_attribute_that_its_class_does_not_declare():
    refund = scenario.load(ROOT / "strategies/shop/env.toml")["refund"]
    objects = [sr.Runtime(pool=0), sr.Tool(len), sr.Tools(), sr.Strategy("1"), sr.Store(), refund]
    for it in [*objects, sr.Error(""), sr.ToolError(""), sr.run("1"), sr.run("1").record]:
        declared = {*dir(type(it)), *type(it).__annotations__}
        assert {name for name in vars(it) if not name.startswith("_")} <= declared, it


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setattr(sr, "__all__", sr.__all__[1:]),
        lambda patch: patch.setattr(sr.Store, "clear", lambda self: None, raising=False),
        lambda patch: patch.setitem(sr.resume.__kwdefaults__, "on_unknown", "retry"),
        lambda patch: patch.setitem(sr.Usage.__annotations__, "fuel", float),
        lambda patch: patch.delitem(sr._options.RunOptions.__annotations__, "timeout"),
    ],
    ids=["name", "method", "default", "field", "option"],
)
def test_each_kind_of_change_shows_in_the_list(change, monkeypatch):
    before = public_api.describe()
    change(monkeypatch)
    assert public_api.describe() != before
