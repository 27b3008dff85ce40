"""Missions."""

import asyncio

import pytest

import strategy_runtime as sr
from strategy_runtime import mission

SPEC = """
objective = "Bring p95 under 250 ms"
script = 'tool("resize", #{size: input.attempt})'
criteria = [{ id = "fast", kind = "metric_threshold", metric = "p95", op = "<", target = 250 }]
"""
TOOLS = {"resize": lambda size: {"metrics": {"p95": 600 / size}}}


def test_a_mission_runs_until_its_criteria_are_met(tmp_path):
    (tmp_path / "goal.toml").write_text(SPEC)
    status = mission.run(tmp_path / "goal.toml", tools=TOOLS, store=tmp_path / "store")
    assert (status.status, len(status.attempts)) == ("completed", 3)
    assert "p95" in status.to_markdown()
    assert "p95" in status.to_html()
    assert [it.mission_id for it in mission.history(store=tmp_path / "store")] == [
        status.mission_id
    ]


def test_a_files_name_is_not_taken_for_toml():
    with pytest.raises(TypeError, match=r"pass Path\('goal.toml'\)"):
        mission.run("goal.toml")


def test_a_suspended_mission_is_resumed(tmp_path):
    options = {"tools": TOOLS, "ask": "resize", "store": tmp_path}
    assert asyncio.run(mission.run_async(SPEC, **options)).waiting[0].tool == "resize"
    assert mission.status("last", store=tmp_path).status == "suspended"
    assert mission.resume("last", approver=lambda waiting: True, **options).status == "completed"


def test_a_mission_is_aborted_for_good(tmp_path):
    mission.run(SPEC, tools=TOOLS, ask="resize", store=tmp_path)
    assert mission.pause("last", store=tmp_path).status == "suspended"
    assert mission.abort("last", store=tmp_path).reason == "aborted"
    with pytest.raises(sr.Error, match="already finished"):
        mission.resume("last", tools=TOOLS, store=tmp_path)
