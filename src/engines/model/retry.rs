//! How long to wait before a request is sent again.

use std::time::Duration;

/// A server that asks for more is not waited for: the caller is told how long, and decides.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(60);

const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// A pause that doubles four times, less a random part so that parallel callers spread out.
pub(super) fn backoff(retries_so_far: u64) -> Duration {
    let chance = f64::from(getrandom::u32().unwrap_or_default()) / f64::from(u32::MAX);
    (FIRST_PAUSE * (1 << retries_so_far.min(4))).mul_f64(1.0 - chance / 2.0)
}
