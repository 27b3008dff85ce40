//! `wasi:random`: all of it from the run's seed, in the same stream that a module gets.
//!
//! wasmtime-wasi could draw on that stream, but how much of it a byte takes is up to its version,
//! and a journal must replay on the next.

use wasmtime::Result;
use wasmtime::component::Linker;

use super::call::{ComponentState, link_functions};
use crate::Outcome;
use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::units::show_size;
use crate::host::Host;
use crate::sandbox::Guest;

/// The most that one call makes, as in wasmtime-wasi.
const MAX_BYTES: u64 = 64 << 20;

pub(super) fn link(linker: &mut Linker<Guest>) -> Result<()> {
    link_functions! { linker, "wasi:random/random@0.2.12",
        "get-random-bytes" => bytes(length);
        "get-random-u64" => number();
    }
    link_functions! { linker, "wasi:random/insecure@0.2.12",
        "get-insecure-random-bytes" => bytes(length);
        "get-insecure-random-u64" => number();
    }
    link_functions! { linker, "wasi:random/insecure-seed@0.2.12", "insecure-seed" => seed(); }
    Ok(())
}

async fn bytes(host: &mut Host, _: &mut ComponentState, length: u64) -> Result<(Vec<u8>,)> {
    if length > MAX_BYTES {
        let message = format!("the strategy asked for {length} random bytes; 64 MiB is the most");
        return Err(Stop::failed(message).into());
    }
    // They are made in the host's memory, before the guest is asked to find room for them.
    if let Some(ceiling) = host.limits().memory.exceeded_by(length) {
        let limit = show_size(ceiling);
        let message = format!("the strategy asked for {length} random bytes; the limit is {limit}");
        let help = format!("ask for fewer at once, or {}", Remedy::Raise("memory"));
        return Err(Stop::limit(Outcome::MemoryLimit, message, help).into());
    }
    let mut bytes = vec![0; length as usize];
    host.fill_random_in_turns(&mut bytes).await?;
    Ok((bytes,))
}

async fn number(host: &mut Host, _: &mut ComponentState) -> Result<(u64,)> {
    Ok((next_u64(host),))
}

async fn seed(host: &mut Host, _: &mut ComponentState) -> Result<((u64, u64),)> {
    Ok(((next_u64(host), next_u64(host)),))
}

fn next_u64(host: &mut Host) -> u64 {
    let mut bytes = [0; 8];
    host.fill_random(&mut bytes);
    u64::from_le_bytes(bytes)
}
