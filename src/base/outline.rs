//! Finding the id of a JSON-RPC message that is too large, or too broken, to parse.

use serde_json::Value;

use super::text::BOM;

const MAX_OUTLINE_BYTES: usize = 4096;

/// A message with its inner arrays and objects emptied. That leaves the id, wherever it stands.
#[derive(Default)]
pub(crate) struct Outline {
    text: Vec<u8>,
    pub depth: usize,
    pub deepest: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Outline {
    pub fn of(start: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.add(start.strip_prefix(BOM).unwrap_or(start));
        outline
    }

    pub fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.depth;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.is_escaped = byte == b'\\',
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = before.saturating_sub(1),
                _ => {}
            }
            self.deepest = self.deepest.max(self.depth);
            if before.min(self.depth) <= 1 && self.text.len() < MAX_OUTLINE_BYTES {
                self.text.push(byte);
            }
        }
    }

    /// The fields, or those before the last if the message breaks off. `null` if neither reads.
    pub fn fields(&self) -> Value {
        let all_but_last = || {
            let comma = self.text.iter().rposition(|&byte| byte == b',')?;
            serde_json::from_slice(&[&self.text[..comma], b"}"].concat()).ok()
        };
        serde_json::from_slice(&self.text).ok().or_else(all_but_last).unwrap_or_default()
    }
}
