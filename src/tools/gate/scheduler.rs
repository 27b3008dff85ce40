//! Where each call stands while several are under way: those of a batch, and those that the guest
//! has started. It decides which may be sent next, and does nothing itself.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::AbortHandle;
use serde_json::value::RawValue;
use tracing::Span;

use super::OpenCall;
use super::check::CheckedCall;
use super::in_flight::InFlight;
use super::request::Replies;
use super::send::Finished;
use crate::{Cancel, Effect, Limits, Waiting};

#[derive(Default)]
pub(crate) struct Scheduler {
    /// The tool of each started call that the guest has neither collected nor cancelled. Each is
    /// also in one of `journaled`, `queued`, `waiting`, `sent` and `answered`.
    pub(super) started: BTreeMap<u64, Arc<str>>,
    /// The requests of calls that were started before the run went live.
    pub(super) journaled: BTreeMap<u64, Box<[u8]>>,
    /// Started calls that have passed the checks, and wait for their turn.
    queued: BTreeMap<u64, (OpenCall, CheckedCall)>,
    /// Calls that wait for someone. While there is one, nothing more is sent.
    waiting: BTreeMap<u64, (OpenCall, Waiting)>,
    /// The size of the arguments in `queued` and `waiting`.
    pub(super) unsent_bytes: usize,
    pub(super) sent: BTreeMap<u64, SentCall>,
    pub(super) in_flight: InFlight,
    /// On a virtual clock: sent calls that have their answers, by when those are due.
    pub(super) due: BTreeMap<(Duration, u64), Finished>,
    answered: BTreeMap<u64, Box<RawValue>>,
    /// The order of those answers. It may still name calls that have been cancelled.
    answer_order: VecDeque<u64>,
    answered_bytes: usize,
    /// The unsent calls of the message that the guest is blocked on, and its replies.
    pub(super) batch: VecDeque<(OpenCall, CheckedCall)>,
    pub(super) batch_replies: Replies,
    pub(super) phase: Phase,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Running,
    /// The guest has ended by itself. Its calls go on, and nobody wants their replies.
    Ended,
    /// The run is being stopped, and sends no more.
    Stopping,
}

pub(super) struct SentCall {
    pub(super) effect: Effect,
    /// Only a started call has one.
    pub(super) canceller: Option<Canceller>,
}

pub(super) struct Canceller {
    pub(super) abort: AbortHandle,
    pub(super) token: Cancel,
    pub(super) span: Span,
}

impl Scheduler {
    /// Whether no call is out, or would be sent if there were room.
    pub(super) fn is_idle(&self) -> bool {
        self.sent.is_empty() && self.queued.is_empty() && self.waiting.is_empty()
    }

    pub(super) fn must_suspend(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(super) fn queue(&mut self, call: OpenCall, checked: CheckedCall) {
        self.unsent_bytes += call.bytes();
        self.queued.insert(call.request.seq, (call, checked));
    }

    pub(super) fn hold(&mut self, call: OpenCall, waiting: Waiting) {
        self.unsent_bytes += call.bytes();
        self.waiting.insert(call.request.seq, (call, waiting));
    }

    pub(super) fn take_unsent(&mut self, seq: u64) -> Option<OpenCall> {
        let queued = self.queued.remove(&seq).map(|(call, _)| call);
        let call = queued.or_else(|| self.waiting.remove(&seq).map(|(call, _)| call))?;
        self.unsent_bytes -= call.bytes();
        Some(call)
    }

    /// What the calls that are held wait for.
    pub(super) fn take_waiting(&mut self) -> impl Iterator<Item = Waiting> + use<> {
        std::mem::take(&mut self.waiting).into_values().map(|(_, waiting)| waiting)
    }

    /// The next call to send, if there is room for one. A call that blocks the guest goes first.
    pub(super) fn next_to_send(&mut self, limits: &Limits) -> Option<(OpenCall, CheckedCall)> {
        let lanes = limits.concurrency.ceiling().map_or(u64::MAX, u64::from);
        if self.phase == Phase::Stopping || self.must_suspend() || self.sent.len() as u64 >= lanes {
            return None;
        }
        if let Some(blocking) = self.batch.pop_front() {
            return Some(blocking);
        }
        // A guest that leaves its replies lying gets no more until it has collected some.
        if limits.max_message.exceeded_by(self.answered_bytes as u64).is_some() {
            return None;
        }
        let (_, (call, checked)) = self.queued.pop_first()?;
        self.unsent_bytes -= call.bytes();
        Some((call, checked))
    }

    pub(super) fn keep_reply(&mut self, seq: u64, reply: Box<RawValue>) {
        if self.phase == Phase::Running {
            self.answered_bytes += reply.get().len();
            self.answered.insert(seq, reply);
            self.answer_order.push_back(seq);
        }
    }

    pub(super) fn has_reply(&self) -> bool {
        !self.answered.is_empty()
    }

    pub(super) fn take_reply(&mut self, seq: u64) -> Option<Box<RawValue>> {
        self.answered.remove(&seq).inspect(|reply| self.answered_bytes -= reply.get().len())
    }

    /// The reply that came first.
    pub(super) fn pop_reply(&mut self) -> Option<(u64, Box<RawValue>)> {
        loop {
            let seq = self.answer_order.pop_front()?;
            if let Some(reply) = self.take_reply(seq) {
                return Some((seq, reply));
            }
        }
    }
}
