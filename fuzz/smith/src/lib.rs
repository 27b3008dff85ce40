//! Turns any bytes into a valid strategy, by way of wasm-smith.

#[allow(dead_code)]
#[path = "../../../tests/it/hardening/cases/imports.rs"]
mod imports;

use arbitrary::Unstructured;
use wasm_encoder::{
    CodeSection, EntityType, ExportKind, ExportSection, Function, FunctionSection, ImportSection,
    MemorySection, MemoryType, Module, TypeSection, ValType,
};
use wasm_smith::InstructionKind::*;
use wasm_smith::{Config, InstructionKinds};

/// A module with a `_start` and a `memory`, which imports only what the sandbox has.
pub fn module(bytes: &[u8]) -> Vec<u8> {
    let mut choices = Unstructured::new(bytes);
    let config = Config {
        available_imports: Some(imports()),
        exports: Some(exports()),
        // Most code traps within a few instructions, unless it is made not to.
        disallow_traps: choices.ratio(1, 2).unwrap_or(true),
        allowed_instructions: match choices.int_in_range(0..=2).unwrap_or(0) {
            0 => InstructionKinds::all(),
            // With branches and calls, most code loops or returns before it has computed much.
            1 => InstructionKinds::new(&[Numeric, Vector, Memory, Table, Variable, Parametric]),
            // Among hundreds of kinds of arithmetic, a call to an import is rare.
            _ => InstructionKinds::new(&[Control, Variable, NumericInt]),
        },
        min_globals: 4,
        max_types: 8,
        max_funcs: 40,
        max_globals: 8,
        max_data_segments: 4,
        max_element_segments: 4,
        max_elements: 16,
        max_instructions: 400,
        max_memories: 2,
        max_memory32_bytes: 2 << 20,
        max_tables: 2,
        max_table_elements: 10_000,
        gc_enabled: false,
        memory64_enabled: false,
        threads_enabled: false,
        ..Config::default()
    };
    // It gives up on a few strings, but not on the empty one.
    let made = wasm_smith::Module::new(config.clone(), &mut choices);
    made.or_else(|_| wasm_smith::Module::new(config, &mut Unstructured::new(&[])))
        .unwrap()
        .to_bytes()
}

fn imports() -> Vec<u8> {
    let (mut types, mut section) = (TypeSection::new(), ImportSection::new());
    for (index, import) in (0..).zip(imports::IMPORTS) {
        let of_width = |wide| if wide { ValType::I64 } else { ValType::I32 };
        let result = import.has_result().then(|| of_width(import.has_wide_result()));
        types.ty().function(import.widths().into_iter().map(of_width), result);
        section.import(import.module, import.name, EntityType::Function(index));
    }
    let mut module = Module::new();
    module.section(&types).section(&section);
    module.finish()
}

fn exports() -> Vec<u8> {
    let (mut types, mut start) = (TypeSection::new(), Function::new([]));
    types.ty().function([], []);
    start.instructions().end();
    let memory = MemoryType {
        minimum: 1,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    };
    let mut exports = ExportSection::new();
    exports.export("_start", ExportKind::Func, 0).export("memory", ExportKind::Memory, 0);
    let mut module = Module::new();
    module.section(&types).section(FunctionSection::new().function(0));
    module.section(MemorySection::new().memory(memory)).section(&exports);
    module.section(CodeSection::new().function(&start));
    module.finish()
}
