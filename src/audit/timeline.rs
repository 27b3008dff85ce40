//! A journal as a sequence of steps.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::Step;
use crate::journal::{CallTable, Entry, FileIntent, Reader};
use crate::{CallStatus, Journal, Result};

const POLL: Duration = Duration::from_millis(100);

/// Streams a journal's steps. A call comes once it is answered, and a batch in array order.
/// Started calls come in the order of their answers.
///
/// A call that was out when the run stopped comes there as `unknown`, and again with its answer.
pub(crate) struct Timeline {
    /// `None` once the journal has no more lines.
    reader: Option<Reader>,
    steps: Steps,
    /// The journal, while a process may still add to it.
    followed: Option<Journal>,
}

/// Turns lines into steps.
#[derive(Default)]
pub(super) struct Steps {
    /// The calls that the guest waited for.
    table: CallTable,
    started: CallTable,
    /// Calls that have changed since they were last shown.
    unshown: BTreeSet<u64>,
    /// A change to a file that has no result yet, and whether it has been shown like that.
    change: Option<(FileIntent, bool)>,
    ready: VecDeque<Step>,
}

impl Timeline {
    pub fn of(journal: &Journal) -> Result<Self> {
        Ok(Self {
            reader: Some(journal.reader()?.in_outline()),
            steps: Steps::default(),
            followed: None,
        })
    }

    /// As [`of`](Self::of), but waits for more steps for as long as a process holds the run.
    pub fn following(journal: &Journal) -> Result<Self> {
        Ok(Self { followed: Some(journal.clone()), ..Self::of(journal)? })
    }

    pub fn next_step(&mut self) -> Result<Option<Step>> {
        loop {
            let step = self.steps.pop();
            let Some(reader) = self.reader.as_mut().filter(|_| step.is_none()) else {
                return Ok(step);
            };
            match (reader.next_entry()?, self.followed.as_ref()) {
                (Some(entry), _) => self.steps.push(entry),
                (None, Some(journal)) => {
                    let alive = journal.is_held();
                    if alive {
                        std::thread::sleep(POLL);
                    }
                    // Once more even if it is gone, for the lines that it wrote on its way out.
                    journal.read_on(reader)?;
                    self.followed.take_if(|_| !alive);
                }
                (None, None) => {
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
        let starts = entry.server_starts().iter();
        self.ready.extend(starts.map(|start| Step::of_server_start(start, entry.at_us())));
        self.note_call(&entry);
        if matches!(entry, Entry::Resume(_) | Entry::End(_)) {
            self.stop();
        }
        match entry {
            Entry::FileIntent(intent) => self.change = Some((intent, false)),
            Entry::FileResult(result) => {
                self.ready.extend(self.change.take().map(|(intent, _)| {
                    Step::of_file(&intent.op, Some(&result.reply), intent.at_us, result.at_us)
                }))
            }
            entry => self.ready.extend(Step::of_line(entry)),
        }
    }

    fn note_call(&mut self, entry: &Entry) {
        let is_started = match entry {
            Entry::CallStart(start) => {
                self.table.skip_to(start.seq);
                true
            }
            _ => entry.moves_call().is_some_and(|seq| self.started.get(seq).is_some()),
        };
        if !is_started {
            return self.unshown.extend(self.table.note(entry));
        }
        let Some(seq) = self.started.note(entry) else { return };
        self.table.now_us = self.table.now_us.max(self.started.now_us);
        self.unshown.insert(seq);
        if matches!(entry, Entry::Result(_) | Entry::Refusal(_)) {
            self.unshown.remove(&seq);
            self.ready.extend(
                self.started.remove(seq).map(|call| Step::of_call(call, self.table.now_us)),
            );
        }
    }

    /// Shows what is under way as it stands, because the run stopped here.
    pub fn stop(&mut self) {
        let open = std::mem::take(&mut self.unshown).into_iter();
        let open = open.filter_map(|seq| self.table.get(seq).or(self.started.get(seq)));
        // Its question is a step already.
        let open = open.filter(|call| call.status != CallStatus::Pending || !call.asked);
        self.ready.extend(open.map(|call| Step::of_call(call.clone(), self.table.now_us)));
        if let Some((intent, shown @ false)) = &mut self.change {
            self.ready.push_back(Step::of_file(&intent.op, None, intent.at_us, self.table.now_us));
            *shown = true;
        }
    }

    pub fn pop(&mut self) -> Option<Step> {
        self.ready.pop_front().or_else(|| {
            loop {
                let call = self.table.pop_answered()?;
                if self.unshown.remove(&call.seq) {
                    return Some(Step::of_call(call, self.table.now_us));
                }
            }
        })
    }
}
