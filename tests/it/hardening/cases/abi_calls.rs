//! Any imports, in any order, with any arguments: no call succeeds with a pointer that leaves the
//! guest's memory, nothing outside the grants is touched, and a replay leaves the same memory.

use std::sync::LazyLock;

use strategy_runtime::{Outcome, Strategy};

use super::Dice;
use super::imports::{IMPORTS, Import, Parameter};
use super::relay::RECEIVE;
use super::world::{Disk, Shop, assert_sound, policy, wait};
use crate::support::runtime;

const MEMORY: u64 = 4 << 16;
/// A call is 11 words: its import, whether it must not succeed, and its arguments.
const CALL_BYTES: usize = 88;
/// The guest's exit status when a call succeeds that must not.
const ESCAPED: u32 = 0xE5CA9E;

const PATHS: &[&str] = &[
    "note",
    "new",
    "sub",
    "sub/new",
    ".",
    "out",
    "..",
    "../secret",
    "sub/../..",
    "/",
    "note/",
    "",
    "a\0b",
    "new/out",
    "../ro/note",
];
const MESSAGES: &[&str] =
    &[r#"{"tool":"shop.put"}"#, r#"[{"tool":"vault.open"},{"tool":"echo"}]"#, "1", "{"];
const EDGES: &[u64] = &[MEMORY - 1, MEMORY, MEMORY - 4, MEMORY + 1, 1 << 31, (1 << 32) - 1];
const WIDE: &[u64] = &[0, 0x42, 2, 5, 1 << 16, 1 << 32, i64::MAX as u64, 1 << 63, u64::MAX];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let mut program = Program::default();
    // Descriptor 5 is a file, so that the calls on one have something to work on.
    let (name, length) = program.place(b"note");
    program.push(index_of("path_open"), false, &[3, 0, name, length, 0, 0x42, 0, 0, 0x8000]);
    for _ in 0..dice.up_to(24) {
        program.add_call(dice);
    }
    let (shop, disk) = (Shop::default(), Disk::new());
    // A subscription that a call has overwritten can ask for a sleep of years.
    let policy = disk.grant(policy(&[("max_disk", "64KiB"), ("timeout", "500ms")]));
    let run = runtime().run(&DRIVER).input(hex::encode(program.bytes()).into());
    let report = wait(run.tools(shop.tools()).policy(policy).seed(1)).unwrap();

    assert_ne!(report.exit_code, Some(ESCAPED), "{:x?}", program.shown);
    assert_sound(runtime(), &report);
    disk.assert_not_leaked(&report);
    assert!(disk.written().values().all(|content| content.len() <= (64 << 10) + 5));
    assert!(shop.writes().len() <= report.calls.len());
    match report.error {
        Some(error) if error.message.contains("outside its memory") => "wild pointer",
        _ if report.outcome == Outcome::Ok => "finished",
        _ => "stopped",
    }
}

#[derive(Default)]
struct Program {
    calls: Vec<u8>,
    /// What the guest's memory starts with.
    data: Vec<u8>,
    shown: Vec<(&'static str, Vec<u64>)>,
}

impl Program {
    fn add_call(&mut self, dice: &mut Dice<'_>) {
        let index = dice.up_to(IMPORTS.len() - 1);
        let (mut arguments, mut wild) = (Vec::new(), false);
        for &parameter in IMPORTS[index].parameters {
            let mut values = self.draw(dice, parameter);
            if dice.one_in(24) {
                let anything = dice.any::<u32>().into();
                let which = dice.up_to(values.len() - 1);
                values[which] = if dice.one_in(4) { anything } else { dice.pick(EDGES) };
            }
            let reach = match parameter {
                Parameter::Out(bytes) => values[0] + u64::from(bytes),
                Parameter::Path | Parameter::Json => values[0] + values[1],
                Parameter::Vector => values[0] + values[1].min(1024) * 8,
                Parameter::Polled => values[0] + 48,
                Parameter::Room if IMPORTS[index].name == "random_get" => values[0] + values[1],
                Parameter::Room if values[1] > 0 && IMPORTS[index].name != "fd_readdir" => {
                    values[0]
                }
                _ => 0,
            };
            wild |= reach > MEMORY;
            arguments.extend(values);
        }
        self.push(index, wild, &arguments);
    }

    /// Arguments that make sense, more or less.
    fn draw(&mut self, dice: &mut Dice<'_>, parameter: Parameter) -> Vec<u64> {
        let buffer =
            |dice: &mut Dice<'_>| [0x8000 + dice.up_to(255) as u64, dice.up_to(255) as u64];
        match parameter {
            Parameter::Descriptor => vec![dice.pick(&[3, 3, 3, 5, 5, 5, 4, 6, 6, 7, 0, 1, 2])],
            Parameter::Flags => vec![dice.pick(&[0, 1, 0, 1, 2, 3, 4, 5, 8, 9, 10])],
            Parameter::Wide if dice.one_in(8) => vec![dice.any()],
            Parameter::Wide => vec![dice.pick(WIDE)],
            Parameter::Small => vec![dice.pick(&[1, 0, 2, 3, u64::MAX, 1 << 63])],
            Parameter::Out(_) => vec![buffer(dice)[0]],
            Parameter::Room => buffer(dice).into(),
            Parameter::Path | Parameter::Json => {
                let texts = if parameter == Parameter::Path { PATHS } else { MESSAGES };
                let mut text = dice.pick(texts).as_bytes().to_vec();
                if dice.one_in(8) {
                    dice.garble(&mut text, &["/", "..", "/../"]);
                }
                <[u64; 2]>::from(self.place(&text)).into()
            }
            Parameter::Vector => {
                let mut words = dice.several(3, buffer).concat();
                if dice.one_in(8) {
                    words.extend([dice.pick(EDGES), dice.pick(&[0, 2, (1 << 32) - 1])]);
                }
                let bytes: Vec<_> = words.iter().flat_map(|&w| (w as u32).to_le_bytes()).collect();
                vec![self.place(&bytes).0, words.len() as u64 / 2]
            }
            Parameter::Polled => {
                // Its kind, its clock or descriptor, its time and whether that is absolute.
                let [kind, of, time, absolute] = [3, 4, 255, 1].map(|most| dice.up_to(most) as u64);
                let words = [7, kind, of, time, 0, absolute];
                vec![self.place(&words.map(u64::to_le_bytes).concat()).0]
            }
        }
    }

    fn place(&mut self, bytes: &[u8]) -> (u64, u64) {
        self.data.extend(bytes);
        ((self.data.len() - bytes.len()) as u64, bytes.len() as u64)
    }

    fn push(&mut self, index: usize, wild: bool, arguments: &[u64]) {
        let words = [index as u64, wild.into()].into_iter().chain(arguments.iter().copied());
        self.calls.extend(words.flat_map(u64::to_le_bytes).chain([0; CALL_BYTES]).take(CALL_BYTES));
        self.shown.push((IMPORTS[index].name, arguments.into()));
    }

    fn bytes(&self) -> Vec<u8> {
        [&(self.calls.len() as u32).to_le_bytes()[..], &self.calls, &self.data].concat()
    }
}

fn index_of(name: &str) -> usize {
    IMPORTS.iter().position(|import| import.name == name).unwrap()
}

/// Makes the calls of a [`Program`], which it keeps in a memory that the host cannot reach. Its
/// output is a checksum of their results and of its other memory.
static DRIVER: LazyLock<Strategy> = LazyLock::new(|| {
    let imports: String = IMPORTS.iter().map(declaration).collect();
    let calls: String = IMPORTS.iter().enumerate().map(branch).collect();
    Strategy::wasm(format!(
        r#"(module {imports}
          (memory $memory (export "memory") 4 4)
          (memory $own 4 4)
          {RECEIVE}
          (func $call (param $at i32) (result i32) {calls} unreachable)
          (func (export "_start") (local $n i32) (local $at i32) (local $end i32) (local $sum i64)
            (memory.copy $own $memory (i32.const 0) (i32.const 0) (local.tee $n (call $receive)))
            (local.set $end (i32.add (i32.load $own (i32.const 0)) (i32.const 4)))
            (memory.fill (i32.const 0) (i32.const 0) (i32.const {MEMORY}))
            (memory.copy $memory $own
              (i32.const 0) (local.get $end) (i32.sub (local.get $n) (local.get $end)))
            (local.set $at (i32.const 4))
            (loop $calls
              (local.set $n (call $call (local.get $at)))
              (if (i32.and (i32.eqz (local.get $n)) (i32.load $own offset=8 (local.get $at)))
                (then (call $proc_exit (i32.const {ESCAPED}))))
              (local.set $sum
                (i64.add (i64.mul (local.get $sum) (i64.const 31)) (i64.extend_i32_u (local.get $n))))
              (local.set $at (i32.add (local.get $at) (i32.const {CALL_BYTES})))
              (br_if $calls (i32.lt_u (local.get $at) (local.get $end))))
            (local.set $at (i32.const 0))
            (loop $words
              (local.set $sum (i64.add (i64.mul (local.get $sum) (i64.const 31)) (i64.load (local.get $at))))
              (local.set $at (i32.add (local.get $at) (i32.const 8)))
              (br_if $words (i32.lt_u (local.get $at) (i32.const {MEMORY}))))
            ;; The sum's bits, as a JSON string.
            (i32.store (i32.const 0) (i32.const 0x22))
            (local.set $at (i32.const 1))
            (loop $bits
              (i32.store16 (local.get $at)
                (i32.or (i32.const 0x2230) (i32.and (i32.wrap_i64 (local.get $sum)) (i32.const 1))))
              (local.set $sum (i64.shr_u (local.get $sum) (i64.const 1)))
              (br_if $bits (i32.le_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 64))))
            (call $output (i32.const 0) (i32.const 66))))"#
    ))
});

fn declaration(import: &Import) -> String {
    let Import { module, name, .. } = import;
    let types: String =
        import.widths().iter().map(|&wide| [" i32", " i64"][usize::from(wide)]).collect();
    let bits = if import.has_wide_result() { 64 } else { 32 };
    let result = if import.has_result() { format!("(result i{bits})") } else { String::new() };
    format!(r#"(import "{module}" "{name}" (func ${name} (param{types}) {result}))"#)
}

/// Makes the call at `$at` if it is to this import, and returns its errno.
fn branch((index, import): (usize, &Import)) -> String {
    let load = |(place, wide)| {
        let bits = if wide { 64 } else { 32 };
        format!("(i{bits}.load $own offset={} (local.get $at))", 16 + place * 8)
    };
    let arguments: String = import.widths().into_iter().enumerate().map(load).collect();
    let is_errno = import.has_result() && import.module != "strategy_v1";
    format!(
        "(if (i32.eq (i32.load $own (local.get $at)) (i32.const {index}))
           (then (call ${} {arguments}) {} return))",
        import.name,
        if is_errno { "" } else { "(i32.const 0)" }
    )
}
