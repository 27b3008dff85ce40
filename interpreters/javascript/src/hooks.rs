//! Functions of the C code that the linker sends here instead (see build.rs).
#![allow(unsafe_code, reason = "stands in for C functions")]

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

use rquickjs::{Ctx, qjs};

thread_local! {
    /// QuickJS reads the clock and asks for a seed as it starts, when there is no host to ask.
    /// Neither reaches a script: the prelude replaces `Math.random` and `performance`.
    pub static INITIALIZING: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn __real___wasi_clock_time_get(clock: u32, precision: u64, time: *mut u64) -> u16;
    fn __real___wasi_random_get(buffer: *mut u8, len: usize) -> u16;
    fn __real_JS_ThrowRangeError(
        context: NonNull<qjs::JSContext>,
        format: *const c_char,
        arguments: *const c_void,
    ) -> qjs::JSValue;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_clock_time_get(id: u32, precision: u64, time: *mut u64) -> u16 {
    // SAFETY: the caller has room for the time.
    unsafe {
        if !INITIALIZING.get() {
            return __real___wasi_clock_time_get(id, precision, time);
        }
        time.write(0);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasi_random_get(buffer: *mut u8, len: usize) -> u16 {
    // SAFETY: the caller has room for `len` bytes.
    unsafe {
        if !INITIALIZING.get() {
            return __real___wasi_random_get(buffer, len);
        }
        buffer.write_bytes(0x5a, len);
    }
    0
}

/// QuickJS throws a full stack as an error that a script could catch, but it is a limit.
/// In WebAssembly, the variable arguments of a C function are one pointer.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_JS_ThrowRangeError(
    context: NonNull<qjs::JSContext>,
    format: *const c_char,
    arguments: *const c_void,
) -> qjs::JSValue {
    // SAFETY: QuickJS passes its live context and a C string.
    unsafe {
        if CStr::from_ptr(format) == c"Maximum call stack size exceeded" {
            // What is left of the real stack is enough to word the error.
            qjs::JS_SetMaxStackSize(qjs::JS_GetRuntime(context.as_ptr()), 0);
            crate::script::overflow(&Ctx::from_raw(context));
        }
        __real_JS_ThrowRangeError(context, format, arguments)
    }
}
