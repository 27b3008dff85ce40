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
    /// The line of that reply.
    pub reply_line: u64,
    /// The line on which it first appears, its tool and its arguments.
    request: Option<(u64, Arc<str>, Box<RawValue>)>,
}

impl JournaledCall {
    /// Whether an earlier segment of the run got as far as letting it through.
    pub fn is_under_way(&self) -> bool {
        self.request.is_some()
    }

    /// Takes in one of the call's lines.
    fn note(&mut self, line: u64, entry: Entry) {
        let (tool, args) = match entry {
            Entry::Call(intent) => {
                self.sent = true;
                (intent.tool, intent.args)
            }
            Entry::Result(result) => {
                (self.reply, self.reply_line) = (Some(result.reply), line);
                return;
            }
            Entry::Refusal(refusal) => {
                (self.reply, self.reply_line) = (Some(refusal.reply), line);
                (refusal.tool, refusal.args)
            }
            Entry::Ask(ask) => {
                match ask.reason {
                    // A tool that suspends the run says that it did nothing.
                    WaitReason::Answer => self.sent = false,
                    _ => self.asked = true,
                }
                (ask.tool, ask.args)
            }
            _ => return,
        };
        self.request.get_or_insert((line, tool, args));
    }

    /// Gives it back if its lines are about the call that the guest is making.
    pub(super) fn matching(self, seq: u64, tool: &str, args: &RawValue) -> Result<Self, Stop> {
        let (line, recorded) = match &self.request {
            Some((line, was_tool, was_args))
                if **was_tool != *tool || !json::same(was_args, args) =>
            {
                (*line, Entry::call_action(was_tool, was_args))
            }
            None if self.reply.is_some() => {
                (self.reply_line, json!({ "type": "result", "seq": seq }))
            }
            _ => return Ok(self),
        };
        Err(diverged(line, recorded, Entry::call_action(tool, args)))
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
    /// The started calls that the guest has yet to collect. Their lines fall between any two steps.
    pub started: BTreeMap<u64, JournaledCall>,
    /// The last line, if it ends the run.
    ending: Option<Box<Ending>>,
}

impl JournalCursor {
    pub fn new(reader: Reader, tally: &mut Tally) -> Result<Self> {
        let (open, started) = Default::default();
        let mut cursor = Self { reader, next: None, line: 1, open, started, ending: None };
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
            let Some((_, next)) = &self.next else { break };
            let Some(moved) = next.moves_call() else {
                return Err(self.diverge_ahead(Entry::call_action(tool, args)));
            };
            if let Some(entry) = self.take(tally)? {
                self.open.entry(moved).or_default().note(self.line, entry);
            }
        }
        self.open.remove(&seq).unwrap_or_default().matching(seq, tool, args)
    }

    /// The guest did `replayed` where the journal has `recorded`, the step last taken.
    pub fn diverge_from(&self, recorded: Value, replayed: Value) -> Stop {
        diverged(self.line, recorded, replayed)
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

    fn take(&mut self, tally: &mut Tally) -> Result<Option<Entry>> {
        let Some((line, step)) = self.next.take() else { return Ok(None) };
        self.line = line;
        tally.note(&step);
        if let Entry::CallStart(start) = &step {
            self.started.insert(start.seq, JournaledCall::default());
        }
        self.advance(tally)?;
        Ok(Some(step))
    }

    fn advance(&mut self, tally: &mut Tally) -> Result<()> {
        while let Some(entry) = self.reader.next_entry()? {
            self.ending = None;
            if let Some(call) = entry.moves_call().and_then(|seq| self.started.get_mut(&seq)) {
                tally.note(&entry);
                call.note(self.reader.position().line, entry);
                continue;
            }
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
