"""Faults and campaigns."""

import asyncio

import pytest

import strategy_runtime as sr
from strategy_runtime import chaos

CARELESS = 'for i in 0..3 { if "ok" in try_tool("pay") { return "paid" } } throw "unpaid"'


def test_a_fault_is_injected_into_one_run():
    report = sr.run(CARELESS, tools={"pay": lambda: 1}, inject="lost_reply:nth=1")
    assert ([fault.fault for fault in report.faults], len(report.calls)) == (["lost_reply"], 2)
    with pytest.raises(ValueError, match="lost_reply"):
        sr.run("1", inject="lost_rpely")


def test_a_record_stands_in_for_tools_and_keeps_the_servers_file_hidden(tmp_path):
    report = sr.run(CARELESS, tools={"pay": lambda: 1})
    assert sr.run(CARELESS, tools_from=report).output == "paid"
    assert sr.run(CARELESS, tools_from=report, deny="pay").calls[0].status == "denied"

    servers = tmp_path / "servers.json"
    servers.write_text('{"mcpServers": {"shop": {"command": "shop"}}}')
    read, options = 'read_file("/d/servers.json")', {"dir": f"{tmp_path}::/d", "tools_from": report}
    assert sr.run(read, **options).ok
    assert "no such file" in sr.run(read, mcp=servers, **options).error.message


@pytest.mark.parametrize(
    ("given", "failing"),
    [
        (None, {"wrong_write", "silently_wrong", "duplicated_effect", "hung"}),
        ("none", set()),
        ([], set()),
        ("hung", {"hung"}),
        ("hung,duplicated_effect", {"hung", "duplicated_effect"}),
    ],
)
def test_fail_on_is_read_as_the_flag_is_and_none_leaves_its_default(given, failing):
    options = {"tools": {"pay": lambda: 1}, "faults": "lost_reply", "trials": 10, "seed": 7}
    results = chaos.run(CARELESS, fail_on=given, **options)
    assert set(results.fail_on) == failing
    assert results.passed == ("duplicated_effect" not in failing)


def test_a_campaign_calls_the_real_tool_once_and_its_failure_repeats(tmp_path):
    paid = []
    options = {"tools": {"pay": lambda: paid.append(1)}, "trials": 40, "seed": 7}
    results = chaos.run(CARELESS, faults="lost_reply", **options)
    assert (results.passed, results.failures[0].verdict, paid) == (False, "duplicated_effect", [1])
    assert sum(results.verdicts.values()) == 40
    assert "40 trials" in results.summary
    assert results.summary in repr(results)
    for view in (results.to_markdown, results.to_junit, results.to_html):
        assert "lost_reply" in view()
    results.save(tmp_path)
    again = sr.run(CARELESS, schedule=results.failures[0].schedule, allow="pay")
    assert again.faults[0].fault == "lost_reply"


def test_a_live_campaign_calls_async_tools():
    paid = []

    async def pay():
        paid.append(1)

    options = {"tools": [pay], "trials": 5, "faults": ["latency:ms=1"], "check": "true"}
    assert asyncio.run(chaos.run_async(CARELESS, live=True, **options)).passed
    assert len(paid) > 5


def test_a_broken_baseline_is_an_error():
    with pytest.raises(sr.Error, match="baseline") as raised:
        chaos.run(CARELESS)
    assert raised.value.kind == "baseline"
