//! Putting each call together from its lines, which a batch or a resume scatters.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::Entry;
use crate::{CallStatus, Effect};

/// One call, with its arguments and its reply as the journal spells them.
#[derive(Clone)]
pub(crate) struct JoinedCall {
    pub seq: u64,
    pub tool: Arc<str>,
    pub args: Box<RawValue>,
    /// `None` until it is sent.
    pub effect: Option<Effect>,
    pub raw: bool,
    /// Whether the guest started it and went on, as opposed to waiting for it.
    pub is_started: bool,
    /// Whether it has waited for someone.
    pub asked: bool,
    pub status: CallStatus,
    pub reply: Option<Box<RawValue>>,
    pub start_us: u64,
    answered_us: Option<u64>,
}

impl JoinedCall {
    /// How long it took, or how long it had been out at `now_us`.
    pub fn duration_us(&self, now_us: u64) -> u64 {
        self.answered_us.unwrap_or(now_us).saturating_sub(self.start_us)
    }

    /// As a report lists it at `now_us`.
    pub fn summary(self, now_us: u64) -> super::CallSummary {
        let failure = self.reply.as_deref().filter(|_| self.status != CallStatus::Ok);
        super::CallSummary {
            seq: self.seq,
            status: self.status,
            start_ms: self.start_us as f64 / 1e3,
            duration_ms: self.duration_us(now_us) as f64 / 1e3,
            error: failure.and_then(super::tally::error_message),
            tool: self.tool,
            is_write: self.effect == Some(Effect::Write),
        }
    }
}

/// The calls that are not handed out yet. In a journal that a run wrote, that is one batch, or the
/// calls since the oldest started one that is still out.
#[derive(Default)]
pub(crate) struct CallTable {
    open: BTreeMap<u64, JoinedCall>,
    /// The number of the last call handed out.
    handed: u64,
    /// The run's time at the latest line.
    pub now_us: u64,
}

impl CallTable {
    /// Books a line, and gives the number of the call that it is about.
    pub fn note(&mut self, entry: &Entry) -> Option<u64> {
        self.now_us = self.now_us.max(entry.at_us());
        let now_us = self.now_us;
        let call = match entry {
            Entry::Call(intent) => {
                let call = self.upsert(intent.seq, &intent.tool, &intent.args, CallStatus::Unknown);
                (call.effect, call.raw, call.start_us) = (Some(intent.effect), intent.raw, now_us);
                call
            }
            Entry::CallStart(start) => {
                let call = self.upsert(start.seq, &start.tool, &start.args, CallStatus::Pending);
                call.is_started = true;
                call
            }
            Entry::Ask(ask) => {
                let call = self.upsert(ask.seq?, &ask.tool, &ask.args, CallStatus::Pending);
                call.asked = true;
                call
            }
            Entry::Result(result) => {
                let call = self.upsert(result.seq, &result.tool, RawValue::NULL, result.status);
                (call.reply, call.answered_us) = (Some(result.reply.clone()), Some(now_us));
                call
            }
            Entry::Refusal(no) => {
                let call = self.upsert(no.seq, &no.tool, &no.args, no.status);
                (call.reply, call.answered_us) = (Some(no.reply.clone()), Some(now_us));
                call
            }
            _ => return None,
        };
        Some(call.seq)
    }

    pub fn get(&self, seq: u64) -> Option<&JoinedCall> {
        self.open.get(&seq)
    }

    /// Hands out a call ahead of its turn.
    pub fn remove(&mut self, seq: u64) -> Option<JoinedCall> {
        self.open.remove(&seq)
    }

    /// Stops waiting for the calls up to `seq` that are not in the table.
    pub fn skip_to(&mut self, seq: u64) {
        self.handed = self.handed.max(seq);
    }

    /// The next call by number, once it has its reply.
    pub fn pop_answered(&mut self) -> Option<JoinedCall> {
        let (&seq, call) = self.open.first_key_value()?;
        let due = seq <= self.handed.saturating_add(1) && call.reply.is_some();
        due.then(|| self.pop()).flatten()
    }

    /// The next call by number, as it stands.
    pub fn pop(&mut self) -> Option<JoinedCall> {
        let (seq, call) = self.open.pop_first()?;
        self.handed = self.handed.max(seq);
        Some(call)
    }

    fn upsert(
        &mut self,
        seq: u64,
        tool: &Arc<str>,
        args: &RawValue,
        status: CallStatus,
    ) -> &mut JoinedCall {
        let start_us = self.now_us;
        let call = self.open.entry(seq).or_insert_with(|| JoinedCall {
            seq,
            tool: Arc::clone(tool),
            args: args.to_owned(),
            effect: None,
            raw: false,
            is_started: false,
            asked: false,
            status,
            reply: None,
            start_us,
            answered_us: None,
        });
        call.status = status;
        call
    }
}
