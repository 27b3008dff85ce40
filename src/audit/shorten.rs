//! Cutting a journal down to its writes of unknown outcome, which nothing else has a record of.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::base::folders::write_by_rename;
use crate::base::json::raw;
use crate::base::text::clip;
use crate::journal::{
    CallIntent, CallTable, Ending, Entry, JoinedCall, LockedFile, LogWriter, Position, Program,
    Sink, Start,
};
use crate::{CallStatus, Diagnostic, Effect, Error, Journal, Limit, Outcome, Result};

const ARGUMENT_CHARACTERS: usize = 1024;

/// What one pass over a journal finds unsettled.
pub(super) struct LooseEnds {
    /// The intent of each write and each change to a file that may or may not have happened.
    pub unknown_writes: Vec<Entry>,
    /// The last line without its texts, if it ends the run.
    pub ending: Option<Ending>,
    head: String,
}

impl LooseEnds {
    pub fn of(journal: &Journal) -> Result<Self> {
        let (mut reader, mut table) = (journal.reader()?.in_outline(), CallTable::default());
        let (mut unknown_writes, mut file_change, mut ending) = (Vec::new(), None, None);
        while let Some(entry) = reader.next_entry()? {
            table.note(&entry);
            let answered = std::iter::from_fn(|| table.pop_answered());
            unknown_writes.extend(answered.filter_map(unknown_write));
            ending = None;
            match entry {
                Entry::FileIntent(_) => file_change = Some(entry),
                Entry::FileResult(_) => file_change = None,
                Entry::End(end) => {
                    let bare = Ending::bare(end.outcome);
                    ending = Some(Ending { at_us: end.at_us, usage: end.usage, ..bare });
                }
                _ => {}
            }
        }
        unknown_writes.extend(std::iter::from_fn(|| table.pop()).filter_map(unknown_write));
        unknown_writes.extend(file_change);
        Ok(Self { unknown_writes, ending, head: reader.position().head.hex() })
    }
}

fn unknown_write(call: JoinedCall) -> Option<Entry> {
    if call.status != CallStatus::Unknown || call.effect != Some(Effect::Write) {
        return None;
    }
    let JoinedCall { start_us: at_us, seq, tool, mut args, raw: is_raw, .. } = call;
    if args.get().chars().nth(ARGUMENT_CHARACTERS).is_some() {
        let (text, digest) = (args.get(), hex::encode(Sha256::digest(args.get())));
        args = raw(&json!({ "shortened": clip(text, ARGUMENT_CHARACTERS), "sha256": digest }));
    }
    let effect = Effect::Write;
    Some(Entry::Call(CallIntent {
        at_us,
        seq,
        tool,
        args,
        effect,
        raw: is_raw,
        schema: None,
        server_starts: Vec::new(),
    }))
}

/// Replaces the journal at `path` with one that has only its unknown writes.
pub(crate) fn shorten(path: &Path) -> Result<()> {
    let file = File::open(path).map_err(|cause| Error::unreadable(path, &cause))?;
    // Held until it is replaced, so that no resume comes between.
    let _held = LockedFile::lock_blocking(file, path.into())?;
    let journal = Journal::open(path)?;
    if journal.start.shortened_from.is_some() {
        return Ok(());
    }
    let lines = shortened_lines(&journal.start, LooseEnds::of(&journal)?);
    let write = |file: &mut File| {
        let mut writer = LogWriter::at(Sink::Memory(Vec::new()), Position::default())?;
        for line in &lines {
            writer.append(line, Limit::Lifted)?;
        }
        let Sink::Memory(bytes) = writer.into_sink() else {
            return Err(io::ErrorKind::Other.into());
        };
        file.write_all(&bytes)?;
        file.sync_data()
    };
    write_by_rename(path, write).map_err(|cause| Error::unwritable(path, &cause))
}

fn shortened_lines(start: &Start, loose_ends: LooseEnds) -> Vec<Entry> {
    // With no program, not even a release that knows nothing of shortening can run it.
    let name = start.program.name.clone();
    let program = Program { name, module: String::new(), script: None, language: None };
    let start = Start {
        program: Arc::new(program),
        input: RawValue::NULL.to_owned(),
        args: Vec::new(),
        shortened_from: Some(loose_ends.head),
        cell: None,
        ..start.clone()
    };
    let mut ending = loose_ends.ending.unwrap_or_else(|| Ending::bare(Outcome::Interrupted));
    if ending.outcome == Outcome::Suspended {
        ending.outcome = Outcome::Cancelled;
    }
    ending.warnings.push(Diagnostic::new(
        "this journal was shortened to make room: only its writes of unknown outcome are left",
    ));
    let mut lines = vec![Entry::Start(Arc::new(start))];
    lines.extend(loose_ends.unknown_writes);
    lines.push(Entry::End(Box::new(ending)));
    lines
}
