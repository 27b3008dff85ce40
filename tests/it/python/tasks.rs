//! asyncio over started calls. The board's tools wait for each other, so these would hang if calls
//! did not overlap.

use strategy_runtime::CallStatus::{Ok, Unknown};
use strategy_runtime::{Outcome, Report};

use super::{expect_output, expect_outputs, failure, lines_and_messages, python};
use crate::concurrent::{Board, statuses};
use crate::support::lines;

async fn on_board(script: &str, expected: &str) -> (Report, Vec<String>) {
    let board = Board::new();
    let run = python(&format!("import asyncio\n{script}")).tools(board.tools());
    (expect_output(run, expected).await, board.notes())
}

#[tokio::test]
async fn a_task_goes_on_as_soon_as_its_own_call_is_answered() {
    let script = "
async def chain():
    return [await tools.t.read('b'), await tool('t.read', 'c')]
async def main():
    return await asyncio.gather(tools.t.read(['a', 'c']), chain())
asyncio.run(main())";
    let (report, _) = on_board(script, r#"["a", ["b", "c"]]"#).await;
    assert_eq!(report.warnings, []);
}

#[tokio::test]
async fn as_completed_gives_answers_in_the_order_in_which_they_came() {
    let script = "
order = []
for answer in asyncio.as_completed([tools.t.read(['slow', 'go']), tools.t.read('quick')]):
    order.append(await answer)
    tool('t.read', 'go')
order";
    on_board(script, r#"["quick", "slow"]"#).await;
}

#[tokio::test]
async fn a_semaphore_holds_back_calls_that_were_written_before_it() {
    let script = "
limit = asyncio.Semaphore(2)
async def limited(call):
    async with limit:
        return await call
calls = [tools.t.read(str(n)) for n in range(6)]
len(await asyncio.gather(*map(limited, calls)))";
    let (report, _) = on_board(script, "6").await;
    let (mut out, mut most) = (0, 0);
    for line in lines(&report) {
        out += i32::from(line["type"] == "call_start") - i32::from(line["type"] == "call_wait");
        most = most.max(out);
    }
    assert_eq!(most, 2);
}

#[tokio::test]
async fn a_timeout_a_cancel_and_a_failed_group_each_cancel_the_call_at_its_tool() {
    for script in [
        "
try:
    await asyncio.wait_for(tools.t.write(['a', 'never']), 0.01)
except TimeoutError:
    await tools.t.read(['b', 'a dropped'])",
        "
task = asyncio.create_task(tools.t.write(['a', 'never']))
answer = await tools.t.read(['b', 'a'])
task.cancel()
answer",
        "
async def fails():
    raise ValueError(await tools.t.read(['b', 'a']))
try:
    async with asyncio.TaskGroup() as group:
        group.create_task(tools.t.write(['a', 'never']))
        group.create_task(fails())
except* ValueError as errors:
    answer = str(errors.exceptions[0])
answer",
    ] {
        let (report, notes) = on_board(script, r#""b""#).await;
        let write = report.calls.iter().find(|call| &*call.tool == "t.write").unwrap();
        assert_eq!((write.status, report.warnings.len()), (Unknown, 0), "{script}");
        assert!(notes.contains(&"a dropped".into()), "{script}");
    }
}

#[tokio::test]
async fn neither_timers_nor_answers_starve_while_the_loop_is_busy() {
    expect_outputs(&[
        (
            "import asyncio
task = asyncio.create_task(tools.echo(1))
while not task.done():
    await asyncio.sleep(0)
task.result()",
            "1",
        ),
        (
            "import asyncio, time
try:
    async with asyncio.timeout(0.01):
        while True:
            await tools.echo(1)
except TimeoutError:
    'stopped'",
            r#""stopped""#,
        ),
    ])
    .await;
}

#[tokio::test]
async fn what_is_never_awaited_is_reported_with_its_line() {
    let script = "import asyncio
tools.t.write('dropped')
kept = tools.t.pay('kept')
async def fails():
    raise ValueError('boom')
fails()
failed = asyncio.create_task(fails())
asyncio.create_task(asyncio.sleep(3600))
await asyncio.sleep(0)";
    let report = expect_output(python(script).tools(Board::new().tools()), "null").await;
    assert_eq!(report.calls, []);
    assert_eq!(
        lines_and_messages(&report.warnings),
        [
            (2, "the call to `t.write` was never awaited, so it was never made"),
            (3, "the call to `t.pay` was never awaited, so it was never made"),
            (5, "a task failed, and nothing awaited it: ValueError: boom"),
            (6, "`fails(…)` was never awaited, so it never ran"),
            (8, "the task `sleep` was not awaited to its end, so it was stopped"),
        ]
    );
}

#[tokio::test]
async fn a_call_that_is_out_when_the_script_ends_is_left_to_end() {
    let start = "import asyncio\nasyncio.create_task(tools.t.write('a'))\nawait asyncio.sleep(0)\n";
    for (end, outcome) in [("1", Outcome::Ok), ("1 / 0", Outcome::Failed)] {
        let report = python(&format!("{start}{end}")).tools(Board::new().tools()).await.unwrap();
        assert_eq!((report.outcome, statuses(&report)), (outcome, vec![Ok]));
        let names_the_task = report.warnings.iter().any(|it| it.line == Some(2));
        assert_eq!(names_the_task, outcome == Outcome::Ok, "{:?}", report.warnings);
    }
}

#[tokio::test]
async fn work_that_an_error_cuts_short_is_reported_only_if_the_script_goes_on() {
    let start = "import asyncio
async def later(call):
    await asyncio.sleep(3600)
    await call
async def main():
    await asyncio.gather(tools.no.such(), later(tools.echo(1)))
";
    for end in [
        "await main()",
        "asyncio.run(main())",
        "asyncio.new_event_loop().run_until_complete(main())",
        "calls = [tools.no.such(), tools.echo(1)]\nfor call in calls:\n    await call",
    ] {
        let report = python(&format!("{start}{end}")).await.unwrap();
        assert!(report.error.unwrap().message.contains("no.such"), "{end}");
        assert_eq!(report.warnings, [], "{end}");
    }
    let caught = format!("{start}try:\n    asyncio.run(main())\nexcept ToolError:\n    pass");
    let warnings = expect_output(python(&caught), "null").await.warnings;
    assert!(warnings[0].message.contains("`later` was not awaited to its end"), "{warnings:?}");
}

#[tokio::test]
async fn a_deadlock_is_an_error_at_the_line_that_waits() {
    let error = failure(python("import asyncio\n\nawait asyncio.Event().wait()")).await;
    assert!(error.message.contains("every task is waiting") && error.line == Some(3), "{error:?}");
}
