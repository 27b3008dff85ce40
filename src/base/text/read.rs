//! Reading files as people save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::{Error, Result};

/// The most that a script or a configuration file may hold.
pub(crate) const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Reads a whole file of at most `cap` bytes.
pub(crate) fn read_bytes(path: &Path, cap: u64) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(|cause| Error::unreadable(path, &cause))?;
    let known_too_large = file.metadata().is_ok_and(|about| about.is_file() && about.len() > cap);
    let read = if known_too_large { Err(too_large(cap)) } else { read_capped(file, cap) };
    read.map_err(|error| error.in_file(path))
}

/// Reads to the end, which must come within `cap` bytes.
pub(crate) fn read_capped(mut reader: impl Read, cap: u64) -> Result<Vec<u8>> {
    let unreadable = |cause: io::Error| Error::cannot_read(&cause);
    let mut bytes = Vec::new();
    // Left to double by itself, the buffer would take twice the cap.
    while let Some(room) = cap.checked_sub(bytes.len() as u64) {
        let step = (bytes.len().max(8 << 10) as u64).min(room.saturating_add(1));
        bytes.try_reserve_exact(step as usize).map_err(|cause| unreadable(cause.into()))?;
        if (reader.by_ref().take(step).read_to_end(&mut bytes).map_err(unreadable)? as u64) < step {
            return Ok(bytes);
        }
    }
    Err(too_large(cap))
}

fn too_large(cap: u64) -> Error {
    Error::invalid(format!("it is larger than the {cap} bytes allowed"))
}

/// Reads a script or a configuration file through [`decode`].
pub(crate) fn read_text(path: &Path) -> Result<String> {
    decode(&read_bytes(path, MAX_TEXT_BYTES)?).map_err(|error| error.in_file(path))
}

/// Decodes UTF-8 or UTF-16, drops a byte order mark, and ends every line with LF.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    let encoding = match bytes {
        // The first of these begins with UTF-16's mark, and would decode to text full of NULs.
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            return Err(Error::invalid("this is UTF-32 text").with_help("save it as UTF-8"));
        }
        // With no mark, an ASCII first character shows the byte order.
        [1..=0x7F, 0, ..] => UTF_16LE,
        [0, 1..=0x7F, ..] => UTF_16BE,
        _ => Encoding::for_bom(bytes).map_or(UTF_8, |(marked, _)| marked),
    };
    match encoding.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(text) => Ok(normalise(&text)),
        None if encoding == UTF_8 => Err(not_utf8(bytes)),
        None => Err(Error::invalid("this is neither UTF-8 nor whole UTF-16 text")
            .with_help("save the file as UTF-8")),
    }
}

/// Drops a byte order mark and ends every line with LF.
pub(crate) fn normalise(text: &str) -> String {
    let text = text.trim_start_matches('\u{FEFF}');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

fn not_utf8(bytes: &[u8]) -> Error {
    let (valid, rest) = bytes.split_at(Encoding::utf8_valid_up_to(bytes));
    let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
    let message = format!("byte 0x{:02X} is not UTF-8", rest[0]);
    Error::invalid(message).at(line, 0).with_help("save the file as UTF-8")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_forms_read_as_the_clean_text() {
        let saved = "a\r\né 😀\r\n";
        let wide = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(bytes).collect()
        };
        let marked = format!("\u{FEFF}{saved}");
        for bytes in [
            marked.clone().into_bytes(),
            wide(&marked, u16::to_le_bytes),
            wide(&marked, u16::to_be_bytes),
            wide(saved, u16::to_le_bytes),
            wide(saved, u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes).unwrap(), "a\né 😀\n");
        }
    }

    #[test]
    fn utf16_that_is_cut_or_has_half_a_pair_is_refused() {
        for bytes in [&b"\xFF\xFEa\0b"[..], b"\xFF\xFEa\0\x3D\xD8"] {
            assert!(decode(bytes).unwrap_err().to_string().contains("whole UTF-16"));
        }
    }

    #[test]
    fn a_legacy_encoding_is_refused_with_its_line() {
        let error = decode(b"a\ncaf\xE9").unwrap_err();
        assert_eq!(error.to_string(), "line 2: byte 0xE9 is not UTF-8 (save the file as UTF-8)");
    }
}
