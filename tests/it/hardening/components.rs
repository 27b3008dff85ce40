//! The generated components that need another program: wasm-smith, or the probe of file calls.

use strategy_runtime::Outcome;

use super::cases::imports::IMPORTS;
use super::cases::world::{Disk, assert_sound, policy};
use super::cases::{Dice, wait};
use crate::components::probe::{self, PROBE};
use crate::support::runtime;

/// A component that runs a module of wasm-smith's, each of whose imports returns zero.
pub fn around(module: &[u8]) -> Vec<u8> {
    let stubs: String = (IMPORTS.iter())
        .map(|import| {
            let kind = |wide| if wide { "i64" } else { "i32" };
            let parameters = import.widths().into_iter().map(kind).collect::<Vec<_>>().join(" ");
            let result = match import.has_result().then(|| kind(import.has_wide_result())) {
                Some(kind) => format!("(result {kind}) ({kind}.const 0)"),
                None => String::new(),
            };
            format!(r#"(func (export "{}") (param {parameters}) {result})"#, import.name)
        })
        .collect();
    let text = format!(
        r#"(component (core module) (core module $stubs {stubs})
          (core module $main (import "" "_start" (func $start))
            (func (export "run") (result i32) (call $start) (i32.const 0)))
          (core instance $stubs (instantiate $stubs))
          (core instance $made (instantiate 0
            (with "wasi_snapshot_preview1" (instance $stubs)) (with "strategy_v1" (instance $stubs))))
          (core instance $main (instantiate $main (with "" (instance $made))))
          (func $run (result (result)) (canon lift (core func $main "run")))
          (instance $command (export "run" (func $run)))
          (export "wasi:cli/run@0.2.0" (instance $command)))"#
    );
    // The first section holds the empty module, which `module` replaces.
    let mut component = wasm_encoder::Component::new();
    component.section(&wasm_encoder::RawSection { id: 1, data: module });
    [component.as_slice(), &wat::parse_str(text).unwrap()[8 + 2 + 8..]].concat()
}

pub fn check_files(dice: &mut Dice<'_>) -> &'static str {
    let long = "x".repeat(5000);
    let paths = [
        "note",
        "note",
        "new",
        "new",
        "sub",
        "sub/",
        "sub/new",
        "out",
        ".",
        "..",
        "",
        "../secret",
        "/secret",
        "sub/../../ro/note",
        "a\0b",
        &long,
    ];
    let (disk, calls) = (Disk::new(), probe::calls(dice, 30, &paths));
    let policy = disk.grant(policy(&[("max_disk", dice.pick(&["1MiB", "4"]))]));
    let report = wait(runtime().run(&PROBE).args(calls).policy(policy)).unwrap();
    assert_sound(runtime(), &report);
    disk.assert_not_leaked(&report);
    disk.written();
    assert!(matches!(report.outcome, Outcome::Ok | Outcome::DiskLimit), "{:?}", report.error);
    if report.outcome == Outcome::Ok { "finished" } else { "stopped" }
}
