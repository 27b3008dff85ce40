//! Following a journal step by step, as a replay or the first part of a resume does.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Ending, Entry, Position, Reader, Tally};
use crate::base::json;
use crate::base::outcome::Stop;
use crate::{Divergence, Result, WaitReason};

/// What the journal holds of one call.
#[derive(Debug, Default)]
pub(crate) struct JournaledCall {
    /// Whether its tool may have acted on it.
    pub sent: bool,
    /// Whether approval for it has been asked.
    pub asked: bool,
    pub reply: Option<Box<RawValue>>,
    /// The line on which it first appears, its tool and its arguments.
    request: Option<(u64, Arc<str>, Box<RawValue>)>,
}

impl JournaledCall {
    /// Whether an earlier segment of the run got as far as letting it through.
    pub fn is_under_way(&self) -> bool {
        self.request.is_some()
    }
}

pub(super) struct JournalCursor {
    reader: Reader,
    /// The next step and its line; `None` once the journal has no more.
    next: Option<(u64, Entry)>,
    /// The line of the step last taken.
    line: u64,
    /// Calls read ahead: the lines of a batch come in the order in which its calls finished.
    open: BTreeMap<u64, JournaledCall>,
    /// The last line, if it ends the run.
    ending: Option<Box<Ending>>,
}

impl JournalCursor {
    pub fn new(reader: Reader, tally: &mut Tally) -> Result<Self> {
        let mut cursor = Self { reader, next: None, line: 1, open: BTreeMap::new(), ending: None };
        cursor.advance(tally)?;
        Ok(cursor)
    }

    pub fn is_exhausted(&self) -> bool {
        self.next.is_none() && self.open.is_empty()
    }

    pub fn position(&self) -> Position {
        self.reader.position()
    }

    /// How the journaled run ended. It is known once the journal is exhausted.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_deref()
    }

    /// Takes the next step, which must not be part of a call.
    pub fn step(
        &mut self,
        tally: &mut Tally,
        action: impl Fn() -> Value,
    ) -> Result<Option<Entry>, Stop> {
        if !self.open.is_empty() {
            return Err(self.diverge_ahead(action()));
        }
        // A guest that read the clock a thousand times has one line for them all.
        if let Some((line, Entry::Clock(reading))) = &mut self.next
            && reading.reads > 1
        {
            reading.reads -= 1;
            self.line = *line;
            return Ok(Some(Entry::Clock(*reading)));
        }
        Ok(self.take(tally)?)
    }

    /// What the journal holds of call `seq`, which must be the same call as this one.
    pub fn call(
        &mut self,
        tally: &mut Tally,
        seq: u64,
        tool: &str,
        args: &RawValue,
    ) -> Result<JournaledCall, Stop> {
        while self.open.get(&seq).is_none_or(|call| call.reply.is_none()) {
            match &self.next {
                Some((
                    _,
                    Entry::Call(_) | Entry::Result(_) | Entry::Refusal(_) | Entry::Ask(_),
                )) => {
                    self.absorb(tally)?;
                }
                Some(_) => return Err(self.diverge_ahead(Entry::call_action(tool, args))),
                None => break,
            }
        }
        let recalled = self.open.remove(&seq).unwrap_or_default();
        match &recalled.request {
            Some((line, was_tool, was_args))
                if **was_tool != *tool || !json::same(was_args, args) =>
            {
                let recorded = Entry::call_action(was_tool, was_args);
                Err(diverged(*line, recorded, Entry::call_action(tool, args)))
            }
            None if recalled.reply.is_some() => {
                let recorded = json!({ "type": "result", "seq": seq });
                Err(diverged(self.line, recorded, Entry::call_action(tool, args)))
            }
            _ => Ok(recalled),
        }
    }

    /// The guest did `replayed` where the journal has `recorded`, the step last taken.
    pub fn diverge_at(&self, recorded: &Entry, replayed: Value) -> Stop {
        diverged(self.line, recorded.action(), replayed)
    }

    /// The guest did `replayed`, and not what the journal has next.
    pub fn diverge_ahead(&self, replayed: Value) -> Stop {
        let read_ahead = self.open.values().find_map(|call| call.request.as_ref());
        let (line, recorded) = match (read_ahead, &self.next) {
            (Some((line, tool, args)), _) => (*line, Entry::call_action(tool, args)),
            (None, Some((line, step))) => (*line, step.action()),
            (None, None) => {
                let ending = self.ending.clone().map(|ending| Entry::End(ending).action());
                (self.position().line, ending.unwrap_or_default())
            }
        };
        diverged(line, recorded, replayed)
    }

    fn absorb(&mut self, tally: &mut Tally) -> Result<()> {
        let (seq, request) = match self.take(tally)? {
            Some(Entry::Call(intent)) => {
                self.open.entry(intent.seq).or_default().sent = true;
                (intent.seq, (intent.tool, intent.args))
            }
            Some(Entry::Result(result)) => {
                self.open.entry(result.seq).or_default().reply = Some(result.reply);
                return Ok(());
            }
            Some(Entry::Refusal(refusal)) => {
                self.open.entry(refusal.seq).or_default().reply = Some(refusal.reply);
                (refusal.seq, (refusal.tool, refusal.args))
            }
            Some(Entry::Ask(ask)) => {
                let seq = ask.seq.unwrap_or_default();
                let call = self.open.entry(seq).or_default();
                match ask.reason {
                    // A tool that suspends the run says that it did nothing.
                    WaitReason::Answer => call.sent = false,
                    _ => call.asked = true,
                }
                (seq, (ask.tool, ask.args))
            }
            _ => return Ok(()),
        };
        self.open.entry(seq).or_default().request.get_or_insert((self.line, request.0, request.1));
        Ok(())
    }

    fn take(&mut self, tally: &mut Tally) -> Result<Option<Entry>> {
        let Some((line, step)) = self.next.take() else { return Ok(None) };
        self.line = line;
        tally.note(&step);
        self.advance(tally)?;
        Ok(Some(step))
    }

    fn advance(&mut self, tally: &mut Tally) -> Result<()> {
        while let Some(entry) = self.reader.next_entry()? {
            self.ending = None;
            if entry.is_step() {
                self.next = Some((self.reader.position().line, entry));
                break;
            }
            tally.note(&entry);
            if let Entry::End(ending) = entry {
                self.ending = Some(ending);
            }
        }
        Ok(())
    }
}

fn diverged(line: u64, recorded: Value, replayed: Value) -> Stop {
    Stop::Diverged(Box::new(Divergence { line, recorded, replayed }))
}
