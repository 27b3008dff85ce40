"""Scenarios."""

import asyncio

import pytest

import strategy_runtime as sr
from strategy_runtime import scenario
from support import SHOP


@pytest.fixture
def refund():
    return scenario.load(SHOP / "env.toml")["refund"]


def test_a_scenario_asks_and_grades_the_answer(refund):
    asked = refund.run({"order_id": 1})
    assert (asked.outcome, asked.reward) == ("suspended", None)
    assert "5000 cents" in asked.prompt
    assert [refund.resume(asked, answer).reward for answer in ("4500", "1")] == [1, 0]
    assert refund.run({"order_id": 3}, answer=0).reward == 1
    with pytest.raises(sr.Error, match="order_id"):
        refund.run({"order_id": 9})


def test_a_resume_keeps_the_scenarios_restrictions_unless_it_replaces_them(refund):
    for replace in (False, True):
        asked = refund.run({"order_id": 1}, deny=["report.event"])
        graded = refund.resume(asked, "4500", replace_policy=replace)
        warnings = [warning.message for warning in graded.record.report().warnings]
        assert any("keeps its earlier restrictions" in text for text in warnings) != replace


def test_a_function_or_a_strategy_solves_cases(refund):
    async def solve(prompt):
        return 4500 if "5000" in prompt else -1

    cases = [{"order_id": 1}, {"order_id": 2}]
    results = asyncio.run(refund.run_cases_async(cases, solver=solve))
    assert ([case.reward for case in results.cases], results.mean_reward) == ([1, 0], 0.5)
    assert sr.replay(results.cases[0].record).divergence is None
    assert refund.run_cases(SHOP / "cases.jsonl", solver=SHOP / "solver.rhai").graded > 1


def test_a_solver_has_none_of_the_scenarios_tools(refund):
    options = {"solver": 'tool("key")', "tools": {"key": lambda: 4500}}
    assert refund.run({"order_id": 1}, **options).reward is None
    assert refund.run({"order_id": 1}, solver_options={"tools": options["tools"]}, **options).reward


def test_a_solver_cannot_read_the_file_of_cases(refund, tmp_path):
    for name in ("cases.jsonl", "notes.jsonl"):
        (tmp_path / name).write_text('{"order_id": 3}\n')

    def reward(name):
        options = {"solver": f'read_file("/d/{name}"); 0', "solver_options": grant}
        return refund.run_cases(tmp_path / "cases.jsonl", **options).mean_reward

    grant = {"dir": f"{tmp_path}::/d"}
    assert (reward("notes.jsonl"), reward("cases.jsonl")) == (1, None)
