"""Running: strategies, options, reports and values."""

import dataclasses
import datetime
import doctest
import enum
import json
import pickle
import random
import re
from pathlib import Path

import pytest

import strategy_runtime as sr
from support import HELLO_WAT, ROOT


def test_the_example_in_the_package_runs():
    assert tuple(doctest.testmod(sr)) == (0, 2)


def test_a_report_is_the_commands_json_with_attributes():
    report = sr.run('print("hi"); metric("m", 2); event("e", #{a: 1}); input + 1', 41, seed=7)
    assert (report.outcome, report.ok, report.output, report.stdout) == ("ok", True, 42, "hi\n")
    assert (report.metrics, report.events[0].data, report.seed) == ({"m": 2}, {"a": 1}, 7)
    assert [call.status for call in report.calls] == ["ok", "ok"]
    assert (report.usage.calls, report.journal, report.divergence) == (2, None, None)
    assert json.loads(json.dumps(report.to_dict()))["outcome"] == report["outcome"] == "ok"
    assert repr(report).startswith("Report(outcome='ok', output=42")
    with pytest.raises(AttributeError, match="no field 'outptu'"):
        _ = report.outptu


def test_every_outcome_of_the_library_is_known():
    names = re.findall(r'Self::\w+ => "(\w+)"', (ROOT / "src/base/outcome.rs").read_text())
    assert names == list(sr.Outcome)


def test_a_failure_is_a_report_with_a_place():
    report = sr.run('\nthrow "no"')
    assert (report.outcome, report.ok, report.error.line) == ("failed", False, 2)
    assert str(report.error).startswith("line 2: ")


def test_strategies_come_from_text_bytes_and_paths(tmp_path):
    (tmp_path / "a.rhai").write_text("6 * 7", encoding="utf-16")
    runtime = sr.Runtime(pool=2)
    assert runtime.run(runtime.compile(tmp_path / "a.rhai")).strategy == "a.rhai"
    assert runtime.run(runtime.compile('tool("echo", 1)', name="one")).strategy == "one"
    assert runtime.run(tmp_path / "a.rhai").output == 42
    assert runtime.run(runtime.compile(HELLO_WAT)).output == "hi"
    with pytest.raises(sr.Error, match="line 2") as raised:
        runtime.compile("1;\nlet = 3")
    assert raised.value.line == 2


def test_what_is_no_strategy_is_named():
    with pytest.raises(TypeError, match=r"pass Path\('jobs/a.rhai'\)"):
        sr.run("jobs/a.rhai")
    with pytest.raises(TypeError, match="not int"):
        sr.run(3)
    with pytest.raises(sr.Error, match="not WebAssembly"):
        sr.run(b"hello")
    with pytest.raises(sr.Error, match="cannot read it") as raised:
        sr.run(Path("missing.rhai"))
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.kind, copy.file) == ("invalid", Path("missing.rhai"))


@pytest.mark.parametrize(
    ("script", "limit", "outcome"),
    [
        ("loop {}", {"timeout": 0.05}, "timeout"),
        ("sleep(600)", {"timeout": datetime.timedelta(milliseconds=50)}, "timeout"),
        ("loop {}", {"fuel": "1M"}, "out_of_fuel"),
        ('let s = "x"; loop { s += s }', {"memory": "16MiB"}, "memory_limit"),
        ('loop { tool("echo") }', {"max_calls": 3}, "call_limit"),
    ],
)
def test_limits_stop_a_run(script, limit, outcome):
    assert sr.run(script, **limit).outcome == outcome


def test_none_leaves_a_limit_alone_and_only_the_word_lifts_it():
    assert sr.run("1", timeout=None).limits["timeout_ms"] == 30_000
    assert sr.run("1", timeout="none").limits["timeout_ms"] is None


def test_a_wrong_option_is_an_error_and_never_ignored():
    with pytest.raises(TypeError, match="no option 'timout'; did you mean 'timeout'"):
        sr.run("1", timout=1)
    with pytest.raises(sr.Error, match="not a duration"):
        sr.run("1", timeout=-1)
    with pytest.raises(sr.Error, match="did you mean `plan`"):
        sr.run("1", mode="paln")
    with pytest.raises(ValueError, match="the run's options"):
        sr.run("1", seed=-1)


def test_values_cross_exactly():
    floats = [random.Random(n).uniform(-1e300, 1e300) for n in range(200)] + [1.0, 5e-324]
    value = {"text": "\0\u200b😀", "big": 2**53 + 1, "floats": floats, "no": None, "yes": True}
    report = sr.run('tool("same", #{value: input})', value, tools={"same": lambda value: value})
    assert json.dumps(report.output, sort_keys=True) == json.dumps(value, sort_keys=True)


def test_tuples_enums_and_dataclasses_become_json():
    colour = enum.Enum("colour", {"RED": "red"})
    point = dataclasses.make_dataclass("point", ["x"])
    assert sr.run("input", (colour.RED, point(1))).output == ["red", {"x": 1}]


def looped():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "kind", "message"),
    [
        ({"a": [0, {1}]}, TypeError, 'at ["a"][1]: it is of type set'),
        (b"x", TypeError, "of type bytes"),
        ({1: 2}, TypeError, "the key 1 is not a str"),
        ([float("nan")], ValueError, "at [0]: there is no number nan"),
        (2**64, ValueError, "more than 64 bits"),
        ("\ud800", ValueError, "surrogate"),
        (looped(), ValueError, "holds itself"),
    ],
    ids=["set", "bytes", "key", "nan", "big", "surrogate", "cycle"],
)
def test_what_json_cannot_hold_is_a_clear_error(value, kind, message):
    with pytest.raises(kind, match=f"the input is not JSON.*{re.escape(message)}"):
        sr.run("input", value)
    error = sr.run('try_tool("odd").error', tools={"odd": lambda: value}).output
    assert (error["kind"], error["maybe_applied"]) == ("failed", True)
    assert message in error["message"]


def test_directories_are_granted_and_read_only_unless_said(tmp_path):
    script = 'write_file("/d/out", read_file("/d/in"))'
    (tmp_path / "in").write_text("text")
    assert sr.run(script).outcome == sr.run(script, dir=f"{tmp_path}::/d").outcome == "failed"
    assert not (tmp_path / "out").exists()
    assert sr.run(script, dir_rw=[f"{tmp_path}::/d"]).ok
    assert (tmp_path / "out").read_text() == "text"


def test_options_win_over_a_policy_file_and_its_denials_stand(tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('[limits]\nmax_calls = 1\nfuel = "1G"\n[tools]\ndeny = ["wipe"]')
    tools = {"wipe": lambda: pytest.fail("it was denied")}
    report = sr.run('try_tool("wipe").error.kind', policy=policy, max_calls=5, tools=tools)
    assert (report.output, report.limits["max_calls"], report.limits["fuel"]) == ("denied", 5, 1e9)


def test_check_finds_mistakes_and_calls_nothing():
    findings = sr.check('tool("add", #{a: 1, bb: 2})', tools={"add": lambda a, b=0: 1 / 0})
    assert "bb" in findings.errors[0].message


def test_a_remedy_names_a_keyword_and_not_a_flag():
    assert 'pass `allow="shop.pay"`' in sr.run('tool("shop.pay")').error.message
    large = sr.run("let s = \"\"; s.pad(2000, 'x'); s", max_message="1KiB")
    assert large.error.help == "pass less at once, or raise `max_message=`"
