//! The imports of wit/strategy.wit in the canonical ABI, for `wasm32-wasip2`.
//!
//! They are few, and written out so that a strategy need not build a bindings generator. The file
//! is outside src/ because no interpreter is built from it.

/// The `imports` world as a binary WIT package, from which the linker learns the imports' types.
/// The linker takes it along with this module's functions, so none of them may be inlined.
#[unsafe(link_section = "component-type:strategy-sdk")]
#[used]
static WORLD: [u8; 327] = *b"\
    \0asm\x0d\0\x01\0\0\x19\x16wit-component-encoding\x04\0\x07\x92\x02\x01A\x02\x01A\x04\x01B\
    \x0b\x01@\x01\x07requests\0s\x04\0\x08dispatch\x01\0\x01@\x01\x07requests\0w\x04\0\x0acall-s\
    tart\x01\x01\x01kw\x01o\x02ws\x01k\x03\x01@\x01\x0atimeout-ns\x02\0\x04\x04\0\x09call-wait\
    \x01\x05\x01@\x01\x04callw\x01\0\x04\0\x0bcall-cancel\x01\x06\x03\0\x19strategy:host/tools@1\
    .0.0\x05\0\x01B\x04\x01@\x01\x04jsons\x01\0\x04\0\x06output\x01\0\x01@\x01\x05errors\x01\0\
    \x04\0\x04fail\x01\x01\x03\0\x1bstrategy:host/outcome@1.0.0\x05\x01\x04\0\x1bstrategy:host/i\
    mports@1.0.0\x04\0\x0b\x0d\x01\0\x07imports\x03\0\0";

/// A string that the host has put in memory from the global allocator.
#[repr(C)]
struct Text {
    pointer: *mut u8,
    len: usize,
}

/// `option<tuple<u64, string>>`.
#[repr(C)]
struct Answer {
    is_some: u8,
    call: u64,
    reply: Text,
}

#[link(wasm_import_module = "strategy:host/tools@1.0.0")]
unsafe extern "C" {
    #[link_name = "dispatch"]
    fn tools_dispatch(request: *const u8, len: usize, reply: *mut Text);
    #[link_name = "call-start"]
    fn tools_call_start(request: *const u8, len: usize) -> u64;
    #[link_name = "call-wait"]
    fn tools_call_wait(has_timeout: u32, timeout_ns: u64, answer: *mut Answer);
    #[link_name = "call-cancel"]
    safe fn tools_call_cancel(call: u64);
}

#[link(wasm_import_module = "strategy:host/outcome@1.0.0")]
unsafe extern "C" {
    #[link_name = "output"]
    fn outcome_output(json: *const u8, len: usize);
    #[link_name = "fail"]
    fn outcome_fail(error: *const u8, len: usize);
}

impl Text {
    const EMPTY: Self = Self { pointer: std::ptr::dangling_mut(), len: 0 };

    /// It must be `EMPTY`, or as the host left it.
    unsafe fn into_bytes(self) -> Vec<u8> {
        // SAFETY: the host allocated exactly `len` bytes, and filled them.
        unsafe { Vec::from_raw_parts(self.pointer, self.len, self.len) }
    }
}

#[inline(never)]
pub(super) fn dispatch(request: &[u8]) -> Vec<u8> {
    let mut reply = Text::EMPTY;
    // SAFETY: the host only reads `request`, and fills in `reply`.
    unsafe {
        tools_dispatch(request.as_ptr(), request.len(), &raw mut reply);
        reply.into_bytes()
    }
}

#[inline(never)]
pub(super) fn call_start(request: &[u8]) -> u64 {
    // SAFETY: the host only reads `request`.
    unsafe { tools_call_start(request.as_ptr(), request.len()) }
}

#[inline(never)]
pub(super) fn call_wait(timeout_ns: i64) -> Option<(u64, Vec<u8>)> {
    let mut answer = Answer { is_some: 0, call: 0, reply: Text::EMPTY };
    // SAFETY: the host fills in `answer`.
    unsafe {
        tools_call_wait((timeout_ns >= 0).into(), timeout_ns as u64, &raw mut answer);
        (answer.is_some != 0).then(|| (answer.call, answer.reply.into_bytes()))
    }
}

#[inline(never)]
pub(super) fn call_cancel(seq: u64) {
    tools_call_cancel(seq);
}

#[inline(never)]
pub(super) fn output(json: &[u8]) {
    // SAFETY: the host only reads `json`.
    unsafe { outcome_output(json.as_ptr(), json.len()) }
}

#[inline(never)]
pub(super) fn fail(error: &[u8]) -> ! {
    // SAFETY: the host only reads `error`.
    unsafe { outcome_fail(error.as_ptr(), error.len()) };
    core::arch::wasm32::unreachable()
}
