"""`Repl`: cells that go on from one another."""

import asyncio
import gc

import pytest

import strategy_runtime as sr


def test_cells_share_their_state_and_their_tools_and_each_may_add_options():
    paid = []
    with sr.Repl(tools={"pay": lambda cents: paid.append(cents) or cents}) as repl:
        assert repl.run("total = tool('pay', cents=input)", 40).cell == 1
        assert repl.run("total += 2; 1 / 0").outcome == "failed"
        assert repl.run("total = 0; tool('pay', cents=1)", max_calls=0).outcome == "call_limit"
        last = asyncio.run(repl.run_async("total"))
        assert (last.output, last.cell, paid) == (42, 4, [40])
        assert sr.replay(last).divergence is None
        repl.reset()
        assert "NameError" in repl.run("total").error.message


def test_a_suspended_cell_is_resumed_with_the_repls_own_options():
    repl = sr.Repl(language="javascript", tools={"pay": lambda cents: cents}, ask="pay")
    waiting = repl.run("const paid = await tool('pay', { cents: 5 })")
    assert waiting.outcome == "suspended"
    assert repl.resume(waiting, approver=lambda call: True).ok
    assert repl.run("paid").output == 5


def test_with_a_store_another_runtime_goes_on_by_name_and_repeats_no_call(tmp_path):
    paid = []
    options = {"store": tmp_path, "tools": {"pay": lambda: paid.append(1) or 7}}
    with sr.Repl("work", **options) as repl:
        repl.run("n = tool('pay')")
    again = sr.Repl("work", runtime=sr.Runtime(pool=0), **options)
    assert (again.run("n").output, paid) == (7, [1])


def test_a_repl_with_no_name_goes_with_its_object():
    repl = sr.Repl()
    name = repl.name
    repl.run("n = 1")
    assert sr.Repl(name).run("n").output == 1
    del repl
    gc.collect()
    assert sr.Repl(name).run("1").cell == 1


def test_mistakes_are_named():
    with pytest.raises(sr.Error, match="cannot name a REPL"):
        sr.Repl("../x")
    with pytest.raises(TypeError, match="did you mean 'timeout'"):
        sr.Repl(timeuot=1)
    with pytest.raises(sr.Error, match="cannot be Rhai"):
        sr.Repl(language="rhai").run("1")
