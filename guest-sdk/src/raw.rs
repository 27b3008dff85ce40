//! The `strategy_v1` imports as safe functions over bytes, for guests that write their own JSON.
//!
//! These compile on every target, and panic anywhere but in WebAssembly.

/// Sends a JSON request, or an array of them, and returns the JSON reply.
#[inline]
pub fn dispatch(request: &[u8]) -> Vec<u8> {
    host::dispatch(request)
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

#[cfg(target_arch = "wasm32")]
#[allow(unsafe_code, reason = "calls the host's imports")]
mod host {
    #[link(wasm_import_module = "strategy_v1")]
    unsafe extern "C" {
        #[link_name = "dispatch"]
        fn strategy_dispatch(request: *const u8, len: usize) -> usize;
        #[link_name = "reply"]
        fn strategy_reply(buffer: *mut u8);
        #[link_name = "output"]
        fn strategy_output(json: *const u8, len: usize);
        #[link_name = "fail"]
        fn strategy_fail(error: *const u8, len: usize) -> !;
    }

    #[inline]
    pub(super) fn dispatch(request: &[u8]) -> Vec<u8> {
        // SAFETY: the host only reads `request`, and `reply` writes exactly the `len` bytes that
        // `dispatch` announced, for which there is room.
        unsafe {
            let len = strategy_dispatch(request.as_ptr(), request.len());
            let mut reply = Vec::with_capacity(len);
            strategy_reply(reply.as_mut_ptr());
            reply.set_len(len);
            reply
        }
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

    pub(super) fn output(_: &[u8]) {
        panic!("{NO_HOST}")
    }

    pub(super) fn fail(_: &[u8]) -> ! {
        panic!("{NO_HOST}")
    }
}
