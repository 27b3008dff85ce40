//! A journal as a sequence of steps.

use std::collections::{BTreeSet, VecDeque};

use super::Step;
use super::ledger::Ledger;
use crate::journal::{Entry, Reader};
use crate::{CallStatus, Journal, Result};

/// Streams a journal's steps. A call comes once it is answered, and a batch in array order.
///
/// A call that was out when the run stopped comes there as `unknown`, and again with its answer.
pub(crate) struct Timeline {
    /// `None` once the journal has no more lines.
    reader: Option<Reader>,
    steps: Steps,
}

/// Turns lines into steps.
#[derive(Default)]
pub(super) struct Steps {
    ledger: Ledger,
    /// Calls that have changed since they were last shown.
    unshown: BTreeSet<u64>,
    ready: VecDeque<Step>,
}

impl Timeline {
    pub fn of(journal: &Journal) -> Result<Self> {
        Ok(Self { reader: Some(journal.reader()?), steps: Steps::default() })
    }

    pub fn next_step(&mut self) -> Result<Option<Step>> {
        loop {
            let step = self.steps.pop();
            let Some(reader) = self.reader.as_mut().filter(|_| step.is_none()) else {
                return Ok(step);
            };
            match reader.next_entry()? {
                Some(entry) => self.steps.push(entry),
                None => {
                    self.steps.stop();
                    self.reader = None;
                }
            }
        }
    }
}

impl Steps {
    /// Takes the next line. Call [`pop`](Self::pop) until it gives nothing before the one after.
    pub fn push(&mut self, entry: Entry) {
        self.unshown.extend(self.ledger.note(&entry));
        if matches!(entry, Entry::Resume(_) | Entry::End(_)) {
            self.stop();
        }
        self.ready.extend(Step::of_line(entry));
    }

    /// Shows what is under way as it stands, because the run stopped here.
    pub fn stop(&mut self) {
        let open = std::mem::take(&mut self.unshown).into_iter();
        let open = open.filter_map(|seq| self.ledger.get(seq));
        // Its question is a step already.
        let open = open.filter(|call| call.status != CallStatus::Pending);
        self.ready.extend(open.map(|call| Step::of_call(call.clone(), self.ledger.now_us)));
    }

    pub fn pop(&mut self) -> Option<Step> {
        self.ready.pop_front().or_else(|| {
            loop {
                let call = self.ledger.pop_answered()?;
                if self.unshown.remove(&call.seq) {
                    return Some(Step::of_call(call, self.ledger.now_us));
                }
            }
        })
    }
}
