//! Counts, sizes and durations: exact or refused, and the same once written out and read again.

use strategy_runtime::{ErrorKind, Limits};

use super::Dice;

const SECOND: u128 = 1_000_000_000;
/// A limit of each kind, and what its units stand for.
const KINDS: [(&str, &[(&str, u128)]); 3] = [
    ("fuel", &[("", 1), ("k", 1_000), ("M", 1_000_000), ("G", SECOND), ("T", 1_000 * SECOND)]),
    ("memory", &[("", 1), ("B", 1), ("kB", 1_000), ("KiB", 1 << 10), (" GiB", 1 << 30)]),
    ("timeout", &[("", SECOND), ("µs", 1_000), ("ms", 1_000_000), ("h", 3_600 * SECOND)]),
];
const WORDS: &[&str] =
    &["0", "9", ".", "e", "e-400", "e400", "-", "+", "_", " ", "none", "nan", "inf", "İ", "k"];

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let (name, units) = dice.pick(&KINDS);
    let (unit, scale) = dice.pick(units);
    let digits = u128::from(dice.any::<u64>() >> dice.up_to(63));
    let places = dice.pick(&[0, 0, 1, 3]);
    let divisor = 10_u128.pow(places as u32);
    let text = match places {
        0 => format!("{digits}{unit}"),
        _ => format!("{}.{:0places$}{unit}", digits / divisor, digits % divisor),
    };
    if dice.one_in(2) {
        let text = dice.garble_text(text, WORDS);
        let read = read(name, &text);
        // Only a zero may mean nothing at all.
        let mantissa = text.split(['e', 'E']).next().unwrap();
        assert!(
            read != Some(Some(0)) || !mantissa.contains(|c| ('1'..='9').contains(&c)),
            "{text}"
        );
        return if read.is_some() { "garbled and read" } else { "garbled and refused" };
    }
    let exact = digits * scale / divisor;
    // A fraction goes through a float, and is rounded.
    let slack = if places == 0 { 0 } else { 1 + (exact >> 51) };
    match read(name, &text) {
        Some(amount) => {
            assert!(amount.unwrap().abs_diff(exact) <= slack, "{text} is not {amount:?}");
            "read"
        }
        None => {
            let (too_small, too_large) =
                (exact == 0 && digits > 0, exact + slack > u64::MAX.into());
            assert!(too_small || too_large, "{text} was refused");
            "out of range"
        }
    }
}

/// The amount that `text` sets, which is `Some(None)` if it lifts the limit.
fn read(name: &str, text: &str) -> Option<Option<u128>> {
    let mut limits = Limits::default();
    if let Err(error) = limits.set(name, text) {
        assert_eq!((error.kind(), limits), (ErrorKind::Invalid, Limits::default()), "{text}");
        assert!(error.to_string().starts_with(name), "{error}");
        return None;
    }
    let amount = match name {
        "fuel" => limits.fuel.ceiling().map(u128::from),
        "memory" => limits.memory.ceiling().map(u128::from),
        _ => limits.timeout.ceiling().map(|timeout| timeout.as_nanos()),
    };
    assert_eq!(amount.is_none(), text.trim().eq_ignore_ascii_case("none"), "{text}");
    // A journal has durations as floats, which hold some days to the nanosecond.
    if name != "timeout" || amount < Some(1 << 50) {
        let stored = serde_json::to_string(&limits).unwrap();
        assert_eq!(serde_json::from_str::<Limits>(&stored).unwrap(), limits, "{text}");
    }
    Some(amount)
}
