//! A run's calls, with their arguments and replies.

use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::json::{ParseBudget, check_fits_memory};
use crate::journal::{CallTable, JoinedCall, Reader};
use crate::tools::reply::decode_reply;
use crate::{CallStatus, Effect, Error, Journal, Result, ToolError};

/// One call as its run's journal has it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecordedCall {
    /// Its number, from 1. A batch is numbered in array order.
    pub seq: u64,
    /// The tool's name.
    pub tool: Arc<str>,
    /// Its arguments.
    pub args: Value,
    /// Whether it reads or writes. `None` if it was never sent, as when the gate refused it.
    pub effect: Option<Effect>,
    /// Whether it asked for the MCP result untouched.
    pub(crate) raw: bool,
    /// What the guest got. `None` if it still waits for someone, or the run stopped before it.
    pub reply: Option<Result<Value, ToolError>>,
    /// What became of it.
    pub status: CallStatus,
    /// When it was made, in the run's time.
    pub start_ms: f64,
    /// How long it took, or how long it had been out when the record ends.
    pub duration_ms: f64,
}

struct Calls {
    /// `None` once the journal has no more lines.
    reader: Option<Reader>,
    table: CallTable,
    /// For a caller that keeps every call.
    budget: Option<ParseBudget>,
}

impl Journal {
    /// Streams the recorded calls by `seq`, each once. It holds only the calls since the oldest that
    /// is still out.
    /// A damaged line is an error, and the last item.
    pub fn calls(&self) -> Result<impl Iterator<Item = Result<RecordedCall>> + Send + use<>> {
        Calls::of(self)
    }

    /// As [`calls`](Self::calls), and an error once they would not all fit in memory together.
    pub(crate) fn calls_to_keep(
        &self,
    ) -> Result<impl Iterator<Item = Result<RecordedCall>> + use<>> {
        Ok(Calls { budget: Some(ParseBudget::default()), ..Calls::of(self)? })
    }

    /// The same calls as a report lists them, which takes no parsing of arguments or results.
    pub(crate) fn call_summaries(
        &self,
    ) -> Result<impl Iterator<Item = Result<crate::CallSummary>>> {
        let mut calls = Calls::of(self)?;
        Ok(std::iter::from_fn(move || {
            let call = calls.advance().transpose()?;
            Some(call.map(|call| call.summary(calls.table.now_us)))
        }))
    }
}

impl Calls {
    fn of(journal: &Journal) -> Result<Self> {
        let reader = Some(journal.reader()?.in_outline());
        Ok(Self { reader, table: CallTable::default(), budget: None })
    }

    fn advance(&mut self) -> Result<Option<JoinedCall>> {
        while let Some(reader) = &mut self.reader {
            if let Some(call) = self.table.pop_answered() {
                return Ok(Some(call));
            }
            match reader.next_entry()? {
                Some(entry) => _ = self.table.note(&entry),
                None => self.reader = None,
            }
        }
        Ok(self.table.pop())
    }

    fn decode(&mut self, call: JoinedCall) -> Result<RecordedCall> {
        let seq = call.seq;
        let args = call.args.get().as_bytes();
        let reply = call.reply.as_deref().map_or("", RawValue::get).as_bytes();
        let fits = match &mut self.budget {
            // A recording is searched by its arguments, and so has several copies of those.
            Some(budget) => {
                budget.spend(args, ParseBudget::USUAL_COPIES).and(budget.spend(reply, 2))
            }
            None => check_fits_memory(args),
        };
        fits.map_err(|fault| Error::invalid(format!("the journal, up to call {seq}, {fault}")))?;
        let garbled = |cause| Error::invalid(format!("call {seq} is garbled on record: {cause}"));
        Ok(RecordedCall {
            seq,
            args: serde_json::from_str(call.args.get()).map_err(garbled)?,
            reply: call.reply.as_deref().map(decode_reply).transpose().map_err(garbled)?,
            start_ms: call.start_us as f64 / 1e3,
            duration_ms: call.duration_us(self.table.now_us) as f64 / 1e3,
            tool: call.tool,
            effect: call.effect,
            raw: call.raw,
            status: call.status,
        })
    }
}

impl Iterator for Calls {
    type Item = Result<RecordedCall>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.advance().transpose()?.and_then(|call| self.decode(call));
        if item.is_err() {
            (self.reader, self.table) = (None, CallTable::default());
        }
        Some(item)
    }
}
