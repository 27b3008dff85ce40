//! JSON, time and randomness.

use std::cell::Cell;
use std::time::{Duration, SystemTime};

use rhai::{Dynamic, Engine, Map};

use crate::diagnostic::{Diagnostic, Fallible, excerpt};
use crate::{json, syscalls};

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("parse_json", parse_json)
        .register_fn("to_json", |value: &mut Dynamic| json::write(value))
        .register_fn("to_json", map_to_json)
        .register_fn("sleep", sleep)
        .register_fn("sleep", |seconds: i64| sleep(seconds as f64))
        .register_fn("now", now)
        .register_fn("random", random);
}

fn parse_json(text: &str) -> Fallible<Dynamic> {
    json::read(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Diagnostic::new(format!("invalid JSON: {error} of {}", excerpt(text))).into()
    })
}

/// Replaces the stock function, which as an exact match would win over the one for any value.
fn map_to_json(map: &mut Map) -> Fallible<String> {
    let borrowed = Dynamic::from_map(std::mem::take(map));
    let json = json::write(&borrowed);
    *map = borrowed.cast();
    json
}

fn sleep(seconds: f64) -> Fallible<()> {
    // WASI counts nanoseconds in 64 bits.
    const LONGEST: f64 = 1e9;
    if seconds.is_nan() {
        return Err(Diagnostic::new("`sleep` needs a number of seconds, not NaN").into());
    }
    if seconds > 0.0 {
        std::thread::sleep(Duration::from_secs_f64(seconds.min(LONGEST)));
    }
    Ok(())
}

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// SplitMix64, seeded by the host on first use.
fn random() -> f64 {
    thread_local!(static STATE: Cell<u64> = Cell::new(syscalls::random_seed()));
    let mut bits = STATE.get().wrapping_add(0x9e37_79b9_7f4a_7c15);
    STATE.with(|state| state.set(bits));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ (bits >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}
