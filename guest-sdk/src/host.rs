//! Who answers a strategy: the sandbox in WebAssembly, and mock tools anywhere else.

use std::time::Duration;

#[cfg(target_arch = "wasm32")]
pub(crate) use crate::raw::{call_cancel, call_start, call_wait, dispatch};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use crate::testing::{call_cancel, call_start, call_wait, dispatch};

/// Waits, as `std::thread::sleep` does. Under a `testing::Mock`, the wait is recorded and skipped.
pub fn sleep(duration: Duration) {
    #[cfg(not(target_arch = "wasm32"))]
    if crate::testing::record_sleep(duration) {
        return;
    }
    std::thread::sleep(duration);
}
