//! Streaming a log, and checking its chain on the way. A log is untrusted input.

use std::io::{BufRead, Read};

use super::MAX_LINE_BYTES;
use super::chain::Head;
use crate::base::text::BOM;
use crate::{Diagnostic, Error, ErrorKind, Result};

/// How far a log is known to be sound.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Position {
    /// The number of the last sound line, from 1.
    pub line: u64,
    /// The offset just past it.
    pub bytes: u64,
    pub head: Head,
    /// Whether that line lacks its line end.
    pub unterminated: bool,
    /// Whether part of another line follows, as a crash leaves it.
    pub torn: bool,
}

pub(crate) struct LogReader {
    input: Box<dyn BufRead + Send>,
    /// What errors call the log, such as "the journal".
    subject: &'static str,
    buffer: Vec<u8>,
    position: Position,
}

impl LogReader {
    pub fn new(input: Box<dyn BufRead + Send>, subject: &'static str) -> Self {
        Self { input, subject, buffer: Vec::new(), position: Position::default() }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// Goes on with `input`, which starts just past the last sound line.
    pub fn continue_with(&mut self, input: Box<dyn BufRead + Send>) {
        (self.input, self.position.torn) = (input, false);
    }

    /// Reads the next line that is not blank, and says whether there was one. The caller then
    /// takes it with [`accept`](Self::accept), or passes over it with [`skip`](Self::skip).
    pub fn read_line(&mut self) -> Result<bool> {
        while !self.position.torn {
            self.buffer.clear();
            let mut capped = self.input.by_ref().take(MAX_LINE_BYTES);
            let length = capped
                .read_until(b'\n', &mut self.buffer)
                .map_err(|cause| Error::cannot_read(&cause))?;
            if length as u64 == MAX_LINE_BYTES {
                return Err(self.damaged("it is longer than 1 GiB"));
            }
            if length == 0 || !self.line().is_empty() {
                return Ok(length > 0);
            }
            self.skip();
        }
        Ok(false)
    }

    /// The bytes of the line last read, without its line end.
    pub fn line(&self) -> &[u8] {
        self.buffer.strip_prefix(BOM).unwrap_or(&self.buffer).trim_ascii_end()
    }

    /// Checks that the line last read continues the chain, and parses it. It gives `None` for a
    /// last line that a crash cut short.
    pub fn accept<T>(&mut self, parse: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        let Some(head) = self.position.head.follow(self.line()) else {
            if self.buffer.ends_with(b"\n") {
                return Err(self.damaged(
                    "its hash does not match, so it was edited, or a line was removed or moved",
                ));
            }
            self.position.torn = true;
            return Ok(None);
        };
        let parsed = parse(self)?;
        self.position.head = head;
        self.skip();
        Ok(Some(parsed))
    }

    /// Moves past the line last read, which stays outside the chain.
    pub fn skip(&mut self) {
        self.position.line += 1;
        self.position.bytes += self.buffer.len() as u64;
        self.position.unterminated = !self.buffer.ends_with(b"\n");
    }

    /// Lets go of the line last read if it was long, so that it is not held beside its parsed form.
    pub fn release(&mut self) {
        if self.buffer.capacity() > 1 << 20 {
            self.buffer = Vec::new();
        }
    }

    /// The number of the line last read, until it is accepted or skipped.
    pub fn line_number(&self) -> usize {
        usize::try_from(self.position.line + 1).unwrap_or(usize::MAX)
    }

    /// The error for a line that was read and cannot be accepted.
    pub fn damaged(&self, cause: &str) -> Error {
        let message = format!("{} is damaged at this line: {cause}", self.subject);
        Error::new(ErrorKind::Damaged, Diagnostic::new(message)).at(self.line_number(), 0)
    }
}
