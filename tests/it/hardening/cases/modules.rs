//! Generated modules under tight limits: each ends within them, and the same way every time.

use std::sync::LazyLock;

use strategy_runtime::{ErrorKind, Outcome, Runtime, Strategy};

use super::Dice;
use super::world::{Disk, Shop, assert_sound, policy, wait};
use crate::support::builder;

/// `module` is what `fuzz/smith` made: valid, with a `_start`, and importing only what exists.
pub fn check(mut module: Vec<u8>, dice: &mut Dice<'_>) -> &'static str {
    // Each module is seen once, and would only fill the cache.
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| builder().cache(None).pool(4).build().unwrap());
    let garbled = dice.one_in(8);
    if garbled {
        dice.garble(&mut module, &["\0", "\x7F", "\x0B"]);
    }
    let (shop, disk) = (Shop::default(), Disk::new());
    let policy = disk.grant(policy(&[
        ("fuel", dice.pick(&["1M", "10k", "100"])),
        ("memory", dice.pick(&["4MiB", "4MiB", "256KiB"])),
        ("max_calls", "20"),
        ("max_disk", "4KiB"),
        ("max_journal", "64KiB"),
        ("timeout", "1s"),
    ]));
    let run = RUNTIME.run(&Strategy::wasm(module)).tools(shop.tools()).policy(policy).seed(1);
    let report = match wait(run) {
        Ok(report) => report,
        Err(error) => {
            assert!(garbled && error.kind() == ErrorKind::Invalid, "{error}");
            return "refused";
        }
    };
    assert_sound(&RUNTIME, &report);
    disk.assert_not_leaked(&report);
    assert!(disk.written().values().all(|content| content.len() <= 4096 + 5));
    assert!(shop.writes().len() <= report.calls.len());
    match report.outcome {
        _ if report.usage.fuel == 0 => "never started",
        Outcome::Ok => "finished",
        Outcome::Failed => "failed",
        _ => "stopped",
    }
}
