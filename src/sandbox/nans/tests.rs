//! Our few checks against Cranelift's check of every result, on floats that are full of odd NaNs.

use std::sync::LazyLock;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use wasmparser::{BinaryReader, KnownCustom, OperatorsReader, Parser, Payload};
use wasmtime::{Config, Engine, Instance, Module, Store};

use super::operators::{is_unlisted, names_a_float};
use super::{canonicalise, flow};

const TYPES: [&str; 3] = ["f32", "f64", "v128"];
/// Signalling and negative NaNs with payloads, infinities, zero and ordinary numbers, in both widths.
const INPUTS: [u64; 8] = [
    0xfff4_0123_ffa0_0456,
    0x7ff8_dead_7fc0_beef,
    0x7ff0_0000_0000_0000,
    0xff80_0000_7f80_0000,
    0,
    0xbff8_0000_bfc0_0000,
    0x4008_0000_4040_0000,
    0xfff0_0000_0000_0000,
];

/// An instruction, the type of its result, and the types of its operands.
type Instruction = (String, &'static str, Vec<&'static str>);

/// Every instruction that takes a float, wrapped where need be so that it also gives one.
static INSTRUCTIONS: LazyLock<Vec<Instruction>> = LazyLock::new(|| {
    let mut all = Vec::new();
    let mut add = |text: String, result, operands: &[_]| all.push((text, result, operands.into()));
    for (shape, kind) in [("f32", "f32"), ("f64", "f64"), ("f32x4", "v128"), ("f64x2", "v128")] {
        let vector = kind == "v128";
        for name in ["abs", "neg", "sqrt", "ceil", "floor", "trunc", "nearest"] {
            add(format!("{shape}.{name}"), kind, &[kind]);
        }
        let others: &[_] =
            if vector { &["pmin", "pmax", "relaxed_min", "relaxed_max"] } else { &["copysign"] };
        for name in ["add", "sub", "mul", "div", "min", "max"].iter().chain(others) {
            add(format!("{shape}.{name}"), kind, &[kind; 2]);
        }
        let back = if vector { String::new() } else { format!("{kind}.convert_i32_s") };
        for name in ["eq", "ne", "lt", "gt", "le", "ge"] {
            add(format!("{shape}.{name} {back}"), kind, &[kind; 2]);
        }
        if vector {
            let lane = &shape[..3];
            add(format!("{shape}.relaxed_madd"), kind, &[kind; 3]);
            add(format!("{shape}.relaxed_nmadd"), kind, &[kind; 3]);
            add(format!("{shape}.splat"), kind, &[lane]);
            add(format!("{shape}.extract_lane 1"), lane, &[kind]);
        } else {
            add(format!("i32.trunc_sat_{kind}_s {back}"), kind, &[kind]);
        }
    }
    add("f32.demote_f64".into(), "f32", &["f64"]);
    add("f64.promote_f32".into(), "f64", &["f32"]);
    add("i32.reinterpret_f32 f64.convert_i32_u".into(), "f64", &["f32"]);
    add("f32x4.demote_f64x2_zero".into(), "v128", &["v128"]);
    add("f64x2.promote_low_f32x4".into(), "v128", &["v128"]);
    for kind in TYPES {
        add(format!("call $same_{kind}"), kind, &[kind]);
        add("(i32.and (global.get $turn) (i32.const 1)) select".into(), kind, &[kind; 2]);
    }
    all
});

/// A module whose `run` executes `body` three times, with fresh room to store results in.
fn module(body: &str) -> Vec<u8> {
    let bytes = INPUTS.iter().cycle().take(10).flat_map(|input| input.to_le_bytes());
    let data: String = bytes.map(|byte| format!("\\{byte:02x}")).collect();
    let each = |text: &str| TYPES.map(|kind| text.replace('T', kind)).concat();
    let (same, locals) = (
        each("(func $same_T (param T) (result T) local.get 0)"),
        each("(local $T0 T) (local $T1 T) (local $T2 T)"),
    );
    let text = format!(
        r#"(module (memory (export "memory") 2) (data (i32.const 0) "{data}") {same}
          (global $turn (mut i32) (i32.const 0)) (global $out (mut i32) (i32.const 128))
          (func (export "run") (param i32 i64) {locals}
            (loop $again {body}
              (global.set $turn (i32.add (global.get $turn) (i32.const 1)))
              (br_if $again (i32.lt_u (global.get $turn) (i32.const 3))))))"#
    );
    wat::parse_str(text).unwrap()
}

fn input(kind: &str, index: usize) -> String {
    format!("({kind}.load (i32.const {}))", index % INPUTS.len() * 8)
}

fn store(kind: &str, value: &str) -> String {
    let step = "(global.set $out (i32.add (global.get $out) (i32.const 16)))";
    format!("global.get $out {value} {kind}.store {step} ")
}

fn memory_after(module: &[u8], every_result_checked: bool) -> Vec<u8> {
    let mut config = Config::new();
    config.relaxed_simd_deterministic(true).cranelift_nan_canonicalization(every_result_checked);
    config.wasm_branch_hinting(true);
    let mut store = Store::new(&Engine::new(&config).unwrap(), ());
    let module = Module::new(store.engine(), module).unwrap();
    let instance = Instance::new(&mut store, &module, &[]).unwrap();
    let run = instance.get_typed_func::<(i32, i64), ()>(&mut store, "run").unwrap();
    run.call(&mut store, (0, 0)).unwrap();
    instance.get_memory(&mut store, "memory").unwrap().data(&store).to_vec()
}

/// Asserts that the guest sees the same both ways, and says whether it needed any check for that.
fn same_as_cranelift(body: &str) -> bool {
    let module = module(body);
    let expected = memory_after(&module, true);
    assert!(memory_after(&canonicalise(&module).unwrap(), false) == expected, "{body}");
    memory_after(&module, false) != expected
}

#[test]
fn every_float_instruction_gives_the_bits_that_it_would_under_cranelift() {
    let cases = INSTRUCTIONS.iter().map(|(text, result, operands)| {
        let case = |first: usize| {
            let operands = operands.iter().zip(0..).map(|(kind, n)| input(kind, first + n * 5));
            store(result, &format!("{} {text}", operands.collect::<String>()))
        };
        (0..INPUTS.len()).map(case).collect::<String>()
    });
    assert!(same_as_cranelift(&cases.collect::<String>()));
}

struct Generator(ChaCha8Rng);

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn local(&mut self, kind: &str) -> String {
        format!("${kind}{}", self.below(3))
    }

    fn value(&mut self, kind: &str, depth: usize) -> String {
        match self.below(if depth == 0 { 2 } else { 8 }) {
            0 => input(kind, self.below(INPUTS.len())),
            1 => format!("local.get {} ", self.local(kind)),
            2 => format!("{} local.tee {} ", self.value(kind, depth - 1), self.local(kind)),
            3 => {
                let (early, late) = (self.value(kind, depth - 1), self.value(kind, depth - 1));
                format!("block (result {kind}) {early} global.get $turn br_if 0 drop {late} end ")
            }
            _ => {
                let fitting: Vec<_> = INSTRUCTIONS.iter().filter(|it| it.1 == kind).collect();
                let (text, _, operands) = fitting[self.below(fitting.len())];
                let operands = operands.iter().map(|kind| self.value(kind, depth - 1));
                format!("{} {text} ", operands.collect::<String>())
            }
        }
    }

    fn statement(&mut self, kind: &str) -> String {
        let depth = self.below(3);
        let value = self.value(kind, depth);
        match self.below(5) {
            0 => store(kind, &value),
            1 => format!("global.get $turn if {} end ", self.statement(kind)),
            _ => format!("{value} local.set {} ", self.local(kind)),
        }
    }
}

#[test]
fn generated_float_code_sees_the_bits_that_it_would_under_cranelift() {
    let needed_checks = (0..300).filter(|&seed| {
        let mut generator = Generator(ChaCha8Rng::seed_from_u64(seed));
        let kind = TYPES[generator.below(TYPES.len())];
        same_as_cranelift(&(0..16).map(|_| generator.statement(kind)).collect::<String>())
    });
    let needed_checks = needed_checks.count();
    assert!(needed_checks > 30, "only {needed_checks} programs showed a NaN");
}

#[test]
fn only_a_result_whose_bits_can_be_seen_is_checked() {
    let checks = |body: &str| -> usize {
        let module = module(body);
        let functions = Parser::new(0).parse_all(&module).filter_map(|payload| match payload {
            Ok(Payload::CodeSectionEntry(body)) => body.get_operators_reader().ok(),
            _ => None,
        });
        functions.map(|code| flow::observable_results(code).unwrap().len()).sum()
    };
    let step =
        "(local.set $f640 (f64.add (f64.mul (local.get $f640) (f64.const 3)) (f64.const 1)))";
    assert_eq!(checks(&format!("{step} (br_if 1 (f64.gt (local.get $f640) (f64.const 9)))")), 0);
    assert_eq!(checks(&format!("{step} (block) {}", store("f64", "local.get $f640"))), 1);
    assert_eq!(checks(&store("v128", "local.get $v1280 f32x4.sqrt f32x4.sqrt f64x2.sqrt")), 2);
}

#[test]
fn the_only_hints_left_are_those_of_the_checks() {
    let module = r#"(module (import "a" "b" (func)) (import "a" "c" (global i32))
        (func (@metadata.code.branch_hint "\00") (if (global.get 0) (then)))
        (func (param f64) (result f64) (f64.sqrt (local.get 0))))"#;
    let module = canonicalise(&wat::parse_str(module).unwrap()).unwrap();
    let (mut hints, mut starts) = (Vec::new(), Vec::new());
    for payload in Parser::new(0).parse_all(&module) {
        match payload.unwrap() {
            Payload::CodeSectionEntry(body) => starts.push(body.range().start),
            Payload::CustomSection(section) => {
                let KnownCustom::BranchHints(functions) = section.as_known() else { continue };
                for function in functions.into_iter().map(Result::unwrap) {
                    let offsets = function.hints.into_iter().map(|it| it.unwrap().func_offset);
                    hints.extend(offsets.map(|offset| (function.func, offset as usize)));
                }
            }
            _ => {}
        }
    }
    let [(2, offset)] = hints[..] else { panic!("{hints:?}") };
    assert_eq!(module[starts[1] + offset], 0x04, "the hint is for an `if`");
}

#[test]
fn every_float_instruction_that_the_parser_knows_is_listed() {
    macro_rules! names {
        ($(@$proposal:ident $name:ident $({ $($field:tt)* })? => $visit:ident ($($arity:tt)*))*) => {
            [$(stringify!($name)),*]
        };
    }
    let all = wasmparser::for_each_operator!(names);
    let mut unseen: Vec<_> = all.into_iter().filter(|name| names_a_float(name)).collect();
    assert!(unseen.contains(&"F64x2RelaxedMadd") && !unseen.contains(&"RefFunc"));
    let prefixed = |prefix| (0..512_u16).map(move |n| vec![prefix, n as u8 | 0x80, (n >> 7) as u8]);
    for mut code in
        (0..0xfb).map(|byte| vec![byte]).chain([0xfc, 0xfd].into_iter().flat_map(prefixed))
    {
        code.extend([0; 24]);
        let Ok(operator) = OperatorsReader::new(BinaryReader::new(&code, 0)).read() else {
            continue;
        };
        assert!(!is_unlisted(&operator), "{operator:?}");
        let shown = format!("{operator:?}");
        unseen.retain(|name| Some(*name) != shown.split(' ').next());
    }
    assert_eq!(unseen, [""; 0]);
}
