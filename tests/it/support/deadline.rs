//! Tests of a deadline, which must pass however slow the machine is.

use std::time::Duration;

/// The first result of `attempt`, which is given ever longer times to use as a limit or a delay.
///
/// It answers `None` when the time was up before the guest got to the point that the test is about.
/// So a quick machine waits a moment, and a stalled one tries again.
pub async fn given_time<T>(mut attempt: impl AsyncFnMut(Duration) -> Option<T>) -> T {
    for ms in [300, 1_500, 4_000, 8_000] {
        if let Some(result) = attempt(Duration::from_millis(ms)).await {
            return result;
        }
    }
    panic!("it never got far enough");
}
