//! Streaming the entries of a journal, which is untrusted input.

use std::io::BufRead;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::log::{LogReader, Position};
use super::module::{self, Module};
use super::{EVENT, Ending, Entry, FORMAT, Start, Usage};
use crate::base::json::{ParseBudget, SMALL_BYTES, check_fits_memory};
use crate::{Error, Outcome, Result};

pub(crate) struct Reader {
    log: LogReader,
    path: Option<PathBuf>,
    /// Whether only the first line has been read, so that an export's module may come next.
    before_module: bool,
    /// Whether the caller parses no arguments, and needs no more of an ending than its outline.
    is_outline: bool,
    /// For the events, which a report keeps parsed.
    events: ParseBudget,
}

impl Reader {
    /// Reads the first line, and refuses what is no journal or one from a later release.
    pub fn start_of(input: Box<dyn BufRead + Send>, path: Option<PathBuf>) -> Result<Arc<Start>> {
        let mut reader = Self::at_first_line(input, path)?;
        reader.read_start().map_err(|error| reader.locate(error))
    }

    /// Streams a journal whose first line the caller has, so that is checked and not parsed again.
    pub fn open(input: Box<dyn BufRead + Send>, path: Option<PathBuf>) -> Result<Self> {
        let mut reader = Self::at_first_line(input, path)?;
        match reader.log.accept(|_| Ok(())).map_err(|error| reader.locate(error))? {
            Some(()) => Ok(reader),
            None => Err(reader.locate(reader.log.damaged("it is cut short or garbled"))),
        }
    }

    fn at_first_line(mut input: Box<dyn BufRead + Send>, path: Option<PathBuf>) -> Result<Self> {
        let is_json = check_first_bytes(&mut input);
        let (log, events) = (LogReader::new(input, "the journal"), ParseBudget::default());
        let mut reader = Self { log, path, before_module: true, is_outline: false, events };
        is_json.and_then(|()| reader.log.read_line()).map_err(|error| reader.locate(error))?;
        Ok(reader)
    }

    /// Reads any journal in little more memory than its longest line. A long ending keeps only its
    /// time, outcome and usage, and arguments are not checked for what parsing them would take.
    pub fn in_outline(self) -> Self {
        Self { is_outline: true, ..self }
    }

    pub fn position(&self) -> Position {
        self.log.position()
    }

    /// The next entry; `None` at the end, or at a torn last line.
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        let entry = self.read_entry().map_err(|error| self.locate(error));
        self.log.release();
        entry
    }

    /// Checks the next line as [`next_entry`](Self::next_entry) does, and gives its text.
    pub fn next_line(&mut self) -> Result<Option<&[u8]>> {
        let entry = self.read_entry().map_err(|error| self.locate(error))?;
        Ok(entry.map(|_| self.line()))
    }

    /// The next entry of one of these types. It leaves the chain unchecked and passes over what it
    /// cannot parse, so the journal must also be read in full before anything is done.
    pub fn skim(&mut self, types: &[&str]) -> Result<Option<Entry>> {
        while self.log.read_line().map_err(|error| self.locate(error))? {
            let is_wanted = types.iter().any(|wanted| is_of_type(self.line(), wanted));
            let entry = is_wanted.then(|| Entry::parse(self.line()).ok()).flatten();
            self.log.skip();
            if entry.is_some() {
                self.log.release();
                return Ok(entry);
            }
        }
        Ok(None)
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

    /// The journals of the earlier cells, which a cell's export carries with its module.
    pub fn carried_cells(&mut self) -> Result<Vec<String>> {
        self.log.read_line().map_err(|error| self.locate(error))?;
        if !self.line().starts_with(module::LINE_START) {
            return Ok(Vec::new());
        }
        check_fits_memory(self.line())
            .map_err(too_large(&self.log))
            .map_err(|error| self.locate(error))?;
        Ok(module::cells_in_line(self.line()))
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
        let ours = self.line().starts_with(br#"{"type":""#);
        match serde_json::from_slice(self.line()) {
            Ok(Marks { format: Some(format), .. }) if format > FORMAT => {
                let message = format!("this journal has format {format}, newer than {FORMAT}");
                Err(Error::invalid(message).with_help("upgrade strategy to read it"))
            }
            Ok(Marks { hash: Some(_), .. }) => match self.log.accept(parse_start)? {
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
                let (is_outline, events) = (self.is_outline, &mut self.events);
                return self.log.accept(|log| {
                    if is_outline { parse_outline(log) } else { parse_whole(log, events) }
                });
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

/// The fields that stay text until someone asks for their value.
#[derive(Deserialize)]
struct Texts<'a> {
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    #[serde(borrow)]
    reply: Option<&'a RawValue>,
    #[serde(borrow)]
    original: Option<&'a RawValue>,
}

/// Refuses a line that would not fit in memory once parsed, not counting the fields that `unparsed` picks.
fn check_fits<'a, const N: usize>(
    log: &'a LogReader,
    unparsed: impl FnOnce(Texts<'a>) -> [Option<&'a RawValue>; N],
) -> Result<()> {
    let line = log.line();
    if line.len() < SMALL_BYTES {
        return Ok(());
    }
    let texts = serde_json::from_slice(line).map_or([None; N], unparsed);
    let place =
        |text: &RawValue| (text.get().as_ptr().addr() - line.as_ptr().addr(), text.get().len());
    let mut gaps: Vec<_> = texts.into_iter().flatten().map(place).collect();
    gaps.sort_unstable();
    let (mut budget, mut from) = (ParseBudget::default(), 0);
    for (at, length) in gaps.into_iter().chain([(line.len(), 0)]) {
        budget.spend(&line[from..at], ParseBudget::USUAL_COPIES).map_err(too_large(log))?;
        from = at + length;
    }
    Ok(())
}

fn parse_start(log: &LogReader) -> Result<Entry> {
    check_fits(log, |texts| [texts.input.filter(|_| is_of_type(log.line(), "start"))])?;
    parse(log)
}

fn parse_whole(log: &LogReader, events: &mut ParseBudget) -> Result<Entry> {
    if is_of_type(log.line(), "result") {
        check_fits(log, |texts| [texts.reply])?;
    } else {
        check_fits_memory(log.line()).map_err(too_large(log))?;
    }
    let entry = parse(log)?;
    if let Entry::Call(call) = &entry
        && *call.tool == *EVENT
    {
        events.spend(call.args.get().as_bytes(), 2).map_err(|fault| {
            Error::invalid(format!("the list of events {fault}")).at(log.line_number(), 0)
        })?;
    }
    Ok(entry)
}

fn parse_outline(log: &LogReader) -> Result<Entry> {
    const OF_CALLS: [&str; 6] = ["call", "call_start", "result", "refusal", "ask", "fault"];
    let line = log.line();
    if is_of_type(line, "end") {
        return outline_of_ending(line).map_err(|cause| log.damaged(&cause));
    }
    if OF_CALLS.iter().any(|kind| is_of_type(line, kind)) {
        check_fits(log, |texts| [texts.args, texts.reply, texts.original])?;
    } else {
        check_fits_memory(line).map_err(too_large(log))?;
    }
    parse(log)
}

/// Parses an `end` line. Of a long one it keeps only the time, the outcome, the usage and `kept`.
pub(super) fn outline_of_ending(line: &[u8]) -> Result<Entry, String> {
    #[derive(Deserialize)]
    struct Outline {
        at_us: u64,
        outcome: Outcome,
        usage: Usage,
        #[serde(default)]
        kept: bool,
    }
    if line.len() < SMALL_BYTES {
        return Entry::parse(line);
    }
    let Outline { at_us, outcome, usage, kept } =
        serde_json::from_slice(line).map_err(|cause| cause.to_string())?;
    Ok(Entry::End(Box::new(Ending { at_us, usage, kept, ..Ending::bare(outcome) })))
}

pub(super) fn is_of_type(line: &[u8], kind: &str) -> bool {
    let rest =
        line.strip_prefix(br#"{"type":""#).and_then(|rest| rest.strip_prefix(kind.as_bytes()));
    rest.is_some_and(|rest| rest.starts_with(b"\""))
}

fn parse(log: &LogReader) -> Result<Entry> {
    Entry::parse(log.line()).map_err(|cause| log.damaged(&cause))
}

fn too_large(log: &LogReader) -> impl FnOnce(String) -> Error {
    |fault| Error::invalid(format!("this line {fault}")).at(log.line_number(), 0)
}

fn not_a_journal(cause: &str) -> Error {
    Error::invalid(format!("this is not a journal: {cause}"))
}
