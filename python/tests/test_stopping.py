"""Deadlines, Ctrl-C, cancellation, threads and the interpreter's own end."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import strategy_runtime as sr
from support import ENDLESS, PATIENCE, eventually, finish, given_time, python


def run_in_a_loop(*args, **options):
    return asyncio.run(sr.run_async(*args, **options))


@pytest.mark.parametrize("run", [sr.run, run_in_a_loop])
def test_a_blocking_tool_cannot_hold_up_the_deadline(run):
    release, returned = threading.Event(), []
    tools = {"quick": lambda: 1, "stuck": lambda: returned.append(release.wait(PATIENCE))}

    def get_stuck(seconds):
        report = run('tool("quick"); tool("stuck")', tools=tools, timeout=seconds)
        return report if [call.status for call in report.calls] == ["ok", "unknown"] else None

    assert (given_time(get_stuck).outcome, returned) == ("timeout", [])
    release.set()


def test_a_call_timeout_cancels_an_async_tool_and_the_run_goes_on():
    def time_out(seconds):
        started, cancelled = threading.Event(), threading.Event()

        async def slow():
            started.set()
            try:
                await asyncio.sleep(2 * PATIENCE)
            finally:
                cancelled.set()

        def after():
            return cancelled.wait(PATIENCE) if started.is_set() else None

        tools = {"slow": slow, "after": after}
        script = '[try_tool("slow").error.kind, tool("after")]'
        report = sr.run(script, tools=tools, rules={"slow": {"timeout": seconds}}, **ENDLESS)
        return None if report.output == ["timeout", None] else report

    assert given_time(time_out).output == ["timeout", True]


def test_two_threads_run_two_guests_while_python_goes_on(tmp_path):
    cancel, store = sr.Cancel(), sr.Store(tmp_path)
    options = {"store": store, "cancel": cancel, **ENDLESS}

    def calls():
        return [call.status for it in store.runs() for call in store.find(it.run_id).report().calls]

    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(sr.run, 'tool("echo"); loop {}', **options) for _ in range(2)]
        try:
            assert eventually(lambda: calls() == ["ok", "ok"])
            # With the GIL held by either guest, this thread would get no further.
            assert sr.run("let n = 0; while n < 100000 { n += 1 } n").output == 100_000
            assert not any(run.done() for run in runs)
        finally:
            cancel.cancel()
    assert [run.result().outcome for run in runs] == ["cancelled"] * 2


def test_many_threads_get_their_own_answers():
    tools = sr.Tools({"add": lambda a, b: a + b})
    script = 'let n = 0; for i in 0..20 { n = tool("add", #{a: n, b: input}) } n'
    with ThreadPoolExecutor(8) as pool:
        outputs = pool.map(lambda n: sr.run(script, n, tools=tools).output, range(200))
    assert list(outputs) == [20 * n for n in range(200)]


def test_cancelling_the_task_stops_the_run_and_its_async_tools(tmp_path):
    async def main():
        started, cleaned = asyncio.Event(), asyncio.Event()

        async def wait():
            started.set()
            try:
                await asyncio.sleep(2 * PATIENCE)
            finally:
                cleaned.set()

        run = sr.run_async('tool("wait")', tools=[wait], store=tmp_path, **ENDLESS)
        task = asyncio.create_task(run)
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await asyncio.wait_for(cleaned.wait(), PATIENCE)

    asyncio.run(main())
    report = sr.Store(tmp_path).find("last").report()
    assert (report.outcome, report.calls[0].status) == ("cancelled", "unknown")


@pytest.mark.parametrize("script", ['tool("say"); loop {}', 'tool("block")', 'tool("wait")'])
@pytest.mark.parametrize("form", ["sr.run({})", "asyncio.run(sr.run_async({}))"])
def test_ctrl_c_stops_a_run(tmp_path, script, form):
    arguments = f"{script!r}, tools=[say, block, wait], store={str(tmp_path)!r}, **{ENDLESS}"
    child = python(f"""
        import asyncio, signal, threading, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        left = threading.Event()
        def say(): print("started", flush=True)
        def block(): say(); time.sleep(600)
        async def wait():
            try: say(); await asyncio.sleep(600)
            finally: left.set()
        try:
            {form.format(arguments)}
        except KeyboardInterrupt:
            print("interrupted", {"wait" not in script} or left.wait(30), sr.run("1 + 1").output)
    """)
    assert child.stdout.readline() == "started\n"
    child.send_signal(signal.SIGINT)
    assert finish(child) == (0, "interrupted True 2\n", "")
    assert sr.Store(tmp_path).find("last").report().outcome == "cancelled"


def test_the_interpreter_exits_cleanly_while_a_tool_still_spins():
    child = python("""
        def spin():
            while True: pass
        print(sr.run('tool("spin")', tools=[spin], timeout=0.5).outcome)
    """)
    assert finish(child) == (0, "timeout\n", "")


def test_a_forked_child_can_run():
    child = python("""
        import multiprocessing
        async def one(): return 1
        def work(n):
            return sr.run('sleep(0.01); tool("one") + input', n, tools=[one]).output
        work(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, [1, 2]), work(3))
    """)
    assert finish(child)[:2] == (0, "[2, 3] 4\n")


@pytest.mark.parametrize("outer", [sr.run, run_in_a_loop])
def test_a_plain_run_inside_an_async_tool_is_refused_with_the_ways_that_work(outer):
    async def one():
        return 1

    script, options = 'tool("one")', {"tools": [one]}

    async def plain():
        return sr.run(script, **options).output

    async def awaited():
        return (await sr.run_async(script, **options)).output

    async def threaded():
        return (await asyncio.to_thread(sr.run, script, **options)).output

    def blocking():
        return sr.run(script, **options).output

    calls = '[try_tool("plain"), tool("awaited"), tool("threaded"), tool("blocking")]'
    refused, *outputs = outer(calls, tools=[plain, awaited, threaded, blocking]).output
    assert "run_async" in refused["error"]["message"]
    assert outputs == [1, 1, 1]


def test_a_tool_whose_task_is_cancelled_before_it_starts_may_have_applied():
    effects = []

    def pay():
        effects.append("paid")
        return asyncio.sleep(0)

    def cancelled_at_once(loop, coroutine, **options):
        loop.set_task_factory(None)
        task = asyncio.Task(coroutine, loop=loop, **options)
        task.cancel()
        return task

    async def main():
        asyncio.get_running_loop().set_task_factory(cancelled_at_once)
        return await sr.run_async('try_tool("pay").error', tools=[pay])

    report = asyncio.run(main())
    assert (effects, report.output["message"]) == (["paid"], "the tool was cancelled")
    assert (report.output["maybe_applied"], report.calls[0].status) == (True, "failed")
