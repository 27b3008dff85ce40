//! Randomness from the operating system.

use crate::{Error, Result};

pub(crate) fn bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::host(format!("the system gave no random bytes: {cause}")))?;
    Ok(bytes)
}

/// A seed of 53 bits, so that it survives any JSON reader.
pub(crate) fn seed() -> Result<u64> {
    Ok(u64::from_le_bytes(bytes()?) >> 11)
}

/// An id that sorts by `time`, and ends in the 70 bits of `ending`.
pub(crate) fn timed_id(time: jiff::Timestamp, ending: u128) -> String {
    // The microseconds lead the rest, so that quick runs still sort in order.
    let micros = u128::from(time.subsec_microsecond().unsigned_abs() % 1000);
    ulid::Ulid::from_parts(time.as_millisecond().unsigned_abs(), micros << 70 | ending).to_string()
}
