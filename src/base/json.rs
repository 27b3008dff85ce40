//! The rules that all JSON crossing the sandbox's wall must meet.

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::memory;
use super::text::clip;

/// How deep an input, output, argument or result may nest.
pub(crate) const MAX_DEPTH: usize = 100;

/// The most that a file of cases may take once parsed.
pub(crate) const MAX_PARSED_BYTES: u64 = 2 << 30;

/// Parses JSON that must reach the other side unchanged. The error completes "the value …".
pub(crate) fn parse(bytes: &[u8]) -> Result<Value, String> {
    check(bytes)?;
    serde_json::from_slice(bytes).map_err(|error| format!("is not valid JSON: {error}"))
}

/// A string as it is, and any other value as JSON.
pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Finds what a parser would accept and then mangle: deep nesting, and integers that it rounds.
pub(crate) fn check(bytes: &[u8]) -> Result<(), String> {
    check_within(bytes, 0)
}

/// As [`check`], for a value that will stand `depth` levels down in another.
pub(crate) fn check_within(bytes: &[u8], mut depth: usize) -> Result<(), String> {
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        at += match byte {
            b'"' => string_length(rest),
            b'-' | b'0'..=b'9' => number_length(rest)?,
            b'[' | b'{' if depth == MAX_DEPTH => {
                return Err(format!("nests deeper than {MAX_DEPTH} levels"));
            }
            b'[' | b'{' => {
                depth += 1;
                1
            }
            b']' | b'}' => {
                depth = depth.saturating_sub(1);
                1
            }
            _ => 1,
        };
    }
    Ok(())
}

/// Roughly how much memory `bytes` take once parsed. Seven bytes of `{"":0},` take a hundredfold.
pub(crate) fn parsed_size(bytes: &[u8]) -> u64 {
    // A limit is held to this figure, so a higher one would stop the replay of a recorded run.
    estimate(bytes, false)
}

/// The close estimate takes the real size of a value, and knows that an empty list or
/// object is free, and that a short list has room for four.
fn estimate(bytes: &[u8], is_close: bool) -> u64 {
    let value = if is_close { size_of::<Value>() as u64 * 3 / 2 } else { 48 };
    const OBJECT: u64 = 640;
    let (mut size, mut at) = (bytes.len() as u64, 0);
    while let Some(&byte) = bytes.get(at) {
        size += match byte {
            b'{' | b'[' if is_close && matches!(bytes.get(at + 1), Some(b'}' | b']')) => 0,
            b'{' => OBJECT,
            b'[' if is_close => 3 * value,
            b'[' | b',' | b':' => value,
            _ => 0,
        };
        at += if byte == b'"' { string_length(&bytes[at..]) } else { 1 };
    }
    size
}

/// Refuses JSON that would take more than `most` bytes once parsed. The error completes "the value …".
pub(crate) fn check_parsed_size(bytes: &[u8], most: u64) -> Result<(), String> {
    // No byte comes to a kilobyte, so most texts need no look.
    if bytes.len() as u64 <= most >> 10 || parsed_size(bytes) <= most {
        return Ok(());
    }
    Err(format!("has so many small values that it would take over {} MiB to hold", most >> 20))
}

/// Parses JSON from outside unless that would take over four times its size, and over `allowance`
/// or 16 MiB too. The error completes "the value …".
pub(crate) fn parse_bounded<T: serde::de::DeserializeOwned>(
    text: &str,
    allowance: u64,
) -> Result<T, String> {
    check_parsed_size(text.as_bytes(), allowance.max(16 << 20).max(4 * text.len() as u64))?;
    serde_json::from_str(text).map_err(|cause| format!("cannot be read: {cause}"))
}

/// The strings, numbers and other characters of valid JSON, without its white space.
pub(crate) fn tokens(mut json: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        json = json.trim_ascii_start();
        let length = match json.as_bytes().first()? {
            b'"' => string_length(json.as_bytes()),
            b'-' | b'0'..=b'9' => json.bytes().take_while(|&byte| is_in_number(byte)).count(),
            _ => 1,
        };
        let (token, rest) = json.split_at_checked(length)?;
        json = rest;
        Some(token)
    })
}

/// Replaces each escape for half a character, as a text cut by JavaScript ends in, with U+FFFD.
/// The length stays the same.
#[cfg(feature = "mcp")]
pub(crate) fn mend_surrogates(json: &mut String) {
    if !json.contains("\\ud") && !json.contains("\\uD") {
        return;
    }
    let mut at = 0;
    while let Some(found) = json.get(at..).and_then(|rest| rest.find('\\')) {
        at += found;
        let unit = |at| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                json.replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
}

fn is_in_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
}

/// Text that is shorter than this cannot come to much once parsed.
pub(crate) const SMALL_BYTES: usize = 64 << 10;

/// As [`check_parsed_size`], for what a run wrote. Its limits may have been raised to anything, and
/// a forger can say that they were, so this goes by the memory that the process has.
pub(crate) fn check_fits_memory(bytes: &[u8]) -> Result<(), String> {
    if bytes.len() < SMALL_BYTES {
        return Ok(());
    }
    ParseBudget::default().spend(bytes, ParseBudget::USUAL_COPIES)
}

/// Counts values that are parsed and then kept, against the memory that there was for them.
#[derive(Default)]
pub(crate) struct ParseBudget {
    spent: u64,
    /// Looked up only once there is enough to matter.
    available: Option<u64>,
}

impl ParseBudget {
    /// A value that is compared and reported is held up to three times, and the rest needs room too.
    pub const USUAL_COPIES: u64 = 4;

    /// Makes room for `copies` of a value. The error completes "the value …".
    pub fn spend(&mut self, bytes: &[u8], copies: u64) -> Result<(), String> {
        self.spent = self.spent.saturating_add(estimate(bytes, true) * copies);
        if self.spent < 16 << 20 {
            return Ok(());
        }
        let available = *self.available.get_or_insert_with(memory::available);
        if self.spent <= available {
            return Ok(());
        }
        let mib = available >> 20;
        Err(format!(
            "has so many small values that it cannot fit the {mib} MiB that this process may use"
        ))
    }
}

fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    at
}

fn number_length(text: &[u8]) -> Result<usize, String> {
    let length = text.iter().take_while(|&&byte| is_in_number(byte)).count();
    // Anything shorter fits 64 bits.
    if length >= 20 {
        let number = String::from_utf8_lossy(&text[..length]);
        let exact = number.contains(['.', 'e', 'E'])
            || number.parse::<u64>().is_ok()
            || number.parse::<i64>().is_ok()
            || number.parse::<f64>().is_ok_and(|float| format!("{float:.0}") == number);
        if !exact {
            let number = clip(&number, 40);
            return Err(format!("holds {number}, which does not fit 64 bits; send it as a string"));
        }
    }
    Ok(length)
}

/// Whether a value of the host's nests too deep for a guest.
pub(crate) fn is_too_deep(value: &Value) -> bool {
    fn exceeds(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels == 0 || items.iter().any(|v| exceeds(v, levels - 1)),
            Value::Object(fields) => levels == 0 || fields.values().any(|v| exceeds(v, levels - 1)),
            _ => false,
        }
    }
    exceeds(value, MAX_DEPTH)
}

/// Writes one of our own values as JSON text.
pub(crate) fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("our own types have string keys")
}

/// A value's text with every object's keys sorted, for what must not depend on their order.
pub(crate) fn sorted_text(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// Whether two JSON texts hold the same value, however each was written.
pub(crate) fn same(a: &RawValue, b: &RawValue) -> bool {
    let value = |raw: &RawValue| serde_json::from_str::<Value>(raw.get()).ok();
    a.get() == b.get() || value(a).is_some_and(|a| Some(a) == value(b))
}

/// Serialises a path even if it is not Unicode.
pub(crate) fn lossy_path<S: serde::Serializer>(
    path: &Option<std::path::PathBuf>,
    to: S,
) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&path.as_deref().map(|path| path.to_string_lossy()), to)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depth_counts_brackets_outside_strings_only() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert!(parse(nested(MAX_DEPTH).as_bytes()).is_ok());
        assert!(parse(nested(MAX_DEPTH + 1).as_bytes()).unwrap_err().contains("deeper"));
        assert!(parse(format!(r#""\"{}""#, "[".repeat(500)).as_bytes()).is_ok());
    }

    #[test]
    fn an_integer_is_exact_or_refused() {
        for exact in ["18446744073709551615", "-9223372036854775808", "100000000000000000000"] {
            assert!(parse(exact.as_bytes()).is_ok(), "{exact}");
        }
        for rounded in ["18446744073709551617", "[-9223372036854775809]"] {
            assert!(parse(rounded.as_bytes()).unwrap_err().contains("64 bits"), "{rounded}");
        }
    }
}
