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
