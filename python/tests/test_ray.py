"""Two Ray nodes on loopback, whose workers are killed as they work.

The tools are defined inside functions, so that they travel to the workers by value.
"""

import importlib
import os
import signal
import threading
import time
from unittest import mock

import psutil
import pytest

import strategy_runtime as sr
from loopback_cluster import NODE, two_nodes
from strategy_runtime import chaos, scenario
from support import HELLO_WAT, LANGUAGES, SHOP, conformance

SCRIPT = '[tool("square", #{n: input}), random()]'


@pytest.fixture(scope="module")
def cluster():
    with two_nodes() as started:
        yield started


@pytest.fixture(scope="module")
def spread(cluster):
    return importlib.import_module("strategy_runtime.ray")


def square_that_kills_its_worker(folder, at):
    """A tool that notes each call in `folder`, and dies the first time that it is given `at`."""

    def square(n):
        with open(folder / "calls", "a") as calls:
            print(n, file=calls)
        if n == at and not (folder / "killed").exists():
            (folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return n * n

    return square


def calls_in(folder):
    return sorted(map(int, (folder / "calls").read_text().split()))


def test_both_nodes_work_and_listen_only_on_loopback(spread):
    def where():
        import ray

        time.sleep(0.5)
        return [ray.get_runtime_context().get_node_id(), os.getpid(), id(sr._runtime.shared())]

    remote = {"scheduling_strategy": "SPREAD"}
    reports = spread.map('tool("where")', range(8), tools=[where], remote=remote)
    nodes, workers, _ = map(set, zip(*(report.output for report in reports), strict=True))
    assert len(nodes) == 2
    assert len({tuple(report.output) for report in reports}) == len(workers), "a runtime a worker"
    sockets = [it for child in psutil.Process().children(True) for it in child.net_connections()]
    addresses = {end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_reads_survive_a_killed_worker_with_one_machines_results(spread, tmp_path):
    tools = {"square": sr.Tool(square_that_kills_its_worker(tmp_path, 57), effect="read")}
    store = sr.Store(tmp_path / "store")
    reports = spread.map(SCRIPT, iter(range(120)), tools=tools, seed=9, store=store, batch_size=10)
    assert calls_in(tmp_path).count(57) == 2
    local = [sr.run(SCRIPT, n, tools=tools, seed=9 + n) for n in range(120)]
    assert [it.output for it in reports] == [it.output for it in local]
    assert sorted(it.run_id for it in store.runs()) == sorted(it.run_id for it in reports)
    assert sr.replay(reports[57].journal).divergence is None


def test_a_write_is_never_repeated_and_its_loss_is_reported(spread, tmp_path):
    options = {"tools": [square_that_kills_its_worker(tmp_path, 5)], "store": tmp_path / "store"}
    reports = spread.map(SCRIPT, range(12), worker_store=tmp_path / "shared", **options)
    assert calls_in(tmp_path) == list(range(12))
    assert [(n, it.input) for n, it in enumerate(reports) if not it.ok] == [(5, 5)]
    assert (type(reports[5]), reports[5].outcome) == (spread.Lost, "interrupted")
    assert len(sr.Store(tmp_path / "store").runs()) == 11

    (lost,) = [it for it in sr.Store(tmp_path / "shared").runs() if it.outcome == "interrupted"]
    resumed = sr.resume(lost.journal, tools=options["tools"], on_unknown="retry")
    assert resumed.output[0] == 25


def test_a_write_is_retried_only_on_the_callers_word(spread, tmp_path):
    tools = [square_that_kills_its_worker(tmp_path, 1)]
    for grant in ({"tools": tools}, {"dispatch": print}, {"dir_rw": tmp_path}):
        with pytest.raises(ValueError, match="idempotent=True"):
            spread.map(SCRIPT, [1], remote={"max_retries": 2}, **grant)
    reports = spread.map(SCRIPT, range(3), tools=tools, idempotent=True)
    assert [report.output[0] for report in reports] == [0, 1, 4]


def test_work_is_retried_as_often_as_asked_and_no_more(spread, tmp_path):
    def square(n):
        with open(tmp_path / "calls", "a") as calls:
            print(n, file=calls)
        os.kill(os.getpid(), signal.SIGKILL)

    tools = [sr.Tool(square, effect="read")]
    (report,) = spread.map(SCRIPT, [7], tools=tools, remote={"max_retries": 1})
    assert (type(report), calls_in(tmp_path)) == (spread.Lost, [7, 7])


def test_work_that_ray_keeps_killing_for_memory_is_lost_in_the_end(spread, cluster):
    # This node's monitor finds the memory full, whatever its tasks use.
    starved = {"RAY_memory_usage_threshold": "0.0001", "RAY_min_memory_free_bytes": "-1"}
    with mock.patch.dict(os.environ, starved):
        node = cluster.add_node(**NODE | {"resources": NODE["resources"] | {"starved": 1}})
    try:
        tools = {"wait": sr.Tool(lambda: time.sleep(600), effect="read")}
        remote = {"resources": {"starved": 1}, "max_retries": 1}
        (report,) = spread.map('tool("wait")', [1], tools=tools, remote=remote, timeout=600)
    finally:
        cluster.remove_node(node)
    assert "OutOfMemoryError" in report.error.message


def test_modules_travel_and_mistakes_come_back_as_themselves(spread, tmp_path):
    reports = spread.map(HELLO_WAT, [None] * 3, store=tmp_path)
    assert [sr.replay(report.journal).output for report in reports] == ["hi"] * 3
    assert spread.map("1", []) == []
    with pytest.raises(sr.Error, match="not WebAssembly"):
        spread.map(b"hello", [1])
    with pytest.raises(TypeError, match="the input is not JSON"):
        spread.map("input", [1, {2}])


def test_a_batch_that_raises_midway_still_returns_its_journals(spread, tmp_path):
    with pytest.raises(TypeError, match="the input is not JSON"):
        spread.map("input", [1, 2, {3}], store=tmp_path, batch_size=3)
    assert len(list((tmp_path / "runs").iterdir())) == 2


def test_a_campaign_equals_one_machines(spread, tmp_path):
    script = 'for i in 0..3 { let r = try_tool("pay"); if "ok" in r { return r.ok } } throw "no"'
    lock = threading.Lock()  # It cannot be pickled, and need not be.
    options = {"tools": {"pay": lambda: {"held": lock.locked()}}, "trials": 150, "seed": 3}
    there = spread.chaos(script, store=tmp_path, **options)
    assert there.failures
    assert there.verdicts == chaos.run(script, **options).verdicts
    # Latencies follow the real baseline's, so only with that one are they the same too.
    assert there == chaos.run(script, tools_from=there.baseline.run_id, store=tmp_path, **options)


def test_cases_equal_one_machines_despite_a_killed_worker(spread, tmp_path):
    square = square_that_kills_its_worker(tmp_path, 8000)

    def solve(prompt):
        return square(int(prompt.split()[3])) * 0

    solver = sr.Tool(solve, effect="read")
    refund = scenario.Scenario(SHOP / "env.toml", "refund")
    cases = [{"order_id": n % 4 + 1} for n in range(16)]
    there = spread.run_cases(refund, cases, seed=5, solver=solver, store=tmp_path / "store")
    assert (tmp_path / "killed").exists()
    here = refund.run_cases(cases, seed=5, solver=solver)
    assert there.mean_reward == here.mean_reward == 0.25
    for field in ("case", "seed", "prompt", "answer", "reward", "fuel"):
        assert [it[field] for it in there.cases] == [it[field] for it in here.cases]
    kept = {run.run_id for run in sr.Store(tmp_path / "store").runs()}
    assert kept == {run for it in there.cases for run in (it.run_id, *it.solver_runs)}
    assert there.cases[0].journal.is_relative_to(tmp_path / "store")

    (tmp_path / "killed").unlink()
    writing = spread.run_cases(refund, cases[:4], solver=solve)
    assert [it.outcome for it in writing.cases] == ["ok", "ok", "interrupted", "ok"]


# Last, since it leaves the cluster with one node.
def test_reads_survive_the_loss_of_a_node(spread, cluster):
    def square(n):
        time.sleep(0.02)
        return n * n

    options = {"batch_size": 5, "remote": {"scheduling_strategy": "SPREAD"}}
    reports = spread.imap(SCRIPT, range(200), tools=[sr.Tool(square, effect="read")], **options)
    first = [next(reports) for _ in range(20)]
    cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
    assert [report.output[0] for report in [*first, *reports]] == [n * n for n in range(200)]


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_runs_on_workers_and_its_reports_replay_here(spread, language):
    reports = spread.map(conformance(language, "input"), range(3), language=language)
    assert [report.output for report in reports] == [0, 1, 2]
    assert f'"language":"{language}"'.encode() in reports[0].record.export()
    assert sr.replay(reports[2]).divergence is None
    options = {"language": language, "trials": 4, "seed": 1, "check": 'input["output"] == 1'}
    there, here = (run('tool("echo", 1)', **options) for run in (spread.chaos, chaos.run))
    assert there.verdicts == here.verdicts
