//! What it means to a guest's author when wasmtime ends the guest.

use wasmtime::{GcHeapOutOfMemory, ThrownException, Trap, WasmBacktrace};

use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::text::clip;
use crate::base::units::show_count;
use crate::{Diagnostic, Outcome};

/// How many frames wasmtime keeps: those that are shown, and room for a panic's own.
pub(super) const KEPT_FRAMES: usize = 32;
const SHOWN_FRAMES: usize = 8;

/// How the functions begin that start a program in Rust, C, C++ or Go, and that take it from a failure
/// to its trap.
const MACHINERY: [&str; 12] = [
    "std::",
    "core::",
    "alloc::",
    "panic_abort::",
    "__rust",
    "rust_panic",
    "rust_begin_unwind",
    "__assert_fail",
    "__cxa_",
    "__abort_message",
    "__clang_call_terminate",
    "runtime.",
];

/// `fuel` is what the guest was given, and `refusal` the last growth that its meter refused.
pub(super) fn explain(error: &wasmtime::Error, fuel: u64, refusal: Option<Stop>) -> Stop {
    let failed = |message: String| {
        let mut diagnostic = Diagnostic::new(message);
        diagnostic.help = error.downcast_ref().and_then(callers);
        Stop::halt(Outcome::Failed, diagnostic)
    };
    // wasmtime drops the meter's error when it grows the heap of exceptions.
    if let Some(refusal) = refusal.filter(|_| error.is::<GcHeapOutOfMemory<()>>()) {
        return refusal;
    }
    match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => {
            let message = format!("the strategy used all of its {} fuel", show_count(fuel));
            let help = format!("look for a loop that never ends, or {}", Remedy::Raise("fuel"));
            Stop::limit(Outcome::OutOfFuel, message, help)
        }
        Some(trap) if *trap == Trap::StackOverflow || ran_off_its_stack(error) => {
            let help = "look for recursion that never ends, or a value nested very deep";
            Stop::limit(Outcome::StackOverflow, "the strategy ran out of stack", help)
        }
        Some(trap) => failed(trap.to_string()),
        None if error.is::<ThrownException>() => {
            failed("the strategy threw an exception that nothing caught".into())
        }
        None => Stop::host_error(format!("the sandbox could not run the guest: {error:#}")),
    }
}

/// Compilers keep a second stack at the bottom of the guest's memory, and overflowing it wraps
/// round to the top addresses. wasmtime gives the address only in its message, so this is
/// the one place that reads its text, and a test in `tests/it/limits.rs` fails if that changes.
fn ran_off_its_stack(error: &wasmtime::Error) -> bool {
    let address = |message: String| {
        let (_, rest) = message.split_once("at wasm address 0x")?;
        u64::from_str_radix(rest.split(' ').next()?, 16).ok()
    };
    let near_the_top = (1 << 32) - (1 << 20)..(1 << 32) + (1 << 16);
    let mut faults = error.chain().filter_map(|cause| address(cause.to_string()));
    // A fault in the first function called is a wild pointer: no stack has grown yet.
    let deep = error.downcast_ref::<WasmBacktrace>().is_some_and(|trace| trace.frames().len() > 1);
    deep && faults.any(|address| near_the_top.contains(&address))
}

/// The author's functions, innermost first.
fn callers(trace: &WasmBacktrace) -> Option<String> {
    let names = trace.frames().iter().filter_map(|frame| frame.func_name()).map(demangle);
    let names: Vec<_> =
        names.take_while(|name| !name.contains("__rust_begin_short_backtrace")).collect();
    let first = names.iter().position(|name| !is_machinery(name))?;
    let last = names.iter().rposition(|name| !is_machinery(name))?;
    let shown: Vec<_> =
        names[first..=last].iter().take(SHOWN_FRAMES).map(|name| clip(name, 80)).collect();
    Some(format!("it happened in {}", shown.join(", called by ")))
}

/// The linker has already done this for C and C++.
fn demangle(name: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(name))
}

fn is_machinery(name: &str) -> bool {
    let path = name.trim_start_matches('<');
    name == "abort" || MACHINERY.iter().any(|start| path.starts_with(start))
}
