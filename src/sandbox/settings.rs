//! The settings that shape native code. The build script includes this file, so that the code
//! which it compiles ahead of time suits the engines of [`engine`](super::engine).

use wasmtime::Config;

pub(super) fn for_code() -> Config {
    let mut config = Config::new();
    config.consume_fuel(true);
    // A record must replay on another processor. `nans` sees to the rest.
    config.relaxed_simd_deterministic(true);
    // Only the hints that `nans` adds reach the compiler: it drops a module's own.
    config.wasm_branch_hinting(true);
    // The ABI's pointers are 32 bits wide.
    config.wasm_memory64(false);
    // Exceptions are on. With structs and arrays, a collection could run long and use no fuel.
    config.wasm_gc(false);
    config.native_unwind_info(false).generate_address_map(false).debug_symbols(false);
    config
}
