//! Streaming a journal, and checking its chain on the way. A journal is untrusted input.

use std::io::{BufRead, Read};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::chain::Head;
use super::module::{self, Module};
use super::{Entry, FORMAT, Start};
use crate::{Diagnostic, Error, ErrorKind, Result};

/// Far more than any line that the default limits let a run write.
pub(super) const MAX_LINE_BYTES: u64 = 1 << 30;

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// How far a journal is known to be sound.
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

pub(crate) struct Reader {
    input: Box<dyn BufRead + Send>,
    path: Option<PathBuf>,
    buffer: Vec<u8>,
    position: Position,
    /// Whether only blank lines have followed the first, so that an export's module may come next.
    before_module: bool,
}

impl Reader {
    /// Reads the first line, and refuses what is no journal or one from a later release.
    pub fn open(
        input: Box<dyn BufRead + Send>,
        path: Option<PathBuf>,
    ) -> Result<(Self, Arc<Start>)> {
        let (buffer, position) = Default::default();
        let mut reader = Self { input, path, buffer, position, before_module: true };
        let start = reader.read_start().map_err(|error| reader.locate(error))?;
        Ok((reader, start))
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// The next entry; `None` at the end, or at a torn last line.
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        self.read_entry().map_err(|error| self.locate(error))
    }

    /// Goes on with `input`, which starts just past the last sound line.
    pub(super) fn continue_with(&mut self, input: Box<dyn BufRead + Send>) {
        (self.input, self.position.torn) = (input, false);
    }

    /// The module that an export carries after its first line.
    pub fn carried_module(&mut self) -> Result<Option<Module>> {
        while self.fill().map_err(|error| self.locate(error))? && self.line().is_empty() {
            self.advance();
        }
        let line = self.line();
        Ok(line.starts_with(module::LINE_START).then(|| Module::from_line(line)).flatten())
    }

    /// An export's module line is outside the chain, and is held to the first line's `hash`.
    pub fn check_carried_module(&mut self, hash: &str) -> Result<()> {
        let sound = self.carried_module()?.is_some_and(|module| *module.hash == *hash);
        if !sound && self.line().starts_with(module::LINE_START) {
            let number = self.position.line + 1;
            return Err(self.locate(damaged(number, "it is not the module that the run used")));
        }
        Ok(())
    }

    /// The bytes of the line last read, without its line end.
    pub fn line(&self) -> &[u8] {
        self.buffer.strip_prefix(BOM).unwrap_or(&self.buffer).trim_ascii_end()
    }

    fn read_start(&mut self) -> Result<Arc<Start>> {
        #[derive(Deserialize)]
        struct Marks {
            format: Option<u64>,
            hash: Option<String>,
        }
        let foreign = |what: &str| Error::invalid(format!("this is not a journal: {what}"));
        match self.input.fill_buf().map_err(|cause| Error::cannot_read(&cause))? {
            [] => return Err(foreign("it is empty")),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'{', 0, ..] => {
                return Err(foreign("it is UTF-16 text").with_help("convert it back to UTF-8"));
            }
            [b'{', ..] | [0xEF, 0xBB, 0xBF, b'{', ..] => {}
            _ => return Err(foreign("it is not JSON Lines")),
        }
        self.fill()?;
        let ours = self.line().starts_with(br#"{"type":""#);
        match serde_json::from_slice(self.line()) {
            Ok(Marks { format: Some(format), .. }) if format > FORMAT => {
                let message = format!("this journal has format {format}, newer than {FORMAT}");
                Err(Error::invalid(message).with_help("upgrade strategy to read it"))
            }
            Ok(Marks { hash: Some(_), .. }) => match self.accept()? {
                Some(Entry::Start(start)) => Ok(start),
                _ => Err(damaged(1, "it is not the start of a run")),
            },
            Err(_) if ours => Err(damaged(1, "it is cut short or garbled")),
            _ => Err(foreign("its first line does not start a run")),
        }
    }

    fn read_entry(&mut self) -> Result<Option<Entry>> {
        while self.fill()? {
            if !self.line().is_empty() {
                let may_be_module = std::mem::take(&mut self.before_module);
                if !(may_be_module && self.line().starts_with(module::LINE_START)) {
                    return self.accept();
                }
            }
            self.advance();
        }
        Ok(None)
    }

    fn accept(&mut self) -> Result<Option<Entry>> {
        let number = self.position.line + 1;
        let Some(head) = self.position.head.follow(self.line()) else {
            if self.buffer.ends_with(b"\n") {
                let cause =
                    "its hash does not match, so it was edited, or a line was removed or moved";
                return Err(damaged(number, cause));
            }
            self.position.torn = true;
            return Ok(None);
        };
        // An input or a reply stays text, unless someone asks for its value.
        if number > 1 && !self.line().starts_with(br#"{"type":"result""#) {
            let too_large =
                |fault| Error::invalid(format!("this line {fault}")).at(number as usize, 0);
            crate::base::json::check_fits_memory(self.line()).map_err(too_large)?;
        }
        let entry = Entry::parse(self.line()).map_err(|cause| damaged(number, &cause))?;
        self.position.head = head;
        self.advance();
        Ok(Some(entry))
    }

    fn advance(&mut self) {
        self.position.line += 1;
        self.position.bytes += self.buffer.len() as u64;
        self.position.unterminated = !self.buffer.ends_with(b"\n");
    }

    /// Reads the next line into the buffer, and says whether there was one.
    fn fill(&mut self) -> Result<bool> {
        self.buffer.clear();
        if self.position.torn {
            return Ok(false);
        }
        let mut capped = self.input.by_ref().take(MAX_LINE_BYTES);
        let length = capped
            .read_until(b'\n', &mut self.buffer)
            .map_err(|cause| Error::cannot_read(&cause))?;
        if length as u64 == MAX_LINE_BYTES {
            return Err(damaged(self.position.line + 1, "it is longer than 1 GiB"));
        }
        Ok(length > 0)
    }

    fn locate(&self, error: Error) -> Error {
        self.path.iter().fold(error, Error::in_file)
    }
}

fn damaged(line: u64, cause: &str) -> Error {
    let diagnostic = Diagnostic::new(format!("the journal is damaged at this line: {cause}"));
    Error::new(ErrorKind::Damaged, diagnostic).at(usize::try_from(line).unwrap_or(usize::MAX), 0)
}
