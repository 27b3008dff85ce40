//! Generated components: each ends within its limits, touches only its grants, and replays.

use strategy_runtime::Outcome;

use super::cases::imports::IMPORTS;
use super::cases::scripts::OnPanic;
use super::cases::world::{Disk, assert_sound, policy};
use super::cases::{Dice, modules, wait};
use crate::components::probe::{self, PROBE};
use crate::components::wat;
use crate::support::runtime;

const REQUEST: &str = r#"{"tool":"shop.put","args":1}"#;

/// `AT` is a pointer, `SIZE` a length, `OUT` a stream and `WAIT` a pollable. A few of each are wild.
const STEPS: [&str; 14] = [
    "(call $dispatch (i32.const 0) (i32.const 28) (i32.const 1024))",
    "(call $dispatch AT SIZE AT)",
    "(call $write OUT AT SIZE AT)",
    "(call $write_zeroes OUT (i64.extend_i32_u SIZE) AT)",
    "(call $drop_output OUT)",
    "(call $block WAIT)",
    "(call $print_digit (call $ready WAIT))",
    "(call $drop_pollable WAIT)",
    "(i32.store (i32.const 64) WAIT) (i32.store (i32.const 68) WAIT)
     (call $poll (i32.const 64) (i32.const 2) (i32.const 72))
     (call $print_digit (i32.load (i32.const 76)))",
    "(i64.store AT (call $now)) (call $print (i32.const 96) (i32.const 40))",
    "(call $random (i64.extend_i32_u SIZE) AT) (call $print (i32.const 32768) (i32.const 4))",
    "(drop (memory.grow (i32.mul SIZE SIZE)))",
    "(call $print AT SIZE)",
    "(call $output (i32.const 26) (i32.const 1))",
];

fn step(dice: &mut Dice<'_>) -> String {
    let mut step = dice.pick(&STEPS).to_owned();
    let timers = ["(call $timer (i64.const 0))", "(call $timer (i64.const 300000))"];
    for (word, tame) in [
        ("AT", ["(i32.const 96)", "(i32.const 128)"]),
        ("SIZE", ["(i32.const 0)", "(i32.const 9)"]),
        ("WAIT", [dice.pick(&timers), "(call $subscribe OUT)"]),
        ("OUT", ["(call $stdout)"; 2]),
    ] {
        while step.contains(word) {
            let wild = format!("(i32.const {})", dice.pick(&[1, 2, 3, 65535, 65536, -1]));
            step = step.replacen(word, if dice.one_in(20) { &wild } else { dice.pick(&tame) }, 1);
        }
    }
    step
}

/// Components within components, whose modules have memories and tables.
fn parts(dice: &mut Dice<'_>, depth: usize) -> String {
    let module =
        format!("(core module $m (memory {}) (table {} funcref))", dice.up_to(3), dice.up_to(9));
    let mut text = [module, "(core instance (instantiate $m))".repeat(dice.up_to(2))].concat();
    if depth > 0 {
        let instances = "(instance (instantiate $c))".repeat(dice.up_to(2));
        text.push_str(&format!("(component $c {}) {instances}", parts(dice, depth - 1)));
    }
    text
}

pub fn check_calls(dice: &mut Dice<'_>) -> &'static str {
    let (depth, steps) = (dice.up_to(2), dice.several(10, step).join("\n"));
    let text = wat(REQUEST, &parts(dice, depth), &steps);
    let _steps = OnPanic(&steps);
    modules::check(wat::parse_str(text).unwrap(), dice)
}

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
