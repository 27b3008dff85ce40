//! The hash chain. A line ends in `,"hash":"…"}`: the SHA-256 of the previous line's hash, in
//! hex, followed by this line's bytes up to that ending.

use sha2::{Digest, Sha256};

const OPEN: &[u8] = br#","hash":""#;
const CLOSE: &[u8] = br#""}"#;
const DIGITS: usize = 64;

/// The hash of the last line so far. Before the first line it is all zeros.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head([u8; DIGITS]);

impl Default for Head {
    fn default() -> Self {
        Self([b'0'; DIGITS])
    }
}

impl Head {
    /// Turns the JSON object at `buffer[start..]` into the next line, and gives the new head.
    pub fn seal(&self, buffer: &mut Vec<u8>, start: usize) -> Self {
        buffer.pop();
        let next = self.next(&buffer[start..]);
        for part in [OPEN, &next.0, CLOSE, b"\n"] {
            buffer.extend_from_slice(part);
        }
        next
    }

    /// The new head, if `line` is the one that follows this head.
    pub fn follow(&self, line: &[u8]) -> Option<Self> {
        let (rest, claimed) = line.strip_suffix(CLOSE)?.split_last_chunk::<DIGITS>()?;
        Some(self.next(rest.strip_suffix(OPEN)?)).filter(|next| next.0 == *claimed)
    }

    pub fn hex(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }

    fn next(&self, body: &[u8]) -> Self {
        const HEX: &[u8; 16] = b"0123456789abcdef";
        let digest = Sha256::new().chain_update(self.0).chain_update(body).finalize();
        let mut digits = [0; DIGITS];
        for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(digest) {
            *pair = [HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]];
        }
        Self(digits)
    }
}
