//! The guest's side of the ABI between the host and its interpreters, which
//! docs/reference/interpreters.md defines. `strategy_script.h` has the same for C.
#![cfg(target_os = "wasi")]
#![allow(unsafe_code, reason = "calls the host's imports")]

pub use strategy_sdk::raw::{fail, output};

mod imports {
    #[link(wasm_import_module = "strategy_script_v1")]
    unsafe extern "C" {
        pub fn source(buffer: *mut u8, capacity: usize) -> usize;
        pub fn input(buffer: *mut u8, capacity: usize) -> usize;
        pub fn note(json: *const u8, len: usize);
    }
}

/// The script's text.
pub fn source() -> String {
    fetch(imports::source)
}

/// The run's input, as JSON.
pub fn input() -> String {
    fetch(imports::input)
}

/// Tells the host `{KIND: JSON}`, where the kind is `warning`, `error` or `call`.
pub fn note(kind: &str, json: &str) {
    let note = format!("{{\"{kind}\":{json}}}");
    // SAFETY: the host only reads `note`.
    unsafe { imports::note(note.as_ptr(), note.len()) }
}

/// Sends a request, or an array of them, through the gate.
pub fn dispatch(request: &str) -> String {
    text(strategy_sdk::raw::dispatch(request.as_bytes()))
}

fn fetch(copy: unsafe extern "C" fn(*mut u8, usize) -> usize) -> String {
    let mut bytes = Vec::with_capacity(256);
    loop {
        // SAFETY: the host writes `len` bytes if they fit the capacity, and otherwise none.
        unsafe {
            let len = copy(bytes.as_mut_ptr(), bytes.capacity());
            if len <= bytes.capacity() {
                bytes.set_len(len);
                return text(bytes);
            }
            bytes = Vec::with_capacity(len);
        }
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).expect("the host sends UTF-8")
}
