//! Counts, sizes and durations, as people write and read them.

use std::time::Duration;

const COUNTS: &[(&str, u64)] =
    &[("", 1), ("k", 1_000), ("m", 1_000_000), ("g", 1_000_000_000), ("t", 1_000_000_000_000)];

const SIZES: &[(&str, u64)] = &[
    ("", 1),
    ("b", 1),
    ("k", 1 << 10),
    ("m", 1 << 20),
    ("g", 1 << 30),
    ("t", 1 << 40),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("tib", 1 << 40),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("tb", 1_000_000_000_000),
];

const SECOND: u64 = 1_000_000_000;
const NANOSECONDS: &[(&str, u64)] = &[
    ("", SECOND),
    ("us", 1_000),
    ("µs", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("sec", SECOND),
    ("m", 60 * SECOND),
    ("min", 60 * SECOND),
    ("h", 3_600 * SECOND),
    ("d", 86_400 * SECOND),
    ("w", 604_800 * SECOND),
];

/// Reads `500k`, `10M`, `1_000` or `1e9`.
pub(crate) fn parse_count(text: &str) -> Result<u64, String> {
    scaled(text, COUNTS).ok_or_else(|| format!("`{text}` is not a count such as 1000, 500k or 10M"))
}

/// Reads `64MiB`, `1.5GB` or `4096`.
pub(crate) fn parse_size(text: &str) -> Result<u64, String> {
    scaled(text, SIZES).ok_or_else(|| format!("`{text}` is not a size such as 64KiB or 512MiB"))
}

/// Reads `200ms`, `1.5s` or `5m`. A bare number is seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = scaled(text, NANOSECONDS).map(Duration::from_nanos);
    duration.ok_or_else(|| format!("`{text}` is not a duration such as 200ms, 30s or 5m"))
}

fn scaled(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let text = text.trim().replace('_', "").to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let &(_, scale) = units.iter().find(|(unit, _)| *unit == &text[number.len()..])?;
    let number = number.trim_end();
    if let Ok(whole) = number.parse::<u64>() {
        return whole.checked_mul(scale);
    }
    let exact = number.parse::<f64>().ok()? * scale as f64;
    // Rounding `0.2` down to nothing would be a limit that nobody asked for.
    let is_zero = !number.split('e').next()?.contains(|digit| matches!(digit, '1'..='9'));
    ((is_zero && exact == 0.0) || (1.0..u64::MAX as f64).contains(&exact))
        .then(|| exact.round() as u64)
}

/// Shows a count as `950`, `14.8k` or `1.0T`.
pub(crate) fn show_count(count: u64) -> String {
    match count {
        0..=10_000 => count.to_string(),
        _ => in_steps(count as f64, 1000.0, &["k", "M", "G", "T", "P", "E"]),
    }
}

/// Shows a size as `300 B`, `1.3 MiB` or `512 MiB`.
pub(crate) fn show_size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        _ => in_steps(bytes as f64, 1024.0, &[" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"])
            .replace(".0 ", " "),
    }
}

/// Shows a duration as `0.4 ms`, `200 ms`, `5 s` or `2.5 min`.
pub(crate) fn show_duration(duration: Duration) -> String {
    let seconds = duration.as_secs_f64();
    let shown = match seconds {
        ..0.01 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    };
    shown.replace(".0 ", " ")
}

fn in_steps(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut shown = String::new();
    for unit in units {
        value /= step;
        shown = format!("{value:.1}{unit}");
        if value < step - 0.05 {
            break;
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_as_people_write_them() {
        for (text, count) in
            [("500k", 500_000), ("10M", 10_000_000), ("1_000", 1000), ("1e3", 1000)]
        {
            assert_eq!(parse_count(text), Ok(count));
        }
        assert_eq!(parse_size("1.5 KiB"), Ok(1536));
        assert_eq!(parse_size("2MB"), Ok(2_000_000));
        assert_eq!(parse_duration("0.2"), Ok(Duration::from_millis(200)));
        assert_eq!(parse_duration("5m"), Ok(Duration::from_secs(300)));
    }

    #[test]
    fn nonsense_and_overflow_are_refused() {
        for text in
            ["", "-1", "nan", "inf", "1e30", "99999999999T", "5x", "1,000", "0.2", "1e-400", "é"]
        {
            assert!(parse_count(text).is_err(), "{text}");
        }
    }

    #[test]
    fn amounts_show_in_the_largest_unit_that_fits() {
        assert_eq!(show_count(999_999), "1.0M");
        assert_eq!(show_size(512 << 20), "512 MiB");
        assert_eq!(show_size(1_310_720), "1.2 MiB");
        assert_eq!(show_duration(Duration::from_secs(5)), "5 s");
    }
}
