//! Streaming the entries of a journal, which is untrusted input.

use std::io::BufRead;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::log::{LogReader, Position};
use super::module::{self, Module};
use super::{Entry, FORMAT, Start};
use crate::base::json::check_fits_memory;
use crate::{Error, Result};

pub(crate) struct Reader {
    log: LogReader,
    path: Option<PathBuf>,
    /// Whether only the first line has been read, so that an export's module may come next.
    before_module: bool,
}

impl Reader {
    /// Reads the first line, and refuses what is no journal or one from a later release.
    pub fn open(
        mut input: Box<dyn BufRead + Send>,
        path: Option<PathBuf>,
    ) -> Result<(Self, Arc<Start>)> {
        let is_json = check_first_bytes(&mut input);
        let log = LogReader::new(input, "the journal");
        let mut reader = Self { log, path, before_module: true };
        let start = is_json.and_then(|()| reader.read_start());
        let start = start.map_err(|error| reader.locate(error))?;
        Ok((reader, start))
    }

    pub fn position(&self) -> Position {
        self.log.position()
    }

    /// The next entry; `None` at the end, or at a torn last line.
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        self.read_entry().map_err(|error| self.locate(error))
    }

    /// Goes on with `input`, which starts just past the last sound line.
    pub(super) fn continue_with(&mut self, input: Box<dyn BufRead + Send>) {
        self.log.continue_with(input);
    }

    /// The module that an export carries after its first line.
    pub fn carried_module(&mut self) -> Result<Option<Module>> {
        self.log.read_line().map_err(|error| self.locate(error))?;
        let line = self.line();
        Ok(line.starts_with(module::LINE_START).then(|| Module::from_line(line)).flatten())
    }

    /// An export's module line is outside the chain, and is held to the first line's `hash`.
    pub fn check_carried_module(&mut self, hash: &str) -> Result<()> {
        let sound = self.carried_module()?.is_some_and(|module| *module.hash == *hash);
        if !sound && self.line().starts_with(module::LINE_START) {
            return Err(self.locate(self.log.damaged("it is not the module that the run used")));
        }
        Ok(())
    }

    /// The bytes of the line last read, without its line end.
    pub fn line(&self) -> &[u8] {
        self.log.line()
    }

    fn read_start(&mut self) -> Result<Arc<Start>> {
        #[derive(Deserialize)]
        struct Marks {
            format: Option<u64>,
            hash: Option<String>,
        }
        self.log.read_line()?;
        let ours = self.line().starts_with(br#"{"type":""#);
        match serde_json::from_slice(self.line()) {
            Ok(Marks { format: Some(format), .. }) if format > FORMAT => {
                let message = format!("this journal has format {format}, newer than {FORMAT}");
                Err(Error::invalid(message).with_help("upgrade strategy to read it"))
            }
            Ok(Marks { hash: Some(_), .. }) => match self.log.accept(parse)? {
                Some(Entry::Start(start)) => Ok(start),
                _ => Err(self.log.damaged("it is not the start of a run").at(1, 0)),
            },
            Err(_) if ours => Err(self.log.damaged("it is cut short or garbled")),
            _ => Err(not_a_journal("its first line does not start a run")),
        }
    }

    fn read_entry(&mut self) -> Result<Option<Entry>> {
        while self.log.read_line()? {
            let may_be_module = std::mem::take(&mut self.before_module);
            if !(may_be_module && self.line().starts_with(module::LINE_START)) {
                return self.log.accept(parse);
            }
            self.log.skip();
        }
        Ok(None)
    }

    fn locate(&self, error: Error) -> Error {
        match &self.path {
            Some(path) => error.in_file(path),
            None => error,
        }
    }
}

fn check_first_bytes(input: &mut impl BufRead) -> Result<()> {
    match input.fill_buf().map_err(|cause| Error::cannot_read(&cause))? {
        [] => Err(not_a_journal("it is empty")),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'{', 0, ..] => {
            Err(not_a_journal("it is UTF-16 text").with_help("convert it back to UTF-8"))
        }
        [b'{', ..] | [0xEF, 0xBB, 0xBF, b'{', ..] => Ok(()),
        _ => Err(not_a_journal("it is not JSON Lines")),
    }
}

fn parse(log: &LogReader) -> Result<Entry> {
    let (line, number) = (log.line(), log.line_number());
    // An input or a reply stays text, unless someone asks for its value.
    if number > 1 && !line.starts_with(br#"{"type":"result""#) {
        check_fits_memory(line)
            .map_err(|fault| Error::invalid(format!("this line {fault}")).at(number, 0))?;
    }
    Entry::parse(line).map_err(|cause| log.damaged(&cause))
}

fn not_a_journal(cause: &str) -> Error {
    Error::invalid(format!("this is not a journal: {cause}"))
}
