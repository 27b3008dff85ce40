//! Generated asyncio scripts, held to the same checks as the programs of [`tasks`](super::cases::tasks).

use strategy_runtime::Strategy;

use super::cases::Dice;
use super::cases::scripts::OnPanic;
use super::cases::tasks::{TOOLS, check_strategy};

/// Each call's arguments depend on the order of all the answers so far.
const PRELUDE: &str = r#"
import asyncio, contextlib
seen = []
gate = asyncio.Semaphore(2)
async def call(name):
    try:
        seen.append(await tools[name](n=len(seen), last=str(seen[-1:])[:40]))
    except ToolError as error:
        seen.append(error.kind)
async def blocking(name):
    with contextlib.suppress(ToolError):
        seen.append(tool(name, n=len(seen)))
async def chain(*steps):
    try:
        for step in steps:
            await step
    finally:
        for step in steps:
            step.close()
async def together(*steps):
    await asyncio.gather(*steps)
async def within(seconds, step):
    try:
        await asyncio.wait_for(step, seconds)
    except TimeoutError:
        seen.append("late")
async def race(*steps):
    _, losers = await asyncio.wait(map(asyncio.create_task, steps), return_when="FIRST_COMPLETED")
    for loser in losers:
        loser.cancel()
async def limited(name):
    async with gate:
        await call(name)
"#;

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let steps: Vec<_> = (0..3 + dice.up_to(2)).map(|_| step(dice, 2)).collect();
    let source = format!("{PRELUDE}await together({})\nseen", steps.join(", "));
    let _source = OnPanic(&source);
    check_strategy(dice, &Strategy::python(&source), ().into())
}

fn step(dice: &mut Dice<'_>, levels: usize) -> String {
    let several = |dice: &mut Dice<'_>| {
        (0..2 + dice.up_to(1)).map(|_| step(dice, levels - 1)).collect::<Vec<_>>().join(", ")
    };
    match dice.up_to(if levels == 0 { 5 } else { 13 }) {
        0..3 => format!("call({:?})", dice.pick(TOOLS)),
        3 => format!("limited({:?})", dice.pick(TOOLS)),
        4 => format!("blocking({:?})", dice.pick(TOOLS)),
        5 => format!("asyncio.sleep({})", dice.pick(&["0", "0.001"])),
        6 | 7 => format!("chain({})", several(dice)),
        8 | 9 => format!("together({})", several(dice)),
        10 | 11 => format!("race(call('shop.late'), {})", several(dice)),
        12 => "within(0.001, call('shop.late'))".into(),
        _ => format!("within({}, {})", dice.pick(&["0.001", "0.02"]), step(dice, levels - 1)),
    }
}
