"""Journals and stores: replay, resume and approvals."""

import asyncio
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import strategy_runtime as sr
from support import COMMAND, HELLO_WAT, PATIENCE

PAY = 'tool("log"); try_tool("pay", #{cents: 5})'


@pytest.fixture
def done():
    return []


@pytest.fixture
def tools(done):
    return {"log": lambda: done.append("log"), "pay": lambda cents: done.append(cents)}


def test_a_runs_page_is_the_commands(tmp_path):
    report = sr.run('"<script>"', store=tmp_path)
    shown = subprocess.run([COMMAND, "show", report.journal, "--html", "-"], capture_output=True)
    assert report.to_html() == report.record.to_html() == shown.stdout.decode()
    assert "&lt;script&gt;" in sr.run('"<script>"').to_html()


def test_a_journal_stays_in_memory_unless_there_is_a_store(tmp_path, monkeypatch):
    monkeypatch.setenv("STRATEGY_HOME", str(tmp_path / "home"))
    assert sr.run("1").journal is None
    assert not Path(os.environ["STRATEGY_HOME"]).exists()
    reports = [sr.run("1", store=tmp_path), sr.Runtime(store=tmp_path, pool=0).run("2")]
    assert [run.run_id for run in sr.Store(tmp_path).runs()] == [it.run_id for it in reports[::-1]]
    assert sr.Journal(reports[0].journal).verify().ended


def test_a_replay_calls_nothing_and_finds_a_change(tools, done):
    report = sr.run(PAY, tools=tools)
    again = sr.replay(report)
    assert (again.divergence, again.output, done) == (None, report.output, ["log", 5])
    changed = asyncio.run(sr.replay_async(report, strategy=PAY.replace("5", "6")))
    assert changed.divergence.replayed != changed.divergence.recorded
    assert [call.args for call in report.record.calls()] == [{}, {"cents": 5}]


@pytest.mark.parametrize("strategy", ["random()", HELLO_WAT], ids=["rhai", "wasm"])
def test_reports_survive_pickling_keeping_and_export(tmp_path, strategy):
    report = sr.run(strategy)
    copy = pickle.loads(pickle.dumps(report))
    assert (copy, copy.outcome, copy.output) == (report, "ok", report.output)
    kept = sr.Store(tmp_path / "store").keep(copy)
    (tmp_path / "run.jsonl").write_bytes(report.record.export())
    for run in (copy, kept.path, tmp_path / "run.jsonl"):
        again = sr.replay(run)
        assert (again.divergence, again.output) == (None, report.output)


def test_an_edited_journal_is_refused(tmp_path):
    path = sr.run('tool("echo", "true")', store=tmp_path).journal
    path.write_text(path.read_text().replace('"ok":"true"', '"ok":"fake"'))
    with pytest.raises(sr.Error, match="damaged") as raised:
        sr.replay("last", store=tmp_path)
    assert raised.value.kind == "damaged"


@pytest.mark.parametrize(
    ("answer", "status"),
    [(True, "ok"), (False, "denied"), ("too dear", "denied"), (None, "pending"), (1, "pending")],
)
def test_only_true_approves(tools, done, answer, status):
    asked = []

    def plain(waiting):
        asked.append((waiting.tool, waiting.args))
        return answer

    async def asynchronous(waiting):
        return plain(waiting)

    for approver in (plain, asynchronous):
        assert sr.run(PAY, tools=tools, ask="pay", approver=approver).calls[1].status == status
    assert asked == [("pay", {"cents": 5})] * 2
    assert (5 in done) == (answer is True)


def test_an_approver_that_raises_approves_nothing(tools, done, caplog):
    report = sr.run(PAY, tools=tools, ask="pay", approver=lambda waiting: 1 / 0)
    assert (report.outcome, done) == ("suspended", ["log"])
    assert "ZeroDivisionError" in caplog.text


def test_a_suspended_run_is_decided_and_resumed_without_repeats(tmp_path, tools, done):
    report = sr.run(PAY, tools=tools, ask="pay", store=tmp_path)
    sr.Store(tmp_path).decide(report, report.waiting[0], True)
    resumed = sr.resume(report.run_id, tools=tools, ask="pay", store=tmp_path)
    assert (report.outcome, resumed.outcome, done) == ("suspended", "ok", ["log", 5])


def test_a_tool_can_suspend_its_run():
    def later():
        raise sr.Suspend

    report = sr.run('tool("f")', tools={"f": later})
    assert (report.outcome, report.waiting[0].reason) == ("suspended", "answer")
    assert asyncio.run(sr.resume_async(report, tools={"f": lambda: 3})).output == 3


def test_an_unanswered_write_is_sent_again_only_when_asked(tools, done):
    cancel, release = sr.Cancel(), threading.Event()
    stuck = {"pay": lambda cents: cancel.cancel() or release.wait(PATIENCE)}
    report = sr.run(PAY, tools=tools | stuck, cancel=cancel)
    release.set()
    assert (sr.resume(report, tools=tools).outcome, done) == ("suspended", ["log"])
    assert (sr.resume(report, tools=tools, on_unknown="retry").outcome, done) == ("ok", ["log", 5])


def test_plan_mode_and_dry_runs_make_no_write(tools, done):
    tools["log"] = sr.Tool(tools["log"], effect="read")
    assert sr.run(PAY, tools=tools, mode="plan").output["error"]["kind"] == "denied"
    assert sr.run(PAY, tools=tools, dry_run=True).output == {"ok": None}
    assert done == ["log"]


def test_a_resume_keeps_the_runs_restrictions_until_they_are_replaced(tools, done):
    report = sr.resume(sr.run(PAY, tools=tools, ask="pay"), tools=tools)
    assert (report.outcome, done) == ("suspended", ["log"])
    assert "replace_policy=True" in report.warnings[0].help
    assert (sr.resume(report, tools=tools, replace_policy=True).outcome, done) == ("ok", ["log", 5])


def test_fifty_runs_go_on_at_once_under_a_cap_on_memory():
    program = """
import asyncio, resource
resource.setrlimit(resource.RLIMIT_DATA, (4_000_000_000, 4_000_000_000))
import strategy_runtime as sr

async def main():
    barrier = asyncio.Barrier(50)
    async def meet(n: int) -> int:
        await barrier.wait()
        return n
    script = 'tool("meet", #{ n: input })'
    runs = (sr.run_async(script, n, tools={"meet": meet}, timeout="2m") for n in range(50))
    print([report.output for report in await asyncio.gather(*runs)])

asyncio.run(main())
"""
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )
    assert ran.stdout.strip() == str(list(range(50))), ran.stderr
