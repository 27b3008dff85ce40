//! The `strategy_v1` imports as safe functions over bytes, for guests that write their own JSON.
//!
//! These compile on every target, and panic anywhere but in WebAssembly.

use std::time::Duration;

/// Sends a JSON request, or an array of them, and returns the JSON reply.
#[inline]
pub fn dispatch(request: &[u8]) -> Vec<u8> {
    host::dispatch(request)
}

/// Starts one JSON request, and returns the call's number.
#[inline]
pub fn call_start(request: &[u8]) -> u64 {
    host::call_start(request)
}

/// Returns the number and the JSON reply of the next started call to be answered. It is `None` once
/// the timeout has passed, or if there is none and no call is out.
#[inline]
pub fn call_wait(timeout: Option<Duration>) -> Option<(u64, Vec<u8>)> {
    host::call_wait(timeout.map_or(-1, |time| time.as_nanos().try_into().unwrap_or(i64::MAX)))
}

/// Cancels a started call.
#[inline]
pub fn call_cancel(seq: u64) {
    host::call_cancel(seq);
}

/// Sets the run's output, which must be JSON.
#[inline]
pub fn output(json: &[u8]) {
    host::output(json);
}

/// Ends the run as failed, with plain text or JSON `{"message", "line"?, "column"?, "help"?}`.
#[inline]
pub fn fail(error: &[u8]) -> ! {
    host::fail(error)
}

#[cfg(all(target_arch = "wasm32", not(target_env = "p2")))]
#[allow(unsafe_code, reason = "calls the host's imports")]
mod host {
    #[link(wasm_import_module = "strategy_v1")]
    unsafe extern "C" {
        #[link_name = "dispatch"]
        fn strategy_dispatch(request: *const u8, len: usize) -> usize;
        #[link_name = "call_start"]
        fn strategy_call_start(request: *const u8, len: usize) -> u64;
        #[link_name = "call_wait"]
        fn strategy_call_wait(timeout_ns: i64, len: *mut usize) -> i64;
        #[link_name = "call_cancel"]
        safe fn strategy_call_cancel(seq: u64);
        #[link_name = "reply"]
        fn strategy_reply(buffer: *mut u8);
        #[link_name = "output"]
        fn strategy_output(json: *const u8, len: usize);
        #[link_name = "fail"]
        fn strategy_fail(error: *const u8, len: usize) -> !;
    }

    #[inline]
    pub(super) fn dispatch(request: &[u8]) -> Vec<u8> {
        // SAFETY: the host only reads `request`, and returns its reply's length.
        unsafe { fetch_reply(strategy_dispatch(request.as_ptr(), request.len())) }
    }

    #[inline]
    pub(super) fn call_start(request: &[u8]) -> u64 {
        // SAFETY: the host only reads `request`.
        unsafe { strategy_call_start(request.as_ptr(), request.len()) }
    }

    #[inline]
    pub(super) fn call_wait(timeout_ns: i64) -> Option<(u64, Vec<u8>)> {
        let mut len = 0;
        // SAFETY: the host writes four bytes at `len`, which are its reply's length if it names a call.
        unsafe {
            let seq = strategy_call_wait(timeout_ns, &raw mut len);
            (seq > 0).then(|| (seq as u64, fetch_reply(len)))
        }
    }

    #[inline]
    pub(super) fn call_cancel(seq: u64) {
        strategy_call_cancel(seq);
    }

    /// `len` must be the length that the host has just announced.
    #[inline]
    unsafe fn fetch_reply(len: usize) -> Vec<u8> {
        let mut reply = Vec::with_capacity(len);
        // SAFETY: the host writes exactly `len` bytes, for which there is room.
        unsafe {
            strategy_reply(reply.as_mut_ptr());
            reply.set_len(len);
        }
        reply
    }

    #[inline]
    pub(super) fn output(json: &[u8]) {
        // SAFETY: the host only reads `json`.
        unsafe { strategy_output(json.as_ptr(), json.len()) }
    }

    #[inline]
    pub(super) fn fail(error: &[u8]) -> ! {
        // SAFETY: the host only reads `error`, and ends the run instead of returning.
        unsafe { strategy_fail(error.as_ptr(), error.len()) }
    }
}

#[cfg(not(target_arch = "wasm32"))]
mod host {
    const NO_HOST: &str = "there is no host outside the sandbox: build for wasm32-wasip1";

    pub(super) fn dispatch(_: &[u8]) -> Vec<u8> {
        panic!("{NO_HOST}")
    }

    pub(super) fn call_start(_: &[u8]) -> u64 {
        panic!("{NO_HOST}")
    }

    pub(super) fn call_wait(_: i64) -> Option<(u64, Vec<u8>)> {
        panic!("{NO_HOST}")
    }

    pub(super) fn call_cancel(_: u64) {
        panic!("{NO_HOST}")
    }

    pub(super) fn output(_: &[u8]) {
        panic!("{NO_HOST}")
    }

    pub(super) fn fail(_: &[u8]) -> ! {
        panic!("{NO_HOST}")
    }
}

#[cfg(all(target_arch = "wasm32", target_env = "p2"))]
#[allow(unsafe_code, reason = "calls the host's imports")]
#[path = "../component/host.rs"]
mod host;
